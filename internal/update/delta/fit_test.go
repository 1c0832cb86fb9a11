package delta

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/progress"
)

func (m made) requireRefused(t *testing.T, dir, message string) {
	t.Helper()
	untouched := testtool.Snapshot(t, dir).Files()
	_, err := m.try(t, dir, ApplyOptions{})
	require.ErrorIs(t, err, ErrDoesNotFit)
	require.ErrorContains(t, err, message)
	require.Equal(t, untouched, testtool.Snapshot(t, dir).Files())
}

// withRuntimeOf gives a client another version's runtime, as the engine's updater leaves it.
func withRuntimeOf(t *testing.T, dir string, other build) string {
	from := other.write(t)
	for _, name := range []string{"Game.dll", "Game.dll.pdb"} {
		testtool.WriteFile(t, dir, name, string(testtool.ReadFile(t, from, name)))
	}
	return dir
}

func TestAnOldDeltaLeavesANewerCopyOfThePackThatItAdds(t *testing.T) {
	first := build{files: files{"Core/a": "one"}}
	for _, core := range []string{"one", "two"} {
		second := build{files: files{"Core/a": core, "Music/a": "second"}}
		third := build{files: second.files.with(files{"Music/a": "third"})}
		m := makeDelta(t, first, second)
		m.requireRefused(t, third.write(t), "Music.fores: the client has another version")
		m.requireRefused(t, withRuntimeOf(t, third.write(t), first), "Music.fores: the client has another version")
	}
}

// The third version has the first one's Core again, and no order tells it from the first.
func TestAnAddedPackThatTheClientMountsIsNoLeftover(t *testing.T) {
	first := build{version: "fig", files: files{"Core/a": "one"}}
	second := build{version: "date", files: files{"Core/a": "two", "Music/a": "second"}}
	third := build{version: "cherry", files: files{"Core/a": "one", "Music/a": "third"}}
	makeDelta(t, first, second).requireRefused(t, third.write(t), "Music.fores: the client has another version")
}

func TestALeftoverOfAnAddedPackIsReplacedBeforeAnyOther(t *testing.T) {
	m := makeDelta(t, before, after)
	testtool.WriteFile(t, m.oldDir, "Resources/New.fores", string(testtool.ReadFile(t, m.oldDir, "Resources/Core.fores")))
	applied, err := m.try(t, m.oldDir, ApplyOptions{})
	require.NoError(t, err)
	require.Equal(t, "New.fores", applied.Written[0].Name)
	m.requireUpdated(t, m.oldDir, "")
}

// sign gives a PE file a certificate table and another checksum, where a signer would.
func sign(t *testing.T, dir, name string) {
	data := testtool.ReadFile(t, dir, name)
	data = append(data, make([]byte, -len(data)&7)...)
	optional := binary.LittleEndian.Uint32(data[0x3c:]) + 24
	data[optional+64]++
	binary.LittleEndian.PutUint64(data[optional+144:], 800<<32|uint64(len(data)))
	testtool.WriteFile(t, dir, name, string(data)+noise("signature", 800))
}

func TestARuntimeOfTheSameCodeIsABase(t *testing.T) {
	for _, compatibility := range []string{"", "aaaa"} {
		for _, next := range []string{"1", "2"} {
			old := build{runtime: "1", version: "1.1", compatibility: compatibility, files: before.files}
			m := makeDelta(t, old, build{runtime: next, version: "1.2", compatibility: compatibility, files: after.files})
			require.Equal(t, []string{"1.1", "1.2"}, []string{m.From, m.To})
			earlier := old
			earlier.version, earlier.logo = "1.0", "another"
			dir := withRuntimeOf(t, m.oldDir, earlier)
			sign(t, dir, "Game.dll")
			require.Equal(t, Replaced, m.apply(t, dir)["Game.dll"])
			m.requireUpdated(t, dir, "")
		}
	}
}

func TestOtherCodeIsKeptUnderTheSameCompatibilityString(t *testing.T) {
	old := build{runtime: "1", compatibility: "aaaa", files: before.files}
	earlier := build{runtime: "0", compatibility: "aaaa", files: before.files}
	for _, next := range []string{"1", "2"} {
		m := makeDelta(t, old, build{runtime: next, compatibility: "aaaa", files: after.files})
		dir := withRuntimeOf(t, m.oldDir, earlier)
		was := testtool.Snapshot(t, dir).Files()
		applied, err := m.try(t, dir, ApplyOptions{})
		require.NoError(t, err)
		require.True(t, applied.KeptRuntime)
		require.Len(t, applied.Written, 5)
		for _, name := range []string{"Game.dll", "Game.dll.pdb"} {
			require.Equal(t, was[name], testtool.Snapshot(t, dir).Files()[name])
		}
		require.Empty(t, m.apply(t, dir))
	}

	m := makeDelta(t, old, build{runtime: "2", compatibility: "bbbb", files: after.files})
	m.requireRefused(t, withRuntimeOf(t, m.oldDir, earlier), "Game.dll: the client has another version")
	require.NoError(t, os.Remove(filepath.Join(m.oldDir, "Game.dll")))
	applied, err := m.try(t, m.oldDir, ApplyOptions{KeepOtherRuntime: true})
	require.NoError(t, err)
	require.True(t, applied.KeptRuntime)
}

func TestMissingSymbolsStopNothing(t *testing.T) {
	m := makeDelta(t, before, after)
	require.NoError(t, os.Remove(filepath.Join(m.oldDir, "Game.dll.pdb")))
	require.NotContains(t, m.apply(t, m.oldDir), "Game.dll.pdb")
	m.requireUpdated(t, m.oldDir, "")
}

func TestANewerRuntimeOfTheSameCodeIsNotRolledBack(t *testing.T) {
	at := func(version string) build { return build{version: version, compatibility: "aaaa", files: before.files} }
	makeDelta(t, at("1.0"), at("1.1")).requireRefused(t, at("1.2").write(t), `is at version "1.2", and the delta leads back to "1.1"`)
	require.Empty(t, makeDelta(t, at("fig"), at("date")).apply(t, at("cherry").write(t)), "versions that have no order")

	back := makeDelta(t, at("1.1"), at("1.0"))
	require.Len(t, back.apply(t, back.oldDir), 1, "a delta that was made to go back")
}

func TestLargeEmbeddedResourcesAreSentOnlyWhenTheRuntimeMustChange(t *testing.T) {
	at := func(version, compatibility, logo string) build {
		return build{version: version, compatibility: compatibility, logo: noise(logo, cheapEmbedded+100), files: before.files}
	}
	m := makeDelta(t, at("2", "aaaa", "b"), at("3", "aaaa", "b"))
	require.Less(t, m.Size, int64(1000))
	require.Empty(t, m.apply(t, at("1", "aaaa", "a").write(t)))
	m.apply(t, m.oldDir)
	m.requireUpdated(t, m.oldDir, "")

	otherCode := at("3", "aaaa", "b")
	otherCode.runtime = "other"
	for _, next := range []build{at("3", "bbbb", "b"), otherCode} {
		m = makeDelta(t, at("2", "aaaa", "b"), next)
		dir := at("1", "aaaa", "a").write(t)
		m.apply(t, dir)
		m.requireUpdated(t, dir, "")
	}
}

func TestDamageInAKeptPackIsFound(t *testing.T) {
	old := build{files: files{"Art/a": "one", "Kept/lent": "a lent file", "Kept/idle": "an idle file"}}
	m := makeDelta(t, old, build{files: old.files.with(files{"Art/b": "a lent file"})})
	damaged := func(word string) string {
		dir := old.write(t)
		pack := string(testtool.ReadFile(t, dir, "Resources/Kept.fores"))
		testtool.WriteFile(t, dir, "Resources/Kept.fores", strings.Replace(pack, word+" file", word+" fill", 1))
		return dir
	}
	m.requireRefused(t, damaged("idle"), "Kept.fores: is damaged")
	m.requireRefused(t, damaged("lent"), "Kept.fores: is damaged")

	// A caller that mends packs itself is stopped only by a file that the result needs.
	applied, err := m.try(t, damaged("idle"), ApplyOptions{KeepOtherRuntime: true})
	require.NoError(t, err)
	require.Len(t, applied.Written, 1)
	_, err = m.try(t, damaged("lent"), ApplyOptions{KeepOtherRuntime: true})
	require.ErrorIs(t, err, ErrDoesNotFit)
}

func TestAPackageGainsARuntime(t *testing.T) {
	m := made{path: filepath.Join(t.TempDir(), "update.fodelta"), oldDir: before.write(t), newDir: after.write(t), key: newKey(t)}
	for _, name := range []string{"Game.dll", "Game.dll.pdb"} {
		require.NoError(t, os.Remove(filepath.Join(m.oldDir, name)))
	}
	_, err := Create(t.Context(), treeOf(t, m.oldDir), treeOf(t, m.newDir), m.path, CreateOptions{Key: m.key, Reporter: progress.Silent{}})
	require.NoError(t, err)
	require.Equal(t, Replaced, m.apply(t, m.oldDir)["Game.dll"])
	m.requireUpdated(t, m.oldDir, "")
}
