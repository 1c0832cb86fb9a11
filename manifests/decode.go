package manifests

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
)

// MaxSize is the size of the largest release.json.
const MaxSize = 64 << 20

// Decoding turns three bytes of JSON into a struct of a hundred, so values are counted first.
const (
	maxListItems = 600_000
	maxFields    = 64
	maxDepth     = 8
	maxValues    = 1_000_000 // of an SBOM or a statement
)

// Decode reads a release.json that nobody has vouched for yet. Files and members come back sorted by path.
func Decode(data []byte) (*Release, error) {
	release, err := decode(data)
	return release, fault.In(ReleaseFile, err)
}

func decode(data []byte) (*Release, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("is %d bytes, the limit is %d", len(data), MaxSize)
	}
	if err := CheckUnconverted(data); err != nil {
		return nil, err
	}
	if err := checkSchema(data); err != nil {
		return nil, err
	}
	if err := (&shape{tokens: json.NewDecoder(bytes.NewReader(data)), objectsLeft: maxObjects(data)}).value(0); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var release Release
	if err := decoder.Decode(&release); err != nil {
		return nil, err
	}
	release.Sort()
	if err := release.validate(); err != nil {
		return nil, err
	}
	return &release, nil
}

// CheckUnconverted names the cause when release.json or SHA256SUMS went through an editor or a text-mode copy.
// Signatures cover their exact bytes, so they cannot be read as the text that they were.
func CheckUnconverted(data []byte) error {
	if bytes.ContainsAny(data, "\r\x00") || bytes.HasPrefix(data, []byte("\ufeff")) {
		return fault.Inputf("has CRLF line ends, a BOM or UTF-16, and fopack writes none of these").
			Hintf("copy the release again, byte for byte; in Git, mark it -text")
	}
	return nil
}

// checkSchema comes first, so that a later format is named as such and not by its first new field.
func checkSchema(data []byte) error {
	var head struct{ Schema int }
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return fmt.Errorf("is not a release manifest: %w", err)
	case head.Schema > Schema:
		return fault.Inputf("has schema %d, this fopack reads schema %d", head.Schema, Schema).Hintf("use a newer fopack")
	case head.Schema < 1:
		return errors.New("is not a release manifest: it has no schema number")
	}
	return nil
}

// unmarshal decodes a document that other tools may have written, unless it has too many values to hold in memory.
func unmarshal[Document sbom | statement](data []byte, document *Document) error {
	if err := checkValues(data); err != nil {
		return err
	}
	return json.Unmarshal(data, document)
}

func checkValues(data []byte) error {
	if limit := min(maxValues, 10_000+len(data)/16); bytes.Count(data, []byte(",")) > limit {
		return fmt.Errorf("it has more than %d values, the limit for its size", limit)
	}
	return nil
}

// maxObjects keeps memory in proportion to the size: every file holds a digest, and a region two numbers.
func maxObjects(data []byte) int { return 16*maxPackages + len(data)/32 }

// shape refuses JSON that is too large, or that two parsers could read in two ways.
type shape struct {
	tokens      *json.Decoder
	listItems   int
	objectsLeft int
}

func (s *shape) value(depth int) error {
	token, err := s.tokens.Token()
	if err != nil {
		return err
	}
	if text, isText := token.(string); isText && len(text) > maxPathLength {
		return fmt.Errorf("the text %.80q... is longer than %d bytes", text, maxPathLength)
	}
	opening, nested := token.(json.Delim)
	if !nested {
		return nil
	}
	if depth == maxDepth {
		return fmt.Errorf("nests deeper than %d levels", maxDepth)
	}
	if opening == '{' {
		if s.objectsLeft--; s.objectsLeft < 0 {
			return errors.New("has more objects than its size can describe")
		}
	}
	var fields []string
	for s.tokens.More() {
		if opening == '{' {
			fields, err = s.field(fields)
		} else if s.listItems++; s.listItems > maxListItems {
			err = fmt.Errorf("has more than %d list items", maxListItems)
		}
		if err == nil {
			err = s.value(depth + 1)
		}
		if err != nil {
			return err
		}
	}
	_, err = s.tokens.Token()
	return err
}

func (s *shape) field(earlier []string) ([]string, error) {
	token, err := s.tokens.Token()
	name, isName := token.(string)
	switch {
	case !isName:
		return nil, errors.Join(err, io.ErrUnexpectedEOF)
	case slices.Contains(earlier, name):
		return nil, fmt.Errorf("repeats the field %.80q", name)
	// encoding/json would match "Path" to "path".
	case len(earlier) == maxFields || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "":
		return nil, fmt.Errorf("has the unknown field %.80q", name)
	}
	return append(earlier, name), nil
}
