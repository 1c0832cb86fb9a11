package packaged

import (
	"path"
	"strings"
)

// isAndroidLibrary knows the library's place in a Gradle project and in an APK.
func isAndroidLibrary(name string) bool {
	inProject, _ := path.Match("app/libs/*/libmain.so", name)
	inAPK, _ := path.Match("lib/*/libmain.so", name)
	return inProject || inAPK
}

// IsAndroid reports the one library of an Android client, whose file name is fixed.
func (p *Program) IsAndroid() bool { return isAndroidLibrary(p.File.Path) }

// IsDesktop reports a program of a platform where a server can replace the runtime.
func (p *Program) IsDesktop() bool { return !p.IsAndroid() && path.Ext(p.File.Path) != ".wasm" }

// findResources sets Resources on the platforms that do not keep packs beside the program.
func (p *Package) findResources() error {
	switch name := p.Main.File.Path; {
	case strings.HasPrefix(name, "app/"):
		p.Resources = p.Tree.Sub("app/src/main/assets")
	case strings.HasPrefix(name, "lib/"):
		p.Resources = p.Tree.Sub("assets")
	}
	return nil
}
