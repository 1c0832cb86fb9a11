package android

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/toolchain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/postfix"
)

// sdk holds absolute paths; one that was not found is empty.
type sdk struct{ home, ndk, ndkVersion string }

func findSDK() (sdk, error) {
	workspace := toolchain.Workspace()
	found := sdk{
		home: toolchain.FirstExisting(filepath.Join(workspace, "android-sdk"), os.Getenv("FO_ANDROID_HOME"), os.Getenv("FO_ANDROID_SDK_ROOT")),
		ndk:  filepath.ToSlash(toolchain.FirstExisting(filepath.Join(workspace, "android-ndk"), os.Getenv("FO_ANDROID_NDK_ROOT"))),
	}
	if found.ndk == "" {
		return found, nil
	}
	properties, err := content.ReadText(filepath.Join(found.ndk, "source.properties"))
	found.ndkVersion = fomain.Parse(properties).Get("Pkg.Revision")
	return found, err
}

func wrapperName() string {
	if runtime.GOOS == "windows" {
		return "gradlew.bat"
	}
	return "gradlew"
}

func (p *Project) checkCanBuild(templates string) {
	if p.sdk.home == "" {
		p.fail(fault.Unavailablef("%s: the Android SDK is not there, and an APK needs it", filepath.Join(toolchain.Workspace(), "android-sdk")).
			Hintf("set FO_ANDROID_HOME to the SDK, or FO_WORKSPACE to the engine's workspace"))
	}
	if _, ok := p.files[wrapperName()]; !ok {
		p.fail(fault.Inputf("%s: the Gradle wrapper is missing", filepath.Join(templates, wrapperName())))
	}
	_, _, err := p.passwords()
	p.fail(err)
	if p.settings.keystore == "" && !p.source.Debug {
		p.fail(fault.Inputf("Android.Keystore is not set, so the APK would get this machine's debug key: " +
			"stores refuse it, and no APK from another machine could update it").
			Hintf("set Android.Keystore and Android.KeyAlias; for a test on your own device, add the Debug token, or name Gradle's debug.keystore there"))
	}
}

func (p *Project) passwords() (store, key string, err error) {
	if p.settings.keystore == "" || p.source.Debug {
		return "", "", nil
	}
	store, storeErr := p.source.password(storePasswordVariable, "Android.KeystorePassword")
	key, keyErr := p.source.password(keyPasswordVariable, "Android.KeyPassword")
	return store, key, errors.Join(storeErr, keyErr)
}

// BuildAPK copies files, the result of Files, into scratch, an empty directory,
// and runs Gradle there. The APK lies in scratch; its Path is Gradle's name for
// it. gradleHome is where Gradle keeps its downloads.
func (p *Project) BuildAPK(ctx context.Context, scratch string, files []content.File, gradleHome string) (content.File, error) {
	scratch, absErr := filepath.Abs(scratch)
	gradleHome, _ = filepath.Abs(gradleHome) // cannot fail where it does not for scratch
	store, key, passwordErr := p.passwords()
	if err := errors.Join(absErr, passwordErr, toolchain.WriteTree(ctx, scratch, files)); err != nil {
		return content.File{}, err
	}
	task, kind := "assembleRelease", "release"
	if p.source.Debug {
		task, kind = "assembleDebug", "debug"
	}
	gradle := toolchain.Command{
		Title: "Gradle", Dir: scratch, Secrets: []string{store, key},
		Args: []string{filepath.Join(scratch, wrapperName()), "--no-daemon", task},
		Env: []string{
			"ANDROID_HOME=" + p.sdk.home, "ANDROID_SDK_ROOT=" + p.sdk.home, "GRADLE_USER_HOME=" + gradleHome,
			storePasswordVariable + "=" + store, keyPasswordVariable + "=" + key,
		},
	}
	if err := gradle.Run(ctx); err != nil {
		return content.File{}, err
	}
	apk, err := findAPK(scratch, kind)
	if err == nil {
		err = fault.In(apk.Path+", as Gradle built it", checkAPK(ctx, apk, files))
	}
	return apk, err
}

func findAPK(project, kind string) (content.File, error) {
	dir := "app/build/outputs/apk/" + kind
	entries, _ := os.ReadDir(filepath.Join(project, dir)) // no directory is no APK
	problem := fault.Inputf("Gradle reported success, but wrote no APK into %s", dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, "-unsigned.apk") {
			problem = fault.Inputf("Gradle wrote only %s, which no device installs", name).
				Hintf("set Android.Keystore and Android.KeyAlias")
		} else if path.Ext(name) == ".apk" {
			apk, err := content.Stat(name, filepath.Join(project, dir, name))
			apk.Packed, apk.Executable = true, false
			return apk, err
		}
	}
	return content.File{}, problem
}

// checkAPK demands every library, and every pack stored. A library's bytes may
// differ from the project's, as Gradle strips it.
func checkAPK(ctx context.Context, apk content.File, project []content.File) error {
	members := map[string]archive.Member{}
	problems := []error{apk.Read(func(r *content.Reader) error {
		list, err := archive.List(ctx, r, apk.Size, archive.Apk)
		for _, member := range list {
			members[member.Path] = member
		}
		return err
	})}
	for _, file := range project {
		name, isPack := strings.CutPrefix(file.Path, ProjectAssets)
		if isPack = isPack && path.Ext(name) == postfix.PackExtension; isPack {
			name = APKAssets + name
		} else if path.Base(name) == LibraryName {
			name = APKLibraries + strings.TrimPrefix(name, ProjectLibraries)
		} else {
			continue
		}
		switch member, ok := members[name]; {
		case problems[0] != nil:
		case !ok:
			problems = append(problems, fmt.Errorf("%s is missing", name))
		case isPack && (member.Deflated || member.Size != file.Size):
			problems = append(problems, fmt.Errorf("%s is not stored as it is, so the client cannot read it in place", name))
		}
	}
	return errors.Join(problems...)
}
