package sample

import (
	"fmt"
	"os"
	"path"

	"github.com/fopack/fopack/postfix"
)

func (g Game) writeEntries(root *tree) error {
	for _, name := range g.Entries {
		entry, err := postfix.ParseEntry(name)
		if err != nil {
			return err
		}
		w := entryWriter{g, root, entry, path.Join(BinariesDir, name)}
		if g.Managed {
			addClassLibraries(root, string(entry.Platform), func(name string, data []byte) { root.put(w.dir+"/"+name, data) })
		}
		switch client := g.DevName + "_Client"; entry.Platform {
		case postfix.Android:
			w.engineBinary(Library, client, "lib"+client+".so")
		case postfix.Web:
			w.engineBinary(Program, client, client+".wasm")
			root.put(w.dir+"/"+client+".js", []byte("console.log('the sample game has started');\n"))
		case postfix.IOS:
			root.put(w.dir+"/"+client+".build-hash", []byte(g.BuildHash))
		default:
			w.desktop()
		}
	}
	return nil
}

type entryWriter struct {
	game  Game
	root  *tree
	entry postfix.Entry
	dir   string
}

func (w entryWriter) desktop() {
	names := postfix.Names{Dev: w.game.DevName}
	libraryExt := w.entry.Platform.LibraryExt()
	for _, role := range w.roles() {
		variant := postfix.Variant{Target: w.entry.Target, Role: role}
		program := variant.Input(names)
		w.engineBinary(Program, program, program+w.entry.Platform.ExecutableExt())
		if variant.HasRuntime() {
			runtime := variant.RuntimeInput(names)
			// The build leaves a copy under the host's name, for running in place.
			w.root.put(w.dir+"/"+program+libraryExt, w.engineBinary(Runtime, runtime, runtime+libraryExt))
		}
	}
	baker := postfix.Variant{Target: postfix.Baker, Lib: true}.Input(names)
	if w.entry.Target == postfix.Baker {
		w.engineBinary(Library, baker, baker+libraryExt)
	}
	for _, name := range w.game.Companions {
		if name == baker {
			w.engineBinary(Library, baker, baker+libraryExt)
		} else {
			w.root.put(w.dir+"/"+name+libraryExt, w.standIn(Companion, name).Data)
		}
	}
}

func (w entryWriter) roles() []postfix.Role {
	switch {
	case w.entry.Target.IsTool():
		return []postfix.Role{postfix.Plain}
	case w.entry.Target == postfix.Client:
		return []postfix.Role{postfix.Plain, postfix.Headless}
	case w.entry.Platform == postfix.Windows:
		return []postfix.Role{postfix.Plain, postfix.Headless, postfix.Service}
	default:
		return []postfix.Role{postfix.Plain, postfix.Headless, postfix.Daemon}
	}
}

// engineBinary writes a binary as file, and its build hash and PDB under stem.
func (w entryWriter) engineBinary(kind Kind, stem, file string) []byte {
	// The target is left out: one build's baker library is the same in all its entries.
	identity := fmt.Sprintln(stem, w.entry.Platform, w.entry.Profiling, w.entry.Configuration, w.entry.Postfix)
	mode := os.FileMode(0o644)
	switch kind {
	case Runtime:
		identity += fmt.Sprint(w.game.Revision)
	case Program:
		mode = 0o755
	}
	binary := w.standIn(kind, identity)
	if w.game.Data != nil && binary.Data != nil {
		var err error
		binary.Data, err = Arrange(binary.Data, w.game.Data...)
		w.root.fail(err)
	}
	w.root.putMode(w.dir+"/"+file, binary.Data, mode)
	w.root.put(w.dir+"/"+stem+".build-hash", []byte(w.game.BuildHash))
	if binary.PDB != nil {
		w.root.put(w.dir+"/"+stem+".pdb", binary.PDB)
	}
	return binary.Data
}

func (w entryWriter) standIn(kind Kind, identity string) Binary {
	machine := w.entry.UpdateTarget()
	switch {
	case w.entry.Platform == postfix.Android:
		machine = map[postfix.Arch]string{"armeabi-v7a": "Linux-arm", "arm64-v8a": "Linux-arm64", "x86": "Linux-x86"}[w.entry.Arch]
	case w.entry.Platform == postfix.MacOS && w.game.Universal:
		machine = "macOS-universal"
	}
	binary, err := StandIn(machine, kind, identity)
	w.root.fail(err)
	return binary
}
