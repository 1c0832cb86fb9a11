package pack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/secret"
)

const (
	// maxHead is how much of a file is read at once. Most of a game's files are smaller.
	maxHead = 128 << 10
	// maxGlanced is how much is read of a pack's art, to see that it is no key or text under such a name.
	maxGlanced = 4 << 10
	// maxNesting reaches a pack in a .tar.gz in a ZIP.
	maxNesting = 4
)

var searchBuffers = sync.Pool{New: func() any { return new([maxHead]byte) }}

// isArt goes by the name of a picture, a sound, a film, a font or a model. Those are most of a game's bytes.
func isArt(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".png", ".jpg", ".jpeg", ".tga", ".bmp", ".gif", ".webp", ".dds", ".ktx", ".rgba",
		".frm", ".fr0", ".fr1", ".fr2", ".fr3", ".fr4", ".fr5", ".fofrm", ".rix", ".art", ".spr", ".zar", ".til", ".mos", ".bam",
		".ogg", ".wav", ".acm", ".mp3", ".opus", ".flac", ".ogv", ".webm", ".mp4", ".ttf", ".otf", ".fbx", ".glb":
		return true
	}
	return false
}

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
	if wanted := s.headSize(file); wanted == file.Size || wanted == maxGlanced {
		buffer := searchBuffers.Get().(*[maxHead]byte)
		defer searchBuffers.Put(buffer)
		if head := buffer[:wanted]; file.Peek(head) && s.isEnough(file, head) {
			return s.checkHead(file, head, nil, depth)
		}
	}
	return file.Read(func(r *content.Reader) error { return s.checkData(file, r.SectionReader, depth) })
}

func (s *search) headSize(file content.File) int64 {
	if s.inPack && isArt(file.Path) {
		return min(file.Size, maxGlanced)
	}
	return min(file.Size, maxHead)
}

// isEnough reports whether nothing after the head needs to be searched.
func (s *search) isEnough(file content.File, head []byte) bool {
	return int64(len(head)) == file.Size || s.inPack && isArt(file.Path) && !secret.IsText(head) && !isContainer(head)
}

// checkData uses the file for its names and its greatest size alone.
func (s *search) checkData(file content.File, data io.Reader, depth int) error {
	buffer := searchBuffers.Get().(*[maxHead]byte)
	defer searchBuffers.Put(buffer)
	size, err := io.ReadFull(data, buffer[:s.headSize(file)])
	if err := readProblem(file, data, err); err != nil {
		return err
	}
	if err != nil || s.isEnough(file, buffer[:size]) {
		data = nil
	}
	return s.checkHead(file, buffer[:size], data, depth)
}

// readProblem lets a damaged member of an archive be searched as far as it goes.
func readProblem(file content.File, data io.Reader, err error) error {
	if _, isFile := data.(*io.SectionReader); isFile {
		return fault.In(file.Where, err)
	}
	return nil
}

// checkHead takes a nil rest if the head is all there is to search.
func (s *search) checkHead(file content.File, head []byte, rest io.Reader, depth int) error {
	// This spares a client's packs a second reading. What lies in an archive is not fopack's to fetch.
	if s.inPack && depth == maxNesting && content.MayBePointer(file.Size) {
		if err := content.CheckNoPointer(bytes.NewReader(head)); err != nil {
			return fault.In(file.Where, err)
		}
	}
	if !s.inPack && secret.IsNamedLikeKeyStore(file.Path) {
		return privateKeyProblem(file)
	}
	// A copy such as Game.FOMAIN.bak is a config all the same.
	if strings.Contains(strings.ToLower(path.Base(file.Path)), ".fomain") && secret.IsText(head) {
		return s.checkConfigFile(file, head, rest)
	}
	if s.forPlayers {
		return s.checkInside(file, head, rest, depth)
	}
	return s.checkBytes(file, head, rest)
}

func (s *search) checkConfigFile(file content.File, head []byte, rest io.Reader) error {
	whole, err := io.ReadAll(joined(head, rest))
	if err := readProblem(file, rest, err); err != nil {
		return err
	}
	text, err := content.DecodeText(whole)
	if err != nil {
		text = string(whole)
	}
	if err := s.checkConfig(file.Where, fomain.Parse(text)); err != nil {
		return err
	}
	// This finds the secrets in its comments, and in settings that a later line overrides.
	if err := s.checkBytes(file, whole, nil); err != nil || !s.forPlayers {
		return err
	}
	return checkNoServerConfig(file)
}

func joined(head []byte, rest io.Reader) io.Reader {
	if rest == nil {
		return bytes.NewReader(head)
	}
	return io.MultiReader(bytes.NewReader(head), rest)
}

// checkBytes searches a file as it is, without opening what it may hold.
func (s *search) checkBytes(file content.File, head []byte, rest io.Reader) error {
	isPublic := slices.Contains(s.public, file.Path)
	// Some TLS libraries hold keys for their self-tests, which no game can take out.
	if isPublic && isProgram(head) {
		return nil
	}
	var watched io.Reader
	if rest != nil {
		watched = content.Watched(s.ctx, rest, nil)
	}
	rules := secret.Search{IsChannelKey: s.isChannelKey, Passwords: s.forPlayers && !isPublic, Public: s.public}
	found, err := rules.In(file.Path, head, watched)
	switch {
	case found == nil:
		return cmp.Or(s.ctx.Err(), readProblem(file, rest, err))
	case found.PrivateKey && isProgram(head):
		return fault.Inputf("%s: is a program that holds a private key, and would ship with the release", file.Where).
			Hintf("build it without the key; if that is a library's published test key, name %s in public_settings", file.Path)
	case found.PrivateKey:
		return privateKeyProblem(file)
	}
	where := file.Where
	if found.Line > 0 {
		where += ":" + strconv.Itoa(found.Line)
	}
	return fault.Inputf("%s: holds a password or a token, and every player could read this secret", where).
		Hintf("move it to the server's package or a ServerOnly pack; if it is meant to be public, name %s in public_settings", file.Path)
}
