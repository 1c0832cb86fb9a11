package signing

import "slices"

// Keys returns the public keys that are trusted. There are none if the signer is a keyless identity.
func (t *Trust) Keys() []*PublicKey { return slices.Clone(t.keys) }
