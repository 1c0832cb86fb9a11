package main

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/engine/fomain"
)

// scriptSample is "sample DIR [key=value...]": it writes a sample.Game.
//
//	layout=classic|current, or the changes by letter, as in layout=AB
//	dev= nice= version= hash= compatibility= metadata= channel-secret= revision=N
//	entries=Client-Linux-x64,Server-Linux-x64   companions=SDL3,Game_BakerLib   universal=true managed=true engine=true
//	data=<name><config>##\x00<embedded>   arrange the arrays of the binaries
//	fomain=FILE                 bake for this main config
//	pack=Music[:client|:server] declare another pack
//	Group.Key=value             a setting of the main section
//	Pack/path=text              a baked file; noise:SIZE[:SEED] does not compress, and - leaves a default file out
func scriptSample(ts *testscript.TestScript, _ bool, args []string) {
	game := sample.Game{Files: map[string][]byte{}}
	texts := map[string]*string{
		"dev": &game.DevName, "nice": &game.NiceName, "version": &game.Version, "hash": &game.BuildHash,
		"compatibility": &game.Compatibility, "metadata": &game.MetadataVersion, "channel-secret": &game.ChannelSecret,
	}
	lists := map[string]*[]string{"entries": &game.Entries, "companions": &game.Companions}
	flags := map[string]*bool{"universal": &game.Universal, "managed": &game.Managed, "engine": &game.Engine}
	for _, arg := range args[1:] {
		switch key, value, _ := strings.Cut(arg, "="); {
		case texts[key] != nil:
			*texts[key] = value
		case lists[key] != nil:
			*lists[key] = strings.Split(value, ",")
		case flags[key] != nil:
			*flags[key] = value != "false"
		case key == "layout":
			game.Layout = scriptLayout(ts, value)
		case key == "data":
			text, err := strconv.Unquote(`"` + value + `"`)
			ts.Check(err)
			game.Data = []string{text}
		case key == "revision":
			game.Revision = scriptNumber(ts, value)
		case key == "fomain":
			text, err := os.ReadFile(ts.MkAbs(value))
			ts.Check(err)
			game.MainConfig = string(text)
		case key == "pack":
			name, side, _ := strings.Cut(value, ":")
			game.Packs = append(game.Packs, sample.Pack{Name: name, Only: fomain.Side(side)})
		case strings.Contains(key, "/"):
			game.Files[key] = scriptBakedFile(ts, key, value)
		case strings.Contains(key, "."):
			game.Settings = append(game.Settings, key+" = "+value)
		default:
			ts.Fatalf("sample: unknown key %q", key)
		}
	}
	ts.Check(game.Write(ts.MkAbs(args[0])))
}

func scriptLayout(ts *testscript.TestScript, name string) (layout sample.Layout) {
	if known, ok := map[string]sample.Layout{"classic": sample.Classic, "current": sample.Current}[name]; ok {
		return known
	}
	for _, letter := range name {
		if letter < 'A' || letter > 'D' {
			ts.Fatalf("sample: unknown layout %q", name)
		}
		layout |= sample.UsageManifest << (letter - 'A')
	}
	return layout
}

func scriptBakedFile(ts *testscript.TestScript, name, value string) []byte {
	if noise, ok := strings.CutPrefix(value, "noise:"); ok {
		size, seed, _ := strings.Cut(noise, ":")
		return sample.Noise(name+seed, scriptNumber(ts, size))
	}
	if value == "-" {
		return nil
	}
	return []byte(value)
}

func scriptNumber(ts *testscript.TestScript, text string) int {
	number, err := strconv.Atoi(text)
	ts.Check(err)
	return number
}

// packagePart runs "fopack package" on a sample game, for a part written as "Target Platform arch tokens".
func packagePart(t *testing.T, dir, output, part string) outcome {
	words := strings.Fields(part)
	return runFopack(t, dir, "package", "-maincfg", "Game.fomain", "-buildhash", sample.BuildHash, "-devname", "Game", "-nicename", "MyGame",
		"-target", words[0], "-platform", words[1], "-arch", words[2], "-pack", words[3], "-config", "LocalTest", "-input", "Output", "-output", output)
}
