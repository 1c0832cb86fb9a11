package managed

import (
	"errors"
	"fmt"
	"io"

	"github.com/fopack/fopack/internal/format/binpatch"
)

// PortablePDBMagic starts the debug symbols of an assembly, which have the form of its metadata.
const PortablePDBMagic = "BSJB"

// ReadPortablePDB gives the identity that the assembly's RSDS record has. The age there is always 1.
func ReadPortablePDB(file *io.SectionReader) (binpatch.DebugID, error) {
	id := binpatch.DebugID{Age: 1}
	streams, err := readStreams(file)
	switch {
	case err != nil:
	case streams["#Pdb"] == nil:
		err = errors.New("no #Pdb stream")
	default:
		_, err = io.ReadFull(streams["#Pdb"], id.GUID[:])
	}
	if err != nil {
		return id, fmt.Errorf("damaged portable PDB: %w", err)
	}
	return id, nil
}
