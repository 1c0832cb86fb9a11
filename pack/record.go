package pack

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/buildinfo"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
)

// Result is a finished release.
type Result struct {
	Output   string             `json:"output"`
	Identity content.Digest     `json:"identity"`
	Release  *manifests.Release `json:"release"`
	LeftOut  []LeftOut          `json:"left_out,omitempty"`
}

// source is an input, or a set of them, that the provenance names.
type source struct {
	name  string
	files []content.File
}

// record writes release.json, and all that is derived from it.
func (build *builder) record(ctx context.Context, release *manifests.Release) (*Result, error) {
	signer := build.signers.release
	if signer != nil {
		id, err := signer.Identity(ctx)
		if err != nil {
			return nil, err
		}
		release.Signers.Release, release.Provenance = &manifests.ReleaseSigner{Key: id.Key, Identity: id.Subject, Issuer: id.Issuer}, true
	}
	sbom, err := manifests.EncodeSBOM(release, build.signers.date)
	if err != nil {
		return nil, err
	}
	release.Files = append(release.Files, describe(content.Bytes(manifests.SBOMFile, sbom), nil))
	release.Sort()
	encoded, err := release.Encode()
	if err != nil {
		return nil, err
	}
	identity := manifests.Identity(encoded)
	records := []content.File{
		content.Bytes(manifests.SBOMFile, sbom),
		content.Bytes(manifests.ReleaseFile, encoded),
		content.Bytes(manifests.ChecksumsFile, release.Checksums(identity)),
	}
	if signer != nil {
		bundles, err := build.signRecords(ctx, release, encoded)
		if err != nil {
			return nil, err
		}
		records = append(records, bundles...)
	}
	for _, file := range records {
		if err := build.staging.Add(ctx, file); err != nil {
			return nil, err
		}
	}
	return &Result{Output: build.Profile.Output, Identity: identity, Release: release, LeftOut: build.leftOut}, nil
}

func (build *builder) signRecords(ctx context.Context, release *manifests.Release, encoded []byte) ([]content.File, error) {
	inputs, err := build.provenanceInputs()
	if err != nil {
		return nil, err
	}
	statement, err := manifests.EncodeProvenance(release, manifests.Identity(encoded), inputs, manifests.DetectCIRun(os.Getenv))
	if err != nil {
		return nil, err
	}
	bundle, err := build.signers.release.SignBlob(ctx, encoded)
	if err != nil {
		return nil, err
	}
	provenance, err := build.signers.release.SignStatement(ctx, statement)
	return []content.File{content.Bytes(manifests.BundleFile, bundle), content.Bytes(manifests.ProvenanceFile, provenance)}, err
}

// provenanceInputs names a pack's sources by the pack, which is a function of them, so that gigabytes are not hashed twice.
func (build *builder) provenanceInputs() (inputs []manifests.Input, _ error) {
	for _, input := range build.sources {
		digest, err := digestOfAll(input.files)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, manifests.Input{Name: input.name, SHA256: digest})
	}
	for _, each := range build.plannedItems() {
		if _, isProgram := each.recipe.(*programRecipe); !isProgram {
			file, _ := build.file(each)
			inputs = append(inputs, manifests.Input{Name: each.recipe.String(), SHA256: file.SHA256})
		}
	}
	slices.SortFunc(inputs, func(a, b manifests.Input) int {
		return strings.Compare(a.Name+a.SHA256.String(), b.Name+b.SHA256.String())
	})
	return slices.Compact(inputs), nil
}

func (p *plan) plannedItems() []item {
	planned := slices.Clone(p.included)
	for _, pkg := range p.packages {
		planned = append(planned, pkg.items...)
	}
	return planned
}

// digestOfAll is one file's SHA-256, or for several that of their lines in the format of sha256sum.
func digestOfAll(files []content.File) (content.Digest, error) {
	lines := sha256.New()
	for _, file := range files {
		file, err := file.Hashed()
		if err != nil || len(files) == 1 {
			return file.SHA256, err
		}
		_, _ = fmt.Fprintf(lines, "%s  %s\n", file.SHA256, file.Path)
	}
	return content.Digest(lines.Sum(nil)), nil
}

func (p *plan) manifest(files []manifests.File) *manifests.Release {
	release := &manifests.Release{
		Schema: manifests.Schema, Tool: buildinfo.Version,
		Game: p.game.name, DevName: p.Project.DevName, NiceName: p.Project.NiceName, Version: p.game.version,
		Profile: p.Profile.Name, Config: p.Profile.Config, BuildHash: p.BuildHash, Compatibility: p.Compatibility,
		Flavor: p.Profile.Flavor, BundleLevel: &p.bundleLevel, Omitted: p.omitted, Files: files,
	}
	if from := p.BinariesFrom; from != nil {
		release.BinariesFrom = from.Manifest.AsOrigin(from.Identity)
	}
	release.Sort()
	if client := p.sides[fomain.Client]; client != nil {
		release.Updater = contents.UpdaterOf(client.Full.Config)
	}
	for _, pkg := range p.packages {
		release.Packages = append(release.Packages, pkg.manifest())
	}
	return release
}

func (pkg *plannedPackage) manifest() manifests.Package {
	described := manifests.Package{
		Name: pkg.name, Target: string(pkg.Target), Platform: string(pkg.Platform),
		Postfix: pkg.Postfix, Tokens: pkg.Tokens.Strings(), Included: pkg.includedLibraries,
	}
	for _, writer := range pkg.artifacts {
		described.Artifacts = append(described.Artifacts, writer.Artifact)
	}
	for _, arch := range pkg.Archs {
		described.Archs = append(described.Archs, string(arch))
	}
	return described
}
