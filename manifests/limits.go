package manifests

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/fopack/fopack/internal/fault"
)

// CheckLimits reports why a reader would refuse the records of a release that is like this one,
// with a provenance of those inputs. The digests may be made up.
func (r *Release) CheckLimits(inputs []Input) error {
	// What a draft lacks: the SBOM's entry, the signers, and a signature around the provenance.
	const margin = 64 << 10
	encoded, err := r.Encode()
	if err != nil {
		return err
	}
	sbom, err := EncodeSBOM(r, time.Time{})
	if err != nil {
		return err
	}
	identity := Identity(encoded)
	statement, err := EncodeProvenance(r, identity, inputs, CIRun{})
	if err != nil {
		return err
	}
	fits := func(name string, size int) error {
		if size+margin > MaxSize {
			return fmt.Errorf("%s: would be %d bytes, the limit is %d", name, size+margin, MaxSize)
		}
		return nil
	}
	return cmp.Or(fits(ReleaseFile, len(encoded)), fits(SBOMFile, len(sbom)), fits(ProvenanceFile, base64.StdEncoding.EncodedLen(len(statement))),
		fault.In(SBOMFile, checkValues(sbom)), fault.In(ProvenanceFile, checkValues(statement)))
}
