package contents

import (
	"io"

	"github.com/fopack/fopack/internal/format/binpatch"
)

// Restore copies the program, whose bytes src holds, to dst as the input of another build. See binpatch.Image.Restore.
func (p *Program) Restore(dst io.Writer, src io.ReaderAt, unsign bool) (err error) {
	var record binpatch.Record
	switch {
	case p.Patched == nil:
		return p.Image.Restore(dst, src, nil, unsign)
	case p.Record != nil:
		record = patchRecord(*p.Record)
	default:
		if err = p.CheckBuildName(); err == nil {
			record, err = p.Patched.FindRecord(src, p.BuildName)
		}
	}
	if err != nil {
		return err
	}
	return p.Image.Restore(dst, src, &record, unsign)
}
