package verify

import (
	"io"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// checkSymbols wants each Windows binary of the game to name a PDB that is beside it and belongs to it.
func (v *verifier) checkSymbols() Check {
	var t tally
	check := func(program *contents.Program, siblings release.Tree, pdbName string, renamed bool) {
		if program.Image != nil && program.Image.Format == binpatch.PE {
			t.compared++
			t.fail(checkPDB(program, siblings, pdbName, renamed))
		}
	}
	for _, view := range v.views {
		for _, program := range view.gamePrograms() {
			alone := view.standsAlone(program)
			name := contents.Stem(program.File.Path)
			if program.Role == contents.Runtime && !alone {
				name = program.File.Path
			}
			check(program, view.Tree, name+postfix.SymbolsExtension, !alone)
		}
		for _, payload := range view.payloads {
			check(payload.Program, payload.siblings, payload.File.Path+postfix.SymbolsExtension, true)
		}
	}
	return t.result("debug symbols", count(t.compared, "PDB")+" with the GUID and age of the binary", v.lacking("Windows binary"))
}

func checkPDB(program *contents.Program, siblings release.Tree, name string, renamed bool) error {
	record := program.Image.CodeView
	pdb, found := siblings.Find(name)
	switch {
	case record == nil:
		return in(program.File, "has no RSDS record, so no debugger finds its PDB")
	case renamed && record.Path != name:
		return in(program.File, "names the PDB %q, expected %q", record.Path, name)
	case !found:
		return fault.Inputf("%s: is missing, and %s needs it", fault.Path(siblings.Where(name)), fault.Path(program.File.Where))
	}
	return pdb.Examine(func(r *io.SectionReader) error {
		id, err := binpatch.ReadPDB(r, r.Size())
		if err == nil && id != record.ID {
			err = fault.Inputf("is %s, and %s needs %s", id, fault.Path(program.File.Where), record.ID)
		}
		return err
	})
}
