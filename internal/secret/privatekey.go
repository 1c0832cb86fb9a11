package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/cryptobyte/asn1"
)

// startsAsKey knows the keys that a file's name and first bytes give away.
func startsAsKey(name string, head, text []byte) bool {
	return path.Ext(name) != ".pfx" && IsNamedLikeKeyStore(name) || // in a game, that is also a particle effect
		isHexKey(bytes.TrimSpace(text)) && keyFileName.MatchString(name) || isBinaryKey(head)
}

// IsNamedLikeKeyStore goes by the extension alone.
func IsNamedLikeKeyStore(name string) bool {
	return slices.Contains([]string{".p12", ".pfx", ".jks", ".keystore", ".pvk"}, strings.ToLower(path.Ext(name)))
}

const (
	// maxEncodings sees through a Kubernetes secret of a key that was in base64 already.
	maxEncodings = 2
	// maxQuestions keeps a list of digests cheap: each answer takes a multiplication on the curve.
	maxQuestions = 64
	// minRun is a little less than the shortest key in base64.
	minRun = 60
)

var (
	keyFileName = regexp.MustCompile(`\.key$|(secret|private)([._-]?key)?(\.(txt|hex))?$`)
	lastLine    = regexp.MustCompile(`^\r?\n[ \t]*[A-Za-z0-9+/]+`) // of base64, too short to be a run
	keyLabel    = regexp.MustCompile(`(?i)((secret|priv(ate)?)[_ -]?key|channel[_ -]?secret)[^\w\n]*$`)
)

// keyTexts are the forms of keys as text. The mark spares most files the pattern.
// A header alone is not a key: manuals quote it, and TLS libraries hold it as a literal.
var keyTexts = [...]struct {
	mark    string
	pattern *regexp.Regexp
}{
	{"PRIVATE KEY", regexp.MustCompile(`BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)? ?-{4,5}([\s"'+,]|\\[rn]|[\w-]+: .*)*[A-Za-z0-9+/]{40}`)},
	{"PuTTY-User", regexp.MustCompile(`PuTTY-User-Key-File-\d: [\w-]+\s+Encryption: `)},
	{"AGE-SECRET", regexp.MustCompile(`AGE-SECRET-KEY-(PQ-)?1[A-Z0-9]{58}`)},
	{"<RSAKeyValue", regexp.MustCompile(`<D>[A-Za-z0-9+/]{40}`)},
	{`"kty"`, regexp.MustCompile(`"d"\s*:\s*"[\w-]{40}`)},
	{`"nacl/secretbox"`, regexp.MustCompile(`"ciphertext"\s*:\s*"[A-Za-z0-9+/]{40}`)}, // cosign's, without its PEM lines
}

func keyMarks() (marks []string) {
	for _, form := range keyTexts {
		marks = append(marks, form.mark)
	}
	return marks
}

// keyForms says whose marks a text has.
type keyForms [len(keyTexts)]bool

func (f keyForms) match(text []byte) bool {
	for i, isMarked := range f {
		if isMarked && keyTexts[i].pattern.Match(text) {
			return true
		}
	}
	return false
}

type keySearch struct {
	isChannelKey func(digits string) bool
	questions    int
}

func (s *keySearch) inDecoded(data []byte, encodings int) bool {
	text, isText := asText(data)
	var forms keyForms
	for _, mark := range allMarks.in(text) {
		if mark < len(forms) {
			forms[mark] = true
		}
	}
	return isBinaryKey(data) || forms.match(text) || isText && s.inRuns(window{text: text, to: len(text)}, encodings)
}

// inRuns looks at what is written in hex or in base64.
func (s *keySearch) inRuns(w window, encodings int) bool {
	text := w.text
	var block []byte // base64, whose lines have been joined
	blockEnd := 0
	holdsKey := func() bool {
		if len(block) == 0 || encodings == 0 {
			return false
		}
		if len(block)%4 == 0 {
			block = append(block, bytes.TrimSpace(lastLine.Find(text[blockEnd:min(len(text), blockEnd+2*minRun)]))...)
		}
		decoded := make([]byte, len(block))
		size, _ := base64.RawStdEncoding.Decode(decoded, block)
		return s.inDecoded(decoded[:size], encodings-1)
	}
	for start, end := nextRun(text, 0); start < end; start, end = nextRun(text, end) {
		if w.owns(start) && s.isChannelKeyAt(text, start, end) {
			return true
		}
		if len(block)%4 != 0 || len(bytes.TrimSpace(text[blockEnd:start])) > 0 {
			if holdsKey() {
				return true
			}
			block = block[:0]
		}
		block, blockEnd = append(block, text[start:end]...), end
	}
	return holdsKey()
}

var isBase64 = func() (set [256]bool) {
	for _, c := range []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/") {
		set[c] = true
	}
	return set
}()

// nextRun finds the next minRun or more characters of base64. It looks at few of the bytes of ordinary text.
func nextRun(text []byte, from int) (start, end int) {
	for probe := from + minRun - 1; probe < len(text); probe = start + minRun - 1 {
		for start = probe + 1; start > from && isBase64[text[start-1]]; {
			start--
		}
		if end = probe + 1; end-start >= minRun {
			for end < len(text) && isBase64[text[end]] {
				end++
			}
			return start, end
		}
	}
	return 0, 0
}

func isHexKey(text []byte) bool {
	var key [32]byte
	if len(text) != hex.EncodedLen(len(key)) {
		return false
	}
	_, err := hex.Decode(key[:], text)
	return err == nil
}

func (s *keySearch) isChannelKeyAt(text []byte, start, end int) bool {
	digits := bytes.TrimPrefix(text[start:end], []byte("0x"))
	if !isHexKey(digits) {
		return false
	}
	label := text[max(0, start-32):start]
	s.questions--
	return keyLabel.Match(label) || s.questions >= 0 && s.isChannelKey(string(digits))
}

func isBinaryKey(data []byte) bool {
	starts := func(magic string) bool { return bytes.HasPrefix(data, []byte(magic)) }
	switch {
	case starts("openssh-key-v1\x00"), starts("\x1e\xf1\xb5\xb0\x00\x00\x00\x00"), starts("\x07\x02\x00\x00\x00\x24\x00\x00RSA2"): // .pvk and .snk
		return true
	case starts("\xfe\xed\xfe\xed"), starts("\xce\xce\xce\xce"):
		// A Java key store may hold certificates alone. Its keys are wrapped under one of Sun's identifiers.
		return bytes.Contains(data, []byte("\x2b\x06\x01\x04\x01\x2a\x02"))
	case len(data) < 32 || data[0] != 0x30:
		return false
	}
	// The outer length is passed over, since the data may be a file's head alone.
	header := 2
	if data[1] > 0x80 && data[1] <= 0x84 {
		header += int(data[1] & 0x7f)
	}
	return isKeyInDER(data[header:])
}

// isKeyInDER goes by the structure, so that it knows keys of any algorithm, and encrypted ones.
func isKeyInDER(fields cryptobyte.String) bool {
	const pkcs = "\x2a\x86\x48\x86\xf7\x0d\x01"
	algorithm := func() (id cryptobyte.String, found bool) {
		var parameters cryptobyte.String
		found = fields.ReadASN1(&parameters, asn1.SEQUENCE) && parameters.ReadASN1(&id, asn1.OBJECT_IDENTIFIER)
		return id, found && fields.PeekASN1Tag(asn1.OCTET_STRING)
	}
	if fields.PeekASN1Tag(asn1.SEQUENCE) { // PKCS#8 under a password
		id, found := algorithm()
		return found && (bytes.HasPrefix(id, []byte(pkcs+"\x05")) || bytes.HasPrefix(id, []byte(pkcs+"\x0c")))
	}
	var version int
	var number cryptobyte.String
	switch {
	case !fields.ReadASN1Integer(&version):
		return false
	case version == 3: // PKCS#12
		return fields.PeekASN1Tag(asn1.SEQUENCE) && bytes.Contains(fields[:min(len(fields), 20)], []byte(pkcs+"\x07"))
	case version != 0 && version != 1:
		return false
	case fields.PeekASN1Tag(asn1.SEQUENCE): // PKCS#8
		_, found := algorithm()
		return found
	case fields.PeekASN1Tag(asn1.INTEGER): // RSA or DSA
		return fields.ReadASN1(&number, asn1.INTEGER) && len(number) >= 64 && fields.PeekASN1Tag(asn1.INTEGER)
	}
	return version == 1 && fields.ReadASN1(&number, asn1.OCTET_STRING) && len(number) >= 20 // SEC 1
}
