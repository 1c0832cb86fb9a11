package msi

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	gomsi "go.digitalxero.dev/go-msi"

	"github.com/fopack/fopack/internal/dev/testtool"
)

// tables is an installer as go-msi reads it.
type tables struct {
	gomsi.Database
	t *testing.T
}

func openTables(t *testing.T, path string) tables {
	t.Helper()
	db, err := gomsi.Open(bytes.NewReader(testtool.ReadFile(t, path)))
	require.NoError(t, err)
	return tables{db, t}
}

func (db tables) rows(table string) []gomsi.Row {
	rows, err := db.Table(table)
	require.NoError(db.t, err)
	return rows
}

func (db tables) column(table, name string) (cells []string) {
	for _, r := range db.rows(table) {
		cells = append(cells, fmt.Sprint(r[name]))
	}
	return cells
}

// find returns the row with the given key, or nil.
func (db tables) find(table, keyColumn, key string) gomsi.Row {
	if at := slices.Index(db.column(table, keyColumn), key); at >= 0 {
		return db.rows(table)[at]
	}
	return nil
}

func (db tables) property(name string) string {
	value, _ := db.find("Property", "Property", name)["Value"].(string)
	return value
}

// awkwardProduct has text that Windows Installer would expand, or that is in no one code page.
func awkwardProduct() (Product, tree) {
	p := testProduct()
	p.GameName, p.NiceName = `Игра: 荒野 [ProductCode] {x} R&D \ #1`, "Игра [Time] {1}"
	p.MainBase = p.NiceName
	return p, tree{
		p.MainBase + ".exe": "host", p.MainBase + ".dll": "runtime",
		"Ресурсы/地図.fores": "pack", "[INSTALLDIR]/{a};b~1 %PATH%.txt": "text", "😀.txt": "smile",
	}
}

func forEachKindOfInstaller(t *testing.T, test func(t *testing.T, path string, client tree)) {
	plain := Product{NiceName: "G", MainBase: "G", Version: "0.1", UpgradeCode: testProduct().UpgradeCode, Arch: "win32"}
	cyrillic := testProduct()
	cyrillic.GameName, cyrillic.Arch = "Пустошь: Начало", "arm64"
	awkward, awkwardClient := awkwardProduct()
	for name, kind := range map[string]struct {
		Product
		tree
	}{
		"full": {testProduct(), testClient()}, "plain": {plain, tree{"G.exe": "host"}},
		"cyrillic": {cyrillic, testClient().with(tree{"Прочти.txt": "text"})}, "awkward": {awkward, awkwardClient},
	} {
		t.Run(name, func(t *testing.T) { test(t, build(t, kind.Product, kind.tree), kind.tree) })
	}
}

func TestGoMSIValidationIsClean(t *testing.T) {
	validator, err := gomsi.NewValidator().WithAllICEs().Build()
	require.NoError(t, err)
	forEachKindOfInstaller(t, func(t *testing.T, path string, _ tree) {
		findings, err := validator.ValidateFile(path)
		require.NoError(t, err)
		assert.Empty(t, findings)
	})
}

func TestICE38EveryKeyPathIsUnderHKCU(t *testing.T) {
	forEachKindOfInstaller(t, func(t *testing.T, path string, _ tree) {
		db := openTables(t, path)
		for _, component := range db.rows("Component") {
			assert.NotZero(t, component["Attributes"].(int16)&4, component)
			value := db.find("Registry", "Registry", component["KeyPath"].(string))
			assert.Equal(t, int16(1), value["Root"], component)
			assert.Equal(t, component["Component"], value["Component_"])
		}
	})
}

func TestICE64EveryProfileDirectoryIsRemoved(t *testing.T) {
	forEachKindOfInstaller(t, func(t *testing.T, path string, _ tree) {
		db := openTables(t, path)
		removed := []string{"TARGETDIR", "LocalAppDataFolder", "ProgramMenuFolder", "DesktopFolder"} // Windows' own
		for _, r := range db.rows("RemoveFile") {
			if r["FileName"] == nil && r["InstallMode"] == int16(2) {
				removed = append(removed, r["DirProperty"].(string))
			}
		}
		assert.ElementsMatch(t, db.column("Directory", "Directory"), removed)
	})
}

func TestIdentityAndScope(t *testing.T) {
	p := testProduct()
	db := openTables(t, build(t, p, testClient()))
	summary := db.Summary()
	assert.Equal(t, "FOnline: The Life After 1.4.0 installer", summary.Subject())
	assert.Equal(t, "FOnline: The Life After game client", summary.Comments())
	assert.Equal(t, "x64;1033", summary.Template())
	assert.Equal(t, 500, summary.PageCount())
	assert.Equal(t, 8, summary.WordCount()&8, "needs no elevation")
	assert.Empty(t, db.property("ALLUSERS"))
	assert.Equal(t, "1", db.property("ARPNOMODIFY"))
	assert.Equal(t, p.Icon, db.find("Icon", "Name", db.property("ARPPRODUCTICON"))["Data"])
	assert.Equal(t, "Complete", db.find("Feature", "Feature", "MainProgram")["Feature_Parent"])
	assert.NotContains(t, db.Tables(), "Environment", "PATH is left alone")
	assert.Equal(t, []string{"51"}, slices.Compact(db.column("CustomAction", "Type")), "only properties are set; no code runs")
	assert.Equal(t, "amus", db.find("CustomAction", "Source", "REINSTALLMODE")["Target"])
	assert.Equal(t, []string{"<nil>"}, slices.Compact(db.column("File", "Version")))

	p.URIScheme, p.Arch = "", "arm64"
	db = openTables(t, build(t, p, testClient()))
	assert.Nil(t, db.find("Component", "Component", "UriScheme"))
	assert.Equal(t, "Arm64;1033", db.Summary().Template())
}

// Wine reads a summary in UTF-8, and Windows does not.
func TestSummaryIsInAnANSICodePage(t *testing.T) {
	for _, want := range []struct {
		game, nice, file string
		author           string
		page             int
	}{
		{"Plain", "G", "a", "Plain", 1252}, {"Café", "G", "a", "Café", 1252}, {"Pustkowie Łódź", "G", "a", "Pustkowie Łódź", 1250},
		{"Пустошь", "G", "地図", "Пустошь", 1251}, {"荒野", "Wastes", "a", "Wastes", 1252}, {"Łódź 한 ☢ 😀", "荒野", "a", "Game", 1252},
	} {
		p := testProduct()
		p.GameName, p.NiceName = want.game, want.nice
		path := build(t, p, tree{"MyGame.exe": "", want.file: ""})
		summary := openTables(t, path).Summary()
		assert.Equal(t, want.page, summary.CodePage(), want.game)
		assert.Equal(t, want.author, summary.Author())
		installer, _, err := unpack(testtool.ReadFile(t, path))
		require.NoError(t, err)
		assert.Equal(t, []string{want.game, want.game}, []string{installer.Name, installer.Manufacturer})
	}
}

func TestTablesUseTheFirstCodePageThatFits(t *testing.T) {
	for text, want := range map[string]uint16{"Café": 1252, "Пустошь": 1251, "Łódź": 1250, "荒野": 65001, "Café Пустошь": 65001} {
		assert.Equal(t, want, codePageFor([]string{"Plain", text}).id, text)
	}
}

// A name that go-msi refused would fail a build that had passed its checks.
func TestEveryNameThatCheckAcceptsIsAuthored(t *testing.T) {
	for _, name := range []string{
		" ", ".", "..x", " lead", "a.b.c", "~1", "a;b=c,d+e", "#1", "100%", "[~]", "A|B", "x:y", "nul.txt", "COM¹", "\u00a0", "\ufffd", "😀",
		strings.Repeat("{", maxNameLength), strings.Repeat("荒", maxNameLength), strings.Repeat("n", 95),
	} {
		game, nice := testProduct(), testProduct()
		game.GameName, nice.GameName, nice.NiceName, nice.MainBase = name, "???", name, name
		for _, p := range []Product{game, nice} {
			if Check(p, tree{p.MainBase + ".exe": ""}.files()) == nil {
				_, err := authorDatabase(p)
				assert.NoError(t, err, "%q in %q", p.GameName, p.NiceName)
			}
		}
	}
}

func TestShortcutName(t *testing.T) {
	for name, want := range map[string]string{
		"FOnline: The Life After": "FOnline The Life After", `A/B "C"...`: "A B C", "???": "Nice", "Con": "Nice", "": "Nice",
	} {
		assert.Equal(t, want, Product{GameName: name, NiceName: "Nice"}.shortcutName())
	}
}

// Windows stops with error 2343 or 2834 where Wine shows the dialog anyway.
func TestDialogsFollowCostingAndHaveOneTabLoop(t *testing.T) {
	db := openTables(t, build(t, testProduct(), testClient()))
	sequence := func(action string) int16 { return db.find("InstallUISequence", "Action", action)["Sequence"].(int16) }
	assert.Greater(t, sequence("InstallDlg"), sequence("CostFinalize"))
	assert.Nil(t, db.find("Dialog", "Dialog", "WelcomeDlg"), "no licence page")
	assert.EqualValues(t, 1|2|16, db.find("Dialog", "Dialog", "FilesInUse")["Attributes"], "the progress dialog outlives it")

	for _, id := range []string{"InstallDlg", "BrowseDlg", "ReinstallDlg", "CancelDlg", "FilesInUse"} {
		first := db.find("Dialog", "Dialog", id)["Control_First"].(string)
		next := map[string]string{}
		for _, control := range db.rows("Control") {
			if control["Dialog_"] == id && control["Control_Next"] != nil {
				next[control["Control"].(string)] = control["Control_Next"].(string)
				assert.True(t, control["Control"] != first || control["Type"] == "PushButton", id)
			}
		}
		require.NotEmpty(t, next, id)
		at := first
		for range len(next) {
			require.Contains(t, next, at, id)
			following := next[at]
			delete(next, at)
			at = following
		}
		assert.Equal(t, first, at, id)
	}
}

func TestWhatCannotBeRolledBackCannotBeCancelled(t *testing.T) {
	db := openTables(t, build(t, testProduct(), testClient()))
	condition := db.find("InstallExecuteSequence", "Action", disableRollback)["Condition"]
	require.NotEmpty(t, condition)
	assert.Equal(t, []gomsi.Row{{"Dialog_": "ProgressDlg", "Control_": "Cancel", "Action": "Disable", "Condition": condition}}, db.rows("ControlCondition"))
}

// go-msi's encoding of tables is the one that is exercised on Windows.
func TestTablesAreEncodedAsGoMSIEncodesThem(t *testing.T) {
	written, err := authorWithGoMSI(testProduct())
	require.NoError(t, err)
	container, db := loadDatabase(t, written)
	streams := db.encode()
	require.Greater(t, len(streams), 25)
	for _, s := range streams {
		original, err := container.OpenStream(s.name)
		require.NoError(t, err)
		want, err := io.ReadAll(original.Open())
		require.NoError(t, err)
		if s.name == tableStreamName("_StringPool") {
			copy(want, s.data[:2]) // go-msi names no code page for ASCII
		}
		assert.Equal(t, want, s.data, "%q", s.name)
	}
}
