package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/audit/inspect"
	"github.com/fopack/fopack/internal/engine/loader"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/delta"
)

// sheet prints labelled facts in aligned columns, section by section.
type sheet struct {
	w      io.Writer
	rows   table
	indent int
}

// row adds its cells, unless the second is empty.
func (s *sheet) row(cells ...string) {
	if cells[1] != "" {
		s.rows.row(cells...)
	}
}

func (s *sheet) flush() {
	s.rows.write(s.w, s.indent)
	s.rows = nil
}

func (s *sheet) heading(title string) {
	s.flush()
	s.indent = 2
	_, _ = fmt.Fprintf(s.w, "\n%s:\n", printable(title))
}

func filesAndSize(files int, size int64) string {
	return countFiles(files) + ", " + formatSize(size)
}

func writeDescription(w io.Writer, d *inspect.Description) {
	s := &sheet{w: w}
	switch {
	case d.Pack != nil:
		s.pack(d.Path, d.Pack)
	case d.Patch != nil:
		s.patch(d.Path, d.Patch)
	case d.Binary != nil:
		s.binary(d.Path, d.Binary)
	case d.PDB != nil:
		s.row("debug symbols", d.Path)
		s.row("GUID and age", d.PDB.ID)
	case d.Installer != nil:
		s.installer(d.Path, d.Installer)
	case d.Update != nil:
		s.update(d.Path, d.Update)
	case d.Package != nil:
		s.barePackage(d.Path, d.Package)
	case d.Release != nil:
		s.release(d.Path, d.Release)
	}
	s.flush()
}

func (s *sheet) pack(path string, d *inspect.Pack) {
	s.row("pack", path)
	s.row("size", formatSize(d.Size))
	s.row("holds", fmt.Sprintf("%s; %d deflated", filesAndSize(d.Files, d.DecodedSize), d.DeflatedFiles))
	s.row("pack hash", d.PackHash.String())
	s.row("content hash", d.ContentHash.String())
	s.row("metadata version", d.MetadataVersion)
	s.config(d.ConfigFile, d.Config)
}

func (s *sheet) patch(path string, d *fores.Patch) {
	s.row("patch", path)
	s.row("base's pack hash", d.BasePackHash.String())
	if d.Commit == nil {
		s.row("commit", "none, so the base is used as it is")
		return
	}
	var own int
	for _, entry := range d.Entries {
		if entry.Source == fores.FromPatch {
			own++
		}
	}
	s.row("content hash", d.Commit.ContentHash.String())
	s.row("committed", formatSize(int64(d.Commit.CommittedSize)))
	s.row("files", fmt.Sprintf("%d: %d from the patch, %d from the base", len(d.Entries), own, len(d.Entries)-own))
}

func (s *sheet) binary(path string, d *inspect.Binary) {
	kind := "program"
	if d.Library {
		kind = "library"
	}
	machines := strings.Trim(fmt.Sprint(d.Archs), "[]")
	if d.Managed {
		kind = ".NET assembly"
		if machines == string(binpatch.AnyMachine) {
			machines = "any machine"
		} else {
			machines = string(d.Platform) + " " + machines
		}
	}
	s.row("binary", path)
	s.row("format", fmt.Sprintf("%s %s for %s, %s", d.Format, kind, machines, formatSize(d.Size)))
	s.row("state", string(d.State))
	s.row("role", string(d.Role))
	if d.PossibleRoles != nil {
		s.row("role", fmt.Sprintf("cannot tell: %s or %s", d.PossibleRoles[0], d.PossibleRoles[1]))
	}
	s.row("build name", d.BuildName)
	if d.PossibleBuildNames != nil {
		s.row("build name", "cannot tell: "+contents.DescribeNames(d.PossibleBuildNames))
	}
	s.row("update target", strings.Join(d.UpdateTargets, ", "))
	if d.State == inspect.Patched {
		s.row("embedded", countFiles(d.EmbeddedFiles))
	}
	s.row("PDB", strings.TrimSpace(d.PDBName+" "+d.PDBID))
	s.signature(d.Signature)
	if len(d.Regions) > 0 {
		s.heading("regions")
	}
	for _, region := range d.Regions {
		percent := 100 * region.Used / max(1, region.Capacity)
		s.row(region.Name, fmt.Sprintf("%d of %d bytes", region.Used, region.Capacity), fmt.Sprintf("%d%%", percent))
	}
	s.expectations("needs", d.Expects)
	s.config("config", d.Config)
}

func (s *sheet) expectations(title string, d loader.Expectations) {
	if len(d.Versions)+len(d.Libraries) > 0 {
		s.heading(title)
	}
	for _, version := range d.Versions {
		s.row(version.String(), "or newer, for "+version.NeededBy)
	}
	for _, library := range d.Libraries {
		if library.Delayed {
			s.row(library.Name, "at the first call, for "+library.NeededBy)
		} else {
			s.row(library.Name, "for "+library.NeededBy)
		}
	}
}

func (s *sheet) config(title string, d *inspect.Config) {
	if d == nil {
		return
	}
	s.heading(title)
	s.row("compatibility", d.Compatibility)
	s.row("packs", strings.Join(d.Packs, ", "))
	s.flush()
	for _, setting := range d.Settings {
		_, _ = fmt.Fprintf(s.w, "  %s\n", printable(setting.Key+" = "+setting.Value))
	}
}

func (s *sheet) signature(d *inspect.Signature) {
	if d == nil {
		s.row("signer", "none")
		return
	}
	s.row("signer", d.Signer)
	s.row("signature broken", d.Problem)
	if d.Certificate.IsZero() {
		return
	}
	s.row("issuer", d.Issuer)
	s.row("certificate", fmt.Sprintf("sha256:%s, expires %s", d.Certificate, d.Expires.Format(time.DateOnly)))
	if d.Timestamp.IsZero() {
		s.row("timestamp", "none")
	} else {
		s.row("timestamp", d.Timestamp.Format(time.RFC3339))
	}
}

func (s *sheet) installer(path string, d *inspect.Installer) {
	s.row("installer", path)
	s.row("product", d.Name)
	s.row("version", d.Version)
	s.row("platform", d.Platform)
	s.row("product code", d.ProductCode)
	s.row("upgrade code", d.UpgradeCode)
	s.signature(d.Signature)
	s.heading("files")
	for _, file := range d.Files {
		s.row(file.Path, formatSize(file.Size))
	}
}

func (s *sheet) update(path string, d *delta.Header) {
	s.row("update file", path)
	s.row("format", fmt.Sprint(d.Version))
	s.row("for", strings.Join(d.BuildNames, ", "))
	s.row("update target", d.Target)
	if d.From != "" && d.To != "" {
		s.row("versions", d.From+" to "+d.To)
	}
	s.row("signature", "not checked: 'fopack apply' does that")
	s.heading("parts")
	for _, unit := range d.Units {
		state, _ := unit.State.MarshalText()
		s.row(unit.FileName(), string(state), formatSize(unit.Size))
	}
}

func (s *sheet) barePackage(path string, d *inspect.Package) {
	s.row("package", path)
	s.row("holds", filesAndSize(d.Files, d.Size))
	s.row("packs", strings.Join(d.Packs, ", "))
	s.row("serves", strings.Join(d.ServedTargets, ", "))
	s.row("compatibility", d.Compatibility)
	s.row("metadata version", d.MetadataVersion)
	s.heading("programs")
	for _, program := range d.Programs {
		s.row(program.Path, string(program.Role), cmp.Or(program.BuildName, "not patched"))
	}
	s.expectations("expects of the system", d.Expects)
}

func (s *sheet) release(path string, d *inspect.Release) {
	s.row("release", path)
	s.row("game", d.Game)
	s.row("version", d.Version)
	s.row("profile", d.Profile)
	s.row("config", d.Config)
	s.row("identity", "sha256:"+d.Identity.String())
	s.row("build hash", d.BuildHash)
	s.row("compatibility", d.Compatibility)
	s.row("made by", "fopack "+d.Tool)
	s.row("holds", filesAndSize(d.Files, d.Size))
	if signer := d.Signers.Release; signer != nil {
		s.row("claimed signer", cmp.Or(signer.Key, signer.Identity+" of "+signer.Issuer)+" (not checked: 'fopack verify' does that)")
	} else {
		s.row("claimed signer", "none")
	}
	if signer := d.Signers.Authenticode; signer != nil {
		s.row("claimed code signer", signer.Subject)
	}
	s.heading("packages")
	for i, artifact := range d.Artifacts {
		if i == 0 || artifact.Package != d.Artifacts[i-1].Package {
			s.rows.row(artifact.Package)
		}
		s.row("  "+artifact.Path, string(artifact.Kind), formatSize(artifact.Size))
	}
	for _, name := range slices.Sorted(maps.Keys(d.Expects)) {
		s.expectations(name+" expects of the system", d.Expects[name])
	}
}
