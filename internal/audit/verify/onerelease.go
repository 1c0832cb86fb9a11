package verify

import (
	"errors"
	"io"
	"path"
	"slices"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// A bakedConfig is one of the configs in a release: patched into a program, or in a pack.
type bakedConfig struct {
	*fomain.Config
	where      string
	forPlayers bool
	isRunOn    bool // by a client, so it has every setting that the client has
}

func (w *view) bakedConfigs() []bakedConfig {
	isClient := w.is(fomain.Client)
	patched := func(program *contents.Program, forPlayers bool) bakedConfig {
		return bakedConfig{Config: fomain.Parse(plainConfig(program)), where: program.File.Where, forPlayers: forPlayers}
	}
	packed := func(file content.File, config contents.PackedConfig, forPlayers bool) bakedConfig {
		return bakedConfig{Config: fomain.Parse(config.Text), where: path.Join(file.Where, config.Path), forPlayers: forPlayers}
	}
	configs := []bakedConfig{patched(w.Main, isClient)}
	if w.Packed.Path != "" {
		configs = append(configs, packed(w.Metadata, w.Packed, isClient))
	}
	configs[len(configs)-1].isRunOn = isClient && !w.lacksFiles
	if isClient {
		return configs
	}
	if served, file, _ := w.ServedConfig(); served.Path != "" {
		configs = append(configs, packed(file, served, true))
	}
	if at := slices.IndexFunc(w.payloads, func(p payload) bool { return p.Patched != nil }); at >= 0 {
		configs = append(configs, patched(w.payloads[at].Program, true))
	}
	return configs
}

// checkOneRelease wants all configs to be of one bake, and release.json to say what they say.
// The baker gives a setting one value, whichever of a sub-config's files it writes it into.
func (v *verifier) checkOneRelease(t *tally) {
	var configs []bakedConfig
	holders := map[string][]bakedConfig{} // by key
	for _, view := range v.views {
		if view.Main != nil {
			configs = append(configs, view.bakedConfigs()...)
		}
	}
	for _, config := range configs {
		for _, setting := range config.Settings {
			holders[setting.Key] = append(holders[setting.Key], config)
		}
	}
	usual := map[string]bakedConfig{}
	for key, all := range holders {
		usual[key] = commonest(all, func(config bakedConfig) string { return config.Get(key) })
	}
	for _, config := range configs {
		t.compared += min(len(configs)-1, 1)
		if err := config.checkAgainst(usual); err != nil {
			t.fail(fault.In(config.where, err))
		} else if v.release != nil && config.isRunOn {
			t.fail(v.checkListedUpdater(config))
		}
	}
	if v.release != nil {
		t.fail(v.checkListedSettings(usual))
	}
}

func (c bakedConfig) checkAgainst(usual map[string]bakedConfig) error {
	if c.forPlayers {
		if err := contents.CheckClientConfig(c.Config); err != nil {
			return err
		}
	}
	// The version says the most, and is the one value that is certain to be no secret.
	if version, other := c.Get(fomain.GameVersionKey), usual[fomain.GameVersionKey]; version != "" && version != other.Get(fomain.GameVersionKey) {
		return fault.Inputf("is of version %.80q, and %s of %.80q", version, fault.Path(other.where), other.Get(fomain.GameVersionKey))
	}
	for _, setting := range c.Settings {
		if other := usual[setting.Key]; other.Get(setting.Key) != setting.Value {
			return fault.Inputf("gives %s another value than %s does, so it is of another bake", setting.Key, fault.Path(other.where))
		}
	}
	return nil
}

func (v *verifier) checkListedUpdater(config bakedConfig) error {
	listed, found := v.release.Manifest.Updater, contents.UpdaterOf(config.Config)
	switch {
	case !slices.Equal(listed.ServerKeys, found.ServerKeys):
		return fault.Inputf("%s: lists the server_keys %q, and the clients accept %q", releaseFile, listed.ServerKeys, found.ServerKeys)
	case listed.DisableCompression != found.DisableCompression:
		return fault.Inputf("%s: has disable_compression %t, and the clients %t", releaseFile, listed.DisableCompression, found.DisableCompression)
	}
	return nil
}

// checkListedSettings takes, for each key, a config that has the value which most have.
func (v *verifier) checkListedSettings(usual map[string]bakedConfig) error {
	manifest := v.release.Manifest
	var problems []error
	if pins, found := usual[fomain.PinsKey]; found && len(v.viewsOf(fomain.Client)) == 0 {
		problems = append(problems, v.checkListedUpdater(pins))
	}
	for _, claim := range [][3]string{{"game", fomain.GameNameKey, manifest.Game}, {"version", fomain.GameVersionKey, manifest.Version}} {
		if config, found := usual[claim[1]]; found && config.Get(claim[1]) != claim[2] {
			problems = append(problems, v.newRule(fault.Inputf("%s: lists the %s %.80q, and the game says %.80q",
				releaseFile, claim[0], claim[2], config.Get(claim[1]))))
		}
	}
	return errors.Join(problems...)
}

// checkConfigsPack holds a classic server's program to the baked config of its name in the Configs pack, if it has that.
// This finds a program of another bake even where that only lacks a setting.
func (v *verifier) checkConfigsPack(w *view) error {
	file, found := w.Tree.Find(path.Join(w.Directories.Server, layout.ClassicConfigsPack+postfix.PackExtension))
	if !found || !w.is(fomain.Server) || w.Packed.Path != "" || v.release == nil {
		return nil
	}
	name := layout.BakedConfigName(v.release.Manifest.Config, fomain.Server)
	var baked []byte
	// checkPacks reports one that cannot be read.
	err := contents.ReadPack(file, func(pack *fores.Pack) (err error) {
		if entry, found := pack.Lookup(name); found && entry.Size <= contents.MaxPackedConfig {
			baked, err = io.ReadAll(pack.Open(entry))
		}
		return err
	})
	if text, _ := content.DecodeText(baked); err == nil && baked != nil && layout.AsPatched(text) != w.Main.ConfigText {
		return in(w.Main.File, "has another config than %s, so it is of another bake", fault.Path(path.Join(file.Where, name)))
	}
	return nil
}
