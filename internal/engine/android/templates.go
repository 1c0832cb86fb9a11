package android

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/toolchain"
)

type template struct {
	path   string
	values toolchain.Values
}

// templates lists the files that have placeholders, each with its values
// escaped for its own language.
func (p *Project) templates() []template {
	s, source := p.settings, p.source
	versionCode, versionName := strconv.Itoa(s.versionCode), fmt.Sprintf("%.8s", source.BuildHash)
	var abis []string
	for _, arch := range source.Archs {
		abis = append(abis, "'"+groovyText(string(arch))+"'")
	}
	return []template{
		{appScript, toolchain.Values{
			"PACKAGE": s.packageName, "VERSION_CODE": versionCode, "VERSION_NAME": groovyText(versionName),
			"COMPILE_SDK": strconv.Itoa(s.compileSDK), "MIN_SDK": strconv.Itoa(s.minSDK), "TARGET_SDK": strconv.Itoa(s.targetSDK),
			"ABI_FILTERS":        strings.Join(abis, ", "),
			"RELEASE_STORE_FILE": groovyText(s.keystore), "RELEASE_KEY_ALIAS": groovyText(s.keyAlias),
			"NDK_VERSION": groovyText(p.sdk.ndkVersion), "NDK_PATH": groovyText(p.sdk.ndk),
			// A dependency is a line of Gradle by definition.
			"ANDROID_GRADLE_DEPENDENCIES": lines(s.dependencies, func(d fomain.Setting) string { return "    " + d.Value }),
		}},
		{"build.gradle", toolchain.Values{
			"ANDROID_GRADLE_MAVEN_REPOSITORIES": lines(s.repositories, func(r fomain.Setting) string {
				return "        maven { url = uri('" + groovyText(r.Value) + "') }"
			}),
		}},
		{"app/proguard-rules.pro", toolchain.Values{"PACKAGE": s.packageName}},
		{"app/src/main/AndroidManifest.xml", toolchain.Values{
			"VERSION_CODE": versionCode, "VERSION_NAME": resourceText(versionName),
			"APP_NAME": resourceText(source.Names.Nice), "SCREEN_ORIENTATION": s.orientation,
			// A value may be a reference to a resource, so its "@" stays.
			"ANDROID_MANIFEST_META_DATA": lines(s.metaData, func(m fomain.Setting) string {
				return `        <meta-data android:name="` + xmlText(m.Key) + `" android:value="` + xmlText(m.Value) + `" />`
			}),
		}},
		{"app/src/main/res/values/strings.xml", toolchain.Values{"APP_NAME": resourceText(source.Names.Nice)}},
		{activityTemplate, p.javaValues()},
	}
}

func (p *Project) javaValues() toolchain.Values {
	return toolchain.Values{
		"PACKAGE":            p.settings.packageName,
		"CONFIG":             javaText(cmp.Or(p.source.Config, fomain.RootConfig)),
		"RESOURCE_DIRECTORY": `"` + javaText(p.source.ResourceDir) + `"`,
	}
}

func lines(settings []fomain.Setting, line func(fomain.Setting) string) string {
	all := make([]string, len(settings))
	for i, setting := range settings {
		all[i] = line(setting)
	}
	return strings.Join(all, "\n")
}

// javaText is for the inside of a Java string, or a value in a .properties
// file. It is ASCII, so the compiler's encoding does not matter.
func javaText(text string) string {
	var escaped []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit == '\\' || unit == '"' || unit == '\'':
			escaped = append(escaped, '\\', byte(unit))
		case unit == '\n':
			escaped = append(escaped, `\n`...) // as \u000a it would end the line
		case unit == '\r':
			escaped = append(escaped, `\r`...)
		case unit < ' ' || unit > '~':
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		default:
			escaped = append(escaped, byte(unit))
		}
	}
	return string(escaped)
}

// groovyText is for the inside of a Groovy string in either kind of quotes.
func groovyText(text string) string { return strings.ReplaceAll(javaText(text), "$", `\$`) }

func xmlText(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder never fails
	return escaped.String()
}

// resourceText is for a string that Android's resource compiler reads: quotes
// and backslashes are its own syntax, and a leading "@" or "?" is a reference.
func resourceText(text string) string {
	text = strings.NewReplacer(`\`, `\\`, `'`, `\'`, `"`, `\"`).Replace(text)
	if strings.HasPrefix(text, "@") || strings.HasPrefix(text, "?") {
		text = `\` + text
	}
	return xmlText(text)
}
