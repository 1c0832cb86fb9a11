package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/fopack/fopack/internal/dev/testtool"
)

// documentedJob returns the YAML under a heading of docs/ci.md.
func documentedJob(t *testing.T, heading string) []byte {
	page := testtool.ReadFile(t, "..", "..", "docs", "ci.md")
	match := regexp.MustCompile("(?s)\n## " + heading + "\n.*?```yaml\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, match)
	return match[1]
}

func TestGitHubJobPassesActionlint(t *testing.T) {
	t.Parallel()
	workflow := testtool.WriteFile(t, t.TempDir(), "release.yml", string(documentedJob(t, "GitHub Actions")))
	assert.Empty(t, testtool.Run(t, "actionlint", workflow))
}

// runJob runs the steps that call fopack, as a runner would, with a key in place of keyless signing.
func (s *studio) runJob(steps []string, env ...string) {
	testtool.Need(s, "jq")
	for _, step := range steps {
		if strings.Contains(step, "fopack ") && !strings.HasPrefix(step, "go install") {
			command := exec.CommandContext(s.Context(), testtool.Need(s, "bash"), "-e", "-c", step)
			command.Dir = s.dir
			command.Env = append(fopackCommand(s, s.dir).Env, "DOCKER_CONFIG="+s.registry.DockerConfig, "RELEASES=oci://"+s.repository)
			command.Env = append(command.Env, env...)
			runCommand(command).exits(s, 0)
		}
	}
}

func TestGitHubJobRuns(t *testing.T) {
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	require.NoError(t, yaml.Unmarshal(documentedJob(t, "GitHub Actions"), &workflow))
	stepsOf := func(job string) (steps []string) {
		for _, step := range workflow.Jobs[job].Steps {
			steps = append(steps, step.Run)
		}
		return steps
	}
	s := newStudio(t, "hunter2")
	s.build("1.0")
	s.run(0, "publish dist/release REPO:stable --with-server")
	s.bake("1.1")
	s.runJob(stepsOf("release"), "GITHUB_OUTPUT=output", "GITHUB_STEP_SUMMARY=summary.md")
	pinned := strings.TrimPrefix(strings.TrimSpace(string(testtool.ReadFile(t, s.path("output")))), "pinned=")
	s.runJob(stepsOf("promote"), "PINNED="+pinned)

	assert.Equal(t, "1.1", s.transfer("pull REPO:stable live").Version)
	assert.Regexp(t, "(?s)### fopack build\n.*### fopack verify\n.*PASSED.*### fopack diff\n", string(testtool.ReadFile(t, s.path("summary.md"))))
}

func TestGitLabJobRuns(t *testing.T) {
	type job struct{ Script []string }
	var pipeline struct{ Release, Promote job }
	require.NoError(t, yaml.Unmarshal(documentedJob(t, "GitLab CI"), &pipeline))
	s := newStudio(t, "")
	for _, release := range [][2]string{{"1.0", "FIRST=true"}, {"1.1", "FIRST="}} {
		s.bake(release[0])
		s.runJob(append(pipeline.Release.Script, pipeline.Promote.Script...), release[1])
		assert.Equal(t, release[0], s.transfer("pull REPO:stable live").Version)
	}
}
