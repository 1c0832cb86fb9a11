package pack

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/secret"
)

const (
	// maxSearched is how much of a file is searched. Keys and configs are far smaller.
	maxSearched = 1 << 20
	// maxGlanced is how much is read of a pack's file that is no text, which keeps art cheap.
	maxGlanced = 4 << 10
	// maxNesting reaches a pack in a .tar.gz in a ZIP.
	maxNesting = 4
)

var searchBuffers = sync.Pool{New: func() any { return new([maxSearched]byte) }}

// A search looks into files that ship as they are. Private keys and configs with secrets ship to
// nobody; players get no other secret either, and nothing of a server's, however it is wrapped.
type search struct {
	ctx     context.Context
	configs []*fomain.Config // whose words mark secrets
	public  []string         // the keys and files that public_settings lets through
	pins    []channelkey.Public
	devName string

	forPlayers, inPack bool
}

func (s *search) secretsIn(config *fomain.Config) []string {
	return slices.DeleteFunc(config.Secrets(config.SecretRule(s.configs...)), func(key string) bool { return slices.Contains(s.public, key) })
}

func (s *search) checkConfig(where string, config *fomain.Config) error {
	var problems []error
	for _, key := range s.secretsIn(config) {
		problems = append(problems, fault.Inputf("%s: %s has a value, and every player could read this secret", where, key).
			Hintf("empty it in the sub-config or use $TARGET_ENV{NAME}, and bake again; "+
				"if it is meant to be public, name it in public_settings (-public-setting)"))
	}
	return errors.Join(problems...)
}

func (s *search) isChannelKey(digits string) bool {
	key, err := channelkey.ParseSecret(digits)
	return err == nil && len(s.pins) > 0 && slices.Contains(s.pins, key.Public())
}

// check is safe for concurrent use. depth is how many archives and packs it may still open.
func (s *search) check(file content.File, depth int) error {
	if file.Size <= maxGlanced { // as most of a game's files are
		buffer := searchBuffers.Get().(*[maxSearched]byte)
		defer searchBuffers.Put(buffer)
		if whole := buffer[:file.Size]; file.Peek(whole) {
			return s.checkHead(file, whole, io.MultiReader(), depth)
		}
	}
	return file.Read(func(r *content.Reader) error { return s.checkData(file, r.SectionReader, depth) })
}

// checkData uses the file for its names alone.
func (s *search) checkData(file content.File, data io.Reader, depth int) error {
	buffer := searchBuffers.Get().(*[maxSearched]byte)
	defer searchBuffers.Put(buffer)
	size, err := io.ReadFull(data, buffer[:min(file.Size, maxGlanced)])
	if err == nil && (!s.inPack || secret.IsText(buffer[:size])) {
		var more int
		more, err = io.ReadFull(data, buffer[size:min(file.Size, maxSearched)])
		size += more
	}
	// A damaged member of an archive is searched as far as it goes.
	if _, isFile := data.(*io.SectionReader); err != nil && isFile {
		return fault.In(file.Where, err)
	}
	return s.checkHead(file, buffer[:size], data, depth)
}

func (s *search) checkHead(file content.File, head []byte, rest io.Reader, depth int) error {
	// This spares a client's packs a second reading. What lies in an archive is not fopack's to fetch.
	if s.inPack && depth == maxNesting && content.MayBePointer(file.Size) {
		if err := content.CheckNoPointer(bytes.NewReader(head)); err != nil {
			return fault.In(file.Where, err)
		}
	}
	if err := s.checkBytes(file, head); err != nil || !s.forPlayers {
		return err
	}
	return s.checkInside(file, head, rest, depth)
}

func (s *search) checkBytes(file content.File, head []byte) error {
	if !s.inPack && secret.IsNamedLikeKeyStore(file.Path) || secret.HoldsPrivateKey(file.Path, head, s.isChannelKey) {
		return privateKeyProblem(file)
	}
	// A copy such as Game.FOMAIN.bak is a config all the same.
	if strings.Contains(strings.ToLower(path.Base(file.Path)), ".fomain") && secret.IsText(head) {
		text, err := content.DecodeText(head)
		if err != nil {
			text = string(head)
		}
		// What follows finds the secrets in its comments, and in settings that a later line overrides.
		if err := s.checkConfig(file.Where, fomain.Parse(text)); err != nil {
			return err
		}
	}
	if !s.forPlayers || slices.Contains(s.public, file.Path) {
		return nil
	}
	for _, found := range secret.Rule(nil).InFile(file.Path, head) {
		if !slices.Contains(s.public, found.Key) {
			return fault.Inputf("%s:%d: holds a password or a token, and every player could read this secret", file.Where, found.Line).
				Hintf("move it to the server's package or a ServerOnly pack; if it is meant to be public, name %s in public_settings", file.Path)
		}
	}
	return nil
}
