package contents

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/android"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// Known is what a reader has learnt of a binary from outside its bytes. All of it is tested against them.
type Known struct {
	Record     *manifests.Binary // nil if no release.json describes the binary
	Names      []string          // build names that it may carry, besides the name of its file
	DevName    string            // which starts the name of a server or a tool
	HasRuntime bool              // a library of its own name lies beside it
}

// KnownOf asks the manifest of the release that holds a file. It may be nil.
func KnownOf(file content.File, manifest *manifests.Release) (known Known) {
	if manifest == nil {
		return known
	}
	known.DevName = manifest.DevName
	if record, found := manifest.Binary(path.Base(file.Path), file.SHA256); found {
		known.Record = &record
	}
	// The one binary whose file name does not tell the name that it should carry.
	if isAndroidLibrary(file.Path) {
		known.Names = []string{android.BuildName(postfix.Names{Dev: manifest.DevName})}
	}
	return known
}

// Hints are what a caller knows of a file on disk.
type Hints struct {
	Names    []string             // build names to test besides the file's own
	Releases []*manifests.Release // that it may have come from; nil ones are passed over
}

// KnownOnDisk looks around a single file: for its runtime, and for a release.json above it that describes its bytes.
func KnownOnDisk(diskPath string, hints Hints) Known {
	known := Known{Names: hints.Names}
	if !hasLibraryExtension(diskPath) {
		for _, platform := range []postfix.Platform{postfix.Windows, postfix.Linux, postfix.MacOS} {
			_, err := os.Stat(filepath.Join(filepath.Dir(diskPath), Stem(filepath.Base(diskPath))+platform.LibraryExt()))
			known.HasRuntime = known.HasRuntime || err == nil
		}
	}
	hashed := sync.OnceValue(func() content.File {
		file, _ := content.StatHashed(filepath.Base(diskPath), diskPath)
		return file
	})
	for _, manifest := range slices.Concat(hints.Releases, []*manifests.Release{release.ManifestAbove(diskPath)}) {
		if manifest != nil && known.Record == nil {
			known.Record = KnownOf(hashed(), manifest).Record
		}
	}
	return known
}

// Describe turns what a packager knew into the entry of release.json.
func Describe(file content.File, role Role, record binpatch.Record) manifests.Binary {
	described := manifests.Binary{
		Name: path.Base(file.Path), SHA256: file.SHA256, Role: role, BuildName: record.BuildName, ConfigSize: record.ConfigSize,
	}
	for _, regions := range record.Slices {
		described.Regions = append(described.Regions, manifests.Regions{
			Embedded: manifests.Region(regions.Embedded), Config: manifests.Region(regions.Config), BuildName: manifests.Region(regions.BuildName),
		})
	}
	return described
}

func patchRecord(described manifests.Binary) binpatch.Record {
	record := binpatch.Record{BuildName: described.BuildName, ConfigSize: described.ConfigSize}
	for _, regions := range described.Regions {
		record.Slices = append(record.Slices, binpatch.Regions{
			Embedded: binpatch.Range(regions.Embedded), Config: binpatch.Range(regions.Config), BuildName: binpatch.Range(regions.BuildName),
		})
	}
	return record
}
