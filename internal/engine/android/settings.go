package android

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/toolchain"
)

// The variables that the engine's Gradle script takes the passwords from.
const (
	storePasswordVariable = "FO_ANDROID_RELEASE_STORE_PASSWORD"
	keyPasswordVariable   = "FO_ANDROID_RELEASE_KEY_PASSWORD"
)

// settings holds the Android.* keys, checked but not yet escaped.
type settings struct {
	packageName, orientation                   string
	versionCode, minSDK, targetSDK, compileSDK int
	keystore, keyAlias                         string
	metaData, repositories, dependencies       []fomain.Setting
	javaSources                                []content.File
}

const (
	orientations = "behind fullSensor fullUser landscape locked nosensor portrait reverseLandscape reversePortrait " +
		"sensor sensorLandscape sensorPortrait unspecified user userLandscape userPortrait"
	javaKeywords = "abstract assert boolean break byte case catch char class const continue default do double else enum " +
		"extends false final finally float for goto if implements import instanceof int interface long native new null " +
		"package private protected public return short static strictfp super switch synchronized this throw throws " +
		"transient true try void volatile while"
	maxVersionCode = 2_100_000_000 // the highest that Google Play takes
	maxSDK         = 10_000
)

var applicationID = regexp.MustCompile(`^[A-Za-z]\w*(\.[A-Za-z]\w*)+$`)

// readSettings returns what it could read along with its error.
func readSettings(source toolchain.Settings) (*settings, error) {
	r := &settingsReader{source: source}
	s := &settings{
		packageName:  r.packageName(),
		orientation:  r.orientation(),
		versionCode:  r.number("Android.VersionCode", 1, maxVersionCode),
		minSDK:       r.number("Android.MinSdk", 23, maxSDK),
		targetSDK:    r.number("Android.TargetSdk", 35, maxSDK),
		compileSDK:   r.number("Android.CompileSdk", 35, maxSDK),
		keyAlias:     r.text("Android.KeyAlias"),
		metaData:     r.group("Android.ManifestMetaData.", true),
		repositories: r.group("Android.GradleMavenRepository.", false),
		dependencies: r.group("Android.GradleDependency.", false),
	}
	for _, setting := range r.group("Android.JavaSource.", false) {
		if file, ok := r.file("Android.JavaSource." + setting.Key); ok {
			s.javaSources = append(s.javaSources, file)
		}
	}
	if keystore, ok := r.file("Android.Keystore"); ok {
		s.keystore = filepath.ToSlash(toolchain.FirstExisting(keystore.Disk()))
	}
	if hasStore := source.Section.Get("Android.Keystore") != ""; hasStore && s.keyAlias == "" {
		r.refuse("Android.KeyAlias", "is empty, but Android.Keystore is set")
	} else if !hasStore && s.keyAlias != "" {
		r.refuse("Android.Keystore", "is empty, but Android.KeyAlias is set")
	}
	return s, errors.Join(r.problems...)
}

type settingsReader struct {
	source   toolchain.Settings
	problems []error
}

func (r *settingsReader) refuse(key, format string, args ...any) {
	r.problems = append(r.problems, r.source.Problemf(key, format, args...))
}

func (r *settingsReader) text(key string) string {
	value, err := r.source.Text(key)
	r.problems = append(r.problems, err)
	return value
}

func (r *settingsReader) file(key string) (content.File, bool) {
	file, ok, err := r.source.File(key)
	r.problems = append(r.problems, err)
	return file, ok
}

func (r *settingsReader) number(key string, fallback, highest int) int {
	text := cmp.Or(r.text(key), strconv.Itoa(fallback))
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 || number > highest {
		r.refuse(key, "is %q, expected a number from 1 to %d", text, highest)
	}
	return number
}

func (r *settingsReader) packageName() string {
	const key, fallback = "Android.PackageName", "com.fonline.app"
	name := cmp.Or(r.text(key), fallback)
	isKeyword := func(word string) bool { return slices.Contains(strings.Fields(javaKeywords), word) }
	if !applicationID.MatchString(name) || slices.ContainsFunc(strings.Split(name, "."), isKeyword) {
		r.refuse(key, "is %q, expected a Java package name such as com.example.game", name)
		return fallback
	}
	return name
}

func (r *settingsReader) orientation() string {
	const key = "Android.ScreenOrientation"
	typed := cmp.Or(r.text(key), "landscape")
	for known := range strings.FieldsSeq(orientations) {
		if strings.EqualFold(typed, known) {
			return known
		}
	}
	r.refuse(key, "is %q, expected one of: %s", typed, orientations)
	return ""
}

// group returns the settings under a prefix, without it, in key order.
func (r *settingsReader) group(prefix string, needsValue bool) (group []fomain.Setting) {
	for _, setting := range r.source.Section.Settings {
		name, ok := strings.CutPrefix(setting.Key, prefix)
		switch {
		case !ok:
		case needsValue && (name == "" || setting.Value == ""):
			r.refuse(setting.Key, "needs a name and a value")
		case setting.Value != "":
			group = append(group, fomain.Setting{Key: name, Value: r.text(setting.Key)})
		}
	}
	slices.SortFunc(group, func(a, b fomain.Setting) int { return strings.Compare(a.Key, b.Key) })
	return group
}

// password prefers the environment, so that the main config need not hold it.
func (s Source) password(variable, key string) (string, error) {
	if value := os.Getenv(variable); value != "" {
		return value, nil
	}
	value, err := s.Settings.Text(key)
	// Games keep a password out of their baked configs with this kind of reference.
	if name, ok := strings.CutPrefix(value, "$TARGET_ENV{"); ok {
		value = os.Getenv(strings.TrimSuffix(name, "}"))
	}
	if err == nil && (value == "" || strings.HasPrefix(value, "$TARGET_")) {
		err = s.Settings.Problemf(key, "gives no password, but Android.Keystore is set").Hintf("set %s", variable)
	}
	return value, err
}
