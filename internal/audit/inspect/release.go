package inspect

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/loader"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
)

// Release is what a release.json says, without its list of files.
type Release struct {
	Identity      content.Digest    `json:"identity"`
	Game          string            `json:"game"`
	Version       string            `json:"version"`
	Profile       string            `json:"profile"`
	Config        string            `json:"config"`
	BuildHash     string            `json:"build_hash"`
	Compatibility string            `json:"compatibility,omitempty"`
	Tool          string            `json:"tool"`
	Signers       manifests.Signers `json:"signers"`
	Provenance    bool              `json:"provenance"`
	Files         int               `json:"files"`
	Size          int64             `json:"size"`
	Artifacts     []Artifact        `json:"artifacts"`
	// Expects has what each package needs of the system, for those that lie on this disk as a directory or a ZIP.
	Expects map[string]loader.Expectations `json:"expects,omitempty"`
}

// Artifact is one form of one package.
type Artifact struct {
	Package string `json:"package"`
	manifests.Artifact
	Size int64 `json:"size"`
}

// Package is a client, server or tool that has no manifest, as its own files describe it.
type Package struct {
	Files           int       `json:"files"`
	Size            int64     `json:"size"`
	Programs        []Program `json:"programs"`
	Packs           []string  `json:"packs,omitempty"`
	ServedTargets   []string  `json:"served_targets,omitempty"`
	Compatibility   string    `json:"compatibility,omitempty"`
	MetadataVersion string    `json:"metadata_version,omitempty"`
	// Expects is what its programs need of the system that they run on.
	Expects loader.Expectations `json:"expects,omitzero"`
}

// Program is a binary of a package.
type Program struct {
	Path      string        `json:"path"`
	Role      contents.Role `json:"role"`
	BuildName string        `json:"build_name,omitempty"`
}

// Opened describes a release from its manifest, or a bare package from its files.
func Opened(ctx context.Context, r *release.Release) (*Description, error) {
	if r.Manifest != nil {
		described := describeRelease(r.Manifest, r.Identity)
		described.Expects = expectationsOf(ctx, r)
		return &Description{Path: r.Name, Release: described}, ctx.Err()
	}
	tree, err := r.Package(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	described, err := describePackage(tree)
	return &Description{Path: r.Name, Package: described}, err
}

// expectationsOf leaves out a package that cannot be read, or only by downloading or unpacking all of it.
func expectationsOf(ctx context.Context, r *release.Release) map[string]loader.Expectations {
	if r.Dir == "" {
		return nil
	}
	all := map[string]loader.Expectations{}
	for _, name := range r.PackageNames() {
		listed, _ := r.Manifest.Package(name)
		if forms := artifact.Readable(listed.Artifacts); len(forms) == 0 || forms[0].Kind.IsFile() && path.Ext(forms[0].Path) != ".zip" {
			continue
		}
		tree, err := r.Package(ctx, name)
		if err != nil {
			continue
		}
		p, _ := contents.Open(tree)
		if expects, _ := p.Directory().Expectations(p.Started()); len(expects.Libraries)+len(expects.Versions) > 0 {
			all[name] = expects
		}
	}
	return all
}

func describeRelease(m *manifests.Release, identity content.Digest) *Release {
	d := &Release{
		Identity: identity, Game: m.Game, Version: m.Version, Profile: m.Profile, Config: m.Config, BuildHash: m.BuildHash,
		Compatibility: m.Compatibility, Tool: m.Tool, Signers: m.Signers, Provenance: m.Provenance, Files: len(m.Files),
	}
	for _, file := range m.Files {
		d.Size += file.Size
	}
	for _, p := range m.Packages {
		for _, artifact := range p.Artifacts {
			sized := Artifact{Package: p.Name, Artifact: artifact}
			for _, file := range m.Files {
				if p.Holds(artifact, file) {
					sized.Size += file.Size
				}
			}
			d.Artifacts = append(d.Artifacts, sized)
		}
	}
	return d
}

func describePackage(tree release.Tree) (*Package, error) {
	p, err := contents.Open(tree)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(p.Programs, func(program *contents.Program) bool { return program.Patched != nil || program.HasMarkers() }) {
		return nil, fault.Inputf("%s: holds neither a %s nor a program of an FOnline game", tree.Name, manifests.ReleaseFile)
	}
	d := &Package{Files: len(tree.Files), Compatibility: p.Compatibility}
	for _, file := range tree.Files {
		d.Size += file.Size
	}
	for _, program := range p.Programs {
		d.Programs = append(d.Programs, Program{program.File.Path, program.Role, program.BuildName})
	}
	if d.Expects, err = p.Directory().Expectations(p.Started()); err != nil || p.Main == nil {
		return d, err
	}
	packs, missing := p.Packs()
	for _, pack := range packs {
		d.Packs = append(d.Packs, path.Base(pack.Path))
	}
	d.ServedTargets = p.ServedTargets()
	d.MetadataVersion, _, err = p.MetadataVersion(p.Side, packs)
	return d, errors.Join(missing, err)
}
