package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/manifests"
)

// documentedJob returns the YAML under a heading of docs/ci.md.
func documentedJob(t *testing.T, heading string) []byte {
	page := testtool.ReadFile(t, "..", "..", "docs", "ci.md")
	match := regexp.MustCompile("(?s)\n##+ " + heading + "\n.*?```yaml\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, match)
	return match[1]
}

func TestGitHubJobsPassActionlint(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"Build", "Release"} {
		workflow := testtool.WriteFile(t, t.TempDir(), name+".yml", string(documentedJob(t, name)))
		assert.Empty(t, testtool.Run(t, "actionlint", workflow))
	}
}

// pipeline runs the recipes' jobs, each in a new checkout that has only the artifacts which it is given.
type pipeline struct{ *studio }

func newPipeline(t *testing.T) *pipeline {
	testtool.Need(t, "jq")
	testtool.Need(t, "rclone")
	s := newStudio(t, "hunter2")
	s.project = strings.Replace(siteProject, "{key: release.key}", "{key: env://RELEASE_KEY}", 1)
	return &pipeline{studio: s}
}

func (p *pipeline) job(script string, artifacts []string, env ...string) (dir string) {
	dir = p.TempDir()
	testtool.WriteTree(p, dir, map[string]string{"fopack.yaml": p.project, "release.pub": string(testtool.ReadFile(p, p.path("release.pub")))})
	for _, path := range artifacts {
		require.NoError(p, os.Rename(path, filepath.Join(dir, filepath.Base(path))))
	}
	command := exec.CommandContext(p.Context(), testtool.Need(p, "bash"), "-eo", "pipefail", "-c", script)
	command.Dir = dir
	command.Env = append(fopackCommand(p, dir).Env, "DOCKER_CONFIG="+p.registry.DockerConfig, "RELEASES=oci://"+p.repository, "RUNNER_TEMP="+dir,
		"SITE="+p.path("public"), "SYMBOLS="+p.path("private"), "RCLONE_CONF=", "RCLONE_CONFIG="+filepath.Join(dir, "rclone.conf"), "GITHUB_OUTPUT=output")
	command.Env = append(command.Env, env...)
	runCommand(command).exits(p, 0)
	return dir
}

// release takes two versions through the jobs, and a player from the first to the second.
func (p *pipeline) release(build func(first bool) string, sign, site string) {
	key := "RELEASE_KEY=" + string(testtool.ReadFile(p, p.path("release.key")))
	for _, version := range []string{"1.0", "1.1"} {
		first := fmt.Sprint("FIRST=", version == "1.0")
		p.bake(version)
		built := p.job(build(version == "1.0"), []string{p.path("Output"), p.path("Game.fomain"), p.path("VERSION")}, first)
		candidate := filepath.Join(built, "candidate")
		identity := manifests.Identity(testtool.ReadFile(p, candidate, "release.json"))
		// An artifact loses its modes.
		testtool.Run(p, "find", candidate, "-type", "f", "-exec", "chmod", "644", "{}", "+")
		signed := p.job(sign, []string{candidate}, key, first, "IDENTITY=sha256:"+identity.String())
		output, _ := os.ReadFile(filepath.Join(signed, "output"))
		p.job(site, []string{filepath.Join(signed, "published.json")}, key, first, "PINNED="+strings.TrimPrefix(strings.TrimSpace(string(output)), "pinned="))
		assert.Equal(p, version, p.transfer("pull REPO:stable "+version).Version)
		p.run(0, "verify public/"+version)
	}
	assert.Contains(p, p.run(0, "apply public 1.0/Client/MyGame --key release.pub").stdout, "MyGame-1.0-to-1.1-linux-x64.fodelta")
	assert.DirExists(p, p.path("private", "buildid"))
}

func TestGitHubJobsRun(t *testing.T) {
	stepsOf := func(workflow, job string, first bool) (script string) {
		var parsed struct {
			Jobs map[string]struct{ Steps []struct{ Run, If string } }
		}
		require.NoError(t, yaml.Unmarshal(documentedJob(t, workflow), &parsed))
		for _, step := range parsed.Jobs[job].Steps {
			if strings.Contains(step.Run, "fopack ") && !strings.HasPrefix(step.Run, "go install") && (!first || step.If != "${{ !inputs.first }}") {
				script += step.Run + "\n"
			}
		}
		return script
	}
	newPipeline(t).release(func(first bool) string { return stepsOf("Build", "build", first) }, stepsOf("Release", "sign", false), stepsOf("Release", "site", false))
}

func TestGitLabJobsRun(t *testing.T) {
	type job struct{ Script []string }
	var jobs struct{ Build, Sign, Site job }
	require.NoError(t, yaml.Unmarshal(documentedJob(t, "GitLab CI"), &jobs))
	script := func(j job) string { return strings.Join(j.Script, "\n") }
	newPipeline(t).release(func(bool) string { return script(jobs.Build) }, script(jobs.Sign), script(jobs.Site))
}
