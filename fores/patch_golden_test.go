package fores

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

type goldenPatchPlan struct {
	Target, Result string
	Planned        []string `json:"planned_payloads"`
	Resumed        int      `json:"resumed_payloads"`
	FinalSize      uint64   `json:"final_size"`
}

type goldenPatch struct {
	File, Base, Target string
	Exact              bool   `json:"byte_comparable"`
	ContentHash        string `json:"content_hash"`
	Tree               string `json:"view_tree"`
	Commit             json.RawMessage
	Plan               *goldenPatchPlan
	Next               *goldenPatchPlan `json:"next_update"`
}

func TestGoldenPatches(t *testing.T) {
	dir := testtool.Golden(t, "fores")
	var expected struct{ Patches []goldenPatch }
	require.NoError(t, json.Unmarshal(testtool.ReadFile(t, dir, "expected.json"), &expected))
	require.NotEmpty(t, expected.Patches)
	for _, golden := range expected.Patches {
		t.Run(golden.File, func(t *testing.T) {
			patch := testtool.ReadFile(t, dir, golden.File)
			pair := diskWith(patch).mount(t, openGoldenBase(t, dir, golden.Base))
			commit, err := json.Marshal(pair.Commit)
			require.NoError(t, err)
			codecNumbers := strings.NewReplacer(`"stored"`, "0", `"deflate"`, "1")
			require.JSONEq(t, string(golden.Commit), codecNumbers.Replace(string(commit)))
			require.Equal(t, golden.ContentHash, pair.Header.ContentHash.String())
			require.Equal(t, patchTreeOnDisk(t, os.DirFS(dir+"/"+golden.Tree)), patchTreeOf(t, pair.Pack))

			if golden.Plan == nil {
				golden.replay(t, dir, patch, *golden.Next)
				return
			}
			// Without its last byte the patch falls back to the state before the commit.
			var before []byte
			if previous := diskWith(patch[:len(patch)-1]).mount(t, pair.Base).Commit; previous != nil {
				before = patch[:previous.CommittedSize]
			}
			golden.Plan.Target, golden.Plan.Result = golden.Target, golden.File
			golden.replay(t, dir, before, *golden.Plan)
		})
	}
}

// replay updates a patch as the engine did. Only a deflated catalog may differ.
func (g goldenPatch) replay(t *testing.T, dir string, before []byte, want goldenPatchPlan) {
	base, target, disk := openGoldenBase(t, dir, g.Base), openGoldenBase(t, dir, want.Target), diskWith(before)
	plan, appender := disk.resume(t, base, target, PlanOptions{StoreCatalog: g.Exact})
	require.Equal(t, want.Planned, entryPaths(plan.Payloads))
	require.Len(t, appender.Remaining, len(want.Planned)-want.Resumed)
	require.NoError(t, appender.Append(t.Context(), payloadsOf(target, appender.Remaining)))

	result := testtool.ReadFile(t, dir, want.Result)
	require.Equal(t, diskWith(result).mount(t, base).Entries, disk.mount(t, base).Entries)
	require.Equal(t, result[:plan.Commit.IndexOffset], disk.data[:plan.Commit.IndexOffset])
	if g.Exact {
		require.Equal(t, want.FinalSize, plan.Commit.CommittedSize)
		require.Equal(t, result, disk.data)
	}
}

func openGoldenBase(t *testing.T, dir, name string) *Pack {
	data := testtool.ReadFile(t, dir, name)
	pack, err := Open(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	catalog, err := pack.Header.ParseCatalog(data[pack.Header.IndexOffset:])
	require.NoError(t, err)
	require.Equal(t, pack.Entries, catalog)
	return pack
}

func patchTreeOnDisk(t *testing.T, dir fs.FS) patchTree {
	tree := patchTree{}
	require.NoError(t, fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(dir, path)
		tree[path] = string(data)
		return err
	}))
	return tree
}
