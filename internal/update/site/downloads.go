package site

import (
	"cmp"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// Download is an archive or an installer that players fetch.
type Download struct {
	File
	Path     string                 `json:"path"` // in release.json
	Kind     manifests.ArtifactKind `json:"kind"`
	Packages []string               `json:"packages"`
	// Systems names each platform and processor that it is for, as in "Windows win64".
	Systems []string `json:"systems"`
	// Parts are the files that it is cut into, if it is.
	Parts []string `json:"parts,omitempty"`
}

// Downloads lists those of a release. The names follow from the manifest alone, so a site cannot give one file another's.
func Downloads(manifest *manifests.Release) []Download {
	var downloads []Download
	for _, p := range playersPackages(manifest) {
		for _, shipped := range p.Artifacts {
			listed, _ := manifest.File(shipped.Path)
			if !isForPlayers(p, shipped.Kind) {
				continue
			}
			at := slices.IndexFunc(downloads, func(d Download) bool { return d.Path == shipped.Path })
			if at < 0 {
				at, downloads = len(downloads), append(downloads, Download{File: File{Size: listed.Size, SHA256: listed.SHA256}, Path: shipped.Path, Kind: shipped.Kind})
			}
			d := &downloads[at]
			d.Packages = append(d.Packages, p.Name)
			if system := systemOf(p) + variantOf(manifest, p, shipped, listed); !slices.Contains(d.Systems, system) {
				d.Systems = append(d.Systems, system)
			}
		}
	}
	taken := names{}
	for i := range downloads {
		d := &downloads[i]
		d.Name = taken.unique(stem(manifest, manifest.Version, d.Systems...), extensionOf(*d))
	}
	return downloads
}

func isForPlayers(p manifests.Package, kind manifests.ArtifactKind) bool {
	if !postfix.Platform(p.Platform).IsDesktop() {
		return kind == "apk" // any other form is for a web server or for Gradle
	}
	return kind.IsFile() && kind != manifests.AppImageChecksum // which names the image as the release does
}

// variantOf tells apart the AppImages of one package, as " Headless" does.
func variantOf(manifest *manifests.Release, p manifests.Package, shipped manifests.Artifact, listed manifests.File) string {
	for _, member := range listed.Members {
		if record, _ := manifest.Binary(path.Base(member.Path), member.SHA256); shipped.Kind == manifests.AppImage && record.Role == manifests.Host {
			name := strings.TrimSuffix(strings.TrimPrefix(record.BuildName, manifest.NiceName), "_"+p.Postfix)
			return strings.ReplaceAll(name, "_", " ")
		}
	}
	return ""
}

// playersPackages returns the client packages, each with the artifacts that hold nothing else.
func playersPackages(manifest *manifests.Release) []manifests.Package {
	subset, _ := manifest.Select(manifests.Selection{WithoutServer: true}) // which fails only if there is none
	return subset.Packages
}

func systemOf(p manifests.Package) string {
	return strings.TrimSpace(strings.Join(slices.Concat([]string{p.Platform}, p.Archs, []string{p.Postfix}), " "))
}

func stem(manifest *manifests.Release, version string, systems ...string) string {
	game := manifest.NiceName
	if strings.ContainsFunc(game, func(r rune) bool { return r > '~' }) {
		game = manifest.DevName
	}
	where := strings.ToLower(strings.ReplaceAll(strings.Join(systems, "_"), " ", "-"))
	return cmp.Or(release.PortableName(game), "game") + "-" + release.PortableName(version+"-"+where)
}

func extensionOf(d Download) string {
	if kind, _ := artifact.Of(manifests.Artifact{Kind: d.Kind}); len(kind.Extensions) > 0 {
		return kind.Extensions[0]
	}
	return "." + cmp.Or(release.PortableName(path.Ext(d.Path)), "bin")
}

// names are those given out in one directory, in lower case.
type names map[string]bool

func (n names) unique(stem, extension string) string {
	name := stem + extension
	for i := 2; n[strings.ToLower(name)]; i++ {
		name = stem + "-" + strconv.Itoa(i) + extension
	}
	n[strings.ToLower(name)] = true
	return name
}

// indexOf describes a release, without deltas.
func indexOf(r *release.Release, partSize int64) (*Index, error) {
	manifest := r.Manifest
	dir, err := release.VersionDir(manifest.Version)
	x := &Index{
		Format: Format, Game: manifest.Game, Version: manifest.Version, Profile: manifest.Profile, Identity: r.Identity,
		Directory: dir, Downloads: Downloads(manifest),
	}
	x.cutAt(partSize)
	return x, err
}

func (x *Index) cutAt(partSize int64) {
	x.PartSize = partSize
	for i := range x.Downloads {
		d := &x.Downloads[i]
		if d.Parts = d.File.Parts(partSize); len(d.Parts) == 1 {
			d.Parts = nil
		}
	}
}

// Describes reports whether all that the index says of a release follows from its manifest.
func (x *Index) Describes(r *release.Release) bool {
	expected, err := indexOf(r, x.PartSize)
	expected.Channel, expected.Deltas, expected.Size = x.Channel, x.Deltas, x.Size
	return err == nil && reflect.DeepEqual(x, expected)
}
