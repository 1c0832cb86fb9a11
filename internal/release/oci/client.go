package oci

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fopack/fopack/internal/buildinfo"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
)

// Registry is how registries are reached. Credentials come from the Docker keychain.
type Registry struct {
	Reporter    progress.Reporter
	retryLimits retryLimits
}

// client talks to one repository. go-containerregistry finds the credentials and
// keeps the token fresh; the requests are made here, because its own can neither
// read part of a blob nor wait as long as Retry-After asks.
type client struct {
	ref         Reference
	reporter    progress.Reporter
	retryLimits retryLimits
	http        *http.Client
	pool        *http.Transport

	ignoresRanges atomic.Bool
	mayPush       atomic.Bool // the registry has opened an upload
}

// connect asks for the given access, which is transport.PullScope or PushScope.
func (r Registry) connect(ctx context.Context, ref Reference, access string) (*client, error) {
	repository := ref.parsed.Context()
	credentials, err := authn.Resolve(ctx, authn.DefaultKeychain, repository)
	if err != nil {
		return nil, fault.Unavailablef("cannot read the Docker credentials for %s: %w", repository.RegistryStr(), err)
	}
	return r.connectAs(ctx, ref, access, credentials)
}

func (r Registry) connectAs(ctx context.Context, ref Reference, access string, credentials authn.Authenticator) (*client, error) {
	repository := ref.parsed.Context()
	c := &client{ref: ref, reporter: r.Reporter, retryLimits: cmp.Or(r.retryLimits, defaultRetryLimits())}
	c.pool = newTransport(c.retryLimits.silence)
	base := transport.NewUserAgent(guard{c.pool, ref}, "fopack/"+buildinfo.Version)
	err := c.retry(ctx, func() error {
		authenticated, err := transport.NewWithContext(ctx, repository.Registry, credentials, base, []string{repository.Scope(access)})
		if err == nil {
			c.http = &http.Client{Transport: authenticated}
			return nil
		}
		_, answered := errors.AsType[*transport.Error](err)
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if answered || untrusted || isDropped(err) {
			return c.classify(err, nil)
		}
		// A registry that does not answer at all is most likely mistyped, and is reported at once.
		unreachable := fault.Unavailablef("cannot reach the registry: %w", err)
		if errors.Is(err, http.ErrSchemeMismatch) && repository.Scheme() == "https" {
			unreachable.Hint = plainHTTPHint
		}
		return unreachable
	})
	return c, err
}

func isDropped(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return errors.Is(err, io.EOF) || ok && failed.Op == "read"
}

func (c *client) close() { c.pool.CloseIdleConnections() }

func (c *client) url(path string) *url.URL {
	repository := c.ref.parsed.Context()
	return &url.URL{Scheme: repository.Scheme(), Host: repository.RegistryStr(), Path: "/v2/" + repository.RepositoryStr() + "/" + path}
}

// request is one call of the distribution API.
type request struct {
	method string
	url    *url.URL
	header http.Header
	body   func() io.Reader // called anew for each sending
	size   int64
}

// send makes one attempt, and fails unless the answer has an expected status.
func (c *client) send(ctx context.Context, r request, expected ...int) (*http.Response, error) {
	outgoing, err := http.NewRequestWithContext(ctx, r.method, r.url.String(), nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(outgoing.Header, r.header)
	if r.size > 0 {
		outgoing.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(r.body()), nil }
		outgoing.Body, outgoing.ContentLength = io.NopCloser(r.body()), r.size
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return nil, c.classify(err, nil)
	}
	if err := transport.CheckError(response, expected...); err != nil {
		_ = response.Body.Close()
		return nil, c.classify(err, response.Header)
	}
	return response, nil
}

// answer is a response without its body.
type answer struct {
	status   int
	location *url.URL // nil if there is none
}

// call is send for a request whose answer has no body that matters.
func (c *client) call(ctx context.Context, r request, expected ...int) (answer, error) {
	response, err := c.send(ctx, r, expected...)
	if err != nil {
		return answer{}, err
	}
	_ = response.Body.Close()
	location, _ := response.Location()
	return answer{response.StatusCode, location}, nil
}

func (c *client) manifestRequest(tagOrDigest string) request {
	// A registry hides a tag whose type is not accepted, and the tag would then look free.
	accepted := http.Header{"Accept": {
		string(types.OCIManifestSchema1), string(types.OCIImageIndex), string(types.DockerManifestSchema2), string(types.DockerManifestList),
	}}
	return request{method: http.MethodGet, url: c.url("manifests/" + tagOrDigest), header: accepted}
}

// getManifest returns the bytes that ref points at, or nil if there are none.
func (c *client) getManifest(ctx context.Context, ref Reference) (data []byte, err error) {
	err = c.retry(ctx, func() error {
		data = nil
		response, err := c.send(ctx, c.manifestRequest(ref.parsed.Identifier()), http.StatusOK, http.StatusNotFound)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode == http.StatusNotFound {
			return nil
		}
		if data, err = io.ReadAll(io.LimitReader(response.Body, maxManifestSize+1)); err != nil {
			return &transientError{err: err}
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxManifestSize:
		return nil, fault.Inputf("the OCI manifest is larger than %d MiB", maxManifestSize>>20)
	case data != nil && ref.isDigest() && manifestDigest(data) != ref.parsed.Identifier():
		return nil, fault.Inputf("the registry returned wrong bytes: an OCI manifest with the digest %s", manifestDigest(data))
	}
	return data, nil
}

// putManifest makes one attempt to point a tag at a manifest.
func (c *client) putManifest(ctx context.Context, tag Reference, data []byte) error {
	_, err := c.call(ctx, request{
		method: http.MethodPut, url: c.url("manifests/" + tag.parsed.Identifier()),
		header: http.Header{"Content-Type": {string(types.OCIManifestSchema1)}},
		body:   func() io.Reader { return bytes.NewReader(data) }, size: int64(len(data)),
	}, http.StatusCreated, http.StatusOK, http.StatusAccepted)
	return err
}
