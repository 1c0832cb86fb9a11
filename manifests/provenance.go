package manifests

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// ProvenanceType is the predicate type of the provenance statement.
const ProvenanceType = "https://slsa.dev/provenance/v1"

const (
	statementType = "https://in-toto.io/Statement/v1"
	projectURL    = "https://github.com/fopack/fopack"
	buildType     = projectURL + "/build/v1"
	localBuilder  = projectURL + "/builder/local"
)

// Input is a file, or a set of files under one digest, that a release was made from.
type Input struct {
	// Name is relative to the project or an input root, so that it tells nothing of the host.
	Name   string
	SHA256 Digest
}

// CIRun is the CI job that made a release. The zero value stands for a local build.
type CIRun struct {
	Builder string // the workflow or runner
	URL     string // the page of this run
	Source  string // the repository and ref
	Commit  string
}

// DetectCIRun reads the variables that GitHub Actions and GitLab CI set.
func DetectCIRun(getenv func(string) string) CIRun {
	switch {
	case getenv("GITHUB_ACTIONS") == "true":
		repository := getenv("GITHUB_SERVER_URL") + "/" + getenv("GITHUB_REPOSITORY")
		return CIRun{
			Builder: getenv("GITHUB_SERVER_URL") + "/" + getenv("GITHUB_WORKFLOW_REF"),
			URL:     repository + "/actions/runs/" + getenv("GITHUB_RUN_ID") + "/attempts/" + cmp.Or(getenv("GITHUB_RUN_ATTEMPT"), "1"),
			Source:  "git+" + repository + "@" + getenv("GITHUB_REF"),
			Commit:  getenv("GITHUB_SHA"),
		}
	case getenv("GITLAB_CI") == "true":
		project := getenv("CI_PROJECT_URL") // not CI_REPOSITORY_URL, which holds the job's token
		return CIRun{
			Builder: project + "/-/runners/" + getenv("CI_RUNNER_ID"),
			URL:     getenv("CI_JOB_URL"),
			Source:  "git+" + project + "@" + getenv("CI_COMMIT_REF_NAME"),
			Commit:  getenv("CI_COMMIT_SHA"),
		}
	}
	return CIRun{}
}

type statement struct {
	Type          string     `json:"_type"`
	Subject       []resource `json:"subject"`
	PredicateType string     `json:"predicateType"`
	Predicate     provenance `json:"predicate"`
}

type resource struct {
	Name   string `json:"name,omitempty"`
	URI    string `json:"uri,omitempty"`
	Digest struct {
		SHA256    Digest `json:"sha256,omitzero"`
		GitCommit string `json:"gitCommit,omitempty"`
	} `json:"digest"`
}

type provenance struct {
	Definition struct {
		BuildType    string          `json:"buildType"`
		Parameters   buildParameters `json:"externalParameters"`
		Dependencies []resource      `json:"resolvedDependencies,omitempty"`
	} `json:"buildDefinition"`
	Run struct {
		Builder struct {
			ID      string `json:"id"`
			Version struct {
				Fopack string `json:"fopack"`
			} `json:"version"`
		} `json:"builder"`
		Metadata struct {
			InvocationID string `json:"invocationId"`
		} `json:"metadata,omitzero"`
	} `json:"runDetails"`
}

type buildParameters struct {
	Profile       string   `json:"profile"`
	Config        string   `json:"config"`
	BuildHash     string   `json:"buildHash"`
	Compatibility string   `json:"compatibility,omitempty"`
	Approved      []Digest `json:"approved,omitempty"`
	BinariesFrom  Digest   `json:"binariesFrom,omitzero"`
}

// EncodeProvenance returns the in-toto statement, with SLSA provenance, of the release whose
// release.json has the digest identity. The build describes itself, so this is SLSA Build L1.
func EncodeProvenance(release *Release, identity Digest, inputs []Input, run CIRun) ([]byte, error) {
	var predicate provenance
	predicate.Definition.BuildType = buildType
	predicate.Definition.Parameters = buildParameters{
		Profile: release.Profile, Config: release.Config, BuildHash: release.BuildHash, Compatibility: release.Compatibility, Approved: release.Approved,
	}
	if release.BinariesFrom != nil {
		predicate.Definition.Parameters.BinariesFrom = release.BinariesFrom.Identity
	}
	predicate.Definition.Dependencies = dependencies(inputs, run)
	predicate.Run.Builder.ID = cmp.Or(run.Builder, localBuilder)
	predicate.Run.Builder.Version.Fopack = release.Tool
	predicate.Run.Metadata.InvocationID = run.URL
	return json.Marshal(statement{statementType, []resource{fileResource(ReleaseFile, identity)}, ProvenanceType, predicate})
}

func fileResource(name string, digest Digest) resource {
	file := resource{Name: name}
	file.Digest.SHA256 = digest
	return file
}

func dependencies(inputs []Input, run CIRun) []resource {
	var resources []resource
	if run.Source != "" {
		source := resource{URI: run.Source}
		source.Digest.GitCommit = run.Commit
		resources = append(resources, source)
	}
	for _, input := range inputs {
		resources = append(resources, fileResource(input.Name, input.SHA256))
	}
	slices.SortFunc(resources, func(a, b resource) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), slices.Compare(a.Digest.SHA256[:], b.Digest.SHA256[:]))
	})
	return slices.Compact(resources)
}

// CheckProvenance requires SLSA provenance whose one subject is the release.json with the
// digest identity. It returns the address of the CI run, which is empty for a local build.
func CheckProvenance(data []byte, identity Digest) (runURL string, err error) {
	var parsed statement
	if err := unmarshal(data, &parsed); err != nil {
		return "", fmt.Errorf("not an in-toto statement: %w", err)
	}
	switch {
	// cosign still writes version 0.1, which differs in nothing that is read here.
	case parsed.Type != statementType && parsed.Type != "https://in-toto.io/Statement/v0.1":
		return "", fmt.Errorf("the statement's type is %.100q, expected %q", parsed.Type, statementType)
	case parsed.PredicateType != ProvenanceType:
		return "", fmt.Errorf("the predicate type is %.100q, expected %q", parsed.PredicateType, ProvenanceType)
	case len(parsed.Subject) != 1:
		return "", fmt.Errorf("the statement has %d subjects, expected %s alone", len(parsed.Subject), ReleaseFile)
	case parsed.Subject[0].Digest.SHA256 != identity:
		return "", fmt.Errorf("the statement is about another release: its subject is %s, %s is %s",
			parsed.Subject[0].Digest.SHA256, ReleaseFile, identity)
	}
	return parsed.Predicate.Run.Metadata.InvocationID, nil
}
