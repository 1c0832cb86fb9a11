package contents

import (
	"io"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/android"
	"github.com/fopack/fopack/internal/engine/web"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/postfix"
)

// isAndroidLibrary knows the library's place in a Gradle project and in an APK.
func isAndroidLibrary(name string) bool {
	libraries := path.Dir(path.Dir(name))
	return path.Base(name) == android.LibraryName && (libraries == android.ProjectLibraries || libraries == android.APKLibraries)
}

// IsAndroid reports the one library of an Android client, whose file name is fixed.
func (p *Program) IsAndroid() bool { return isAndroidLibrary(p.File.Path) }

// IsDesktop reports a program of a platform where a server can replace the runtime.
func (p *Program) IsDesktop() bool { return !p.IsAndroid() && path.Ext(p.File.Path) != ".wasm" }

// findResources sets Resources on the platforms that do not keep packs beside the program.
func (p *Package) findResources() (err error) {
	switch name := p.Main.File.Path; {
	case strings.HasPrefix(name, android.ProjectLibraries+"/"):
		p.Resources = p.Tree.Sub(android.ProjectAssets)
	case strings.HasPrefix(name, android.APKLibraries+"/"):
		p.Resources = p.Tree.Sub(android.APKAssets)
	case p.Main.Image.Format == binpatch.Wasm:
		var packs []content.File
		packs, err = bundledPacks(p.Tree)
		p.Resources = release.NewTree(p.Tree.Name, p.Tree.Where(web.LoaderName)+"/", packs, nil)
	}
	return err
}

// webBundles is the store of the packs that a Web client's loader mounts.
type webBundles map[string]bundled

type bundled struct {
	web.Member
	bundle web.Bundle
	data   content.File
}

func bundledPacks(site release.Tree) (files []content.File, err error) {
	loader, found := site.Find(web.LoaderName)
	if !found {
		return nil, fault.Inputf("%s: is missing, so the client gets no packs", fault.Path(site.Where(web.LoaderName)))
	}
	script, err := loader.ReadAtMost(web.MaxLoaderSize)
	if err != nil {
		return nil, err
	}
	bundles, err := web.ParseLoader(script)
	if err != nil {
		return nil, fault.In(loader.Where, err)
	}
	store := webBundles{}
	for _, bundle := range bundles {
		data, found := site.Find(bundle.Name)
		if !found || data.Size != bundle.Size {
			return nil, fault.Inputf("%s: is not the file of %d bytes that %s fetches", fault.Path(site.Where(bundle.Name)), bundle.Size, web.LoaderName)
		}
		for _, member := range bundle.Files {
			if _, repeated := store[member.Path]; repeated {
				return nil, fault.Inputf("%s: mounts %s twice", fault.Path(loader.Where), member.Path)
			}
			store[member.Path] = bundled{member, bundle, data}
			files = append(files, content.Stored(store, member.Path, member.End-member.Start))
		}
	}
	return files, nil
}

func (w webBundles) Open(name string) (io.ReaderAt, error) {
	member := w[name]
	data, err := member.data.Open()
	if err != nil {
		return nil, err
	}
	return struct {
		io.ReaderAt
		io.Closer
	}{member.bundle.Open(data, member.Member), data}, nil
}

func (p *Program) takeForAndroid() {
	p.Role = Runtime
	p.setPlatform(postfix.Android)
	// Without a manifest, only the form of the name is known. No update goes by it.
	suffix := android.BuildName(postfix.Names{})
	_ = p.ChooseBuildName(slices.DeleteFunc(slices.Clone(p.BuildNames), func(name string) bool { return !strings.HasSuffix(name, suffix) || name == suffix }))
}
