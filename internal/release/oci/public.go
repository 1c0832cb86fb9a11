package oci

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fopack/fopack/internal/fault"
)

const publicHint = "publish servers to a private repository; pass --allow-public if their configuration may be read there"

// probeTag names an empty manifest, which makes a new repository before any server is sent to it.
const probeTag = "fopack-probe"

// refusePublic asks for the repository without a login. It writes nothing.
func (r Registry) refusePublic(ctx context.Context, c *client) error {
	tags, _ := c.tags(ctx) // a registry may refuse to list a repository that does not exist
	return r.refusePublicBy(ctx, c, tags)
}

func (r Registry) refusePublicBy(ctx context.Context, c *client, tags []string) error {
	switch readable, err := r.anyoneCanRead(ctx, c, tags); {
	case readable:
		return fault.Inputf("the repository can be read without a login, and this release has servers in it").Hintf(publicHint)
	case err == nil && len(tags) == 0 && inheritsPublicVisibility(c.ref.parsed.Context().RegistryStr()):
		return fault.Inputf("a new package would be public, as this workflow's repository is, and this release has servers in it").Hintf(publicHint)
	default:
		return err
	}
}

// refusePublicOnceMade asks again, since a repository that does not exist says nothing of who may read it.
// Some registries show it from its first blob, others from its first manifest, and others only once it has a tag.
func (r Registry) refusePublicOnceMade(ctx context.Context, c *client) (uploaded int64, err error) {
	if tags, _ := c.tags(ctx); len(tags) > 0 {
		return 0, r.refusePublicBy(ctx, c, tags)
	}
	probe, encodeErr := encodeArtifact([]layer{{blob: configParcel().blob}}, label{})
	tag, tagErr := c.ref.withTag(probeTag)
	uploaded, err = c.uploadMissing(ctx, []parcel{configParcel()})
	if err := cmp.Or(encodeErr, tagErr, err); err != nil {
		return 0, err
	}
	_, err = c.setTag(ctx, tag, probe, func([]byte) (keep bool, _ error) { return true, nil })
	if _, refused := errors.AsType[*transport.Error](err); refused { // the registry may have rules for the names of tags
		return 0, fault.Inputf("cannot tell whether the repository is public, so no server was sent: it shows no tag, and the tag %s cannot be set: %v", probeTag, err).
			Hintf("give it any tag first, as by publishing the clients alone under another one; pass --allow-public if you know that it is private")
	} else if err != nil {
		return 0, err
	}
	return uploaded, r.refusePublicBy(ctx, c, []string{probeTag})
}

// checkStillPrivate is for a registry that is slow to show a new repository.
func (r Registry) checkStillPrivate(ctx context.Context, c *client) error {
	if readable, _ := r.anyoneCanRead(ctx, c, []string{c.ref.parsed.Identifier()}); readable {
		return fault.Inputf("the servers were published, and the repository has turned out to be readable without a login").
			Hintf("make it private or delete it now, and replace the secrets in the servers' configuration")
	}
	return nil
}

// anyoneCanRead makes no exception for loopback, which may be a tunnel or a port that is open to the network too.
// It also asks for one of the repository's tags, since a registry may serve strangers and yet list nothing for them.
func (r Registry) anyoneCanRead(ctx context.Context, c *client, tags []string) (bool, error) {
	stranger, err := r.connectAs(ctx, c.ref, transport.PullScope, authn.Anonymous)
	if err != nil {
		return false, unlessRefusal(err)
	}
	defer stranger.close()
	probes := []request{{method: http.MethodGet, url: c.url("tags/list")}, {method: http.MethodHead, url: c.url("blobs/" + configParcel().name())}}
	if len(tags) > 0 {
		probes = append(probes, c.manifestRequest(tags[0]))
	}
	for _, probe := range probes {
		err := stranger.retry(ctx, func() error { _, err := stranger.call(ctx, probe, http.StatusOK); return err })
		if err == nil || unlessRefusal(err) != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// unlessRefusal drops an error that is the registry's final answer.
func unlessRefusal(err error) error {
	if _, answered := errors.AsType[*transport.Error](err); answered {
		return nil
	}
	return fault.In("cannot tell whether the repository is public", err)
}

// inheritsPublicVisibility reports whether this is GitHub's registry, and a workflow of a public repository.
func inheritsPublicVisibility(host string) bool {
	if host != "ghcr.io" {
		return false
	}
	var event struct {
		Repository struct {
			Private *bool `json:"private"`
		} `json:"repository"`
	}
	data, err := os.ReadFile(os.Getenv("GITHUB_EVENT_PATH"))
	return err == nil && json.Unmarshal(data, &event) == nil && event.Repository.Private != nil && !*event.Repository.Private
}
