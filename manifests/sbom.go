package manifests

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fopack/fopack/internal/fault"
)

const (
	spdxVersion = "SPDX-2.3"
	documentID  = "SPDXRef-DOCUMENT"
	gameID      = "SPDXRef-Game"
	noAssertion = "NOASSERTION"
)

type sbom struct {
	Version     string `json:"spdxVersion"`
	DataLicense string `json:"dataLicense"`
	ID          string `json:"SPDXID"`
	Name        string `json:"name"`
	Namespace   string `json:"documentNamespace"`
	Creation    struct {
		Created  string   `json:"created"`
		Creators []string `json:"creators"`
	} `json:"creationInfo"`
	Packages      []spdxPackage  `json:"packages"`
	Relationships []relationship `json:"relationships"`
}

// spdxPackage also stands for single files: an SPDX file element must have a SHA-1.
type spdxPackage struct {
	ID            string         `json:"SPDXID"`
	Name          string         `json:"name"`
	Version       string         `json:"versionInfo,omitempty"`
	FileName      string         `json:"packageFileName,omitempty"`
	Download      string         `json:"downloadLocation"`
	FilesAnalyzed bool           `json:"filesAnalyzed"`
	Checksums     []spdxChecksum `json:"checksums,omitempty"`
	Purpose       string         `json:"primaryPackagePurpose"`
}

type spdxChecksum struct {
	Algorithm string `json:"algorithm"`
	Value     Digest `json:"checksumValue"`
}

type relationship struct {
	From string `json:"spdxElementId"`
	Type string `json:"relationshipType"`
	To   string `json:"relatedSpdxElement"`
}

// component is an archive, installer, program or library. Copies under one name count once.
type component struct {
	name   string
	sha256 Digest
}

// SBOMDate turns the value of SOURCE_DATE_EPOCH into the SBOM's date; unset, that is 1980.
func SBOMDate(sourceDateEpoch string) (time.Time, error) {
	if sourceDateEpoch = strings.TrimSpace(sourceDateEpoch); sourceDateEpoch == "" {
		return time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC), nil
	}
	seconds, err := strconv.ParseUint(sourceDateEpoch, 10, 37) // 37 bits keep the year to four digits
	if err != nil {
		return time.Time{}, fault.Usagef("SOURCE_DATE_EPOCH is %q, expected the seconds since 1970", sourceDateEpoch)
	}
	return time.Unix(int64(seconds), 0), nil
}

// EncodeSBOM returns the SPDX 2.3 document of a release: its packages, and in each the
// archives, installers, programs and libraries.
func EncodeSBOM(release *Release, created time.Time) ([]byte, error) {
	game := cmp.Or(release.Game, release.NiceName)
	document := sbom{Version: spdxVersion, DataLicense: "CC0-1.0", ID: documentID, Name: strings.TrimSpace(game + " " + release.Version)}
	document.Creation.Created = created.UTC().Format(time.RFC3339)
	document.Creation.Creators = []string{"Tool: fopack-" + release.Tool}
	document.add(spdxPackage{ID: gameID, Name: game, Version: release.Version, Purpose: "APPLICATION"}, "DESCRIBES", documentID)
	packageIDs := map[string]string{}
	for i, declared := range release.Packages {
		packageIDs[declared.Name] = fmt.Sprintf("SPDXRef-Package-%d", i+1)
		element := spdxPackage{ID: packageIDs[declared.Name], Name: declared.Name, Version: release.Version, Purpose: "APPLICATION"}
		document.add(element, "CONTAINS", gameID)
	}
	owners := componentOwners(release)
	for i, found := range sortedComponents(owners) {
		var parents []string
		for _, name := range owners[found] {
			parents = append(parents, cmp.Or(packageIDs[name], gameID))
		}
		document.add(spdxPackage{
			ID: fmt.Sprintf("SPDXRef-File-%d", i+1), Name: found.name, FileName: found.name,
			Checksums: []spdxChecksum{{"SHA256", found.sha256}}, Purpose: cmp.Or(purposeOf(found.name), "APPLICATION"),
		}, "CONTAINS", parents...)
	}
	return document.encode()
}

func (s *sbom) add(element spdxPackage, relation string, parents ...string) {
	element.Download = noAssertion
	s.Packages = append(s.Packages, element)
	for _, parent := range parents {
		s.Relationships = append(s.Relationships, relationship{parent, relation, element.ID})
	}
}

// encode derives the namespace from the rest of the document, so that equal releases agree.
func (s *sbom) encode() ([]byte, error) {
	unnamed, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	s.Namespace = fmt.Sprintf("%s/spdx/%x", projectURL, sha256.Sum256(unnamed))
	data, err := json.MarshalIndent(s, "", "  ")
	return append(data, '\n'), err
}

// componentOwners maps each component to the packages that hold it; "" is the release itself.
func componentOwners(release *Release) map[component][]string {
	owners := map[component][]string{}
	note := func(file File, packages []string) {
		found := component{path.Base(file.Path), file.SHA256}
		if purposeOf(found.name) == "" && file.Mode != "755" {
			return
		}
		if len(packages) == 0 {
			packages = []string{""}
		}
		owners[found] = slices.Compact(slices.Sorted(slices.Values(append(owners[found], packages...))))
	}
	for _, file := range release.Files {
		note(file, file.Packages)
		for _, member := range file.Members {
			if len(member.Packages) == 0 {
				member.Packages = file.Packages
			}
			note(member, member.Packages)
		}
	}
	return owners
}

func sortedComponents[V any](components map[component]V) []component {
	return slices.SortedFunc(maps.Keys(components), func(a, b component) int {
		return cmp.Or(cmp.Compare(a.name, b.name), slices.Compare(a.sha256[:], b.sha256[:]))
	})
}

// purposeOf tells an SPDX purpose from a file's name, or "" for a file that is no component.
func purposeOf(name string) string {
	name = strings.ToLower(name)
	if strings.Contains(name, ".so.") && strings.TrimLeft(path.Ext(name), ".0123456789") == "" {
		return "LIBRARY"
	}
	switch path.Ext(name) {
	case ".exe", ".wasm":
		return "APPLICATION"
	case ".dll", ".so", ".dylib":
		return "LIBRARY"
	case ".zip", ".tar", ".gz":
		return "ARCHIVE"
	case ".msi", ".apk":
		return "INSTALL"
	}
	return ""
}

// CheckSBOM requires an SPDX 2.3 document that lists the release's components and no others.
func CheckSBOM(data []byte, release *Release) error {
	var document sbom
	if err := unmarshal(data, &document); err != nil {
		return fmt.Errorf("not an SPDX document: %w", err)
	}
	if document.Version != spdxVersion {
		return fmt.Errorf("its version is %.40q, expected %q", document.Version, spdxVersion)
	}
	listed := map[component]bool{}
	for _, element := range document.Packages {
		for _, checksum := range element.Checksums {
			listed[component{element.FileName, checksum.Value}] = true
		}
	}
	var problems []error
	for _, found := range sortedComponents(componentOwners(release)) {
		if !listed[found] {
			problems = append(problems, fmt.Errorf("does not list %s with SHA-256 %s", found.name, found.sha256))
		}
		delete(listed, found)
	}
	for _, found := range sortedComponents(listed) {
		problems = append(problems, fmt.Errorf("lists %s with SHA-256 %s, which is not in the release", found.name, found.sha256))
	}
	return errors.Join(problems...)
}
