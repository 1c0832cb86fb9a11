package pack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/signing"
)

func zipOf(t *testing.T, name string, data []byte) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	member, err := archive.Create(name)
	require.NoError(t, err)
	_, err = member.Write(data)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	return out.String()
}

func tarGzOf(t *testing.T, name string, data []byte) string {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressor)
	require.NoError(t, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "./link", Linkname: name}))
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(data))}))
	_, err := archive.Write(data)
	require.NoError(t, errors.Join(err, archive.Close(), compressor.Close()))
	return out.String()
}

func TestKeysInPacksAreFoundByContent(t *testing.T) {
	t.Parallel()
	pair, err := signing.GenerateKey(nil)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"tls.PEM": string(pair.Private), "id_ecdsa": string(pair.Private), "notes": "the key is " + sample.ChannelSecret,
		"long.txt": strings.Repeat("text\n", 9000) + "KEY=" + base64.StdEncoding.EncodeToString(pair.Private),
		"mod.dat":  zipOf(t, "key", pair.Private),
	} {
		newFixture(t, sample.Game{Files: map[string][]byte{"Art/" + name: []byte(text)}}, rawLinuxClient).refuses("Art/"+name, "is a private key")
	}
	// A server needs its own keys.
	newFixture(t, sample.Game{Files: map[string][]byte{"ServerData/tls.pem": pair.Private}}, rawServer).build()
}

func TestIncludedSecretsReachServersAlone(t *testing.T) {
	t.Parallel()
	const client, server = "Game-Client-PublicGame-Linux", "Game-Server-PublicGame-Linux"
	f := newFixture(t, sample.Game{}, rawLinuxClient, rawServer)
	f.write("Ops/db.env", "DB_PASSWORD=hunter2\n")
	aimAt := func(target string) { f.request.Profile.Include = []project.Include{{Source: "Ops/*", Target: target}} }
	for _, target := range []string{"Ops", server + "/Ops"} {
		aimAt(target)
		f.build()
	}
	aimAt(client + "/Ops")
	f.refuses("db.env:1: holds a password", client+"/Ops/db.env in public_settings")
	f.request.Project.PublicSettings = project.List{client + "/Ops/db.env"}
	f.build()

	program := f.read("dist/" + linuxServer + "Game_Server")
	data := f.read("dist/" + linuxServer + "ServerResources/ServerData.fores")
	for name, text := range map[string]string{
		"tool": string(program), "a.zip": zipOf(t, `bin\tool`, program), "b.zip": zipOf(t, "c.zip", []byte(zipOf(t, "ServerData.fores", data))),
		"d.tgz":    tarGzOf(t, "./tool", program),
		"data.bak": string(f.read("dist/" + linuxServer + "ServerResources/Configs.fores")),
	} {
		f.write("Ops/"+name, text)
		f.refuses("Ops/"+name, "players would get it")
		f.remove("Ops/" + name)
	}
}

func TestAPublicSettingLetsNoOtherSecretThrough(t *testing.T) {
	t.Parallel()
	const public = "Maps.TileToken = tiles2\nMaps.Feed = https://maps.example/?token=tiles2\n"
	f := newFixture(t, sample.Game{}, rawLinuxClient)
	f.request.Project.PublicSettings = project.List{"Maps.TileToken", "Maps.Feed"}
	for _, name := range []string{"maps.ini", "Mod.fomain"} {
		f.request.Profile.Include = []project.Include{{Source: name, Target: "Docs"}}
		f.write(name, public+"Db.Password = $ENV{DB_PASSWORD}\n")
		f.build()
		f.write(name, public+"# Db = mongodb://admin:hunter2@db/game\n")
		f.refuses(name + ":3: holds a password")
	}
}

func TestTheWholeOfAFileIsSearched(t *testing.T) {
	t.Parallel()
	pair, err := signing.GenerateKey(nil)
	require.NoError(t, err)
	const address = "mongodb://admin:hunter2@db/game"
	text, binary := strings.Repeat("text\n", 300_000), strings.Repeat("\x00\x01", 750_000)
	for name, file := range map[string][2]string{
		"log.txt": {text + address, ":300001: holds a password"}, "scripts.bin": {binary + address, ": holds a password"},
		"key.png": {text + string(pair.Private), ": is a private key"}, "broken.zip": {zipMagic + binary + string(pair.Private), ": is a private key"},
		"food.txt":   {strings.Repeat("m", tarMagicAt) + "ustard\n" + address, ":2: holds a password"},
		"mod.tgz":    {tarGzOf(t, "a", []byte(text+address)), "/a:300001: holds a password"},
		"Mod.fomain": {strings.Repeat("# text\n", 200_000) + "Db.Password = open sesame", ": Db.Password has a value"},
	} {
		newFixture(t, sample.Game{Files: map[string][]byte{"Art/" + name: []byte(file[0])}}, rawLinuxClient).refuses("Art/" + name + file[1])
	}

	f := newFixture(t, sample.Game{}, rawLinuxClient)
	f.write("libtls.so", "\x7fELF"+binary+string(pair.Private))
	f.request.Profile.Include = []project.Include{{Source: "libtls.so", Target: "Tools"}}
	f.refuses("is a program that holds a private key", "Tools/libtls.so in public_settings")
	f.request.Project.PublicSettings = project.List{"Tools/libtls.so"}
	f.build()
}

func TestTheFingerprintOfASearchFollowsItsRules(t *testing.T) {
	t.Parallel()
	of := func(config string, public ...string) content.Digest {
		p := &planner{}
		p.Project, p.game = &project.File{PublicSettings: public}, game{main: fomain.Parse(config)}
		return p.searchFingerprint(nil)
	}
	distinct := map[content.Digest]bool{of(""): true, of("", "A.Token"): true}
	for _, config := range []string{
		fomain.SecretTokensKey + " = salt", fomain.ChannelSecretKey + " = " + sample.ChannelSecret,
		fomain.PinsKey + " = " + strings.Repeat("ab", 32), "[ResourcePack]\nName = Data\nServerOnly = True",
	} {
		distinct[of(config)] = true
	}
	require.Len(t, distinct, 6)
	require.Equal(t, of(""), of("Common.GameVersion = 2\nDb.Password = hunter2"))
}
