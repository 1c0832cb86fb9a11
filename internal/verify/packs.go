package verify

import (
	"fmt"
	"path"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fomain"
	"github.com/fopack/fopack/internal/packaged"
	"github.com/fopack/fopack/internal/release"
)

// distinct returns one file for each content that wanted accepts. A loose copy is preferred, as the cheapest to read.
func (v *verifier) distinct(wanted func(name string) bool) (files []release.File) {
	trees := []release.Tree{v.scanned.tree}
	for _, view := range v.views {
		trees = append(trees, view.Tree, view.Resources)
	}
	for _, file := range v.part.Files {
		trees = append(trees, v.scanned.members[file.Path])
	}
	seen := map[content.Digest]bool{}
	for _, tree := range trees {
		for _, file := range tree.Files {
			if wanted(file.Path) && !seen[file.SHA256] {
				seen[file.SHA256] = true
				files = append(files, file)
			}
		}
	}
	return files
}

func isPack(name string) bool {
	return path.Ext(name) == packaged.PackExtension && !strings.HasSuffix(name, packaged.PatchExtension)
}

// checkPacks decodes each distinct pack in full, and wants every pack that a config names to be there.
func (v *verifier) checkPacks() Check {
	var (
		t                tally
		entries, decoded int64
	)
	for _, file := range v.distinct(isPack) {
		t.compared++
		t.fail(packaged.ReadPack(file, func(pack *fores.Pack) error {
			entries, decoded = entries+int64(len(pack.Entries)), decoded+pack.DecodedSize()
			task := v.Reporter.Start("decoding "+path.Base(file.Path), pack.DecodedSize())
			defer task.Done()
			return pack.Verify(v.ctx, fores.ReadOptions{Progress: task.Add})
		}))
	}
	for _, view := range v.views {
		if view.Main != nil {
			_, err := view.Packs()
			t.fail(err)
		}
		if view.is(fomain.Server) {
			_, err := view.Served("")
			t.fail(err)
		}
	}
	detail := fmt.Sprintf("%s decoded: %s, %s",
		count(t.compared, "distinct pack"), count(int(entries), "file"), humanize.Bytes(uint64(decoded)))
	return t.result("packs", detail, v.lacking("pack"))
}
