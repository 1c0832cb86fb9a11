package android

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/toolchain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/postfix"
)

const (
	templateDir = "BuildTools/android-project/"
	signed      = "Android.Keystore = keys\\it's.jks\nAndroid.KeyAlias = up$load\n"
)

func newSource(t *testing.T, settings string) Source {
	dir := filepath.Join(t.TempDir(), "моя игра")
	require.NoError(t, sample.Game{Engine: true, Entries: []string{}}.Write(dir))
	testtool.WriteFile(t, dir, "keys/it's.jks", "store")
	testtool.WriteFile(t, dir, "Workspace/android-sdk/licenses", "")
	testtool.WriteFile(t, dir, "Workspace/android-ndk/source.properties", "Pkg.Desc = Android NDK\r\nPkg.Revision = 27.2.1\r\n")
	t.Setenv("FO_WORKSPACE", filepath.Join(dir, "Workspace"))
	for _, name := range []string{storePasswordVariable, keyPasswordVariable, "FO_ANDROID_HOME", "FO_ANDROID_SDK_ROOT", "FO_ANDROID_NDK_ROOT"} {
		t.Setenv(name, "")
	}
	return Source{
		Engine: filepath.Join(dir, sample.EngineDir), Names: postfix.Names{Dev: "Game", Nice: "MyGame"}, Config: "Public",
		Settings: toolchain.Settings{Section: &fomain.Parse(settings).Section, Path: filepath.Join(dir, "Game.fomain")}, BuildHash: sample.BuildHash,
		Archs: []postfix.Arch{"arm64-v8a", "x86"}, ResourceDir: "Resources",
	}
}

func prepare(t *testing.T, source Source) (*Project, []content.File, map[string]string) {
	project, err := Prepare(source)
	require.NoError(t, err)
	files := project.Files(
		map[postfix.Arch]content.File{"arm64-v8a": content.Bytes("", []byte("arm")), "x86": content.Bytes("", []byte("intel"))},
		[]content.File{content.Bytes("Resources/Art.fores", make([]byte, 5000))})
	texts := map[string]string{}
	for _, file := range files {
		data, err := file.ReadAll()
		require.NoError(t, err)
		texts[file.Path] = string(data)
	}
	return project, files, texts
}

func containsAll(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		assert.Contains(t, text, want)
	}
}

func TestProjectWithDefaults(t *testing.T) {
	source := newSource(t, "Android.Icon =\nAndroid.Keystore =")
	testtool.WriteFile(t, source.Engine, templateDir+"app/build/stale.apk", "")
	_, _, files := prepare(t, source)
	containsAll(t, files[appScript], `namespace "com.fonline.app"`, "compileSdk 35", "minSdk 23", "targetSdk 35", "versionCode 1",
		`versionName "5a3e1c0f"`, "abiFilters 'arm64-v8a', 'x86'", "ndkVersion '27.2.1'", "noCompress += ['fores']")
	containsAll(t, files["app/src/main/java/com/fonline/app/FOnlineActivity.java"], "package com.fonline.app;", `= "Public";`, `= "Resources";`)
	containsAll(t, files["local.properties"], "sdk.dir=", `\u043c\u043e\u044f`, "/Workspace/android-sdk\n")
	assert.Equal(t, "intel", files["app/libs/x86/libmain.so"])
	assert.Len(t, files["app/src/main/assets/Resources/Art.fores"], 5000)
	assert.Equal(t, string(testtool.ReadFile(t, source.Engine, "Resources/Radiation.png")), files["app/src/main/res/mipmap-xxxhdpi/ic_launcher.png"])
	assert.NotContains(t, files, activityTemplate)
	assert.NotContains(t, files, "app/build/stale.apk")
}

func TestTemplatesOwnIconsStayWhenNoneIsSet(t *testing.T) {
	source := newSource(t, "")
	testtool.WriteFile(t, source.Engine, templateDir+"app/src/main/res/mipmap-mdpi/ic_launcher.png", "own")
	_, _, files := prepare(t, source)
	assert.Equal(t, "own", files["app/src/main/res/mipmap-mdpi/ic_launcher.png"])
}

func TestUsersTextStaysText(t *testing.T) {
	source := newSource(t, signed+`Android.PackageName = org.example.game
Android.ScreenOrientation = SensorLandscape
Android.KeyPassword = hunter2
Android.ManifestMetaData.b = <"x" & y>
Android.ManifestMetaData.a = @string/app_name
Android.GradleMavenRepository.2 = https://repo.example/a'); evil('
Android.GradleMavenRepository.1 =
Android.GradleDependency.1 = implementation 'a:b:1'
Android.JavaSource.1 = Java/Bridge.java`)
	source.Names.Nice, source.Config, source.BuildHash = `@Tom's <"Игра"> & $PACKAGE$`, `a"\u0022`, `${x}"`
	testtool.WriteFile(t, filepath.Dir(source.Engine), "Java/Bridge.java", "\ufeffpackage $PACKAGE$; // \"$CONFIG$\" $OWN$")
	_, _, files := prepare(t, source)

	containsAll(t, files[appScript], `versionName "\${x}\""`, `/keys/it\'s.jks'`, `'up\$load'`, "    implementation 'a:b:1'\n")
	assert.Equal(t, 1, strings.Count(files["build.gradle"], "maven"))
	containsAll(t, files["build.gradle"], `uri('https://repo.example/a\'); evil(\'')`)
	assert.Equal(t, `package org.example.game; // "a\"\\u0022" $OWN$`, files["app/src/main/java/org/example/game/Bridge.java"])

	type item struct {
		Name  string `xml:"name,attr"`
		Value string `xml:"value,attr"`
	}
	var parsed struct {
		Items []item `xml:"application>meta-data"`
		Name  string `xml:"string"`
	}
	require.NoError(t, xml.Unmarshal([]byte(files["app/src/main/AndroidManifest.xml"]), &parsed))
	require.NoError(t, xml.Unmarshal([]byte(files["app/src/main/res/values/strings.xml"]), &parsed))
	assert.Equal(t, []item{{"a", "@string/app_name"}, {"b", `<"x" & y>`}}, parsed.Items)
	assert.Equal(t, `\@Tom\'s <\"Игра\"> & $PACKAGE$`, parsed.Name)
	containsAll(t, files["app/src/main/AndroidManifest.xml"], `"sensorLandscape"`)
	for name, text := range files {
		assert.NotContains(t, text, "hunter2", name)
	}
}

func TestEveryProblemIsNamed(t *testing.T) {
	source := newSource(t, signed+`Android.PackageName = com.new.game
Android.VersionCode = 1.2
Android.ScreenOrientation = sideways
Android.Icon = VERSION
Android.ManifestMetaData.key =
Android.JavaSource.1 = gone.java
Android.JavaSource.2 = FOnlineActivity.java`)
	testtool.WriteFile(t, filepath.Dir(source.Engine), activityName, "")
	t.Setenv("FO_WORKSPACE", t.TempDir())
	source.APK = true
	_, err := Prepare(source)
	wanted := []string{
		"expected a Java package name", "Game.fomain: line 4: Android.VersionCode", `"sideways"`, "not a PNG image", "needs a name and a value",
		"gone.java, which does not exist", "a name of its own", "the Android SDK is not there", "Android.KeystorePassword", "Android.KeyPassword",
	}
	require.Len(t, fault.Split(err), len(wanted))
	containsAll(t, err.Error(), wanted...)
}

// buildAPK runs the sample engine's stand-in for Gradle, or script in its place.
func buildAPK(t *testing.T, source Source, script string) (content.File, error) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for Gradle is a shell script")
	}
	testtool.Need(t, "zip")
	if script != "" {
		testtool.WriteFile(t, source.Engine, templateDir+"gradlew", script)
	}
	source.APK = true
	project, files, _ := prepare(t, source)
	return project.BuildAPK(t.Context(), t.TempDir(), files, filepath.Join(filepath.Dir(source.Engine), "gradle-home"))
}

func TestGradleIsCalledAsTheEngineCallsIt(t *testing.T) {
	source, record := newSource(t, signed+"Android.KeyPassword = $TARGET_ENV{CI_KEY}"), filepath.Join(t.TempDir(), "record")
	t.Setenv("SAMPLE_GRADLE_RECORD", record)
	t.Setenv(storePasswordVariable, "one")
	t.Setenv("CI_KEY", "two")
	wrapper := testtool.ReadFile(t, source.Engine, templateDir, "gradlew")
	apk, err := buildAPK(t, source, string(bytes.ReplaceAll(wrapper, []byte("\n"), []byte("\r\n"))))
	require.NoError(t, err)
	sdk := filepath.Join(filepath.Dir(source.Engine), "Workspace", "android-sdk")
	assert.ElementsMatch(t, []string{
		"--no-daemon assembleRelease", "ANDROID_HOME=" + sdk, "ANDROID_SDK_ROOT=" + sdk, keyPasswordVariable + "=two",
		storePasswordVariable + "=one", "GRADLE_USER_HOME=" + filepath.Join(filepath.Dir(source.Engine), "gradle-home"), "",
	}, strings.Split(string(testtool.ReadFile(t, record)), "\n"))
	assert.Regexp(t, `Stored .* assets/Resources/Art.fores`, testtool.Run(t, "unzip", "-v", apk.Disk()))
}

func TestOnlyADebugAPKGetsTheDebugKey(t *testing.T) {
	source := newSource(t, "")
	source.Debug = true
	apk, err := buildAPK(t, source, "")
	require.NoError(t, err)
	assert.Equal(t, "app-debug.apk", apk.Path)

	source.Debug, source.APK = false, true
	_, err = Prepare(source)
	require.ErrorContains(t, err, "would get this machine's debug key")
}

func TestBadGradleResultsAreRefused(t *testing.T) {
	wrapper, err := os.ReadFile("../../demo/sample/engine/" + templateDir + "gradlew")
	require.NoError(t, err)
	edited := func(from, to string) string { return strings.Replace(string(wrapper), from, to, 1) }
	for want, script := range map[string]string{
		"bad password ********":                "#!/bin/sh\necho bad password $" + keyPasswordVariable + "; exit 1",
		"wrote no APK":                         "#!/bin/sh\n",
		"only app-release-unsigned.apk":        edited(`"$kind".apk`, `"$kind"-unsigned.apk`),
		"Resources/Art.fores is not stored as": edited("stored=.fores", ":"),
		"lib/x86/libmain.so is missing":        edited("cd apk", "cd apk; rm -r lib/x86"),
	} {
		_, err := buildAPK(t, newSource(t, signed+"Android.KeystorePassword = hunter2\nAndroid.KeyPassword = hunter3"), script)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter")
	}
}
