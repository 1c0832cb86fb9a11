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
