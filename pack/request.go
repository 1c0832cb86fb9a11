package pack

import (
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/signing"
)

// The types that a Request is made of.
type (
	// Project is a fopack.yaml.
	Project = project.File
	// Profile is one way to build a project.
	Profile = project.Profile
	// Reporter receives warnings, steps and byte counts.
	Reporter = progress.Reporter
	// Task is a piece of work that a Reporter has started.
	Task = progress.Task
)

// Request says what to build.
type Request struct {
	Project *Project
	Profile *Profile

	BuildHash     string // empty: the bake's
	Compatibility string // empty: the config's, if it has one
	// PackLevel and BundleLevel, if set, replace the main config's compression levels.
	PackLevel, BundleLevel *int

	// BinariesFrom, if set, supplies the binaries in place of the project's inputs.
	BinariesFrom *Finished
	// Only, if not empty, names the packages to build.
	Only []string

	// Force replaces an output that holds changed or unlisted files, or a release that would be a loss.
	Force    bool
	Unsigned bool
	NoCache  bool
	Jobs     int // 0 for every core

	KeyPassword, CodePassword signing.PasswordFunc
	Report                    Reporter // nil for none
}

// Load reads a fopack.yaml, and asks for one of its profiles as it stands there.
func Load(projectPath, profileName string) (Request, error) {
	file, err := project.Load(projectPath)
	if err != nil {
		return Request{}, err
	}
	profile, err := file.Profile(profileName)
	return Request{Project: file, Profile: profile}, err
}
