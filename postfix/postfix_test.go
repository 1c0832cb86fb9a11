package postfix

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseClientEntry(t *testing.T) {
	for _, row := range []struct {
		name, target string
		profiling    bool
		postfix      string
	}{
		{"Client-Windows-win64", "Windows-win64", false, ""},
		{"Client-Windows-win32-Win7", "Windows-win32", false, "Win7"},
		{"Client-Windows-win32-win7", "Windows-win32", false, "win7"},
		{"Client-Linux-x64-Steam", "Linux-x64", false, "Steam"},
		{"Client-Linux-arm", "Linux-arm", false, ""},
		{"Client-Linux-arm64", "Linux-arm64", false, ""},
		{"Client-Android-armeabi-v7a", "Android-arm32", false, ""},
		{"Client-Android-arm64-v8a", "Android-arm64", false, ""},
		{"Client-macOS-arm64", "macOS-arm64", false, ""},
		{"Client-iOS-simulator", "iOS-simulator", false, ""},
		{"Client-Web-wasm-Debug", "Web-wasm", false, ""},
		{"Client-Linux-x64-Profiling_Total", "Linux-x64", true, ""},
		{"Client-Linux-x64-Profiling_OnDemand-Debug-Steam", "Linux-x64", true, "Steam"},
		{"Client-Linux-x64-Debug-Steam", "Linux-x64", false, "Steam"},
		{"Client-Linux-x64-Steam-Debug", "Linux-x64", false, "Steam-Debug"},
		{"Client-Linux-x64-Epic-EU", "Linux-x64", false, "Epic-EU"},
		{"Client-Linux-x64-Debugger", "Linux-x64", false, "Debugger"},
		{"Client-Linux-x64-Debug-Profiling_Total", "Linux-x64", false, "Profiling_Total"},
		{"Client-Linux-x64-Debug_Profiling_Total", "Linux-x64", true, ""},
		{"Client-Linux-x64-Debug_Profiling_OnDemand-Steam", "Linux-x64", true, "Steam"},
		{"Client-Windows-win64-Release_Debugging", "Windows-win64", false, ""},
		{"Client-Linux-x64-San_Address_Undefined-Steam", "Linux-x64", false, "Steam"},
	} {
		entry, err := ParseClientEntry(row.name)
		require.NoError(t, err)
		assert.Equal(t, row.target, entry.UpdateTarget(), row.name)
		assert.Equal(t, row.profiling, entry.Profiling != NoProfiling, row.name)
		assert.Equal(t, row.postfix, entry.Postfix, row.name)
		assert.Contains(t, entry.Directories(), row.name)
	}
	for _, name := range []string{"Client-Linux-x64-Debug_Profiling_OnDemand_bad", "Client-Linux-x64-", "Client-Linux-x64--X"} {
		_, err := ParseClientEntry(name)
		assert.ErrorIs(t, err, ErrMalformedEntry, name)
	}
	for _, name := range []string{
		"Client-Linux-x64_old", "Client-Android-arm64", "Client-Android-x86_64", "Client-Unknown-x64",
		"Client-Linux", "Server-Linux-x64", "client-Linux-x64",
	} {
		_, err := ParseClientEntry(name)
		assert.ErrorIs(t, err, ErrNotEntry, name)
	}
}

func TestDebugProfilingEntryHasBothSpellings(t *testing.T) {
	entry := Entry{Server, Linux, "x64", TotalProfiling, Debug, "Steam"}
	assert.Equal(t, []string{
		"Server-Linux-x64-Debug_Profiling_Total-Steam", "Server-Linux-x64-Profiling_Total-Debug-Steam",
	}, entry.Directories())
}

func TestParseArchs(t *testing.T) {
	for _, row := range []struct {
		platform Platform
		keys     string
		want     []Arch
	}{
		{Windows, "win32-win7+Win64-clang", []Arch{"win32", "win64"}},
		{Android, "arm+arm32+arm64+x86", []Arch{"armeabi-v7a", "arm64-v8a", "x86"}},
		{Linux, "X64 + riscv64", []Arch{"x64", "riscv64"}},
	} {
		got, err := ParseArchs(row.platform, row.keys)
		require.NoError(t, err)
		assert.Equal(t, row.want, got)
	}
	for platform, keys := range map[Platform]string{Android: "x86_64", Web: "js", Linux: "../x", Windows: "win64+"} {
		_, err := ParseArchs(platform, keys)
		assert.ErrorContains(t, err, "expected one of", keys)
	}
}

func TestUpdateTargetsRoundTrip(t *testing.T) {
	for _, platform := range Platforms() {
		for _, arch := range platform.Archs() {
			name, _ := UpdateTarget(platform, arch)
			gotPlatform, gotArch, ok := ParseUpdateTarget(name)
			require.True(t, ok, name)
			assert.Equal(t, platform, gotPlatform)
			assert.Equal(t, arch, gotArch)
		}
	}
	_, ok := UpdateTarget(Linux, "riscv64")
	assert.False(t, ok)
}

func TestNamesIgnoreCase(t *testing.T) {
	platform, err := ParsePlatform("MACOS ")
	require.NoError(t, err)
	assert.Equal(t, MacOS, platform)
	_, err = ParseTarget("Editor")
	assert.ErrorContains(t, err, `unknown target "Editor", expected one of Server, Client`)
}

func TestVariantNames(t *testing.T) {
	names := Names{Dev: "G", Nice: "Game"}
	for _, row := range []struct {
		variant     Variant
		input, base string
	}{
		{Variant{Target: Client}, "G_Client", "Game"},
		{Variant{Client, Headless, false, TotalProfiling, true, "Steam"}, "G_ClientHeadless", "Game_Headless_Profiling_OpenGL_Steam"},
		{Variant{Target: Client, Role: Headless, Lib: true}, "G_ClientLibHeadless", "Game_Headless"},
		{Variant{Target: Server, Role: Daemon, Profiling: OnDemandProfiling, Postfix: "X"}, "G_ServerDaemon", "G_ServerDaemon_Profiling"},
		{Variant{Target: Baker, Lib: true}, "G_BakerLib", "G_BakerLib"},
	} {
		assert.Equal(t, row.input, row.variant.Input(names))
		assert.Equal(t, row.base, row.variant.Base(names))
	}
}

func TestEveryClientVariantIsAPayloadOfItsEntry(t *testing.T) {
	for _, profiling := range []Profiling{NoProfiling, TotalProfiling, OnDemandProfiling} {
		for _, postfix := range []string{"", "Steam", "Epic-EU"} {
			entry, err := ParseClientEntry(Entry{Client, Windows, "win64", profiling, Release, postfix}.String())
			require.NoError(t, err)
			for _, role := range []Role{Plain, Headless} {
				for _, openGL := range []bool{false, true} {
					assert.Contains(t, entry.Payloads(true), Variant{Client, role, false, profiling, openGL, postfix})
				}
			}
			assert.Len(t, entry.Payloads(false), 2)
		}
	}
}

func TestPackageDir(t *testing.T) {
	names := Names{Dev: "TLA"}
	assert.Equal(t, "TLA-Client-PublicGame-Win7", PackageDir(names, Client, Windows, "PublicGame", "Win7"))
	assert.Equal(t, "TLA-Client-Steam", PackageDir(names, Client, Windows, "Steam", "Steam"))
	assert.Equal(t, "TLA-Server-LocalTest-Linux", PackageDir(names, Server, Linux, "LocalTest", "Steam"))
	assert.Equal(t, "TLA-Mapper", PackageDir(names, Mapper, Windows, "Mapper", ""))
	assert.Equal(t, "TLA-Client-Web", PackageDir(names, Client, Web, "", ""))
}

func TestCheck(t *testing.T) {
	for _, good := range []string{"", "Steam", "Epic-EU", "Debugger", "Steam-Debug"} {
		assert.NoError(t, Check(good))
	}
	for _, bad := range []string{"Debug", "Debug-X", "Debug_X", "Profiling_Total", "-X", "X-", "a/b", "a\x00"} {
		assert.Error(t, Check(bad), bad)
	}
}

func FuzzParseEntry(f *testing.F) {
	f.Add("Client-Linux-x64-Profiling_OnDemand-Debug-Steam")
	f.Add("Server-Android-arm64-v8a-San_Thread")
	f.Fuzz(func(t *testing.T, name string) {
		if entry, err := ParseEntry(name); err == nil {
			assert.Contains(t, entry.Directories(), name)
		}
	})
}
