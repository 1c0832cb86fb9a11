// Package android makes the Gradle project of an Android client from the
// engine's template, and builds it into an APK.
package android

import (
	"bytes"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/toolchain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/postfix"
)

// Where the client and its packs lie, in the project and in the APK.
const (
	LibraryName = "libmain.so"

	ProjectLibraries = "app/libs" // then the ABI, then LibraryName
	ProjectAssets    = "app/src/main/assets"
	APKLibraries     = "lib"
	APKAssets        = "assets"
)

const (
	appScript        = "app/build.gradle"
	activityName     = "FOnlineActivity.java"
	activityTemplate = "app/src/main/java-template/" + activityName
	iconPattern      = "app/src/main/res/mipmap-%sdpi/ic_launcher.png"

	// The client reads packs in place, which a deflated asset does not allow.
	storePacks = "\nandroid {\n    androidResources {\n        noCompress += ['fores']\n    }\n}\n"
)

// Source is what an Android package is made from, besides the client and its packs.
type Source struct {
	Engine      string // the engine's checkout
	Names       postfix.Names
	Config      string             // the sub-config's name
	Settings    toolchain.Settings // with the sub-config applied
	BuildHash   string
	Archs       []postfix.Arch
	ResourceDir string // where the client looks for its packs
	Debug       bool
	APK         bool // BuildAPK will be called, so check for the SDK and the passwords
}

// Project is an Android package that has been checked and can be built.
type Project struct {
	source   Source
	settings *settings
	sdk      sdk
	files    map[string]content.File
	problems []error
}

// BuildName is the client library's build name. Its file in an entry is "lib"
// + BuildName + ".so", beside BuildName + ".build-hash".
func BuildName(names postfix.Names) string {
	return postfix.Variant{Target: postfix.Client}.Input(names)
}

// Prepare checks the settings, the templates and the tools. It writes nothing.
func Prepare(source Source) (*Project, error) {
	p := &Project{source: source, files: map[string]content.File{}}
	var settingsErr, sdkErr error
	p.settings, settingsErr = readSettings(source.Settings)
	p.sdk, sdkErr = findSDK()
	p.fail(settingsErr, sdkErr)
	if templates, err := toolchain.Templates(source.Engine, "android-project"); err != nil {
		p.fail(err)
	} else {
		p.copyTemplates(templates)
		p.fillTemplates(templates)
		p.addIcons()
		p.addJavaSources()
		if source.APK {
			p.checkCanBuild(templates)
		}
	}
	if err := errors.Join(p.problems...); err != nil {
		return nil, err
	}
	return p, nil
}

// Files returns the whole project, sorted, given the patched library of each
// arch. A pack's Path is where the client looks for it, such as Resources/Art.fores.
func (p *Project) Files(libraries map[postfix.Arch]content.File, packs []content.File) []content.File {
	files := maps.Clone(p.files)
	for arch, library := range libraries {
		name := path.Join(ProjectLibraries, string(arch), LibraryName)
		files[name] = library.Named(name)
	}
	for _, pack := range packs {
		name := path.Join(ProjectAssets, pack.Path)
		files[name] = pack.Named(name)
	}
	sorted := slices.Collect(maps.Values(files))
	content.Sort(sorted)
	return sorted
}

func (p *Project) fail(errs ...error) { p.problems = append(p.problems, errs...) }

// put gives the file a mode that does not depend on the host.
func (p *Project) put(name string, file content.File) {
	file.Executable = name == "gradlew"
	p.files[name] = file.Named(name)
}

func (p *Project) putText(name, text string) { p.put(name, content.Bytes(name, []byte(text))) }

func (p *Project) copyTemplates(dir string) {
	// What an IDE leaves in a template that someone opened.
	litter := []string{".gradle", ".idea", "build", "app/build", "local.properties"}
	files, err := content.Tree{Dir: dir, Boundary: p.source.Engine, Skip: func(name string) bool { return slices.Contains(litter, name) }}.List()
	p.fail(err)
	for _, file := range files {
		if file.Path == "gradlew" {
			// A checkout with CRLF would keep it from starting.
			script, err := file.ReadAll()
			p.fail(err)
			file = content.Bytes(file.Path, bytes.ReplaceAll(script, []byte("\r\n"), []byte("\n")))
		}
		p.put(file.Path, file)
	}
	delete(p.files, activityTemplate)
	if p.sdk.home != "" {
		p.putText("local.properties", "sdk.dir="+javaText(filepath.ToSlash(p.sdk.home))+"\n")
	}
}

func (p *Project) fillTemplates(dir string) {
	for _, template := range p.templates() {
		text, err := template.values.Fill(filepath.Join(dir, filepath.FromSlash(template.path)))
		p.fail(err)
		switch template.path {
		case activityTemplate:
			p.putText(p.javaPath(activityName), text)
		case appScript:
			p.putText(appScript, text+storePacks)
		default:
			p.putText(template.path, text)
		}
	}
}

func (p *Project) javaPath(name string) string {
	return path.Join("app/src/main/java", strings.ReplaceAll(p.settings.packageName, ".", "/"), name)
}

func (p *Project) addIcons() {
	iconPath := func(density string) string { return strings.Replace(iconPattern, "%s", density, 1) }
	icon, given, err := p.source.Settings.File("Android.Icon")
	if _, templateHasOne := p.files[iconPath("m")]; err != nil || !given && templateHasOne {
		p.fail(err)
		return
	}
	if !given {
		// Engines whose template has no icon fall back on this one.
		if icon, err = content.Stat("", filepath.Join(p.source.Engine, "Resources", "Radiation.png")); err != nil {
			return
		}
	}
	data, err := icon.ReadAll()
	if err == nil && !bytes.HasPrefix(data, []byte("\x89PNG\r\n\x1a\n")) {
		err = p.source.Settings.Problemf("Android.Icon", "names %s, which is not a PNG image", icon.Disk())
	}
	p.fail(err)
	for _, density := range []string{"m", "h", "xh", "xxh", "xxxh"} {
		p.put(iconPath(density), icon)
	}
}

func (p *Project) addJavaSources() {
	for _, file := range p.settings.javaSources {
		name := p.javaPath(file.Path)
		if _, taken := p.files[name]; taken || path.Ext(name) != ".java" {
			p.fail(fault.Inputf("%s: an Android.JavaSource must be a .java file with a name of its own in the package", file.Disk()))
			continue
		}
		text, err := content.ReadText(file.Disk())
		p.fail(err)
		text, _ = p.javaValues().Replace(text) // any other $WORD$ is the game's own business
		p.putText(name, text)
	}
}
