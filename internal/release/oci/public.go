package oci

import (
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

// refusePublic asks for the repository without a login. It writes nothing.
func (r Registry) refusePublic(ctx context.Context, c *client) error {
	readable, err := r.anyoneCanRead(ctx, c)
	switch {
	case readable:
		return fault.Inputf("the repository can be read without a login, and this release has servers in it").Hintf(publicHint)
	case err != nil || !inheritsPublicVisibility(c.ref.parsed.Context().RegistryStr()):
		return err
	}
	// A package that has tags was just found to be private. GitHub may refuse to list one that does not exist.
	if tags, _ := c.tags(ctx); len(tags) > 0 {
		return nil
	}
	return fault.Inputf("a new package would be public, as this workflow's repository is, and this release has servers in it").Hintf(publicHint)
}

// refusePublicOnceMade asks again, since a repository that does not exist says nothing of who may read it.
// Some registries make it for a blob, and others only for a manifest; this one has no tag and nothing of the release.
func (r Registry) refusePublicOnceMade(ctx context.Context, c *client) (uploaded int64, err error) {
	if tags, _ := c.tags(ctx); len(tags) > 0 {
		return 0, r.refusePublic(ctx, c)
	}
	probe, err := encodeArtifact([]layer{{blob: configParcel().blob}}, label{})
	if err != nil {
		return 0, err
	}
	if uploaded, err = c.uploadMissing(ctx, []parcel{configParcel()}); err != nil {
		return 0, err
	}
	err = c.retry(ctx, func() error { return c.putManifest(ctx, c.ref.withDigest(manifestDigest(probe)), probe) })
	if err = unlessRefusal(err); err != nil {
		return 0, err
	}
	return uploaded, r.refusePublic(ctx, c)
}

// checkStillPrivate is for a registry that shows a new repository only once it has a tag.
func (r Registry) checkStillPrivate(ctx context.Context, c *client) error {
	if readable, _ := r.anyoneCanRead(ctx, c); readable {
		return fault.Inputf("the servers were published, and the repository has turned out to be readable without a login").
			Hintf("make it private or delete it now, and replace the secrets in the servers' configuration")
	}
	return nil
}

// anyoneCanRead makes no exception for loopback, which may be a tunnel or a port that is open to the network too.
func (r Registry) anyoneCanRead(ctx context.Context, c *client) (bool, error) {
	stranger, err := r.connectAs(ctx, c.ref, transport.PullScope, authn.Anonymous)
	if err != nil {
		return false, unlessRefusal(err)
	}
	defer stranger.close()
	for _, probe := range []request{
		{method: http.MethodGet, url: c.url("tags/list")},
		{method: http.MethodHead, url: c.url("blobs/" + configParcel().name())},
	} {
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
