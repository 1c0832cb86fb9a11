package sample

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
)

const bakingConfigHash = "0ba4ed0ba4ed0ba4"

func (g Game) writeBake(root *tree, config *fomain.Config) error {
	files := map[string][]byte{}
	used := map[string][]string{}
	for _, pack := range config.AllPacks() {
		g.addDefaultFiles(files, pack.Name)
		used[pack.Name] = []string{}
	}
	if err := g.bakeConfigs(files, config, root.dir); err != nil {
		return err
	}
	if g.Managed {
		addScripts(root, func(name string, data []byte) { files["Core/"+name] = data })
	}
	maps.Copy(files, g.Files)
	bake := path.Join(OutputDir, cmp.Or(config.Get("Baking.BakeOutput"), "Baking"))
	put := func(name string, data []byte) {
		root.put(path.Join(bake, name), data)
		if pack, inside, ok := strings.Cut(name, "/"); ok {
			used[pack] = append(used[pack], inside)
		}
	}
	for name, data := range files {
		if data != nil {
			put(name, data)
		}
	}
	for pack, dir := range g.Trees {
		if err := copyTree(dir, pack, put); err != nil {
			return err
		}
	}
	put("Resources.build-hash", []byte(g.BuildHash))
	if !g.Layout.has(UsageManifest) {
		return nil
	}
	manifest, err := g.usageManifest(used)
	put("Resources.baking-config-hash", []byte(bakingConfigHash))
	put("Resources.usage.json", manifest)
	return err
}

func (g Game) addDefaultFiles(files map[string][]byte, pack string) {
	switch pack {
	case configsPack:
		return
	case fomain.MetadataPack:
		for _, side := range []string{"client", "server", "mapper"} {
			files[pack+"/Metadata.fometa-"+side] = g.metadata(side)
		}
		return
	case "Core":
		files["Core/core/scripts.bin-client"] = Noise("client scripts", 600)
		files["Core/core/scripts.bin-server"] = Noise("server scripts", 900)
	case "Art":
		files["Art/art/noise.bin"] = Noise("art", 20_000)
	}
	files[pack+"/"+strings.ToLower(pack)+"/about.txt"] = []byte(strings.Repeat("This is the "+pack+" pack of the sample game.\n", 20))
}

func (g Game) metadata(side string) []byte {
	layoutVersion := uint16(2)
	if g.Layout.has(MetadataConfigs) {
		layoutVersion = 6
	}
	header := binary.LittleEndian.AppendUint16([]byte("FMDF"), layoutVersion)
	header = binary.LittleEndian.AppendUint16(header, uint16(len(g.MetadataVersion)))
	return fmt.Appendf(header, "%stypes of the %s", g.MetadataVersion, side)
}

// Noise returns bytes that do not compress. The seed decides which.
func Noise(seed string, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(seed))).Read(data) // never fails
	return data
}

func copyTree(dir, pack string, put func(name string, data []byte)) error {
	files, err := content.List(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		data, err := file.ReadAll()
		if err != nil {
			return err
		}
		put(pack+"/"+file.Path, data)
	}
	return nil
}

func (g Game) usageManifest(used map[string][]string) ([]byte, error) {
	for pack, names := range used {
		slices.Sort(names)
		used[pack] = slices.Compact(names)
	}
	return json.MarshalIndent(struct {
		Version                     int
		BuildHash, BakingConfigHash string
		Packs                       map[string][]string
	}{1, g.BuildHash, bakingConfigHash, used}, "", "  ")
}
