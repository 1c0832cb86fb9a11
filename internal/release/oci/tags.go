package oci

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/versions"
)

const maxTags = 100_000

var nextPage = regexp.MustCompile(`<([^>]*)>[^,]*rel="?next`)

// tags lists the repository. One that does not exist has none.
func (c *client) tags(ctx context.Context) (tags []string, err error) {
	for page := c.url("tags/list"); page != nil; {
		var found []string
		var next *url.URL
		if err := c.retry(ctx, func() (err error) { found, next, err = c.pageOfTags(ctx, page); return err }); err != nil {
			return nil, err
		}
		if tags, page = append(tags, found...), next; len(found) == 0 {
			break
		}
		if len(tags) > maxTags {
			return nil, fault.Unavailablef("the registry lists more than %d tags", maxTags)
		}
	}
	slices.Sort(tags)
	return slices.DeleteFunc(slices.Compact(tags), func(tag string) bool { return checkTag(tag) != nil }), nil
}

func (c *client) pageOfTags(ctx context.Context, page *url.URL) (tags []string, next *url.URL, err error) {
	response, err := c.send(ctx, request{method: http.MethodGet, url: page}, http.StatusOK, http.StatusNotFound)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotFound {
		return nil, nil, nil
	}
	data, err := io.ReadAll(io.LimitReader(transientReader{response.Body}, 16<<20))
	if err != nil {
		return nil, nil, err
	}
	var list struct {
		Tags []string `json:"tags"`
	}
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, nil, fault.Unavailablef("the registry's list of tags is damaged: %w", err)
	}
	// Only the query is taken, so that a link cannot lead elsewhere.
	if link := nextPage.FindStringSubmatch(response.Header.Get("Link")); link != nil {
		if linked, err := url.Parse(link[1]); err == nil {
			next = c.url("tags/list")
			next.RawQuery = linked.RawQuery
		}
	}
	return list.Tags, next, nil
}

func (c *client) getTag(ctx context.Context, tag string) ([]byte, error) {
	ref, err := c.ref.withTag(tag)
	if err != nil {
		return nil, err
	}
	return c.getManifest(ctx, ref)
}

// labelOf says what a manifest holds, from its release.json if it has no label.
func (c *client) labelOf(ctx context.Context, manifest []byte) (label, error) {
	a, err := decodeArtifact(manifest)
	if err != nil {
		return label{}, err
	}
	if a.label.Layout != "" {
		return a.label, nil
	}
	s, err := c.openStore(ctx, manifest)
	if err != nil {
		return label{}, err
	}
	r, err := release.FromFiles(manifestDigest(manifest), s.files(), s)
	if err != nil {
		return label{}, err
	}
	partial := slices.ContainsFunc(r.Manifest.Written(), func(path string) bool { _, has := s.byPath[path]; return !has })
	return labelOf(r, partial), r.Close()
}

var (
	numberedTag = regexp.MustCompile(`^[vV]?[0-9]+(\.[0-9]+)*($|[-_]|[a-zA-Z]+[0-9.]*$)`)
	notInTag    = regexp.MustCompile(`[^\w.-]`)
)

// isVersionTag tells the tag of a version, which never moves, from that of a channel. The version is the one that it holds.
func isVersionTag(tag, version string) bool {
	spelled := strings.ToLower(notInTag.ReplaceAllString(version, "_"))
	if numberedTag.MatchString(tag) || strings.EqualFold(tag, spelled) {
		return true
	}
	// As in client-1.4.0. A lone number is too likely to be there by chance, as in stable-eu1.
	spelled = strings.TrimPrefix(spelled, "v")
	return len(spelled) > 2 && digitRank(spelled) > 0 && strings.Contains(dashed(strings.ToLower(tag)), dashed(spelled))
}

func dashed(text string) string { return strings.ReplaceAll(text, "_", "-") }

// sortTags puts the newest versions first, as far as their names tell.
func sortTags(tags []string) { slices.SortFunc(tags, newestFirst) }

func newestFirst(a, b string) int {
	order, _ := versions.Compare(b, a)
	return cmp.Or(order, strings.Compare(b, a))
}

// setTag points a tag at a manifest, unless check refuses what the tag holds or finds it as good.
// It returns what the tag held before.
//
// A registry cannot compare and swap. So the tag is read right before each attempt, and again when any rival
// that read it in between should have written too. The one whose manifest did not stay fails.
func (c *client) setTag(ctx context.Context, tag Reference, manifest []byte, check func(current []byte) (keep bool, err error)) (previous []byte, err error) {
	var window time.Duration
	var keep, tried bool
	err = c.retry(ctx, func() error {
		start := time.Now()
		current, err := c.getManifest(ctx, tag)
		if !tried {
			previous = current
		}
		if keep = bytes.Equal(current, manifest); err == nil && !keep && current != nil {
			keep, err = check(current)
		}
		if err != nil || keep {
			return err
		}
		tried, err = true, c.putManifest(ctx, tag, manifest)
		window = time.Since(start)
		return err
	})
	if err != nil || !tried {
		return previous, err
	}
	select {
	case <-time.After(max(c.retryLimits.settle, min(2*window, 10*time.Second))):
	case <-ctx.Done():
		return previous, ctx.Err()
	}
	return previous, c.readBack(ctx, tag, manifest, previous)
}

func (c *client) readBack(ctx context.Context, tag Reference, manifest, previous []byte) error {
	return c.retry(ctx, func() error {
		switch current, err := c.getManifest(ctx, tag); {
		case err != nil || bytes.Equal(current, manifest):
			return err
		case current == nil || bytes.Equal(current, previous):
			return &transientError{err: fault.Unavailablef("the registry does not show the tag that was set")}
		default:
			return fault.Inputf("someone else set the tag at the same time: it points at %s, and this release is %s",
				manifestDigest(current), manifestDigest(manifest)).Hintf("see fopack list, and let one job at a time write to a tag")
		}
	})
}
