package sysroot

import (
	"encoding/asn1"
	"encoding/pem"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// CABundle returns the certificates of the authorities that TLS trusts: those in the file at diskPath, or else the system's.
func (r *Root) CABundle(diskPath string) (content.File, error) {
	const name = "etc/ssl/certs/ca-certificates.crt"
	for _, candidate := range []string{name, "etc/pki/tls/certs/ca-bundle.crt", "etc/ssl/cert.pem"} {
		if file, err := r.File(candidate); err == nil && diskPath == "" {
			diskPath = file.Disk()
		}
	}
	if diskPath == "" {
		return content.File{}, fault.Inputf("%s: the sysroot has no CA bundle", r.dir).
			Hintf("install ca-certificates there, or name a PEM file with linux.ca_bundle or -linux-ca-bundle")
	}
	text, err := content.ReadText(diskPath)
	if err != nil {
		return content.File{}, fault.Inputf("the CA bundle cannot be read: %w", err)
	}
	if strings.Contains(text, "PRIVATE KEY-----") {
		return content.File{}, fault.Inputf("%s: the CA bundle holds a private key, which everyone would get", diskPath)
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	count := 0
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		// Not x509.ParseCertificate, which refuses some old roots that OpenSSL takes.
		var sequence asn1.RawValue
		if _, err := asn1.Unmarshal(block.Bytes, &sequence); err == nil && sequence.Tag == asn1.TagSequence && strings.HasSuffix(block.Type, "CERTIFICATE") {
			count++
		}
	}
	if count == 0 || count != strings.Count(text, "-----BEGIN ") {
		return content.File{}, fault.Inputf("%s: the CA bundle is not a list of PEM certificates", diskPath)
	}
	return content.Bytes(name, []byte(text)), nil
}

// Copyrights returns the notices of the Debian packages that own the files, each named <package>.copyright.
// A system of another family gives none.
func (r *Root) Copyrights(files []content.File) (notices []content.File) {
	const lists = "var/lib/dpkg/info/"
	// A package may list a file above /usr or below it.
	wanted := map[string]bool{}
	for _, file := range files {
		if relative, err := filepath.Rel(r.dir, file.Disk()); err == nil {
			wanted[strings.TrimPrefix(filepath.ToSlash(relative), "usr/")] = true
		}
	}
	owners := []string{"ca-certificates"}
	for _, entry := range r.entries(lists) {
		owner, isList := strings.CutSuffix(entry.Name(), ".list")
		owns := func(line string) bool { return wanted[strings.TrimPrefix(strings.TrimPrefix(line, "/"), "usr/")] }
		if isList && slices.ContainsFunc(r.lines(lists+entry.Name()), owns) {
			owner, _, _ = strings.Cut(owner, ":")
			owners = append(owners, owner)
		}
	}
	slices.Sort(owners)
	for _, owner := range slices.Compact(owners) {
		if file, err := r.File("usr/share/doc/" + owner + "/copyright"); err == nil {
			notices = append(notices, file.Named(owner+".copyright"))
		}
	}
	return notices
}
