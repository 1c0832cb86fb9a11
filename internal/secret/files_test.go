package secret

import (
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/fopack/fopack/internal/dev/testtool"
)

var channelKey = strings.Repeat("5e", 32)

// find hands a file over as a caller does: whole if it is short, else as a head and a stream.
func find(name, data string) *Finding {
	search := Search{Passwords: true, IsChannelKey: func(digits string) bool { return strings.EqualFold(digits, channelKey) }}
	var rest io.Reader
	if len(data) > 4096 {
		data, rest = data[:4096], iotest.HalfReader(strings.NewReader(data[4096:]))
	}
	found, _ := search.In(name, []byte(data), rest)
	return found
}

func holdsKey(name, data string) bool {
	found := find(name, data)
	return found != nil && found.PrivateKey
}

func inUTF16(t *testing.T, text string) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

// wrappings returns a file as it is, and as people hand it to CI jobs and clusters.
func wrappings(t *testing.T, data string) []string {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	return []string{
		data, "A=1\r\nRELEASE_KEY=" + encode(data) + "\r\n", inUTF16(t, encode(data)), `{"key": "` + encode(encode(data)) + `"}`,
		"data:\n  tls.key: |\n" + regexp.MustCompile(`.{1,76}`).ReplaceAllString(encode(data), "    $0\r\n") + "type: Opaque\n",
	}
}

func TestKeysOfOpenSSLAreFoundInEveryWrapping(t *testing.T) {
	testtool.Need(t, "openssl")
	dir := t.TempDir()
	run := func(line string) string {
		command := exec.CommandContext(t.Context(), "openssl", strings.Fields(line)...)
		command.Dir = dir
		output, err := command.Output()
		require.NoError(t, err, line)
		return string(output)
	}
	for _, algorithm := range []string{"RSA -pkeyopt rsa_keygen_bits:1024", "EC -pkeyopt ec_paramgen_curve:P-256", "ED25519"} {
		run("genpkey -out key -algorithm " + algorithm)
		run("req -x509 -key key -subj /CN=game -out certificate")
		for line, isPrivate := range map[string]bool{
			"pkey -in key": true, "pkey -in key -outform DER": true, "pkey -in key -aes128 -passout pass:abcd": true,
			"pkcs8 -topk8 -in key -outform DER -nocrypt": true, "pkcs8 -topk8 -in key -outform DER -passout pass:abcd": true,
			"pkcs8 -topk8 -in key -outform DER -passout pass:abcd -v1 PBE-SHA1-3DES": true,
			"pkcs12 -export -inkey key -in certificate -passout pass:abcd":           true,
			"pkey -in key -pubout": false, "pkey -in key -pubout -outform DER": false,
			"x509 -in certificate": false, "x509 -in certificate -outform DER": false,
		} {
			for i, data := range wrappings(t, run(line)) {
				assert.Equal(t, isPrivate, holdsKey("data", data), "%s: %s, wrapping %d", algorithm, line, i)
			}
		}
	}
}

func TestKeysOfOtherToolsAreFoundInEveryWrapping(t *testing.T) {
	made := func(t *testing.T, tool, file string, args ...string) string {
		command := exec.CommandContext(t.Context(), testtool.Need(t, tool), args...)
		command.Dir = t.TempDir()
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return filepath.Join(command.Dir, file)
	}
	check := func(t *testing.T, data string, isPrivate bool) {
		for i, wrapped := range wrappings(t, data) {
			assert.Equal(t, isPrivate, holdsKey("data", wrapped), "%.40q, wrapping %d", data, i)
		}
	}
	t.Run("OpenSSH", func(t *testing.T) {
		for _, password := range []string{"", "hunter2"} {
			key := made(t, "ssh-keygen", "key", "-t", "ed25519", "-a", "1", "-N", password, "-f", "key")
			check(t, string(testtool.ReadFile(t, key)), true)
			check(t, string(testtool.ReadFile(t, key+".pub")), false)
		}
	})
	t.Run("Java", func(t *testing.T) {
		for _, kind := range []string{"JKS", "JCEKS"} {
			store := made(t, "keytool", "store", strings.Fields("-genkeypair -keyalg EC -dname CN=game -keystore store -storepass hunter2 -keypass hunter2 -storetype "+kind)...)
			check(t, string(testtool.ReadFile(t, store)), true)
		}
	})
	t.Run("made up", func(t *testing.T) {
		number := base64.RawURLEncoding.EncodeToString(testtool.Noise(1, 32))
		public := `{"kty": "OKP", "crv": "Ed25519", "x": "` + number + `"`
		check(t, public+`, "d": "`+number+`"}`, true)
		check(t, public+"}", false)
		check(t, "PuTTY-User-Key-File-3: ssh-ed25519\r\nEncryption: none\r\nComment: game\r\nPublic-Lines: 2\r\n", true)
		check(t, "AGE-SECRET-KEY-1"+strings.Repeat("Q", 58)+"\n", true)
		check(t, "age1"+strings.Repeat("q", 58)+"\n", false)
	})
}

func TestChannelKeysAreToldFromDigests(t *testing.T) {
	other := strings.Repeat("a7", 32)
	for _, text := range []string{channelKey + "\n", "use " + strings.ToUpper(channelKey) + " there", "# ServerNetwork.ChannelSecretKey = " + other} {
		for i, data := range wrappings(t, text) {
			assert.True(t, holdsKey("notes", data), "%s, wrapping %d", text, i)
		}
	}
	for name, isKey := range map[string]bool{"channel.KEY": true, "TLA_CHANNEL_SECRET_KEY": true, "channel.pub": false, "secret_level.sha256": false} {
		assert.Equal(t, isKey, holdsKey(name, other+"\r\n"), name)
	}
	assert.False(t, holdsKey("SHA256SUMS", other+"  secret_key\n"+other+"  b\n"))
	assert.False(t, holdsKey("a.fomain-client", "ClientNetwork.ChannelServerKeys="+other))
}

func TestArtIsNoKey(t *testing.T) {
	noise := testtool.Noise(1, 1<<20)
	for at := 0; at+256 < len(noise); at += 16 {
		data := append([]byte{0x30, 0x82}, noise[at:at+256]...)
		require.False(t, holdsKey("sprite", string(data)), "%x", data)
	}
	for _, text := range wrappings(t, string(noise[:50_000])) {
		assert.False(t, holdsKey("model.gltf", text))
	}
	assert.False(t, holdsKey("manual.txt", "A key starts with -----BEGIN PRIVATE KEY----- and is secret."))
	assert.False(t, holdsKey("fire.pfx", "[Emitter]\nRate = 20\n"))
	assert.Empty(t, find("sprite.json", string(noise)))
}

func TestSecretsInFiles(t *testing.T) {
	for _, file := range [][2]string{
		{"a.txt", "mongodb://admin:hunter2@db/game"}, {"a.fos", `Open("Server=db;User Id=me;Password=hunter2;");`},
		{"a.html", `<a href="https://a.example/?b=1&access_token=hunter2">`}, {"a.txt", "https://discord.example/api/webhooks/1/hunter2hunter2hunter2"},
		{"db.env", "export DB_PASSWORD='open sesame'"}, {".env.production", "DbPass=hunter"}, {"a.INI", "Api_Key = hunter2"},
		{"a.json", `  "password": "hunter2",`}, {"a.yaml", "kind: Secret\napiVersion: v1\ndata: {}"}, {"a.bat", "set SIGN_TOKEN=hunter2"},
		{"a.json", `{"user":"me","password":"hunter2","port":1}`}, {"a.yaml", "password: hunter2 # production"}, {"a.ini", "; DbPass = hunter2"},
		{"a.ps1", `$env:SIGN_TOKEN = "hunter2"`}, {"a.cmd", `SET "SIGN_TOKEN=hunter2"`}, {".envrc", "export DB_PASSWORD=hunter"},
		{"a.fomain", "# Stats.Db = mongodb://admin:hunter2@db/game"}, {"a.txt", "ghu_" + strings.Repeat("hunter2", 6)},
	} {
		for _, text := range []string{"\n" + file[1], "\ufeff\r\n" + file[1] + "\r\n", inUTF16(t, "\r\n"+file[1])} {
			assert.Equal(t, &Finding{Line: 2}, find(file[0], text), file)
		}
	}
	for _, file := range [][2]string{
		{"login.fos", `password = box.Text; url = "https://a.example/?token=" + token;`}, {"app.js", "a=1;password=e.value;token=t"},
		{"en.ini", "Password = Password\nWrongPassword = Try again 3 times\nSecretDoor = door2"}, {"en.json", `"token": "Жетон",`},
		{"manual.md", "Use https://user:password@host, https://me:${PASSWORD}@host or https://host:8080/@me."},
		{"db.env", "DB_PASSWORD=\nTOKEN=${TOKEN}\nSECRET=changeme"}, {"run.sh", "TOKEN=$(cat token1)"}, {"keys.cfg", "FireKey = Mouse1"},
		{"db.env", "# Password: ask the admin"}, {"a.fomain", "Db = mongodb://me:$ENV{PASSWORD1}@db\nDb.Password = $FILE{pass1}"},
	} {
		assert.Empty(t, find(file[0], file[1]), fmt.Sprint(file))
	}
}

func TestSecretsAreFoundWhereverWindowsMeet(t *testing.T) {
	pem := "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("Ab3/", 16) + "\n"
	filler := strings.Repeat("a line of text.\n", windowSize/8)
	for _, edge := range []int{windowSize - 2*margin, windowSize - margin, windowSize, 2*windowSize - 3*margin} {
		for at := edge - 100; at < edge+10; at += 7 {
			before := filler[:at] + "\n"
			password := &Finding{Line: strings.Count(before, "\n") + 1}
			for text, want := range map[string]*Finding{
				pem: {PrivateKey: true}, channelKey: {PrivateKey: true}, base64.StdEncoding.EncodeToString([]byte(pem)): {PrivateKey: true},
				"mongodb://admin:hunter2@db/game": password, "DbPassword = hunter2": password,
				"https://a.example/?token=changeme": nil, channelKey + "00": nil,
			} {
				require.Equal(t, want, find("a.ini", before+text+"\n"+filler[:3*margin]), "%q at %d", text, at)
			}
		}
	}
	for i, wrapped := range wrappings(t, filler+pem)[:3] {
		assert.True(t, holdsKey("notes", wrapped), "wrapping %d", i)
	}
	assert.Equal(t, &Finding{Line: windowSize/8 + 1}, find("a.env", inUTF16(t, filler+"DbPass=hunter")))
	assert.Equal(t, &Finding{Line: 1}, find("a.yaml", "kind: Secret\n"+filler+"apiVersion: v1\ndata: {}"))
	assert.Equal(t, &Finding{}, find("a.bin", "\x00"+filler+"\x00mongodb://admin:hunter2@db/game\x00"))
	assert.Nil(t, find("a.bin", "\x00://a:\x01\x9c@b"))
}

func TestEveryMarkIsFoundAtEveryPlace(t *testing.T) {
	for _, set := range []*markSet{allMarks, settingMarks} {
		for index, mark := range set.marks {
			for at := range 3 * markStep {
				for _, tail := range []int{1, 2, 3 * markStep} {
					text := strings.Repeat(" ", at) + string(mark) + strings.Repeat(":", tail)
					require.Equal(t, map[int]int{at: index}, maps.Collect(set.in([]byte(text))), "%q", text)
				}
			}
		}
	}
}
