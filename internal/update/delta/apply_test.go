package delta

import (
	"bytes"
	"hash/fnv"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/update/install/disktest"
	"github.com/fopack/fopack/signing"
)

// From before to after a pack is patched, replaced, kept, added and removed, two trade files, and the runtime changes.
var (
	before = build{runtime: "1", level: 6, files: files{
		"Art/big.bin": noise("big", 9000), "Art/text.txt": strings.Repeat("a line\n", 99), "Art/empty": "",
		"Core/main.txt": "version one",
		"Kept/kept.txt": noise("kept", 300),
		"Left/l":        noise("left", 300), "Left/stays": noise("l", 2000),
		"Right/r": noise("right", 300), "Right/stays": noise("r", 2000),
		"Gone/rescued": noise("rescued", 300),
	}}
	after = build{runtime: "2", level: 6, files: before.files.with(files{
		"Art/text.txt": strings.Repeat("a line\n", 99) + "another\n", "Art/new.txt": "new", "Art/copy": noise("kept", 300),
		"Core/main.txt": "version two",
		"Left/l":        "-", "Right/l": noise("left", 300), "Right/r": "-", "Left/r": noise("right", 300),
		"Gone/rescued": "-", "New/rescued": noise("rescued", 300),
	})}
)

func TestApplyWritesWhatTheUpdaterWould(t *testing.T) {
	m := makeDelta(t, before, after)
	dir := copyOf(t, m.oldDir)
	require.Equal(t, map[string]Method{
		"Art.fores": Patched, "Right.fores": Patched, "Core.fores": Replaced, "Left.fores": Replaced, "New.fores": Replaced,
		"Game.dll": Replaced, "Game.dll.pdb": Replaced,
	}, m.apply(t, dir))
	m.requireUpdated(t, dir, "")

	updated := testtool.Snapshot(t, dir).Files()
	for _, name := range []string{"Game.exe", "Game.pdb", "Resources/Art.fores", "Resources/Gone.fores"} {
		require.Equal(t, testtool.Snapshot(t, m.oldDir).Files()[name], updated[name], name)
	}
	require.Equal(t, testtool.Snapshot(t, m.newDir).Files()["Game.dll.pdb"], updated["Game.dll.pdb"])
	require.Empty(t, m.apply(t, dir), "a second run")
	require.Equal(t, updated, testtool.Snapshot(t, dir).Files())
	require.Empty(t, m.apply(t, m.newDir), "a client that was installed at the new version")
}

func TestApplyToAnInstalledClient(t *testing.T) {
	m := makeDelta(t, before, after)
	installed, root := testtool.Snapshot(t, m.oldDir).Files(), t.TempDir()
	_, err := m.try(t, m.oldDir, ApplyOptions{Root: root})
	require.NoError(t, err)
	m.requireUpdated(t, m.oldDir, root)
	require.Equal(t, installed, testtool.Snapshot(t, m.oldDir).Files())
	require.Equal(t, installed["Game.pdb"], testtool.Snapshot(t, root).Files()["Game.pdb"], "or the updater would fetch it")
}

func TestApplyToARenamedClientAndItsVariant(t *testing.T) {
	old, updated := before, after
	old.programs = []string{"Game", "Game_OpenGL"}
	updated.programs = old.programs
	m := makeDelta(t, old, updated)
	for _, ext := range []string{".exe", ".dll", ".dll.pdb"} {
		require.NoError(t, os.Rename(filepath.Join(m.oldDir, "Game_OpenGL"+ext), filepath.Join(m.oldDir, "Mine"+ext)))
	}
	applied, err := m.try(t, m.oldDir, ApplyOptions{})
	require.NoError(t, err)
	require.Equal(t, []string{"Game_OpenGL"}, applied.Others)

	applied, err = Apply(t.Context(), m.path, filepath.Join(m.oldDir, "Mine.exe"), ApplyOptions{Key: m.key.Public(), Reporter: progress.Silent{}})
	require.NoError(t, err)
	require.Len(t, applied.Written, 2)
	require.Equal(t, testtool.Snapshot(t, m.newDir).Files()["Game_OpenGL.dll"], testtool.Snapshot(t, m.oldDir).Files()["Mine.dll"])
}

func TestApplyUpdatesEveryProgramOfAPackage(t *testing.T) {
	versions := []build{before, after, {runtime: "3", files: after.files.with(files{"Core/main.txt": "three"})}}
	for i := range versions {
		versions[i].programs = []string{"Game", "Game_Headless", "Game_OpenGL"}
	}
	first, second := makeDelta(t, versions[0], versions[1]), makeDelta(t, versions[1], versions[2])
	dir := first.oldDir
	before.writeProgram(t, dir, "Game_Headless", sample.Runtime, "earlier", "")
	stale := testtool.Snapshot(t, dir).Files()["Game_Headless.dll"]
	for _, m := range []made{first, second} {
		applied, err := m.try(t, dir, ApplyOptions{})
		require.NoError(t, err)
		require.Equal(t, []string{"Game_Headless"}, applied.Others)
		m.requireUpdated(t, dir, "")
		require.Equal(t, testtool.Snapshot(t, m.newDir).Files()["Game_OpenGL.dll"], testtool.Snapshot(t, dir).Files()["Game_OpenGL.dll"])
		require.Equal(t, stale, testtool.Snapshot(t, dir).Files()["Game_Headless.dll"])
	}
}

func TestApplyAcceptsTheBaseInAnyLayout(t *testing.T) {
	m := makeDelta(t, before, after)
	stored := before
	stored.level = 0
	dir := stored.write(t)
	m.apply(t, dir)
	m.requireUpdated(t, dir, "")

	// This client reached the base through a patch, and its base still holds a file that is coming back.
	earlier := before
	earlier.files = before.files.with(files{"Art/text.txt": "at first", "Art/was.txt": "new"})
	first := makeDelta(t, earlier, before)
	require.Equal(t, Patched, first.apply(t, first.oldDir)["Art.fores"])
	require.Equal(t, Patched, m.apply(t, first.oldDir)["Art.fores"])
	m.requireUpdated(t, first.oldDir, "")
}

// These differ, and have one size and one FNV-1a hash.
const twinOne, twinTwo = "gMPflVXtwGDXbIhP73TX", "LtHf1prlU1bCeYZEdqWf"

func TestContentIsNotConfusedByEqualFNV(t *testing.T) {
	require.Equal(t, fnvOf(twinOne), fnvOf(twinTwo))
	base := files{"Art/big": noise("big", 5000), "Art/a": twinOne}
	for _, changes := range []files{{"Art/a": twinTwo}, {"Art/b": twinTwo}} {
		m := makeDelta(t, build{files: base}, build{files: base.with(changes)})
		require.Len(t, m.apply(t, m.oldDir), 1)
		m.requireUpdated(t, m.oldDir, "")
	}
}

func fnvOf(text string) []byte {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return hash.Sum(nil)
}

func TestAWrongKeyOrAChangedByteChangesNothing(t *testing.T) {
	m := makeDelta(t, before, after)
	untouched, sound := testtool.Snapshot(t, m.oldDir).Files(), testtool.ReadFile(t, m.path)
	_, err := m.try(t, m.oldDir, ApplyOptions{Key: newKey(t).Public()})
	require.ErrorIs(t, err, signing.ErrBadSignature)

	for at := range sound {
		changed := slices.Clone(sound)
		changed[at] ^= 1 << (at % 8)
		for _, bad := range [][]byte{changed, sound[:at]} {
			_, err := authenticate(io.NewSectionReader(bytes.NewReader(bad), 0, int64(len(bad))), m.key.Public())
			require.Error(t, err, "byte %d", at)
		}
	}
	for message, bad := range map[string][]byte{
		"its header says":  append(slices.Clone(sound), 0),
		"SHA-256":          append(slices.Clone(sound[:len(sound)-1]), ^sound[len(sound)-1]),
		"format version 3": slices.Concat([]byte(Magic), []byte{3}, sound[len(Magic)+1:]),
		"not a delta":      []byte("PK"),
	} {
		require.NoError(t, os.WriteFile(m.path, bad, 0o644))
		_, err := m.try(t, m.oldDir, ApplyOptions{})
		require.ErrorContains(t, err, message)
		require.Equal(t, fault.Input, fault.KindOf(err))
	}
	require.Equal(t, untouched, testtool.Snapshot(t, m.oldDir).Files())
}

func TestAWrongBaseChangesNothing(t *testing.T) {
	m := makeDelta(t, before, after)
	other := func(changes files) string { return build{runtime: "1", files: before.files.with(changes)}.write(t) }
	mixed, damaged, missing, renamed := copyOf(t, m.oldDir), other(nil), other(nil), build{files: before.files, programs: []string{"Else"}}.write(t)
	testtool.WriteFile(t, mixed, "Resources/Left.fores", string(testtool.ReadFile(t, m.newDir, "Resources/Left.fores")))
	testtool.WriteFile(t, damaged, "Resources/Core.fores", strings.Replace(string(testtool.ReadFile(t, damaged, "Resources/Core.fores")), "one", "two", 1))
	require.NoError(t, os.Remove(filepath.Join(missing, "Resources", "Gone.fores")))
	require.NoError(t, os.Rename(filepath.Join(renamed, "Else.exe"), filepath.Join(renamed, "Game.exe")))
	for message, dir := range map[string]string{
		"Art.fores: the client has another version":  other(files{"Art/extra": "x"}),
		"Kept.fores: the client has another version": other(files{"Kept/kept.txt": "x"}),
		"Game.dll: the client has another version":   build{runtime: "3", files: before.files}.write(t),
		`Core.fores: "main.txt": the content is dam`: damaged,
		"Gone.fores: is missing":                     missing,
		"is Else on Windows-win64":                   renamed,
		"Right.fores: it is made from a pack":        mixed,
	} {
		untouched := testtool.Snapshot(t, dir).Files()
		_, err := m.try(t, dir, ApplyOptions{})
		require.ErrorContains(t, err, message)
		require.Equal(t, fault.Input, fault.KindOf(err))
		require.Equal(t, untouched, testtool.Snapshot(t, dir).Files(), message)
	}
}

// resign replaces the delta with one that has this body and is signed as it should be.
func (m made) resign(t testing.TB, body []byte) {
	header := *m.Header
	header.Body = content.Bytes("", body).SHA256
	var out bytes.Buffer
	_, err := header.write(&out, bytes.NewReader(body), m.key)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(m.path, out.Bytes(), 0o644))
}

func (m made) body(t testing.TB) []byte {
	data := testtool.ReadFile(t, m.path)
	header, err := ReadHeader(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	return data[header.bodyOffset:]
}

func TestAWrongResultChangesNothing(t *testing.T) {
	m := makeDelta(t, before, after)
	untouched, body := testtool.Snapshot(t, m.oldDir).Files(), m.body(t)
	for i := range m.Units {
		if unit := &m.Units[i]; unit.hasResult() {
			unit.Result[0] ^= 1
			m.resign(t, body)
			unit.Result[0] ^= 1
			_, err := m.try(t, m.oldDir, ApplyOptions{})
			require.ErrorIs(t, err, errWrongResult)
			require.Equal(t, untouched, testtool.Snapshot(t, m.oldDir).Files())
		}
	}
}

func TestAKillOrAFullDiskAtEveryStep(t *testing.T) {
	m := makeDelta(t, before, after)
	old, updated := viewOf(t, m.oldDir, ""), viewOf(t, m.newDir, "")
	for name, c := range map[string]struct {
		disk      func(int) *disktest.Disk
		installed bool
	}{"killed": {disktest.KilledAt, false}, "killed, installed": {disktest.KilledAt, true}, "full": {disktest.FullAt, false}} {
		t.Run(name, func(t *testing.T) {
			for step, failed := 0, true; failed; step++ {
				dir, root := m.oldDir, t.TempDir()
				if !c.installed {
					dir, root = copyOf(t, m.oldDir), ""
				}
				disk := c.disk(step)
				_, _ = m.try(t, dir, ApplyOptions{Root: root, Disk: disk})
				failed = step < len(disk.Changes())

				left := viewOf(t, dir, root)
				require.True(t, left.runtime == old.runtime || left.runtime == updated.runtime, "step %d", step)
				for pack, hash := range left.hashes {
					require.Contains(t, []fores.Hash{old.hashes[pack], updated.hashes[pack]}, hash, "step %d", step)
				}
				_, err := m.try(t, dir, ApplyOptions{Root: root})
				require.NoError(t, err, "step %d", step)
				m.requireUpdated(t, dir, root)
			}
		})
	}
}

func FuzzHeader(f *testing.F) {
	f.Add(testtool.ReadFile(f, makeDelta(f, before, after).path))
	f.Fuzz(func(t *testing.T, data []byte) {
		header, err := ReadHeader(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		again := slices.Concat(appendCounted(header.statement(), header.signature), data[header.bodyOffset:])
		reread, err := ReadHeader(bytes.NewReader(again), int64(len(again)))
		require.NoError(t, err)
		require.Equal(t, header.Units, reread.Units)
	})
}

// FuzzSignedBody plays a signer whose own tools went wrong.
func FuzzSignedBody(f *testing.F) {
	m := makeDelta(f, before, after)
	body, untouched := m.body(f), testtool.Snapshot(f, m.oldDir).Files()
	f.Add(uint16(0), []byte{})
	f.Add(uint16(3), []byte{0xff, 1})
	f.Fuzz(func(t *testing.T, at uint16, overwrite []byte) {
		changed, dir := slices.Clone(body), copyOf(t, m.oldDir)
		copy(changed[int(at)%len(body):], overwrite)
		m.resign(t, changed)
		if _, err := m.try(t, dir, ApplyOptions{}); err == nil {
			m.requireUpdated(t, dir, "")
		} else {
			require.Equal(t, untouched, testtool.Snapshot(t, dir).Files())
		}
	})
}
