package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/toolchain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
)

// MaxBundleSize keeps a bundle to what browsers reliably hold in one buffer.
const MaxBundleSize = 256 << 20

// packager is Emscripten's file_packager.py, and a Python to run it.
type packager struct{ python, script string }

func findPackager() (packager, error) {
	const script = "emscripten/tools/file_packager.py"
	places := []string{filepath.Join(toolchain.Workspace(), "emsdk/upstream", script)}
	if sdk := os.Getenv("EMSDK"); sdk != "" {
		places = append(places, filepath.Join(sdk, "upstream", script))
	}
	found := packager{script: toolchain.FirstExisting(append(places, "/usr/share/"+script)...)}
	var problems []error
	if found.script == "" {
		problems = append(problems, fault.Unavailablef("%s: Emscripten's file packager is not there", places[0]).
			Hintf("set FO_WORKSPACE to the engine's workspace, or EMSDK to the SDK that built the client"))
	}
	// On Windows, python3 is a stub that opens the store.
	python := cmp.Or(os.Getenv("EMSDK_PYTHON"), map[string]string{"windows": "python"}[runtime.GOOS], "python3")
	var err error
	if found.python, err = exec.LookPath(python); err != nil {
		problems = append(problems, fault.Unavailablef("a Web package needs Python to run Emscripten: %v", err).
			Hintf("install Python 3, or set EMSDK_PYTHON"))
	}
	return found, errors.Join(problems...)
}

// Build returns the whole package, sorted: s.Files, the client's files as they
// are, the bundles and their loader. A pack's Path is where the client looks for
// it, such as Resources/Art.fores. The bundles lie in scratch, an empty directory.
func (s *Site) Build(ctx context.Context, scratch string, client, packs []content.File, jobs int) ([]content.File, error) {
	groups, err := fillBundles(packs, s.bundleSize)
	if err != nil {
		return nil, err
	}
	bundles, loaders := make([]content.File, len(groups)), make([][]byte, len(groups))
	err = parallel.Each(ctx, jobs, len(groups), func(i int) (err error) {
		bundles[i], loaders[i], err = s.packager.bundle(ctx, scratch, bundleName(i), groups[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	files := slices.Concat(s.Files, client, bundles, []content.File{content.Bytes(LoaderName, slices.Concat(loaders...))})
	content.Sort(files)
	return files, nil
}

func bundleName(index int) string { return fmt.Sprintf("Resources-%d.data", index) }

func fillBundles(packs []content.File, limit int64) (groups [][]content.File, err error) {
	packs = slices.Clone(packs)
	content.Sort(packs)
	for _, pack := range packs {
		if pack.Size > limit {
			err = errors.Join(err, fault.Inputf("%s: %s is too large for the Web, where a bundle holds %s",
				pack.Path, humanize.IBytes(uint64(pack.Size)), humanize.IBytes(uint64(limit))).Hintf("split the pack"))
		}
		if len(groups) == 0 || content.TotalSize(groups[len(groups)-1])+pack.Size > limit {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], pack)
	}
	return groups, err
}

var randomID = regexp.MustCompile(`("package_uuid":\s*")[0-9a-f-]{36}`)

func (p packager) bundle(ctx context.Context, scratch, name string, packs []content.File) (bundle content.File, loader []byte, err error) {
	// The loader holds the paths that the packager is given, so they are relative.
	// Old versions refuse --quiet, and the output is not shown anyway.
	args := []string{p.python, p.script, name, "--js-output=" + name + ".js", "--lz4", "--preload"}
	var sources []content.File
	for i, pack := range packs {
		sources = append(sources, pack.Named(fmt.Sprintf("%s-%d", name, i)))
		args = append(args, sources[i].Path+"@/"+strings.ReplaceAll(pack.Path, "@", "@@"))
	}
	if err = toolchain.WriteTree(ctx, scratch, sources); err != nil {
		return bundle, nil, err
	}
	err = toolchain.Command{Title: "Emscripten's file packager", Dir: scratch, Args: args, Env: []string{
		fmt.Sprint("EM_FILE_PACKAGER_MAX_CHUNK_SIZE_MB=", MaxBundleSize>>20), "PYTHONDONTWRITEBYTECODE=1", "PYTHONUTF8=1",
	}}.Run(ctx)
	for _, source := range sources {
		err = errors.Join(err, os.Remove(filepath.Join(scratch, source.Path)))
	}
	if err == nil {
		loader, err = os.ReadFile(filepath.Join(scratch, name+".js"))
	}
	if err == nil {
		bundle, err = content.Stat(name, filepath.Join(scratch, name))
	}
	if err == nil {
		bundle, err = bundle.Hashed()
	}
	if err != nil {
		return bundle, nil, err
	}
	bundle.Packed = true
	loader = append(bytes.ReplaceAll(loader, []byte("\r\n"), []byte("\n")), '\n')
	loader = randomID.ReplaceAll(loader, []byte("${1}"+uuid.NewSHA1(uuid.NameSpaceOID, bundle.SHA256[:]).String()))
	if err := checkBundle(bundle, loader, packs); err != nil {
		return bundle, nil, fault.In(name+", as "+p.script+" wrote it", err)
	}
	return bundle, loader, nil
}

// checkBundle reads every pack back, as a browser will.
func checkBundle(file content.File, loader []byte, packs []content.File) error {
	bundles, err := ParseLoader(loader)
	if err != nil {
		return err
	}
	if len(bundles) != 1 || len(bundles[0].Files) != len(packs) {
		return fmt.Errorf("it is not one bundle of %d packs", len(packs))
	}
	return file.Read(func(data *content.Reader) error {
		for i, member := range bundles[0].Files {
			pack, hashErr := packs[i].Hashed()
			digest, readErr := content.DigestOf(bundles[0].Open(data, member))
			if err := errors.Join(hashErr, readErr); err != nil {
				return err
			}
			if member.Path != pack.Path || digest != pack.SHA256 {
				return fmt.Errorf("%s does not read back as it was given", pack.Path)
			}
		}
		return nil
	})
}
