package oci

import (
	"bytes"
	"context"
	"slices"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

// PublishOptions say what of a release is checked, what is sent, and in which form.
type PublishOptions struct {
	Judge      Judge
	Check      manifests.Selection // what must pass; the servers too, by default, though they are not sent
	WithServer bool
	// AllowPublic sends servers even to a repository that can be read without a login.
	AllowPublic bool
	// WholeFiles stores a layer for each file, in place of pieces.
	WholeFiles bool
}

type publisher struct {
	PublishOptions
	registry Registry
	client   *client
	source   *release.Release
	plan     *plan
	label    label
	private  map[string]bool // the plan's files that are not for players
}

// Publish verifies a release, uploads what the registry lacks, and only then sets the tag. It never moves a tag.
//
// No byte is sent before the verdict: what fails a release may be a secret in it.
func (r Registry) Publish(ctx context.Context, source *release.Release, tag Reference, options PublishOptions) (*Result, error) {
	if tag.isDigest() {
		return nil, fault.Usagef("%s: found a digest, expected a tag to publish under", tag)
	}
	if err := authenticate(ctx, source, options.Judge); err != nil {
		return nil, err
	}
	subset, err := source.Manifest.Select(manifests.Selection{WithoutServer: !options.WithServer})
	if err != nil {
		return nil, fault.Usagef("%w", err).Hintf("pass --with-server, and publish to a private repository")
	}
	if err := source.Manifest.CheckOnlyPackages(subset); err != nil {
		return nil, err
	}
	p := &publisher{
		PublishOptions: options, registry: r, source: source,
		label: labelOf(source, subset.Partial), private: privateFiles(source.Manifest, subset),
	}
	if p.plan, err = newPlan(source, subset); err != nil {
		return nil, err
	}
	if p.client, err = r.connect(ctx, tag, transport.PushScope); err != nil {
		return nil, fault.In(tag.String(), err)
	}
	defer p.client.close()
	taken, err := p.lookAhead(ctx)
	if err != nil {
		return nil, fault.In(tag.String(), err)
	}
	if err := options.Judge.Verify(ctx, source, options.Check); err != nil {
		return nil, err
	}
	result, err := p.send(ctx, taken)
	return result, fault.In(tag.String(), err)
}

func privateFiles(manifest *manifests.Release, sent manifests.Subset) map[string]bool {
	forPlayers, _ := manifest.Select(manifests.Selection{WithoutServer: true}) // empty if there are only servers
	private := map[string]bool{}
	for _, file := range sent.Files {
		if !forPlayers.Has(file.Path) {
			private[file.Path] = true
		}
	}
	return private
}

func (p *publisher) needsPrivacy() bool { return len(p.private) > 0 && !p.AllowPublic }

// lookAhead finds what is worth knowing before the long part. It returns this release if the tag holds it already.
func (p *publisher) lookAhead(ctx context.Context) (*store, error) {
	if p.WholeFiles {
		if len(p.plan.layers) >= maxReferences || slices.ContainsFunc(p.plan.layers, func(l layer) bool { return l.size == 0 }) {
			p.client.reporter.Warnf("as whole files, this release has an empty blob or more than %d, which some hosted registries refuse", maxReferences)
		}
		if _, err := encodeArtifact(p.plan.layers, p.label); err != nil {
			return nil, err
		}
	}
	if p.needsPrivacy() {
		if err := p.registry.refusePublic(ctx, p.client); err != nil {
			return nil, err
		}
	}
	current, err := p.client.getManifest(ctx, p.client.ref)
	if err != nil || current == nil {
		return nil, err
	}
	return p.openSame(ctx, current)
}

// openSame refuses a manifest unless it has the files of this release. Its digest cannot tell: it depends on the releases before.
func (p *publisher) openSame(ctx context.Context, manifest []byte) (*store, error) {
	const hint = "publish under a new tag; fopack promote moves a channel's tag"
	s, err := p.client.openStore(ctx, manifest)
	switch {
	case err != nil && fault.KindOf(err) != fault.Input:
		return nil, err
	case err != nil:
		return nil, fault.Inputf("the tag points at %s: %v", manifestDigest(manifest), err).Hintf(hint)
	case len(s.listed) != len(p.plan.layers) || slices.ContainsFunc(p.plan.layers, func(l layer) bool { return s.byPath[l.path] != l.blob }):
		return nil, fault.Inputf("the tag points at %s, which has other files than this release", manifestDigest(manifest)).Hintf(hint)
	case p.WholeFiles && s.index != nil:
		return nil, fault.Inputf("the tag points at %s, which is this release in pieces", manifestDigest(manifest)).Hintf(hint)
	}
	return s, nil
}

func (p *publisher) send(ctx context.Context, taken *store) (*Result, error) {
	var probed int64
	var err error
	if p.needsPrivacy() {
		if probed, err = p.registry.refusePublicOnceMade(ctx, p.client); err != nil {
			return nil, err
		}
	}
	manifest, parcels, err := p.form(ctx, taken)
	if err != nil {
		return nil, err
	}
	uploaded, err := p.client.uploadMissing(ctx, append(parcels, configParcel()))
	if err != nil {
		return nil, err
	}
	var same []byte
	previous, err := p.client.setTag(ctx, p.client.ref, manifest, func(current []byte) (bool, error) {
		same = current
		_, err := p.openSame(ctx, current)
		return true, err
	})
	if err != nil {
		return nil, err
	}
	if same != nil {
		manifest = same
	}
	result := newResult(p.client.ref, manifest, p.source, p.plan.subset)
	result.TransferredBytes, result.Unchanged = probed+uploaded, bytes.Equal(previous, manifest)
	if p.needsPrivacy() {
		err = p.registry.checkStillPrivate(ctx, p.client)
	}
	return result, err
}

// form returns the OCI manifest, and the blobs that the registry may lack for it.
func (p *publisher) form(ctx context.Context, taken *store) (manifest []byte, parcels []parcel, err error) {
	switch {
	case taken != nil && taken.index != nil:
		parcels, err = p.lostPieces(ctx, taken.index)
		return taken.manifest, parcels, err
	case taken != nil:
		return taken.manifest, wholeFileParcels(p.source, p.plan), nil
	case p.WholeFiles:
		manifest, err = encodeArtifact(p.plan.layers, p.label)
		return manifest, wholeFileParcels(p.source, p.plan), err
	}
	return p.inPieces(ctx)
}
