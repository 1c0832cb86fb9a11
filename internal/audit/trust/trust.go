// Package trust decides whom to believe about a release. That comes from the user's flags or the local
// fopack.yaml, and never from a file inside the release.
package trust

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/internal/audit/verify"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
)

// Wishes are what the user said on the command line.
type Wishes struct {
	project.Trust
	Profile  string
	Unsigned bool
	Expect   content.Digest
}

// Policy gives the policy for the release that the user named. With no wish and no profile, it fails its Check.
func (w Wishes) Policy(releaseName string, report progress.Reporter) (verify.Policy, error) {
	policy := verify.Policy{Unsigned: w.Unsigned, Expect: w.Expect, Profile: w.Profile}
	trust, namesSigner := w.Trust, w.Key != "" || w.Identity != ""
	if w.Profile != "" || !namesSigner && !policy.Unsigned {
		profile, err := w.profile(releaseName, report)
		if err != nil {
			return policy, err
		}
		if profile != nil && !policy.Unsigned {
			trust = inherit(w.Trust, profile.Trust)
			policy.NeedsAuthenticode = profile.Sign != nil && profile.Sign.Authenticode != nil
			policy.Unsigned = !namesSigner && profile.Sign == nil && profile.Trust == nil && isSameDirectory(profile.Output, releaseName)
		}
	}
	return load(policy, trust, releaseName)
}

// Of is the policy that trusts the signers which a profile trusts.
func Of(profile *project.Profile, releaseName string) (verify.Policy, error) {
	return load(verify.Policy{}, inherit(project.Trust{}, profile.Trust), releaseName)
}

// profile returns the local profile that speaks for a release, or nil.
func (w Wishes) profile(releaseName string, report progress.Reporter) (*project.Profile, error) {
	if isInsideRelease(project.FileName, releaseName) {
		report.Warnf("%s lies inside the release, so it is no source of trust", project.FileName)
		return nil, nil
	}
	file, err := project.Load(project.FileName)
	switch {
	case errors.Is(err, fs.ErrNotExist) && w.Profile == "":
		return nil, nil
	case err != nil:
		return nil, err
	case w.Profile != "":
		return file.Profile(w.Profile)
	}
	for _, name := range append([]string{project.DefaultProfile}, slices.Sorted(maps.Keys(file.Profiles))...) {
		if profile := file.Profiles[name]; profile != nil && isSameDirectory(profile.Output, releaseName) {
			return profile, nil
		}
	}
	return file.Profiles[project.DefaultProfile], nil
}

// inherit fills in from a profile what the flags left open.
func inherit(trust project.Trust, profile *project.Trust) project.Trust {
	if profile == nil {
		return trust
	}
	if trust.Key == "" && trust.Identity == "" {
		trust.Key, trust.Identity, trust.Issuer = profile.Key, profile.Identity, profile.Issuer
	}
	trust.TrustedRoot = cmp.Or(trust.TrustedRoot, profile.TrustedRoot)
	trust.AuthenticodeRoots = cmp.Or(trust.AuthenticodeRoots, profile.AuthenticodeRoots)
	trust.TimestampRoots = cmp.Or(trust.TimestampRoots, profile.TimestampRoots)
	return trust
}

func load(policy verify.Policy, trust project.Trust, releaseName string) (verify.Policy, error) {
	for _, path := range []string{trust.Key, trust.TrustedRoot, trust.AuthenticodeRoots, trust.TimestampRoots} {
		if path != "" && isInsideRelease(path, releaseName) {
			return policy, fault.Unavailablef("%s: lies inside the release, so it cannot vouch for it", path).
				Hintf("get it from the publisher by another way than the release")
		}
	}
	var signerErr, rootsErr error
	if trust.Key != "" {
		policy.Trust, signerErr = signing.TrustKey(trust.Key)
	} else if trust.Identity != "" {
		policy.Trust, signerErr = signing.TrustIdentity(trust.Identity, trust.Issuer, trust.TrustedRoot)
	}
	policy.CodeTrust, rootsErr = signing.LoadCodeTrust(trust.AuthenticodeRoots, trust.TimestampRoots)
	policy.NeedsAuthenticode = policy.NeedsAuthenticode || trust.AuthenticodeRoots != "" || trust.TimestampRoots != ""
	policy.NeedsTimestamps = trust.TimestampRoots != ""
	return policy, errors.Join(signerErr, rootsErr)
}

// releaseDirectory is the real path of a release on disk, which its release.json may stand for.
func releaseDirectory(releaseName string) (string, bool) {
	if filepath.Base(releaseName) == manifests.ReleaseFile {
		releaseName = filepath.Dir(releaseName)
	}
	dir, err := content.RealPath(releaseName)
	return dir, err == nil && releaseName != ""
}

func isInsideRelease(path, releaseName string) bool {
	dir, onDisk := releaseDirectory(releaseName)
	resolved, err := content.RealPath(path)
	return onDisk && err == nil && content.Inside(resolved, dir)
}

func isSameDirectory(path, releaseName string) bool {
	dir, onDisk := releaseDirectory(releaseName)
	resolved, err := content.RealPath(path)
	return onDisk && err == nil && resolved == dir
}
