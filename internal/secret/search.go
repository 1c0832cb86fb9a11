package secret

import (
	"bytes"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
)

// Revision names what Search finds. Raise it when Search finds more, so that no file stays known as clean.
const Revision = 1

// A Search looks for secrets in the whole of a file.
type Search struct {
	// IsChannelKey is asked about 64 hex digits that no label or file name tells from a digest.
	IsChannelKey func(digits string) bool
	// Passwords widens the search from private keys to passwords and tokens.
	Passwords bool
	// Public lists the settings that may hold those.
	Public []string
}

// A Finding is a secret in a file.
type Finding struct {
	PrivateKey bool
	Line       int // of a password or a token; 0 if the file is no text
}

const (
	// windowSize is how much of a long file is held at a time.
	windowSize = 256 << 10
	// margin is more than a secret takes up on either side of its mark.
	margin = 8 << 10
)

var windows = sync.Pool{New: func() any { return new([windowSize]byte) }}

// A window is a stretch of a file. What starts outside text[from:to] belongs to the window before or after.
type window struct {
	text     []byte
	from, to int
	isText   bool
}

func (w window) owns(at int) bool { return w.from <= at && at < w.to }

// fileSearch is what a Search keeps from one window to the next.
type fileSearch struct {
	Search
	keys              keySearch
	isSettings, isEnv bool
	kubernetes        kubernetesSigns
	linesBefore       int
}

// In returns a secret of the file, or nil. The head has at least the first 512 bytes, and rest is nil if it has all.
// If rest fails, what it gave is searched all the same.
func (s Search) In(name string, head []byte, rest io.Reader) (*Finding, error) {
	name = strings.ToLower(path.Base(name))
	text, isText := asText(head)
	if startsAsKey(name, head, text) {
		return &Finding{PrivateKey: true}, nil
	}
	file := fileSearch{Search: s, keys: keySearch{isChannelKey: s.IsChannelKey, questions: maxQuestions}}
	file.isEnv = strings.Contains(name+".", ".env.") || name == ".envrc"
	file.isSettings = isText && (file.isEnv || isSettingsFile(name))
	if rest == nil {
		return file.inWindow(window{text, 0, len(text), isText}), nil
	}
	if isUTF16(head) {
		rest = withoutZeros{rest}
	}
	return file.inStream(io.MultiReader(bytes.NewReader(text), rest), isText)
}

func (s *fileSearch) inStream(stream io.Reader, isText bool) (*Finding, error) {
	buffer := windows.Get().(*[windowSize]byte)
	defer windows.Put(buffer)
	for kept, from := 0, 0; ; {
		size, err := io.ReadFull(stream, buffer[kept:])
		w := window{buffer[:kept+size], from, kept + size, isText}
		if err != nil {
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				err = nil
			}
			return s.inWindow(w), err
		}
		w.to -= margin
		if found := s.inWindow(w); found != nil {
			return found, nil
		}
		cut := w.to - margin
		// Base64 decodes only from a multiple of four characters.
		run := cut
		for run > 0 && isBase64[w.text[run-1]] {
			run--
		}
		cut -= (cut - run) % 4
		s.linesBefore += bytes.Count(w.text[:cut], []byte("\n"))
		kept, from = copy(buffer[:], w.text[cut:]), w.to-cut
	}
}

// allMarks has the marks of keyTexts first, in their order.
var allMarks = newMarkSet(false, "abcdefghijklmnopqrstuvwxyz0123456789_.%+-:[", slices.Concat(keyMarks(), shapeMarks)...)

func (s *fileSearch) inWindow(w window) *Finding {
	var forms keyForms
	password := -1
	for at, mark := range allMarks.in(w.text) {
		if mark < len(keyTexts) {
			forms[mark] = true
		} else if s.Passwords && password < 0 && w.owns(at) && s.isShapeAt(w, at, shapeMarks[mark-len(keyTexts)]) {
			password = at
		}
	}
	if forms.match(w.text) || w.isText && s.keys.inRuns(w, maxEncodings) {
		return &Finding{PrivateKey: true}
	}
	if s.Passwords && s.isSettings {
		if at := s.inSettings(w); at >= 0 && (password < 0 || at < password) {
			password = at
		}
		if line := s.kubernetes.line; s.kubernetes.areComplete() {
			return &Finding{Line: line}
		}
	}
	if password < 0 {
		return nil
	}
	return &Finding{Line: s.lineOf(w, password)}
}

func (s *fileSearch) lineOf(w window, at int) int {
	if !w.isText {
		return 0
	}
	return s.linesBefore + 1 + bytes.Count(w.text[:at], []byte("\n"))
}

// withoutZeros leaves the ASCII of UTF-16.
type withoutZeros struct{ io.Reader }

func (r withoutZeros) Read(buffer []byte) (int, error) {
	size, err := r.Reader.Read(buffer)
	return len(slices.DeleteFunc(buffer[:size], func(c byte) bool { return c == 0 })), err
}
