package secret

import (
	"encoding/base64"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode"
)

// shortest is the length below which masking a value everywhere would leave no text to read.
const shortest = 4

const shellWord = `((?:'[^'\n]*'|"(?:\\.|[^"\\\n])*"|\\.|\S)+)`

var (
	// Wider than a Rule: a mask too many costs little in another program's output.
	credentialVariable = regexp.MustCompile(`(?i)PASS|.PWD|(^|_)PW($|_)|SECRET|TOKEN|KEY|PIN|CREDENTIAL|PFX|P12|WEBHOOK|AUTH($|_)`)
	assignment         = regexp.MustCompile(`(?m)^\++ (?:export |local )?(\w+)=` + shellWord)
	credentialArgument = regexp.MustCompile(`(?i)(?:^|\s)(?:/p|--?[\w-]*(?:pass(?:word|wd|phrase|in|out)?|secret|token|pin|api-?key))[ \t]+` + shellWord +
		`|\b(?:pass:|(?:password|passphrase|secret|pin): +)` + shellWord)
	urlQuery = regexp.MustCompile(`://[^\s?]*\?(\S+)`)
	unquoted = strings.NewReplacer(`'\''`, `'`, `'`, ``)
)

// HideOutput masks the output of another program, such as a hook that echoes its commands. Beside what [Hide]
// masks, it hides the known values, the credentials in the environment and the queries of URLs, however they are quoted.
func HideOutput(text string, known ...string) string {
	text = strings.ReplaceAll(text, "\x00", "") // of UTF-16, which a terminal would show as the plain text
	arguments := groups(credentialArgument, text)
	values := append(fromEnvironment(), known...)
	// What a traced script read from a file shows where it is assigned or passed, and may show again elsewhere.
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		if credentialVariable.MatchString(match[1]) {
			values = append(values, match[2], unquoted.Replace(match[2]))
		}
	}
	for _, at := range arguments {
		values = append(values, unquoted.Replace(text[at.start:at.end]))
	}
	spans := append(append(unfitToShow(text), arguments...), groups(urlQuery, text)...)
	for _, value := range values {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortest {
				spans = append(spans, groups(spellings(line), text)...)
			}
		}
	}
	return masked(text, spans)
}

// Tail returns the last lines of another program's output, masked and each on an indented line of its own, to end an error with.
func Tail(output []byte, lines int, known ...string) string {
	text := strings.TrimSpace(HideOutput(strings.ReplaceAll(string(output), "\r", ""), known...))
	if text == "" {
		return ""
	}
	all := strings.Split(text, "\n")
	return "\n  " + strings.Join(all[max(0, len(all)-lines):], "\n  ")
}

func fromEnvironment() (values []string) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if credentialVariable.MatchString(name) && name != "OLDPWD" && !harmless.MatchString(value) {
			values = append(values, value)
		}
		for _, at := range append(groups(urlPassword, value), shapesIn(value)...) {
			values = append(values, value[at.start:at.end])
		}
	}
	return values
}

// spellings matches a value as it is, in base64, and as shells, JSON, URLs and XML quote it.
func spellings(value string) *regexp.Regexp {
	const quoting = "[\\\\'\"^`]*"
	var pattern strings.Builder
	for i, r := range value {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			pattern.WriteRune(r)
			continue
		}
		literal := regexp.QuoteMeta(string(r))
		if unicode.IsSpace(r) {
			literal = `\s|\+|\\t|`
		}
		if i > 0 {
			pattern.WriteString(quoting)
		}
		fmt.Fprintf(&pattern, `(?:%s|(?:(?:%%|\\x|\\u[[:xdigit:]]{2})[[:xdigit:]]{2}|\\[0-7]{3}){1,%d}|&#?\w+;)`, literal, len(string(r)))
		if i+len(string(r)) < len(value) {
			pattern.WriteString(quoting)
		}
	}
	// The last group of base64 depends on what follows the value, such as echo's line break.
	encoded := base64.StdEncoding.EncodeToString([]byte(value[:len(value)/3*3]))
	if len(encoded) >= 2*shortest {
		pattern.WriteString("|" + regexp.QuoteMeta(encoded) + "[A-Za-z0-9+/=]*")
	}
	return regexp.MustCompile("(" + pattern.String() + ")")
}
