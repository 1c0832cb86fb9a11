// Package oci keeps releases in OCI registries.
//
// A release is an artifact of pieces, which it shares with the releases before it, or one with a titled
// layer for each file, which any OCI client can fetch. The registry is trusted for
// nothing: what a release holds is settled by its signed release.json.
package oci

import (
	"io/fs"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/fopack/fopack/internal/fault"
)

const scheme = "oci://"

var validTag = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// IsReference reports whether text names a release in a registry rather than on disk.
func IsReference(text string) bool { return strings.HasPrefix(strings.ToLower(text), scheme) }

// Reference names a release in a registry, by tag or by digest.
type Reference struct {
	parsed    name.Reference
	plainHTTP bool
}

// ParseReference reads oci://HOST/REPOSITORY:TAG or oci://HOST/REPOSITORY@DIGEST.
// There is no default host or tag. plainHTTP allows HTTP without TLS beyond loopback.
func ParseReference(text string, plainHTTP bool) (Reference, error) {
	const form = "write oci://HOST/REPOSITORY:TAG or oci://HOST/REPOSITORY@sha256:..., with the repository in lower case"
	// No message may repeat a password, so any @ but a digest's is taken for the end of one.
	if _, after, found := strings.Cut(text, "@"); found && (!strings.HasPrefix(after, "sha256:") || strings.ContainsAny(after, "@/")) {
		return Reference{}, fault.Usagef("a reference cannot hold a user name or password: only sha256:... may follow an @").
			Hintf("log in with docker login")
	}
	if !IsReference(text) {
		return Reference{}, fault.Usagef("%q does not start with %s", text, scheme).Hintf(form)
	}
	rest := text[len(scheme):]
	host, _, _ := strings.Cut(rest, "/")
	if _, tag, tagged := strings.Cut(rest[len(host):], ":"); tagged && !strings.Contains(rest, "@") {
		if err := checkTag(tag); err != nil {
			return Reference{}, fault.In(text, err)
		}
	}
	options := []name.Option{name.StrictValidation}
	if plainHTTP || isLoopback(host) {
		options = append(options, name.Insecure)
	}
	parsed, err := name.ParseReference(rest, options...)
	if err != nil || !fs.ValidPath(parsed.Context().RepositoryStr()) {
		return Reference{}, fault.Usagef("%q is not a complete registry reference", text).Hintf(form)
	}
	return Reference{parsed, plainHTTP}, nil
}

// Repository names the place of many releases.
type Repository struct{ ref Reference }

// ParseRepository reads oci://HOST/REPOSITORY.
func ParseRepository(text string, plainHTTP bool) (Repository, error) {
	const form = "write oci://HOST/REPOSITORY in lower case, with no tag, digest or password"
	ref, err := ParseReference(strings.TrimSuffix(text, "/")+":latest", plainHTTP)
	switch {
	case strings.Contains(text, "@"):
		return Repository{}, fault.Usagef("a repository's name cannot hold an @").Hintf(form)
	case err != nil:
		return Repository{}, fault.Usagef("%q is not a repository", text).Hintf(form)
	}
	return Repository{ref}, nil
}

func (r Repository) String() string { return scheme + r.ref.parsed.Context().Name() }

func (r Reference) String() string { return scheme + r.parsed.Name() }

// withTag returns another tag of the same repository.
func (r Reference) withTag(tag string) (Reference, error) {
	if err := checkTag(tag); err != nil {
		return Reference{}, err
	}
	return Reference{r.parsed.Context().Tag(tag), r.plainHTTP}, nil
}

func checkTag(tag string) error {
	if validTag.MatchString(tag) {
		return nil
	}
	return fault.Usagef("%q is not a tag: a tag is up to 128 letters, digits, dots, dashes and underscores, and starts with no dot or dash", tag).
		Hintf("write a word such as stable, or a version with _ in place of + or /")
}

func (r Reference) withDigest(digest string) Reference {
	return Reference{r.parsed.Context().Digest(digest), r.plainHTTP}
}

func (r Reference) isDigest() bool {
	_, is := r.parsed.(name.Digest)
	return is
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
