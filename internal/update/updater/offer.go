package updater

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/wire"
	"github.com/fopack/fopack/postfix"
)

// Offer is what a server hands out. The Path of each file is the name that clients see.
type Offer struct {
	// Compatibility is the string that a client must send to keep its runtime.
	Compatibility string
	// SelfDescribed reports that the game's configs tell the string, so its runtimes know their own.
	SelfDescribed   bool
	MetadataVersion string
	Uncompressed    bool // the game has the zlib layer turned off
	// Pins are the server keys that the game's clients accept, if its config tells.
	Pins []channelkey.Public

	Packs []content.File
	// Own holds the files of each update target: native ones, and packs that replace common ones.
	Own map[string][]content.File
}

// OpenOffer returns the offer of a server package, or of the first server in a
// release. It can be served for as long as r is open.
func OpenOffer(ctx context.Context, r *release.Release) (*Offer, error) {
	for _, name := range r.PackageNames() {
		if r.Manifest != nil {
			if p, _ := r.Manifest.Package(name); p.Target != string(postfix.Server) || slices.Contains(p.Tokens, "NoRes") {
				continue
			}
		}
		tree, err := r.Package(ctx, name)
		if err != nil {
			return nil, err
		}
		server, err := contents.Open(tree)
		if err != nil {
			return nil, err
		}
		offer, err := OfferOf(server)
		if err == nil && r.Manifest != nil {
			offer.Compatibility = cmp.Or(offer.Compatibility, r.Manifest.Compatibility)
		}
		return offer, err
	}
	return nil, fault.Inputf("%s: has no server package, and updates come from one", r.Name).
		Hintf("add a package with the target Server to the profile")
}

// OfferOf returns what the engine would offer from a server package. It fails
// where the engine would refuse to start.
func OfferOf(server *contents.Package) (*Offer, error) {
	if server.Main == nil || server.Main.Role != contents.Server {
		return nil, fault.Inputf("%s: holds no packaged server", server.Tree.Name).
			Hintf("name a package that was built for the target Server, with its resources")
	}
	packs, err := server.Served("")
	if err = cmp.Or(server.CheckGeneration(), err); err != nil {
		return nil, err
	}
	offer := &Offer{
		Compatibility: server.Compatibility,
		SelfDescribed: server.Compatibility != "",
		Uncompressed:  server.Config.Bool(fomain.UncompressedKey),
		Own:           map[string][]content.File{},
	}
	offer.Pins, _ = channelkey.ParsePins(server.Config.Get(fomain.PinsKey))
	for _, pack := range packs {
		pack.Path = strings.TrimPrefix(pack.Path, server.Directories.Served+"/")
		offer.Packs = append(offer.Packs, pack)
	}
	offer.MetadataVersion, err = agreedMetadata(server, packs)
	for _, target := range server.ServedTargets() {
		offer.Own[target] = server.Tree.Sub(path.Join(server.Directories.PlatformBinaries, target)).Files
	}
	return offer, errors.Join(err, server.CheckNoSubdirectories())
}

// OfferLike returns what a server that was built with a client package would offer its players.
func OfferLike(client *contents.Package) (*Offer, error) {
	packs, err := client.Packs()
	offer := &Offer{Compatibility: client.Compatibility, SelfDescribed: client.Compatibility != "", Own: map[string][]content.File{}}
	if err == nil {
		offer.MetadataVersion, _, err = client.MetadataVersion(fomain.Client, packs)
	}
	for _, pack := range packs {
		pack.Path = strings.TrimPrefix(pack.Path, client.Directories.Client+"/")
		offer.Packs = append(offer.Packs, pack)
	}
	runtimes := client.WithRole(contents.Runtime)
	natives := client.Tree.Filter(func(file content.File) bool {
		isRuntime := slices.ContainsFunc(runtimes, func(r *contents.Program) bool { return r.File.Path == file.Path })
		return !strings.Contains(file.Path, "/") && (isRuntime || path.Ext(file.Path) == postfix.SymbolsExtension)
	})
	for _, target := range client.Main.UpdateTargets {
		offer.Own[target] = slices.Clone(natives.Files)
	}
	return offer, err
}

func agreedMetadata(server *contents.Package, served []content.File) (string, error) {
	own, err := server.Packs()
	if err != nil {
		return "", err
	}
	runs, _, err := server.MetadataVersion(fomain.Server, own)
	if err != nil {
		return "", err
	}
	serves, _, err := server.MetadataVersion(fomain.Client, served)
	if err == nil && serves != runs {
		err = fault.Inputf("%s: its client packs have metadata version %q, and its own packs %q", server.Tree.Name, serves, runs).
			Hintf("package both sides from one bake")
	}
	return runs, err
}

// Targets lists the update targets that have files of their own.
func (o *Offer) Targets() []string { return slices.Sorted(maps.Keys(o.Own)) }

// Files lists what a client of a target is offered: the common packs that the
// target does not replace, and then its own files.
func (o *Offer) Files(target string) []content.File {
	own := o.Own[target]
	common := slices.DeleteFunc(slices.Clone(o.Packs), func(pack content.File) bool { return hasName(own, pack.Path) })
	return append(common, own...)
}

// IsPack tells the packs among a target's Files from the native files.
func (o *Offer) IsPack(file content.File) bool { return hasName(o.Packs, file.Path) }

func (o *Offer) kindOf(file content.File) wire.Kind {
	if o.IsPack(file) {
		return wire.Pack
	}
	return wire.Native
}

func hasName(files []content.File, name string) bool {
	return slices.ContainsFunc(files, func(file content.File) bool { return file.Path == name })
}
