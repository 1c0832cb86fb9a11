package layout

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
)

// ClassicConfigsPack holds the baked configs in the classic layout.
const ClassicConfigsPack = "Configs"

const (
	fullConfig     = ".fomain-"
	embeddedConfig = ".fomain-embedded-"
)

// BakedConfig is a config that the baker wrote.
type BakedConfig struct {
	*fomain.Config
	Path string
	Text string
}

// Configs is how one side is configured.
type Configs struct {
	Full        BakedConfig // what the program runs on
	Patched     BakedConfig // what goes into its binary
	Directories Directories
	// Compatibility is empty when the config does not tell it.
	Compatibility string
}

func (b *Bake) configName(dir, kind string, side fomain.Side) string {
	return filepath.Join(dir, b.Config+kind+string(side))
}

// Configs reads a side's baked configs, and checks them against each other and the main config.
// With an error it also returns them, if they could be read.
func (b *Bake) Configs(side fomain.Side) (*Configs, error) {
	dir := ClassicConfigsPack
	if b.Layout.MetadataConfigs {
		dir = fomain.MetadataPack
	}
	full, err := b.readConfig(b.configName(dir, fullConfig, side))
	patched := full
	if b.Layout.EmbeddedConfigs {
		var embeddedErr error
		patched, embeddedErr = b.readConfig(b.configName(dir, embeddedConfig, side))
		patched.Text = resourcesPathFirst(patched.Text)
		err = errors.Join(err, embeddedErr)
	}
	if err != nil {
		return nil, err
	}
	configs := &Configs{Full: full, Patched: patched, Directories: DirectoriesOf(full.Config)}
	configs.Compatibility = Compatibility(full.Text)
	return configs, errors.Join(
		fault.In(full.Path, errors.Join(b.checkDirectories(full.Config, side), b.checkPacks(full.Config, side))),
		configs.checkAgreement(), b.checkKept(configs, side),
	)
}

func (b *Bake) readConfig(name string) (BakedConfig, error) {
	path := filepath.Join(b.Dir, name)
	text, err := b.readText(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Inputf("%s: the baked config is missing", path).Hintf("bake the game again; it must have the sub-config %s", b.Config)
	} else if err == nil && strings.TrimSpace(text) == "" {
		err = fault.Inputf("%s: the baked config is empty", path)
	}
	text = AsPatched(text)
	return BakedConfig{fomain.Parse(text), path, text}, err
}

// AsPatched gives a baked config the line ends that it has in a binary.
func AsPatched(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

// BakedConfigName is the file name of a side's full config. An empty sub-config is the root one.
func BakedConfigName(subConfig string, side fomain.Side) string {
	return cmp.Or(subConfig, fomain.RootConfig) + fullConfig + string(side)
}

// resourcesPathFirst moves that setting to the first line, where a starting program looks for it.
func resourcesPathFirst(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "[") {
			break
		}
		if strings.HasPrefix(line, resourcesPathKey+"=") {
			return strings.Join(slices.Concat([]string{line}, lines[:i], lines[i+1:]), "\n")
		}
	}
	return text
}

// StaleHint is the way out of a bake that the main config has changed since.
const StaleHint = "the bake is older than the .fomain; bake the game again"

// checkKept refuses a client's config that would ship in the Metadata pack, and that the client would then drop.
func (b *Bake) checkKept(configs *Configs, side fomain.Side) error {
	if !b.Layout.MetadataConfigs || side != fomain.Client {
		return nil
	}
	shipped, err := os.ReadFile(configs.Full.Path)
	if err == nil && !ClientKeeps(string(shipped), BuiltInCompatibility(configs.Full.Text)) {
		return fault.Inputf("%s: has CRLF line ends, a byte order mark or UTF-16, so a client would drop it in silence", configs.Full.Path).
			Hintf("the baker writes LF; copy the bake again byte for byte, and in Git mark it -text")
	}
	return err
}

// checkPacks matters because packs are written from the main config's list, and mounted from the baked one.
func (b *Bake) checkPacks(baked *fomain.Config, side fomain.Side) error {
	for _, mounted := range slices.Compact([]fomain.Side{side, fomain.Client}) {
		if got, want := baked.Packs(mounted), b.Main.Packs(mounted); !slices.Equal(got, want) {
			return fault.Inputf("lists the %s packs [%s], the main config has [%s]", mounted, strings.Join(got, " "), strings.Join(want, " ")).
				Hintf(StaleHint)
		}
	}
	return nil
}

// checkDirectories demands plain directories of the baked config, which the program obeys, and the ones that the main config has.
func (b *Bake) checkDirectories(baked *fomain.Config, side fomain.Side) error {
	settings, _ := b.Main.WithSubConfig(b.Config)
	got, want := DirectoriesOf(baked), DirectoriesOf(&fomain.Config{Section: *settings})
	var ofBoth, ofServer error
	switch _, hasResourcesPath := baked.Lookup(resourcesPathKey); {
	case !b.Layout.ResourcesPath && hasResourcesPath:
		return baked.Problemf(resourcesPathKey, "is baked, but the main config does not have it").Hintf(StaleHint)
	case !b.Layout.ResourcesPath:
		ofBoth = checkDirectory(baked, clientResourcesKey, got.Client, want.Client)
		ofServer = errors.Join(
			checkDirectory(baked, serverResourcesKey, got.Server, want.Server),
			checkDirectory(baked, platformBinariesKey, got.PlatformBinaries, want.PlatformBinaries))
	case baked.Get(resourcesPathKey) == "":
		return baked.Problemf(resourcesPathKey, "is empty, expected the directory of the packs, such as Resources")
	default:
		// The engine's packager goes by the baked value alone.
		ofBoth = checkDirectory(baked, resourcesPathKey, got.Client, got.Client)
		ofServer = checkDirectory(baked, platformBinariesPathKey, got.PlatformBinaries, want.PlatformBinaries)
	}
	if side == fomain.Client {
		return ofBoth
	}
	return errors.Join(ofBoth, ofServer)
}

func checkDirectory(baked *fomain.Config, key, got, want string) error {
	switch {
	case !fs.ValidPath(got) || got == "." || strings.ContainsAny(got, ":$") || strings.Contains(baked.Get(key), "..") || content.IsLitter(got):
		return baked.Problemf(key, "is %q, expected a plain relative path inside the package", baked.Get(key))
	case got != want && !strings.Contains(want, "$"):
		return baked.Problemf(key, "gives the directory %q, the main config has %q", got, want).Hintf(StaleHint)
	}
	return nil
}

// checkAgreement catches a binary that would not find the full config, or would throw it away.
func (c *Configs) checkAgreement() error {
	var problems []error
	for _, setting := range [][3]string{
		{resourcesPathKey, c.Patched.Get(resourcesPathKey), c.Full.Get(resourcesPathKey)},
		{"the compatibility version", BuiltInCompatibility(c.Patched.Text), BuiltInCompatibility(c.Full.Text)},
	} {
		if setting[1] != setting[2] {
			problems = append(problems, fault.Inputf("%s: %s is %q, but %q in %s",
				c.Patched.Path, setting[0], setting[1], setting[2], filepath.Base(c.Full.Path)).
				Hintf("bake the game again"))
		}
	}
	return errors.Join(problems...)
}
