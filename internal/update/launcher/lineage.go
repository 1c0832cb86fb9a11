package launcher

import (
	"context"
	"errors"
	"iter"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/internal/update/site"
	"github.com/fopack/fopack/manifests"
)

// statement returns what the key has said of a release, which is nothing if the site lacks it.
func (l *launcher) statement(ctx context.Context, version string, identity content.Digest) site.Statement {
	known, read := l.statements[identity]
	if !read {
		if statement, err := l.root.Statement(ctx, version, identity, l.Keys); err == nil {
			known = *statement
		} else {
			l.doWithout(err)
		}
		l.statements[identity] = known
	}
	return known
}

// earlier yields the releases that signed statements put before the channel's, the nearest first.
func (l *launcher) earlier(ctx context.Context) iter.Seq[site.Earlier] {
	return func(yield func(site.Earlier) bool) {
		queue := []site.Earlier{{Version: l.goal.Manifest.Version, Identity: l.goal.Identity}}
		seen := map[content.Digest]bool{l.goal.Identity: true}
		for ; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
			for _, before := range l.statement(ctx, queue[0].Version, queue[0].Identity).Follows {
				if seen[before.Identity] {
					continue
				}
				if seen[before.Identity], queue = true, append(queue, before); !yield(before) {
					return
				}
			}
		}
	}
}

// compareGoal is versions.Compare of the channel's version with another. Where their names do not tell, as those of commits, the statements may.
func (l *launcher) compareGoal(ctx context.Context, version string) (order int, known bool) {
	if order, known = versions.Compare(l.goal.Manifest.Version, version); known {
		return order, true
	}
	for before := range l.earlier(ctx) {
		if order, known := versions.Compare(before.Version, version); known && order >= 0 {
			return 1, true
		}
	}
	return 0, false
}

// isUpToGoal reports whether a version is known to be the channel's or an earlier one.
func (l *launcher) isUpToGoal(ctx context.Context, version string) bool {
	if version == "" {
		return false
	}
	order, known := l.compareGoal(ctx, version)
	return known && order >= 0
}

// history yields the signed manifests of the channel's profile whose directories are wanted.
func (l *launcher) history(ctx context.Context, wanted func(dir string) bool) iter.Seq[*manifests.Release] {
	return func(yield func(*manifests.Release) bool) {
		for _, dir := range l.index.History[:min(len(l.index.History), maxVersions)] {
			if dir == l.index.Directory || !wanted(dir) {
				continue
			}
			if manifest := l.manifestIn(ctx, dir); manifest != nil && manifest.Profile == l.goal.Manifest.Profile && !yield(manifest) {
				return
			}
		}
	}
}

// manifestOf returns the signed manifest that the site has for a version, or nil.
func (l *launcher) manifestOf(ctx context.Context, version string) *manifests.Release {
	if version == l.goal.Manifest.Version {
		return l.goal.Manifest
	}
	if dir, err := release.VersionDir(version); err == nil {
		if manifest := l.manifestIn(ctx, dir); manifest != nil && manifest.Version == version {
			return manifest
		}
	}
	return nil
}

func (l *launcher) manifestIn(ctx context.Context, versionDir string) *manifests.Release {
	records, err := l.signedRecords(ctx, site.History(versionDir))
	if err != nil {
		l.doWithout(err)
		return nil
	}
	return records.Manifest
}

// doWithout passes over a record that cannot be had.
func (l *launcher) doWithout(cause error) {
	if l.reporter.Debugf("%v", cause); l.outage == nil && !isLasting(cause) {
		l.outage = cause
	}
}

// isLasting tells what is wrong with a site from a failing link or disk.
func isLasting(err error) bool {
	return fault.KindOf(err) == fault.Input || errors.Is(err, site.ErrForbidden)
}
