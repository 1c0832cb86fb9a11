package diff

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/audit/finding"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

type entries map[string]string

func packOf(t *testing.T, level int, texts entries) (*release.Release, fores.Header) {
	var files []content.File
	for path, text := range texts {
		files = append(files, content.Bytes(path, []byte(text)))
	}
	out, err := os.Create(filepath.Join(t.TempDir(), "Art.fores"))
	require.NoError(t, err)
	header, err := fores.Write(t.Context(), out, files, fores.Options{Level: level})
	require.NoError(t, err)
	require.NoError(t, out.Close())
	pack, err := OpenPack(out.Name(), "Art.fores")
	require.NoError(t, err)
	return pack, header
}

func comparePacks(t *testing.T, old, updated entries) (*Report, fores.Header) {
	before, _ := packOf(t, 6, old)
	after, header := packOf(t, 0, updated)
	report, err := Compare(t.Context(), before, after, Options{Link: 56_000})
	require.NoError(t, err)
	return report, header
}

func TestEntriesAndTheirCost(t *testing.T) {
	big := string(sample.Noise("big", 9000))
	report, header := comparePacks(t,
		entries{"big": big, "edit": "one", "gone": "bye", "a/x": "twin", "a/y": "twin", "empty": ""},
		entries{"big": big, "edit": "three", "new": "hello!", "b/y": "twin", "void": ""})
	require.Equal(t, []Change{
		{Kind: Removed, Path: "a/x", OldSize: 4},
		{Kind: Renamed, Path: "b/y", OldPath: "a/y", OldSize: 4, NewSize: 4},
		{Kind: Changed, Path: "edit", OldSize: 3, NewSize: 5},
		{Kind: Removed, Path: "empty"},
		{Kind: Removed, Path: "gone", OldSize: 3},
		{Kind: Added, Path: "new", NewSize: 6},
		{Kind: Added, Path: "void"},
	}, report.Packs[0].Entries)
	require.Equal(t, "2 added, 3 removed, 1 renamed, 1 changed, 1 unchanged", report.Packs[0].Totals())
	require.Equal(t, "3 -> 1 byte", Change{Kind: Changed, OldSize: 3, NewSize: 1}.Sizes())
	bytes := int64(header.IndexStoredSize) + 5 + 6
	require.Equal(t, Cost{bytes, float64(bytes) / 7000}, report.Clients[0].Download)
}

func TestRepackingCostsNothing(t *testing.T) {
	texts := entries{"a": strings.Repeat("compressible ", 50)}
	report, _ := comparePacks(t, texts, texts)
	require.Equal(t, []string{"the same entries, packed differently"}, report.Packages[0].Files[0].Details)
	require.Equal(t, "Players fetch nothing.", report.Verdict())
}

func TestAChangeThatKeepsItsFNVIsFound(t *testing.T) {
	report, _ := comparePacks(t, entries{"a": "gMPflVXtwGDXbIhP73TX"}, entries{"a": "LtHf1prlU1bCeYZEdqWf"})
	require.Equal(t, Changed, report.Packs[0].Entries[0].Kind)
	require.Equal(t, "Players fetch nothing. 1 change would STRAND players.", report.Verdict())
}

func TestSettingsAreListedAndSecretsMasked(t *testing.T) {
	const name = "Pub.fomain-client"
	report, _ := comparePacks(t,
		entries{name: "#c1\nCommon.SecretSettingTokens=Pin\nDb.Password=hunter2\nGame.Title=Hi\nOld.Key=1\n[ResourcePack]\nName=Art\n"},
		entries{name: "#c2\nDb.Password=hunter3\nDoor.Pin=hunter4\nGame.Title=Hello\n[ResourcePack]\nName=Art\nClientOnly=1\n"})
	require.Equal(t, `[(compatibility): c1 -> c2 Common.SecretSettingTokens = Pin (removed) Db.Password: ******** -> ******** `+
		`Door.Pin = ******** (added) Game.Title: Hi -> Hello Old.Key = 1 (removed) [ResourcePack Art] ClientOnly = 1 (added)]`,
		fmt.Sprint(report.Packs[0].Entries[0].Settings))
}

func TestAChangedAuthenticodeSigner(t *testing.T) {
	first, second := &manifests.CodeSigner{Subject: "CN=Studio"}, &manifests.CodeSigner{Subject: "CN=Studio", CertificateSHA256: content.Digest{1}}
	signedBy := func(signer *manifests.CodeSigner) *side {
		return &side{Release: &release.Release{Tree: release.Tree{Manifest: &manifests.Release{Signers: manifests.Signers{Authenticode: signer}}}}}
	}
	for _, c := range []struct {
		old, new *manifests.CodeSigner
		risks    int
	}{{first, first, 0}, {nil, first, 0}, {first, second, 0}, {first, &manifests.CodeSigner{Subject: "CN=Other"}, 1}, {first, nil, 1}} {
		run := comparison{old: signedBy(c.old), new: signedBy(c.new), report: &Report{}}
		require.NoError(t, run.checkSigners())
		require.Len(t, run.report.Findings, c.risks)
	}
}

func TestParseLink(t *testing.T) {
	for text, want := range map[string]Link{
		"56k": 56e3, "10mbit": 10e6, "1.5 Gbps": 1.5e9, "100Mbit/s": 100e6, "5KB/s": 40e3, "2MBps": 16e6, "9600": 9600, "8mb": 8e6,
	} {
		got, err := ParseLink(text)
		require.NoError(t, err)
		require.InDelta(t, float64(want), float64(got), 0.01, text)
	}
	for _, text := range []string{"", "0", "-5k", "fast", "10x", "1e9", "NaN"} {
		_, err := ParseLink(text)
		require.Error(t, err, text)
	}
}

func FuzzParseLink(f *testing.F) {
	f.Add("1.5 Mbit/s")
	f.Fuzz(func(t *testing.T, text string) {
		if link, err := ParseLink(text); err == nil {
			require.Positive(t, link.cost(1).Seconds)
		}
	})
}

// The second name would set the title if it ever became markup.
var hostileNames = []string{"<b>bold</b>", `x</script><img src=x onerror="document.title=['pw','ned'].join('')">`, "<!--<script>", "__proto__/constructor"}

func writeHostilePage(t *testing.T) string {
	updated := entries{"dir/stays": "same"}
	for _, name := range hostileNames {
		updated[name] = name
	}
	report, _ := comparePacks(t, entries{"dir/stays": "same"}, updated)
	report.New.Name = hostileNames[1]
	for _, name := range hostileNames {
		report.Findings.Add(finding.New(finding.MissingLibrary, name, name, "%s", name))
	}
	page := filepath.Join(t.TempDir(), "diff.html")
	require.NoError(t, report.WriteHTML(page))
	return page
}

func TestPageIsSelfContainedAndKeepsNamesAsText(t *testing.T) {
	page := string(testtool.ReadFile(t, writeHostilePage(t)))
	require.NotRegexp(t, `<img|<b>|<!--|https?://|<link`, page)
	require.Equal(t, 2, strings.Count(page, "</script>"))
}

func TestPageInABrowser(t *testing.T) {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--user-data-dir=" + t.TempDir(), "--enable-logging=stderr", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom := testtool.Run(t, testtool.Need(t, "chromium"), append(args, "file://"+writeHostilePage(t))...)
	require.Contains(t, dom, `<span class="kind added">4 added</span>`, "the script ran to its end")
	require.Contains(t, dom, ">Art.fores/&lt;b&gt;bold&lt;/b&gt;</code>")
	require.NotRegexp(t, `pwned|<img|CONSOLE`, dom)
}
