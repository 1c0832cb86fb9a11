package contents

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/web"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// The rules here are those that a build applies to its inputs, and verify to the result.

var libraryName = regexp.MustCompile(`(?i:\.(dll|so|dylib))$|\.so(\.\d+)+$`)

// IsLibraryName reports whether a file's name says that it is a native library.
func IsLibraryName(name string) bool { return libraryName.MatchString(name) }

// CheckMachine refuses a binary that one of a package's machines cannot run.
func CheckMachine(image *binpatch.Image, platform postfix.Platform, archs ...postfix.Arch) error {
	for _, arch := range archs {
		if !image.RunsOn(platform, arch) {
			return fault.Inputf("is for %s %s, expected %s %s", image.Platform(), image.Archs(), platform, arch)
		}
	}
	return nil
}

// CheckKind refuses a program where a library belongs, and the other way round.
func CheckKind(image *binpatch.Image, role Role) error {
	switch library := role == Runtime; {
	case image.Format == binpatch.Wasm || image.Library == library:
		return nil
	case library:
		return fault.Inputf("is a program, expected a library")
	}
	return fault.Inputf("is a library, expected a program")
}

// CheckCompanion wants a file that lies beside a package's programs under a library's name to be one that they can load.
func CheckCompanion(name string, companion *Program, platform postfix.Platform, archs ...postfix.Arch) error {
	const hint = "remove it from the build's output; to ship it all the same, include it in a subdirectory"
	switch {
	// A helper may be for another processor, as long as Windows can start it.
	case strings.EqualFold(path.Ext(name), ".exe") && (companion.Image == nil || companion.Image.Platform() != postfix.Windows):
		return fault.Inputf("has the name of a Windows program, and is none").Hintf(hint)
	case !IsLibraryName(name):
		return nil
	case companion.Image == nil && fault.KindOf(companion.Problem) != fault.Input:
		return companion.Problem
	case companion.Image == nil:
		return fault.Inputf("has the name of a library, and is %w", describeDamage(companion.Problem)).Hintf(hint)
	}
	if err := CheckMachine(companion.Image, platform, archs...); err != nil {
		return fault.Inputf("%w", err).Hintf(hint)
	}
	return nil
}

func describeDamage(problem error) error {
	if errors.Is(problem, binpatch.ErrNotBinary) {
		return problem
	}
	return fmt.Errorf("a %w", problem)
}

// CheckHostName refuses a client's program whose host would look for its runtime under another name.
// The engine drops the last dot and what follows, also where programs have no extension.
func CheckHostName(fileName string, platform postfix.Platform) error {
	if platform.ExecutableExt() != "" || !strings.Contains(fileName, ".") {
		return nil
	}
	return fault.Inputf("has a dot in its name, so it would look for %s and miss %s",
		strings.TrimSuffix(fileName, path.Ext(fileName))+platform.LibraryExt(), fileName+platform.LibraryExt()).
		Hintf("on %s, choose a nice name and a postfix with no dot", platform)
}

// CheckClientConfig refuses a server's config on its way to players.
func CheckClientConfig(config *fomain.Config) error {
	if key := ServerSetting(config); key != "" {
		return fault.Inputf("has a server's config: it sets %s, which no client may see", key)
	}
	return nil
}

// CheckPaths refuses the paths of a package that its system cannot hold. folder is the name of the package's directory.
func CheckPaths(paths []string, platform postfix.Platform, folder string) error {
	if err := safefile.CheckNames(paths, SystemOf(platform)); err != nil || platform != postfix.Windows {
		return err
	}
	problems := make([]error, len(paths))
	for i, name := range paths {
		problems[i] = safefile.CheckInstalledPath(folder, name)
	}
	return errors.Join(problems...)
}

// CheckNoPackage lets an included directory hold programs, and packs, but not a client or a server with its packs.
func (r *Reader) CheckNoPackage(dir release.Tree) error {
	if !slices.ContainsFunc(dir.Files, func(file content.File) bool { return postfix.IsPack(file.Path) || file.Path == web.LoaderName }) {
		return nil
	}
	p, err := r.Open(dir)
	if p.Main != nil {
		return fault.Inputf("%s: is a %s with its packs, in a directory that %s lists as no package", fault.Path(p.Main.File.Where), p.Side, fault.Path(manifests.ReleaseFile)).
			Hintf("to ship another build beside this one, include it as an archive or one directory deeper")
	}
	return err
}

// SystemOf returns the system whose rules hold for the files of a platform's package.
func SystemOf(platform postfix.Platform) safefile.System {
	switch platform {
	case postfix.Windows:
		return safefile.Windows
	case postfix.MacOS:
		return safefile.MacOS
	}
	return safefile.Linux
}
