package secret

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSecretsAreKnownByKeyAndByValue(t *testing.T) {
	for _, line := range []string{
		"Db.Password hunter2", "Stats.DbPass hunter2", "Stats.dbpass hunter2", "Stats.Pass hunter2", "Stats.Api_Key hunter2", "Mail.Pwd hunter2",
		"Stats.API-KEY hunter2", "S3.AccessKey hunter2", "Chat.Webhook https://chat.example/hunter2", "Game.Own hunter2",
		"A mongodb://admin:hunter2@db/game", "A Mongo mongodb://admin:a/b@hunter2@db/game x", "A redis://:hunter2@db", "A root:hunter2@tcp(db)/game",
		"A Server=db;Password=hunter2", "A Server=db; Pwd = 'a hunter2';Port=1", "A host=db password=hunter2", "A https://a.example/?x=1&token=hunter2",
		"A https://a.example/?sig=hunter2hunter2hunter2", `A {"user":"me","password":"hunter2"}`, "A --api-key=hunter2",
		"A https://discord.example/api/webhooks/12/hunter2hunter2hunter2", "A Authorization: Basic hunter2",
		"A -----BEGIN PRIVATE KEY-----\\n" + strings.Repeat("hunter2", 9),
	} {
		key, value, _ := strings.Cut(line, " ")
		assert.True(t, Rule{"own"}.Holds(key, value), line)
		assert.NotContains(t, Rule{"own"}.Shown(key, value), "hunter2", line)
	}
	assert.Equal(t, "GET https://a.example/?token="+Mask+" failed", Hide("GET https://a.example/?token=hunter2 failed"))
	assert.True(t, Rule{}.Holds("Stats.DbPass", "1234"))
	assert.Equal(t, "mongodb://"+Mask+"@db/game", Hide("mongodb://admin:hunter2@db/game"))
}

func TestOrdinarySettingsAreNoSecrets(t *testing.T) {
	for _, line := range []string{
		"Account.HidePassword True", "Db.Password ", "Db.Password $TARGET_ENV{DB}", "Db.Password $FILE{db.txt}",
		"ServerNetwork.MaxMessagesPerProcessPass 256",
		"Render.FirstPass Shadows", "Hud.Compass north.png", "Net.Bypass localhost", "Input.FireKey Space", "ServerNetwork.WssPrivateKey tls/key.pem",
		"ClientNetwork.ChannelServerKeys " + strings.Repeat("ab", 32), "A https://a.example:8443/@game", "A https://a.example/?key=news&page=2",
		"A https://a.example/login?token={token}", "A https://a.example/login?token=", "A Server=db;Password=$TARGET_ENV{DB};Port=1",
		"A oci://[::1]:5000/game@sha256:ab", "A mailto:help@game.example", "A The Bearer of bad news",
	} {
		key, value, _ := strings.Cut(line, " ")
		assert.False(t, Rule{}.Holds(key, value), line)
		assert.Equal(t, value, Rule{}.Shown(key, value))
	}
}

func TestASecretIsFoundAtTheEndOfALongLine(t *testing.T) {
	line := strings.Repeat(`"a":"b",`, 20_000) + strings.Repeat(`"renderpass":"x",`, 1000) + `"password":`
	assert.Equal(t, Mask, strings.TrimPrefix(Hide(line+`"`+strings.Repeat("hunter2", 200)+`"}`), line))
}

var awkwardPasswords = []string{"left'right", `left"ri$ght\`, "left  right", "left\tright", "'left&<right>", "leftпарольright", "left\nright", "left\xffright"}

func TestOutputIsMaskedHoweverItIsQuoted(t *testing.T) {
	for _, password := range awkwardPasswords {
		t.Setenv("SIGN_PASSWORD", password)
		inJSON, err := json.Marshal(password)
		require.NoError(t, err)
		for _, spelled := range []string{password, string(inJSON), url.QueryEscape(password), html.EscapeString(password), strconv.QuoteToASCII(password)} {
			shown := HideOutput("tried " + spelled + " in vain")
			assert.NotRegexp(t, "left|ght", shown)
			assert.Regexp(t, "(?s)^tried .* in vain$", shown)
		}
	}
	assert.Equal(t, "sent "+Mask, HideOutput("sent "+base64.StdEncoding.EncodeToString([]byte("hunter22\n")), "hunter22"))
	assert.Equal(t, "\n  b\n  "+Mask, Tail([]byte("a\r\nb\r\nhunter2\r\n"), 2, "hunter2"))
	assert.Equal(t, "no token present", HideOutput("no token present"))
}

func TestTraceOfBashIsMasked(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	for _, password := range awkwardPasswords {
		t.Setenv("SIGN_PASSWORD", password)
		for _, locale := range []string{"C", "C.UTF-8"} {
			t.Setenv("LC_ALL", locale)
			output, err := exec.CommandContext(t.Context(), "bash", "-xc", `: "$SIGN_PASSWORD" $SIGN_PASSWORD "x=$SIGN_PASSWORD"; printf '%q\n' "$SIGN_PASSWORD"`).CombinedOutput()
			require.NoError(t, err)
			assert.NotRegexp(t, "left|ght", HideOutput(string(output)))
		}
	}
	// Not in the environment: the script has it from elsewhere.
	output, err := exec.CommandContext(t.Context(), "bash", "-xc", `pin="one'two"; echo "bad $pin"; : -pass "six'ten" -in game.exe`).CombinedOutput()
	require.NoError(t, err)
	assert.NotRegexp(t, "one|two|six|ten", HideOutput(string(output)))
	assert.Contains(t, HideOutput(string(output)), "-in game.exe")
}
