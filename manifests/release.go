// Package manifests defines what a release says about itself: release.json, checksums, provenance and the SBOM.
package manifests

import "github.com/fopack/fopack/internal/content"

// Schema is the version of release.json that this fopack writes.
const Schema = 2

// The files that describe a release, at its root.
const (
	ReleaseFile    = "release.json"
	BundleFile     = "release.json.sigstore.json"
	ProvenanceFile = "release.provenance.sigstore.json"
	SBOMFile       = "release.spdx.json"
	ChecksumsFile  = "SHA256SUMS"
)

// Digest is a SHA-256. Its text is 64 hex digits.
type Digest = content.Digest

// Release is release.json. One signature over it covers every file that it lists.
type Release struct {
	Schema        int       `json:"schema"`
	Tool          string    `json:"tool"` // fopack's version
	Game          string    `json:"game"` // Common.GameName
	DevName       string    `json:"dev_name"`
	NiceName      string    `json:"nice_name"`
	Version       string    `json:"version"`
	Profile       string    `json:"profile"`
	Config        string    `json:"config"` // the sub-config
	BuildHash     string    `json:"build_hash"`
	Compatibility string    `json:"compatibility,omitempty"` // empty when unknown
	Updater       Updater   `json:"updater"`
	Signers       Signers   `json:"signers"`
	Provenance    bool      `json:"provenance"` // whether ProvenanceFile must exist
	Packages      []Package `json:"packages"`
	// Omitted names the packages of the profile that the build was told to leave out.
	Omitted []string `json:"omitted,omitempty"`
	// Flavor sets the installers apart from those of the game's other profiles.
	Flavor string `json:"flavor,omitempty"`
	// BundleLevel is how hard archives and installers were compressed. Schema 1 has none.
	BundleLevel *int `json:"bundle_level,omitempty"`
	// Approved holds the identities that the release had before each "fopack sign", the oldest first.
	Approved     []Digest `json:"approved,omitempty"`
	BinariesFrom *Origin  `json:"binaries_from,omitempty"`
	// Binaries describes each distinct patched binary, wherever its copies lie. Schema 1 has none.
	Binaries []Binary `json:"binaries,omitempty"`
	// IDs has what debuggers and the engine's updater know each distinct binary, PDB and pack by. Schema 1 has none.
	IDs []FileID `json:"ids,omitempty"`
	// ServerAddress is the host and port that the clients call. By it a launcher tells a client of another profile.
	ServerAddress string `json:"server_address,omitempty"`
	// ProfileSettings is absent if the clients of another signed profile have the same.
	ProfileSettings *ProfileSettings `json:"profile_settings,omitempty"`
	// Files lists every file on disk by path, the SBOM included, but not
	// this one, the two bundles or the checksums, which are derived from it.
	Files []File `json:"files"`
}

// Updater holds the public settings that a client needs to reach its updates.
type Updater struct {
	ServerKeys         []string `json:"server_keys,omitempty"`
	DisableCompression bool     `json:"disable_compression,omitempty"`
}

// ProfileSettings is what sets a profile's clients apart. By it a launcher knows one whose own release it cannot find.
type ProfileSettings struct {
	Keys   []string `json:"keys"`   // that any sub-config sets
	SHA256 Digest   `json:"sha256"` // of a line "key=value" for each, from the clients' config
}

// Signers names who signed. These are claims to be compared, never a source of trust.
type Signers struct {
	Release      *ReleaseSigner `json:"release,omitempty"`
	Authenticode *CodeSigner    `json:"authenticode,omitempty"`
}

// ReleaseSigner is a key's fingerprint, or a keyless identity and its issuer.
type ReleaseSigner struct {
	Key      string `json:"key,omitempty"`
	Identity string `json:"identity,omitempty"`
	Issuer   string `json:"issuer,omitempty"`
}

// Package is one declared package.
type Package struct {
	Name      string     `json:"name"`
	Target    string     `json:"target"`
	Platform  string     `json:"platform"`
	Archs     []string   `json:"archs"`
	Postfix   string     `json:"postfix,omitempty"`
	Tokens    []string   `json:"tokens"`
	Artifacts []Artifact `json:"artifacts"`
	// Included names the libraries beside the programs that the profile included, and the build did not make.
	Included []string `json:"included,omitempty"`
}

// Artifact is one form in which a package ships.
type Artifact struct {
	Kind ArtifactKind `json:"kind"`
	Path string       `json:"path"` // from the release's root; "." for Root
}

// ArtifactKind says how an artifact holds its package's files.
type ArtifactKind string

// The kinds that decide how a release is laid out. Every other one, such as "zip" or "msi", is a file that holds one package.
const (
	Directory ArtifactKind = "directory"
	Root      ArtifactKind = "root"
	SingleZip ArtifactKind = "single-zip"
)

// File is a file of the release, or a member of one of its archives or installers.
type File struct {
	Path   string `json:"path"` // a member's is its full name in the archive
	Mode   string `json:"mode"` // "644" or "755"
	Size   int64  `json:"size"`
	SHA256 Digest `json:"sha256"`
	// Packages names the packages that the file belongs to, in the order of Release.Packages.
	// Included files and the SBOM belong to none. Members carry it only in a SingleZip.
	Packages []string `json:"packages,omitempty"`
	Members  []File   `json:"members,omitempty"`
}
