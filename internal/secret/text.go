package secret

import (
	"bytes"
	"encoding/binary"
	"path"
	"regexp"
	"slices"
	"strings"
)

// IsText tells by a file's first bytes whether the rest is worth searching.
func IsText(head []byte) bool {
	_, is := asText(head[:min(len(head), textProbe)])
	return is
}

const textProbe = 512

// asText keeps the ASCII of any text that people save, and returns other data as it is.
func asText(data []byte) (text []byte, isText bool) {
	text = bytes.TrimPrefix(data, []byte("\ufeff"))
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) { // UTF-16
		return bytes.ReplaceAll(data[2:], []byte{0}, nil), true
	}
	return text, !slices.ContainsFunc(text[:min(len(text), textProbe)], func(c byte) bool { return c < '\t' || c > '\r' && c < 0x1a })
}

// A Finding is a secret in a file.
type Finding struct {
	Line int
	Key  string // empty if the line is no setting
}

// Scripts, manuals and translations speak of passwords all the time, so a file is held to less than a game's config:
// to shapes that are written out in full, and to keys only where the file is one of settings.
var (
	shapeMarks = []string{
		linkMark, "word=", "WORD=", "wd=", "WD=", "@tcp(", "/api/webhooks/", ".slack.com/", ".org/bot",
		"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "k_live_",
	}
	writtenOut = regexp.MustCompile(`://[\w.%+-]*:([^\s"<>@]+)@[\w\[]|\b[\w.-]+:([^\s"'<>@]+)@tcp\(` +
		`|://[^\s"'<>]*[?&](?i:[\w-]*(?:token|password|secret|api[_-]?key))=([\w.~%+/-]{6,})` +
		`|(?i:\b(?:server|host|data source|database|user id|uid)=[^;"'\n]*;(?:[\w ]+=[^;"'\n]*;)* ?(?:password|pwd)=)([^\s;"]+)`)
	example = regexp.MustCompile(`(?i)^(\W*|x+|(my|your|the|some)?[_-]?(pass(w(or)?d)?|pwd?|secret|(access[_-]?)?token|(api[_-]?)?key)([_-]?here)?|bar|example|changeme|guest|anonymous|pserver:.*)$` +
		`|^(\$[{(]|\$(TARGET_|ENV\{|FILE\{)|\$env:|(?-i:\$[A-Z_]+$)|%\w+%?$|[{\[])`)

	// A setting that is commented out ships all the same.
	settingLine = regexp.MustCompile(`^[\s#;]*(?:(?i:export|set|-)\s+|\$env:|\{\s*)?["']?([A-Za-z][\w.-]*)["']?\s*[=:]\s*(.*?)(?:\s+[#;].*)?[\s,}]*$`)
	jsonSetting = regexp.MustCompile(`"([A-Za-z][\w.-]*)"\s*:\s*"([^"]*)"`)
	// A word is a label, and a name with brackets or dots is code.
	passwordLike = regexp.MustCompile(`^[^\s(){}.]*(\pL[^\s(){}.]*\d|\d[^\s(){}.]*\pL)[^\s(){}.]*$`)
	lastWord     = regexp.MustCompile(`(?i)(secret|token|pass(w(or)?d|phrase)?|pwd|key)$`)
	kubernetes   = regexp.MustCompile(`(?m)^ *"?kind"?: *"?Secret\b`)
)

const (
	linkMark = "://"
	reach    = 512 // how far from its mark a secret may lie
)

// InFile returns the secrets in the head of a text file, other than private keys.
func (r Rule) InFile(name string, head []byte) (found []Finding) {
	text, isText := asText(head)
	if !isText {
		return nil
	}
	name = strings.ToLower(path.Base(name))
	isEnv := strings.Contains(name+".", ".env.") || name == ".envrc"
	if isEnv || isSettingsFile(name) {
		found = r.inSettings(text, isEnv)
	}
	for at := nextMark(text, 0); at > 0; at = nextMark(text, at) {
		if line := around(text, at); holdsWrittenSecret(line) {
			finding := Finding{Line: lineOf(text, at)}
			if setting := settingLine.FindStringSubmatch(line); setting != nil {
				finding.Key = setting[1]
			}
			found = append(found, finding)
		}
	}
	slices.SortStableFunc(found, func(a, b Finding) int { return a.Line - b.Line })
	return slices.Compact(found)
}

// startsMark goes by two bytes, which lets one pass over a text look for all marks.
var startsMark = func() (set [1 << 16]bool) {
	for _, mark := range shapeMarks {
		set[binary.BigEndian.Uint16([]byte(mark))] = true
	}
	return set
}()

// nextMark returns the end of the next mark that is worth the patterns, or 0.
func nextMark(text []byte, from int) (end int) {
	var pair uint16
	for i, c := range text[from:] {
		if pair = pair<<8 | uint16(c); !startsMark[pair] {
			continue
		}
		start := from + i - 1
		for _, mark := range shapeMarks {
			end = start + len(mark)
			if end <= len(text) && string(text[start:end]) == mark && (mark != linkMark || mayCarryCredentials(text[end:])) {
				return end
			}
		}
	}
	return 0
}

func isSettingsFile(name string) bool {
	switch path.Ext(name) {
	case ".ini", ".cfg", ".conf", ".config", ".properties", ".toml", ".yaml", ".yml", ".json", ".sh", ".bat", ".cmd", ".ps1":
		return true
	}
	return strings.Contains(name, ".fomain")
}

func (r Rule) inSettings(text []byte, isEnv bool) (found []Finding) {
	lower := bytes.ToLower(text)
	if bytes.Contains(lower, []byte("apiversion")) && bytes.Contains(lower, []byte("data")) {
		if at := kubernetes.FindIndex(text); at != nil {
			return []Finding{{Line: lineOf(text, at[0])}}
		}
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !isEnv && !mayNameSecret(line) {
			continue
		}
		// JSON may have all its settings on one line.
		for _, setting := range append(settingLine.FindAllSubmatch(line, 1), jsonSetting.FindAllSubmatch(line, -1)...) {
			key, value := string(setting[1]), strings.Trim(string(setting[2]), `"'`)
			// In a comment, "token: ask the admin" is prose.
			isCertain := isEnv && !bytes.HasPrefix(bytes.TrimSpace(line), []byte("#"))
			isLikely := isCertain || len(value) >= 6 && lastWord.MatchString(key) && passwordLike.MatchString(value)
			if isLikely && !example.MatchString(value) && r.Holds(key, value) {
				found = append(found, Finding{number, key})
			}
		}
	}
	return found
}

// mayNameSecret spares most lines the patterns.
func mayNameSecret(text []byte) bool {
	text = bytes.ToLower(text)
	return slices.ContainsFunc([]string{"secret", "token", "pass", "pwd", "key"}, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// around returns as much of a line as a secret at this place could take up.
func around(text []byte, at int) string {
	before, after := text[max(0, at-reach):at], text[at:min(len(text), at+reach)]
	after, _, _ = bytes.Cut(after, []byte("\n"))
	return string(before[bytes.LastIndexByte(before, '\n')+1:]) + string(after)
}

// mayCarryCredentials spares plain links the patterns.
func mayCarryCredentials(link []byte) bool {
	link = link[:min(len(link), reach)]
	if end := bytes.IndexAny(link, " \n\"<>"); end >= 0 {
		link = link[:end]
	}
	return bytes.IndexByte(link, '@') >= 0 || bytes.IndexByte(link, '=') >= 0 && mayNameSecret(link)
}

func holdsWrittenSecret(line string) bool {
	return slices.ContainsFunc(append(groups(writtenOut, line), groups(issued, line)...), func(at span) bool {
		value := line[at.start:at.end]
		return !example.MatchString(value) && !portAndPath.MatchString(value)
	})
}

func lineOf(text []byte, at int) int { return 1 + bytes.Count(text[:at], []byte("\n")) }
