package updater

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/update/wire"
	"github.com/fopack/fopack/postfix"
)

// Audited counts what Audit compared by SHA-256.
type Audited struct {
	Targets, Files int
	Bytes          int64
}

// Audit proves that a running server hands out the approved offer. An update is
// no such proof: it goes by FNV, and skips what the client already has.
//
// Every file is downloaded for each target that has files in the offer or is
// among clientTargets. For the engine's other targets the lists are compared,
// so that a runtime which nobody approved is found too. The compatibility
// string is tested if the offer has one.
func Audit(ctx context.Context, server Endpoint, approved *Offer, clientTargets []string, reporter progress.Reporter) (Audited, error) {
	a := &audit{server: server, approved: approved, reporter: reporter}
	downloaded := slices.Concat(approved.Targets(), clientTargets)
	targets := slices.Compact(slices.Sorted(slices.Values(slices.Concat(downloaded, engineTargets()))))
	if len(downloaded) == 0 {
		downloaded = targets[:1]
	}
	for _, target := range targets {
		if err := a.checkTarget(ctx, target, slices.Contains(downloaded, target)); err != nil {
			a.problems = append(a.problems, err)
			break
		}
	}
	return a.done, errors.Join(a.problems...)
}

func engineTargets() (targets []string) {
	for _, platform := range postfix.Platforms() {
		for _, arch := range platform.Archs() {
			target, _ := postfix.UpdateTarget(platform, arch)
			targets = append(targets, target)
		}
	}
	return targets
}

type audit struct {
	server   Endpoint
	approved *Offer
	reporter progress.Reporter
	done     Audited
	problems []error
	reported map[string]bool
}

// differs records a difference once, under the first target that shows it.
func (a *audit) differs(target string, problem *fault.Error) {
	if a.reported == nil {
		a.reported = map[string]bool{}
	}
	const maxProblems = 100
	if text := problem.Error(); !a.reported[text] && len(a.problems) < maxProblems {
		a.reported[text] = true
		a.problems = append(a.problems, fault.In(a.server.Address+", asked as "+target, problem))
	}
}

// dial waits out ServerNetwork.NewConnectionRatePerSec, which counts a host's connections in whole seconds.
// A server turns the excess away just as it does a wrong key, so only trying again tells the two apart.
func (a *audit) dial(ctx context.Context, hello wire.Handshake) (*session, error) {
	const attempts, pause = 3, 1050 * time.Millisecond
	for attempt := 1; ; attempt++ {
		s, err := dial(ctx, a.server, hello)
		if _, refused := errors.AsType[turnedAway](err); !refused || attempt == attempts {
			return s, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// checkTarget returns an error only if the check could not be made.
func (a *audit) checkTarget(ctx context.Context, target string, download bool) error {
	s, err := a.dial(ctx, wire.Handshake{Compatibility: a.approved.Compatibility, UpdaterVersion: wire.Version, Target: target})
	if err != nil {
		return err
	}
	defer s.close()
	if a.approved.Compatibility != "" && s.answer.CompatibilityOutdated {
		a.differs(target, fault.Inputf("calls the release's compatibility string %q outdated", a.approved.Compatibility))
	}
	if s.answer.MetadataVersion != a.approved.MetadataVersion {
		a.differs(target, fault.Inputf("runs on metadata version %.100q, the release has %q", s.answer.MetadataVersion, a.approved.MetadataVersion))
	}
	files := a.approved.Files(target)
	for _, entry := range s.entries {
		if !hasName(files, entry.Name) {
			a.differs(target, fault.Inputf("offers %.100q, which the release does not have for that target", entry.Name))
		}
	}
	for _, file := range files {
		if err := a.checkFile(s, target, file, download); err != nil {
			return err
		}
	}
	if download {
		a.done.Targets++
	}
	return nil
}

func (a *audit) checkFile(s *session, target string, file content.File, download bool) error {
	at := slices.IndexFunc(s.entries, func(entry wire.Entry) bool { return entry.Name == file.Path })
	if at < 0 {
		a.differs(target, fault.Inputf("does not offer %s", file.Where))
		return nil
	}
	served := s.entries[at]
	want, digest, err := a.expected(file, download)
	if err != nil {
		return err
	}
	if want.Index = served.Index; served != want {
		a.differs(target, fault.Inputf("announces %s with %d bytes and hash %016x, but %s has %d bytes and hash %016x",
			served.Name, served.Size, served.Hash, file.Where, want.Size, want.Hash))
		return nil
	}
	if !download {
		return nil
	}
	task := a.reporter.Start("downloading "+target+"/"+file.Path, served.Size)
	defer task.Done()
	hash := sha256.New()
	if _, err := s.fetch(&served, []span{{0, served.Size}}, task.Add).WriteTo(hash); err != nil {
		return err
	}
	if found := content.Digest(hash.Sum(nil)); found != digest {
		a.differs(target, fault.Inputf("sends %s with SHA-256 %s, but %s has %s", served.Name, found, file.Where, digest))
	}
	a.done.Files++
	a.done.Bytes += served.Size
	return nil
}

func (a *audit) expected(file content.File, needDigest bool) (entry wire.Entry, digest content.Digest, err error) {
	digest = file.SHA256
	err = file.Examine(func(r *io.SectionReader) (err error) {
		if entry, err = describe(file.Path, a.approved.kindOf(file), r); err == nil && needDigest && digest.IsZero() {
			digest, err = content.DigestOf(io.NewSectionReader(r, 0, r.Size()))
		}
		return err
	})
	return entry, digest, err
}
