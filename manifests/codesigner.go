package manifests

import (
	"bytes"
	"slices"
)

// CodeSigner pins the certificates on the game's own binaries and installers. All have one subject.
type CodeSigner struct {
	Subject           string `json:"subject"`
	CertificateSHA256 Digest `json:"certificate_sha256"`
	// OtherCertificates is for a service that renews its certificate daily. With CertificateSHA256 first, all are sorted.
	OtherCertificates []Digest `json:"other_certificates_sha256,omitempty"`
	// OwnFilesOnly says that third parties' libraries were left as they came.
	OwnFilesOnly bool `json:"own_files_only,omitempty"`
}

// Pins reports whether a certificate is one of the signer's.
func (s *CodeSigner) Pins(certificate Digest) bool {
	return s.CertificateSHA256 == certificate || slices.Contains(s.OtherCertificates, certificate)
}

// Add pins one more certificate. The order of the calls leaves no trace.
func (s *CodeSigner) Add(certificate Digest) {
	if !s.Pins(certificate) {
		all := append([]Digest{s.CertificateSHA256, certificate}, s.OtherCertificates...)
		slices.SortFunc(all, func(a, b Digest) int { return bytes.Compare(a[:], b[:]) })
		s.CertificateSHA256, s.OtherCertificates = all[0], all[1:]
	}
}
