package sample

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
)

const mainSection = `Common.GameName = %s
Common.GameVersion = $FILE{VERSION}
%s
Baking.BakeOutput = Baking
Baking.ResourcePackCompressLevel = 6
Baking.ResourcePackMinCompressGain = 5
Baking.BundleCompressLevel = 6

Packaging.MsiUpgradeCode = 0F0BAC40-5A3B-4E1E-8C0D-6A7E5A3B1E01
Auth.UriScheme = mygame

Network.ServerPort = 4000
Network.UpdateFileMaxPortionSize = 1000000
ClientNetwork.ServerHost = 127.0.0.1
ClientNetwork.ChannelServerKeys = %s
ServerNetwork.ChannelSecretKey = %s
Server.DbStorage = Memory

Story.Greeting = Welcome to the wasteland

[SubConfig]
Name = LocalTest
Render.RenderDebug = True

[SubConfig]
Name = PublicGame
Server.DbStorage = JSON Storage
`

const classicDirectories = `Baking.ServerResources = ServerResources
Baking.ClientResources = Resources
Baking.PlatformBinaries = PlatformBinaries
`

const currentDirectories = `Common.ResourcesPath = Resources
Common.PlatformBinariesPath = PlatformBinaries
`

// configsPack holds the baked configs until they move to the Metadata pack.
const configsPack = "Configs"

func (g Game) mainConfig() (string, error) {
	text, packs := g.MainConfig, g.Packs
	if text == "" {
		secret, err := channelkey.ParseSecret(g.ChannelSecret)
		if err != nil {
			return "", err
		}
		directories := classicDirectories
		if g.Layout.has(ResourcesPath) {
			directories = currentDirectories
		}
		serverKey := g.ChannelSecret
		if g.ChannelSecretFile != "" {
			serverKey = "$TARGET_FILE{" + g.ChannelSecretFile + "}"
		}
		text = fmt.Sprintf(mainSection, g.NiceName, directories, secret.Public(), serverKey)
		packs = append(g.defaultPacks(), packs...)
	}
	if len(g.Settings) > 0 {
		main, sections, found := strings.Cut(text, "\n[")
		text = main + "\n" + strings.Join(g.Settings, "\n") + "\n"
		if found {
			text += "\n[" + sections
		}
	}
	for _, pack := range packs {
		text += "\n[ResourcePack]\nName = " + pack.Name + "\n" +
			map[fomain.Side]string{fomain.Client: "ClientOnly = True\n", fomain.Server: "ServerOnly = True\n"}[pack.Only]
	}
	return text, nil
}

func (g Game) defaultPacks() []Pack {
	packs := []Pack{{Name: fomain.MetadataPack}}
	if !g.Layout.has(MetadataConfigs) {
		packs = append(packs, Pack{configsPack, fomain.Server})
	}
	return append(packs, Pack{Name: fomain.EmbeddedPack}, Pack{Name: "Core"}, Pack{"ServerData", fomain.Server}, Pack{"Art", fomain.Client})
}

// bakeConfigs adds both sides' configs for the root and for each sub-config.
// dir is where $FILE references start.
func (g Game) bakeConfigs(files map[string][]byte, config *fomain.Config, dir string) error {
	pack := configsPack
	if g.Layout.has(MetadataConfigs) {
		pack = fomain.MetadataPack
	}
	for _, name := range append(config.SubConfigs(), fomain.RootConfig) {
		settings, err := config.WithSubConfig(name)
		if err != nil {
			return err
		}
		for _, side := range []fomain.Side{fomain.Client, fomain.Server} {
			lines := bakedLines(settings, side, dir)
			files[fmt.Sprintf("%s/%s.fomain-%s", pack, name, side)] = g.bakedText(lines, config)
			if g.Layout.has(EmbeddedConfigs) {
				lines = slices.DeleteFunc(lines, func(line string) bool { return !isEngineSetting(line) })
				files[fmt.Sprintf("%s/%s.fomain-embedded-%s", fomain.MetadataPack, name, side)] = g.bakedText(lines, config)
			}
		}
	}
	return nil
}

func bakedLines(settings *fomain.Section, side fomain.Side, dir string) (lines []string) {
	for _, setting := range settings.Settings {
		value, err := settings.Resolve(setting.Key, dir)
		if err != nil {
			value = setting.Value // as the baker does
		}
		unset := value == "" || value == "0" || strings.EqualFold(value, "false")
		if !unset && (side == fomain.Server || !isServerSetting(setting.Key)) {
			lines = append(lines, setting.Key+"="+value)
		}
	}
	slices.Sort(lines)
	return lines
}

func (g Game) bakedText(lines []string, config *fomain.Config) []byte {
	var text []byte
	if g.Layout.has(MetadataConfigs) {
		text = fmt.Appendf(text, "#%s\n", g.Compatibility)
	}
	for _, line := range lines {
		text = fmt.Appendln(text, line)
	}
	for _, pack := range config.AllPacks() {
		text = fmt.Appendf(text, "[ResourcePack]\nName=%s\n", pack.Name)
		for _, flag := range []string{"ServerOnly", "ClientOnly", "MapperOnly"} {
			if pack.Bool(flag) {
				text = fmt.Appendf(text, "%s=1\n", flag)
			}
		}
	}
	return text
}

func isServerSetting(key string) bool {
	return inGroup(key, "Server ServerNetwork DataBase Android Packaging")
}

func isEngineSetting(key string) bool {
	return isServerSetting(key) ||
		inGroup(key, "Audio Baking Client ClientNetwork Common Geometry Hex Input Network Render Timer View Web")
}

func inGroup(key, groups string) bool {
	group, _, _ := strings.Cut(key, ".")
	return slices.Contains(strings.Fields(groups), group)
}
