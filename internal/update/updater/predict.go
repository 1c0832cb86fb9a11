package updater

import (
	"context"
	"io"
	"path"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/internal/update/wire"
)

// Forecast is what an update will fetch.
type Forecast struct {
	Transfers []Transfer
	// RuntimeOffered is false if an outdated client would find nothing to update to.
	RuntimeOffered bool
}

// Predict works out, with the rules that Update follows, what a portable copy
// of a client package fetches from an offer until it is up to date. An outdated
// client takes the runtime first, and its packs on the next launch.
func Predict(ctx context.Context, player contents.Player, offer *Offer, outdated bool) (Forecast, error) {
	client := install.ClientOf(player, "")
	has := &packageHoldings{pkg: player.Package, received: map[string]bool{}}
	defer has.close()
	served, err := openServedFiles(&Offer{Packs: offer.Packs, Own: map[string][]content.File{client.Target: offer.Own[client.Target]}}, false)
	if err != nil {
		return Forecast{}, err
	}
	defer served.close()
	offered, err := wire.ParseDescriptor(served.descriptor(client.Target))
	if err != nil {
		return Forecast{}, err
	}

	var forecast Forecast
	launches := []bool{false}
	if outdated {
		launches = []bool{true, false}
	}
	for _, outdated := range launches {
		q := planQueue(ctx, client, has, offered, outdated)
		forecast.RuntimeOffered = q.runtimeOffered
		for _, entry := range q.entries {
			transfer, err := has.predict(ctx, entry, served.files[entry.Index].data)
			if err != nil {
				return Forecast{}, err
			}
			local, _ := client.NativeName(entry.Name)
			has.received[local] = true
			forecast.Transfers = append(forecast.Transfers, transfer)
		}
	}
	return forecast, ctx.Err()
}

// packageHoldings is a client as it was shipped.
type packageHoldings struct {
	pkg      *contents.Package
	received map[string]bool // native files, by local name
	handles  []io.Closer
}

func (h *packageHoldings) predict(ctx context.Context, entry wire.Entry, served io.ReaderAt) (Transfer, error) {
	var pair *fores.Pair
	if entry.Kind == wire.Pack {
		pair = h.pack(entry.Name)
	}
	if pair == nil {
		return Transfer{entry.Name, Whole, entry.Size}, nil
	}
	catalog := int64(entry.Header.IndexStoredSize)
	fetch := func(s span) io.Reader { return io.NewSectionReader(served, s.offset, s.size) }
	plan, err := planPatch(ctx, pair, entry, fetch, reuseUnread())
	if plan == nil {
		return Transfer{entry.Name, Whole, catalog + entry.Size}, err
	}
	_, payloads := spansOf(plan.Payloads)
	return Transfer{entry.Name, Patch, catalog + payloads}, nil
}

func (h *packageHoldings) isCurrent(_ context.Context, entry wire.Entry) bool {
	pair := h.pack(entry.Name)
	return pair != nil && pair.Header.ContentHash == entry.Header.ContentHash
}

// pack returns nil if there is no base to build on.
func (h *packageHoldings) pack(name string) *fores.Pair {
	file, found := h.pkg.Resources.Find(path.Join(h.pkg.Directories.Client, name))
	if !found {
		return nil
	}
	handle, err := file.Open()
	if err != nil {
		return nil
	}
	h.handles = append(h.handles, handle)
	base, err := fores.Open(handle, file.Size)
	if err != nil {
		return nil
	}
	pair, _ := fores.Mount(base, nil, 0)
	return pair
}

func (h *packageHoldings) hasNative(local string) bool {
	_, shipped := h.pkg.Tree.Find(local)
	return shipped || h.received[local]
}

func (h *packageHoldings) nativeEquals(local string, entry wire.Entry) (equal bool) {
	if file, found := h.pkg.Tree.Find(local); found {
		_ = file.Examine(func(r *io.SectionReader) error {
			equal = hasHash(r, entry)
			return nil
		})
	}
	return equal
}

func (h *packageHoldings) close() {
	for _, handle := range h.handles {
		_ = handle.Close()
	}
}
