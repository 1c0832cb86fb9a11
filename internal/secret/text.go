package secret

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

// IsText goes by a file's first bytes.
func IsText(head []byte) bool {
	_, is := asText(head[:min(len(head), textProbe)])
	return is
}

const textProbe = 512

// asText keeps the ASCII of any text that people save, and returns other data as it is.
func asText(data []byte) (text []byte, isText bool) {
	text = bytes.TrimPrefix(data, []byte("\ufeff"))
	if isUTF16(data) {
		return bytes.ReplaceAll(data[2:], []byte{0}, nil), true
	}
	return text, !slices.ContainsFunc(text[:min(len(text), textProbe)], func(c byte) bool { return c < '\t' || c > '\r' && c < 0x1a })
}

func isUTF16(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

// Scripts, manuals and translations speak of passwords all the time, so a file is held to less than a game's config:
// to shapes that are written out in full, and to keys only where the file is one of settings.
var (
	shapeMarks = []string{
		linkMark, "ord=", "ORD=", "pwd=", "Pwd=", "PWD=", "@tcp(", "/api/webhooks/", ".slack.com/", ".org/bot",
		"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "b_pat_", "glpat-", "xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "k_live_",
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
	kindSecret   = regexp.MustCompile(`^ *"?kind"?: *"?Secret\b`)
)

const (
	linkMark = "://"
	reach    = 512 // how far from its mark a secret may lie
)

// isShapeAt reports a secret that is written out around a mark.
func (s *fileSearch) isShapeAt(w window, at int, mark string) bool {
	end := at + len(mark)
	if mark == linkMark && !mayCarryCredentials(w.text[end:]) {
		return false
	}
	line := around(w, end)
	if !mayBeWrittenOut(line, mark) || !holdsWrittenSecret(line) {
		return false
	}
	setting := settingLine.FindStringSubmatch(line)
	return setting == nil || !slices.Contains(s.Public, setting[1])
}

// mayBeWrittenOut spares the patterns a "word=" that is no part of a connection string.
func mayBeWrittenOut(line, mark string) bool {
	return !strings.HasSuffix(mark, "=") || strings.Contains(line, ";") && mayNameSecret([]byte(line))
}

func isSettingsFile(name string) bool {
	switch path.Ext(name) {
	case ".ini", ".cfg", ".conf", ".config", ".properties", ".toml", ".yaml", ".yml", ".json", ".sh", ".bat", ".cmd", ".ps1":
		return true
	}
	return strings.Contains(name, ".fomain")
}

var settingMarks = newMarkSet(true, "\"' \t=:", "secret", "token", "pass", "pwd", "key", "apiversion", "data")

// kubernetesSigns are those of a Kubernetes secret. They may lie far apart.
type kubernetesSigns struct {
	hasVersion, hasData bool
	line                int // of its kind
}

func (k kubernetesSigns) areComplete() bool { return k.hasVersion && k.hasData && k.line > 0 }

// inSettings returns where the first line with a secret setting starts, or -1.
func (s *fileSearch) inSettings(w window) int {
	if s.isEnv {
		start := 0
		for line := range bytes.Lines(w.text) {
			if w.owns(start) && s.isSecretSetting(line) {
				return start
			}
			start += len(line)
		}
		return -1
	}
	done := 0
	for at, index := range settingMarks.in(w.text) {
		switch mark := settingMarks.marks[index]; {
		case string(mark) == "apiversion":
			s.kubernetes.hasVersion = true
		case string(mark) == "data":
			s.kubernetes.hasData = true
		case at >= done && w.owns(at) && (endsKey(w.text[at+len(mark):]) || bytes.HasPrefix(w.text[at:], []byte("Secret"))):
			start := bytes.LastIndexByte(w.text[:at], '\n') + 1
			line, _, _ := bytes.Cut(w.text[start:], []byte("\n"))
			if s.isSecretSetting(line) {
				return start
			}
			if s.kubernetes.line == 0 && kindSecret.Match(line) {
				s.kubernetes.line = s.lineOf(w, start)
			}
			done = start + len(line)
		}
	}
	return -1
}

// endsKey takes what follows a telling word, and reports whether that word may be the last of a setting's key.
func endsKey(rest []byte) bool {
	for _, ending := range []string{"word", "wd", "phrase"} { // of "pass"
		if len(rest) > len(ending) && bytes.EqualFold(rest[:len(ending)], []byte(ending)) {
			rest = rest[len(ending):]
		}
	}
	rest = bytes.TrimLeft(rest, "\"' \t")
	return len(rest) > 0 && (rest[0] == '=' || rest[0] == ':')
}

func (s *fileSearch) isSecretSetting(line []byte) bool {
	// In a comment, "token: ask the admin" is prose.
	isCertain := s.isEnv && !bytes.HasPrefix(bytes.TrimSpace(line), []byte("#"))
	// JSON may have all its settings on one line.
	return slices.ContainsFunc(append(settingLine.FindAllSubmatch(line, 1), jsonSetting.FindAllSubmatch(line, -1)...), func(setting [][]byte) bool {
		key, value := string(setting[1]), strings.Trim(string(setting[2]), `"'`)
		isLikely := isCertain || len(value) >= 6 && lastWord.MatchString(key) && passwordLike.MatchString(value)
		return isLikely && !example.MatchString(value) && Rule(nil).Holds(key, value) && !slices.Contains(s.Public, key)
	})
}

// mayNameSecret spares most lines the patterns.
func mayNameSecret(text []byte) bool {
	text = bytes.ToLower(text)
	return slices.ContainsFunc([]string{"secret", "token", "pass", "pwd", "key"}, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// around returns as much of a line, or of a string in binary data, as a secret at this place could take up.
func around(w window, at int) string {
	ends := func(c byte) bool { return c == '\n' || !w.isText && (c < ' ' || c > '~') }
	start, end := at, at
	for start > max(0, at-reach) && !ends(w.text[start-1]) {
		start--
	}
	for end < min(len(w.text), at+reach) && !ends(w.text[end]) {
		end++
	}
	return string(w.text[start:end])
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
