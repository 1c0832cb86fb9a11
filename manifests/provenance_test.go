package manifests

import (
	"bytes"
	"testing"

	slsa "github.com/in-toto/attestation/go/predicates/provenance/v1"
	intoto "github.com/in-toto/attestation/go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/fopack/fopack/internal/content"
)

func provenanceWith(t testing.TB, variables map[string]string, inputs ...Input) []byte {
	release := &Release{Tool: "1.2.3", Profile: "release", Config: "PublicGame", BuildHash: "abc"}
	data, err := EncodeProvenance(release, content.Digest{1}, inputs, DetectCIRun(func(name string) string { return variables[name] }))
	require.NoError(t, err)
	return data
}

// readByInToto parses a statement with in-toto's own types, which refuse unknown fields.
func readByInToto(t *testing.T, data []byte) *slsa.Provenance {
	var outer intoto.Statement
	require.NoError(t, protojson.Unmarshal(data, &outer))
	require.NoError(t, outer.Validate())
	assert.Equal(t, "https://slsa.dev/provenance/v1", outer.GetPredicateType())
	predicate, err := protojson.Marshal(outer.GetPredicate())
	require.NoError(t, err)
	var parsed slsa.Provenance
	require.NoError(t, protojson.Unmarshal(predicate, &parsed))
	require.NoError(t, parsed.Validate())
	return &parsed
}

func TestProvenanceOfALocalBuild(t *testing.T) {
	a, b := Input{"Game.fomain", content.Digest{2}}, Input{"Binaries/Game.exe", content.Digest{3}}
	data := provenanceWith(t, nil, a, b, a)
	assert.Equal(t, provenanceWith(t, nil, b, a), data, "order and repeats of inputs do not matter")

	parsed := readByInToto(t, data)
	assert.Equal(t, "1.2.3", parsed.GetRunDetails().GetBuilder().GetVersion()["fopack"])
	inputs := parsed.GetBuildDefinition().GetResolvedDependencies()
	require.Len(t, inputs, 2)
	assert.Equal(t, b.Name, inputs[0].GetName())
	assert.Equal(t, b.SHA256.String(), inputs[0].GetDigest()["sha256"])
}

func TestProvenanceNamesTheCIRun(t *testing.T) {
	const commit = "0123456789abcdef0123456789abcdef01234567"
	for run, variables := range map[string]map[string]string{
		"https://git.example/team/game/actions/runs/7/attempts/2": {
			"GITHUB_ACTIONS": "true", "GITHUB_SERVER_URL": "https://git.example", "GITHUB_REPOSITORY": "team/game", "GITHUB_RUN_ID": "7",
			"GITHUB_RUN_ATTEMPT": "2", "GITHUB_REF": "v1", "GITHUB_SHA": commit, "GITHUB_WORKFLOW_REF": "team/game/release.yml@v1",
		},
		"https://git.example/team/game/-/jobs/9": {
			"GITLAB_CI": "true", "CI_PROJECT_URL": "https://git.example/team/game", "CI_JOB_URL": "https://git.example/team/game/-/jobs/9",
			"CI_COMMIT_REF_NAME": "v1", "CI_COMMIT_SHA": commit, "CI_RUNNER_ID": "4",
		},
	} {
		data := provenanceWith(t, variables)
		parsed := readByInToto(t, data)
		assert.Contains(t, parsed.GetRunDetails().GetBuilder().GetId(), "https://git.example/team/game/")
		source := parsed.GetBuildDefinition().GetResolvedDependencies()[0]
		assert.Equal(t, "git+https://git.example/team/game@v1", source.GetUri())
		assert.Equal(t, commit, source.GetDigest()["gitCommit"])
		found, err := CheckProvenance(data, content.Digest{1})
		require.NoError(t, err)
		assert.Equal(t, run, found)
	}
}

func TestCheckProvenanceRefusals(t *testing.T) {
	good := provenanceWith(t, nil)
	replace := func(old, with string) []byte { return bytes.Replace(good, []byte(old), []byte(with), 1) }
	for problem, data := range map[string][]byte{
		"about another release":    replace(`"sha256":"01`, `"sha256":"02`),
		"the predicate type is":    replace("provenance/v1", "provenance/v0.2"),
		"the statement's type is":  replace("Statement/v1", "Statement/v9"),
		"has 2 subjects":           replace(`"subject":[`, `"subject":[{},`),
		"not an in-toto statement": good[1:],
	} {
		_, err := CheckProvenance(data, content.Digest{1})
		assert.ErrorContains(t, err, problem)
	}
}

func FuzzCheckProvenance(f *testing.F) {
	f.Add(provenanceWith(f, nil, Input{"a", content.Digest{2}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, first := CheckProvenance(data, content.Digest{1})
		_, second := CheckProvenance(data, content.Digest{2})
		assert.False(t, first == nil && second == nil, "one statement fits two releases")
	})
}
