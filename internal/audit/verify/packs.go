package verify

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// distinct returns one file for each content that wanted accepts. A loose copy is preferred, as the cheapest to read.
func (v *verifier) distinct(wanted func(name string) bool) (files []content.File) {
	trees := []release.Tree{v.scanned.tree}
	for _, view := range v.views {
		trees = append(trees, view.Tree, view.Resources)
	}
	for _, file := range v.subset.Files {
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

// checkPacks decodes each distinct pack in full, and wants every pack that a config names to be there.
func (v *verifier) checkPacks() Check {
	var (
		t                tally
		entries, decoded int64
	)
	t.fail(errors.Join(v.unjudged...))
	serverFiles := map[content.Digest]string{}
	for _, file := range v.distinct(postfix.IsPack) {
		t.compared++
		t.fail(asDamage(contents.ReadPack(file, func(pack *fores.Pack) error {
			if at := slices.IndexFunc(pack.Entries, func(entry fores.Entry) bool { return layout.IsServerFile(entry.Path) }); at >= 0 {
				serverFiles[file.SHA256] = pack.Entries[at].Path
			}
			if v.ForBinaries || v.scanned.decoded[file.SHA256] {
				return nil
			}
			entries, decoded = entries+int64(len(pack.Entries)), decoded+pack.DecodedSize()
			task := v.Reporter.Start("decoding "+path.Base(file.Path), pack.DecodedSize())
			defer task.Done()
			return contents.VerifyPack(v.ctx, pack, fores.ReadOptions{Progress: task.Add})
		})))
	}
	for _, view := range v.views {
		t.fail(view.missingPacks())
	}
	v.checkNothingOfServers(&t, serverFiles)
	detail := fmt.Sprintf("%s decoded: %s, %s",
		count(t.compared, "distinct pack"), count(int(entries), "file"), humanize.Bytes(uint64(decoded)))
	return t.result("packs", detail, v.lacking("pack"))
}

func (w *view) missingPacks() (err error) {
	if w.Main != nil {
		_, err = w.Packs()
	}
	if w.is(fomain.Server) {
		_, unserved := w.Served("")
		err = errors.Join(err, unserved)
	}
	if w.lacksFiles {
		return err // the files were found missing or damaged before
	}
	return asDamage(err)
}

// checkNoPointers looks at the files that are no part of a pack.
func (v *verifier) checkNoPointers() error {
	var problems []error
	for _, file := range v.distinct(func(string) bool { return true }) {
		if content.MayBePointer(file.Size) {
			problems = append(problems, file.Examine(func(r *io.SectionReader) error { return content.CheckNoPointer(r) }))
		}
	}
	return asDamage(errors.Join(problems...))
}
