package manifests

// The kinds of which a package has one for each of its programs.
const (
	AppImage         ArtifactKind = "appimage"
	AppImageChecksum ArtifactKind = "appimage-sha256"
)

// IsPerProgram reports whether a package may have several artifacts of the kind.
func (k ArtifactKind) IsPerProgram() bool { return k == AppImage || k == AppImageChecksum }
