// Package sample writes a small game as the engine's build would leave it: a
// main config, a bake, and real but tiny binaries. The demo, the tests and the
// benchmark all start from it.
package sample

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/fopack/fopack/internal/engine/fomain"
)

// Layout is a set of the four changes between the classic and current layouts.
type Layout uint8

// The changes, and the two layouts.
const (
	UsageManifest   Layout = 1 << iota // Resources.usage.json selects the files
	MetadataConfigs                    // configs are baked into the Metadata pack
	EmbeddedConfigs                    // binaries get a smaller config of their own
	ResourcesPath                      // Common.ResourcesPath names the directories

	Classic Layout = 0
	Current        = UsageManifest | MetadataConfigs | EmbeddedConfigs | ResourcesPath
)

func (l Layout) has(change Layout) bool { return l&change != 0 }

// What a zero Game has.
const (
	DevName         = "Game"
	NiceName        = "MyGame"
	Version         = "1.4.0"
	BuildHash       = "5a3e1c0ffee0ddba11ad0f0cacc1a5eed5ca1ab1"
	Compatibility   = "00c0ffee00c0ffee"
	MetadataVersion = "7e57da7a7e57da7a"
	// ChannelSecret is the server's key for the updater. Everyone knows it.
	ChannelSecret = "0102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f20"
)

// Where Write puts things, below its directory.
const (
	OutputDir   = "Output"
	BinariesDir = OutputDir + "/Binaries"
	EngineDir   = "Engine"
	BakeDir     = OutputDir + "/Baking"
)

// ProjectHead starts a fopack.yaml for the game. Its profiles follow.
const ProjectHead = "main_config: Game.fomain\ndev_name: Game\nnice_name: MyGame\ninputs: [Output]\n"

// Game describes a game. The zero value is a good one in the classic layout:
//
//	Game.fomain      sub-configs PublicGame and LocalTest
//	VERSION
//	Output/Binaries  Client and Server entries for Windows-win64 and Linux-x64
//	Output/Baking    Metadata, Embedded, Core, ServerData (server only),
//	                 Art (client only) and, if classic, Configs (server only)
//
// Each pack but Metadata and Configs has <lower-case name>/about.txt. Core also
// has core/scripts.bin-client and -server, and Art has art/noise.bin.
type Game struct {
	Layout Layout

	// An empty string stands for the constant of that name.
	DevName, NiceName, Version, BuildHash, Compatibility, MetadataVersion, ChannelSecret string

	// ChannelSecretFile, if set, is where the server reads ChannelSecret from
	// when it starts. Otherwise the main config holds the secret itself.
	ChannelSecretFile string

	// MainConfig is the text of <DevName>.fomain, in place of a generated one.
	// The bake is made for its packs and sub-configs. Layout must suit it.
	MainConfig string
	// Settings are "Key = Value" lines for the main section. They replace
	// those of the same key, in a given MainConfig too.
	Settings []string
	// Packs are declared after the others.
	Packs []Pack
	// Files are added to the bake, by "<Pack>/<path>". Nil leaves out a default file.
	Files map[string][]byte
	// Trees names, by pack, a directory whose files are copied into that pack.
	Trees map[string]string

	// Entries are directory names under Binaries, of any target and platform.
	// Each gets every binary that its build has, and no two are equal.
	Entries []string
	// Companions are libraries, named without extension, in every desktop
	// entry. "<DevName>_BakerLib" is the engine's, and differs between builds.
	Companions []string
	// Universal gives macOS binaries both an x64 and an arm64 slice.
	Universal bool
	// Managed adds C# scripts to the Core pack, and class libraries, which
	// differ by platform, to it and to every entry. Both sides need mscorlib,
	// System.Private.CoreLib and System.Runtime; a client also System.Collections,
	// and a server System.Net.Http. Nobody needs System.Xml.
	Managed bool
	// Engine adds Web and Android templates under EngineDir.
	Engine bool
	// Data, if set, arranges the arrays of each engine binary, as Arrange does.
	Data []string
	// Revision changes the bytes of the client runtimes and their PDBs, and nothing else.
	Revision int
}

// Pack is a resource pack to declare.
type Pack struct {
	Name string
	Only fomain.Side // empty for both sides
}

// Write puts the game into dir. It replaces files of the same names, and
// removes nothing. Equal games give equal bytes.
func (g Game) Write(dir string) error {
	g = g.withDefaults()
	text, err := g.mainConfig()
	if err != nil {
		return err
	}
	root := &tree{dir: dir}
	root.put(g.DevName+".fomain", []byte(text))
	root.put("VERSION", []byte(g.Version+"\n"))
	if g.Engine {
		writeEngine(root)
	}
	return errors.Join(g.writeBake(root, fomain.Parse(text)), g.writeEntries(root), root.err)
}

func (g Game) withDefaults() Game {
	g.DevName = cmp.Or(g.DevName, DevName)
	g.NiceName = cmp.Or(g.NiceName, NiceName)
	g.Version = cmp.Or(g.Version, Version)
	g.BuildHash = cmp.Or(g.BuildHash, BuildHash)
	g.Compatibility = cmp.Or(g.Compatibility, Compatibility)
	g.MetadataVersion = cmp.Or(g.MetadataVersion, MetadataVersion)
	g.ChannelSecret = cmp.Or(g.ChannelSecret, ChannelSecret)
	if g.Entries == nil {
		g.Entries = []string{"Client-Windows-win64", "Client-Linux-x64", "Server-Windows-win64", "Server-Linux-x64"}
	}
	return g
}

// tree writes files below a directory, and keeps the first error.
type tree struct {
	dir string
	err error
}

func (t *tree) fail(err error) { t.err = cmp.Or(t.err, err) }

func (t *tree) put(name string, data []byte) { t.putMode(name, data, 0o644) }

func (t *tree) putMode(name string, data []byte, mode os.FileMode) {
	path := filepath.Join(t.dir, filepath.FromSlash(name))
	if t.err == nil {
		t.err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if t.err == nil {
		t.err = os.WriteFile(path, data, mode)
	}
}
