package sample

import (
	"crypto/sha256"
	"fmt"
)

// addScripts gives the baked files of a managed pack to add.
func addScripts(root *tree, add func(name string, data []byte)) {
	for name, dir := range map[string]string{"Game.Shared": "", "Game.Client": "Assemblies-client/", "Game.Server": "Assemblies-server/"} {
		add("Assemblies/"+dir+name+".dll", assembly(root, name))
	}
	addClassLibraries(root, "the baking host", add)
}

// addClassLibraries gives the files of a ManagedRuntime directory to add.
func addClassLibraries(root *tree, platform string, add func(name string, data []byte)) {
	var manifest []byte
	for _, name := range []string{"mscorlib", "System.Xml", "System.Runtime", "System.Private.CoreLib", "System.Net.Http", "System.Collections"} {
		// Loaders ignore what follows the last section.
		path, data := "lib/netcoreapp/"+name+".dll", append(assembly(root, name), "built for "+platform...)
		add("ManagedRuntime/"+path, data)
		manifest = fmt.Appendf(manifest, "%x  %s\n", sha256.Sum256(data), path)
	}
	add("ManagedRuntime/runtime.manifest", manifest)
}

func assembly(root *tree, name string) []byte {
	data, err := readStandIn("managed/" + name + ".dll")
	root.fail(err)
	return data
}
