package updater

import (
	"context"
	"fmt"
	"io"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/internal/update/wire"
)

// Method is how a file reaches a client.
type Method string

// The methods.
const (
	Whole Method = "whole"
	Patch Method = "patch"
)

// Transfer is one file of an update.
type Transfer struct {
	Name   string `json:"name"` // as the server offers it
	Method Method `json:"method"`
	// Bytes is the file data that travels: a pack's catalog if it was asked
	// for, and then the missing payloads or the whole file.
	Bytes int64 `json:"bytes"`
}

// holdings is what a client has, which decides what it fetches.
type holdings interface {
	isCurrent(ctx context.Context, pack wire.Entry) bool
	hasNative(local string) bool
	nativeEquals(local string, entry wire.Entry) bool
}

// queue is the files that one run fetches.
type queue struct {
	entries []wire.Entry
	// runtimeOffered reports that the server has a runtime, or a file that goes with one, for this client.
	runtimeOffered bool
}

// planQueue applies the engine's rules. An outdated client takes only native
// files; any other takes packs, and never a runtime.
func planQueue(ctx context.Context, client install.Client, has holdings, offered []wire.Entry, outdated bool) (q queue) {
	var runtime []wire.Entry
	for _, entry := range offered {
		local, mine := client.NativeName(entry.Name)
		wanted := false
		switch {
		case entry.Kind == wire.Pack:
			wanted = !outdated && !has.isCurrent(ctx, entry)
		case !mine:
		case local == client.HostSymbolsName():
			wanted = !has.hasNative(local)
		default:
			q.runtimeOffered = true
			wanted = outdated && !has.nativeEquals(local, entry)
		}
		if wanted && local == client.RuntimeName() {
			runtime = append(runtime, entry)
		} else if wanted {
			q.entries = append(q.entries, entry)
		}
	}
	// The runtime comes last: once it is in place, the client is no longer
	// outdated and would never ask for the symbols that it had missed.
	q.entries = append(q.entries, runtime...)
	return q
}

// planPatch reads the offered pack's catalog and returns the commit that makes
// pair current, or nil if the patch would be no smaller than the pack.
func planPatch(
	ctx context.Context, pair *fores.Pair, entry wire.Entry, fetch func(span) io.Reader, options fores.PlanOptions,
) (*fores.Plan, error) {
	header := entry.Header
	if header.IndexStoredSize > fores.MaxCatalogSize {
		return nil, fault.Inputf("%s: its catalog has %d bytes, the limit is %d", entry.Name, header.IndexStoredSize, fores.MaxCatalogSize)
	}
	encoded, err := io.ReadAll(fetch(span{int64(header.IndexOffset), int64(header.IndexStoredSize)}))
	if err != nil {
		return nil, err
	}
	catalog, err := header.ParseCatalog(encoded)
	if err != nil {
		return nil, fmt.Errorf("%s from the server: %w", entry.Name, err)
	}
	plan, err := pair.Plan(ctx, catalog, options)
	if err != nil || !plan.SmallerThan(entry.Size) {
		return nil, err
	}
	return plan, nil
}

// reuseUnread plans without decoding the payloads that a pair already has.
func reuseUnread() fores.PlanOptions {
	return fores.PlanOptions{Reusable: func(_, _ fores.Entry) bool { return true }}
}

func spansOf(payloads []fores.Entry) (spans []span, total int64) {
	for _, payload := range payloads {
		spans, total = append(spans, span{payload.Offset, payload.StoredSize}), total+payload.StoredSize
	}
	return spans, total
}

func hasHash(r *io.SectionReader, entry wire.Entry) bool {
	if r.Size() != entry.Size {
		return false
	}
	hash, err := nativeHash(r)
	return err == nil && hash == entry.Hash
}
