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

// RefusePublic fails if anyone could read what is pushed to the repository of ref, as far as that can be told.
// It may upload a blob of two bytes to find out.
func (r Registry) RefusePublic(ctx context.Context, ref Reference) error {
	c, err := r.connect(ctx, ref, transport.PushScope)
	if err != nil {
		return fault.In(ref.String(), err)
	}
	defer c.close()
	if err = r.refusePublic(ctx, c); err == nil {
		_, err = r.refusePublicOnceMade(ctx, c)
	}
	return fault.In(ref.String(), err)
}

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

// refusePublicOnceMade asks again after the first upload, since a repository that does not exist says nothing of who may read it.
func (r Registry) refusePublicOnceMade(ctx context.Context, c *client) (uploaded int64, err error) {
	if uploaded, err = c.uploadMissing(ctx, []parcel{configParcel()}); err != nil {
		return 0, err
	}
	return uploaded, r.refusePublic(ctx, c)
}

func (r Registry) anyoneCanRead(ctx context.Context, c *client) (bool, error) {
	// A registry on loopback that has no logins serves this machine alone.
	if c.anonymous && isLoopback(c.ref.parsed.Context().RegistryStr()) {
		return false, nil
	}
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
