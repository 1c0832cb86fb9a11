package oci

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// blob is some bytes as a registry names them.
type blob struct {
	digest content.Digest
	size   int64
}

func parseBlob(digest string, size int64) (blob, error) {
	b := blob{size: size}
	hex, isSHA256 := strings.CutPrefix(digest, "sha256:")
	if !isSHA256 || b.digest.UnmarshalText([]byte(hex)) != nil || size < 0 || size > maxBlobSize {
		return b, fault.Inputf("a blob has the digest %.80q and the size %d, expected a SHA-256 and at most 1 TiB", digest, size)
	}
	return b, nil
}

func (b blob) name() string { return "sha256:" + b.digest.String() }

func (b blob) wrongBytes(found content.Digest) error {
	return fault.Inputf("the registry returned wrong bytes: found SHA-256 %s, expected %s", found, b.digest)
}

func (c *client) hasBlob(ctx context.Context, b blob) (bool, error) {
	var found answer
	err := c.retry(ctx, func() (err error) {
		found, err = c.call(ctx, request{method: http.MethodHead, url: c.url("blobs/" + b.name())}, http.StatusOK, http.StatusNotFound)
		return err
	})
	return found.status == http.StatusOK, err
}

// upload makes one attempt to send a blob in one request. The registry keeps it
// only if all of it arrives and has the digest.
func (c *client) upload(ctx context.Context, b blob, body func() io.Reader) error {
	session, err := c.call(ctx, request{method: http.MethodPost, url: c.url("blobs/uploads/")}, http.StatusAccepted)
	// With several uploads at once, even a renewed token may have been replaced by the time that it is shown.
	if hasStatus(err, http.StatusUnauthorized) && c.mayPush.Load() {
		return &transientError{err: err}
	}
	if err != nil {
		return err
	}
	c.mayPush.Store(true)
	if session.location == nil {
		return fault.Unavailablef("the registry did not say where to upload")
	}
	query := session.location.Query()
	query.Set("digest", b.name())
	session.location.RawQuery = query.Encode()
	_, err = c.call(ctx, request{
		method: http.MethodPut, url: session.location, header: http.Header{"Content-Type": {"application/octet-stream"}},
		body: body, size: b.size,
	}, http.StatusCreated)
	switch {
	case hasStatus(err, http.StatusBadRequest):
		return fault.Unavailablef("%w", err).Hintf("the file may have changed since it was verified; run the command again")
	// The session is gone, or its token has run out: a new one may do.
	case hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusUnauthorized):
		return &transientError{err: err}
	}
	return err
}

// readAll fetches a blob whose size the caller has bounded, and checks it.
func (c *client) readAll(ctx context.Context, b blob) ([]byte, error) {
	var data bytes.Buffer
	if err := c.download(ctx, b, 0, b.size, &data); err != nil {
		return nil, err
	}
	if found := blobOf(data.Bytes()); found != b {
		return nil, b.wrongBytes(found.digest)
	}
	return data.Bytes(), nil
}

// download writes the bytes from offset to end of a blob to w, and picks up where
// it was after a failure. The caller checks the digest.
func (c *client) download(ctx context.Context, b blob, offset, end int64, w io.Writer) error {
	return c.retry(ctx, func() error {
		if offset == end {
			return nil
		}
		body, err := c.openRange(ctx, b, offset, end)
		if err != nil {
			return err
		}
		defer func() { _ = body.Close() }()
		n, err := copyLarge(w, io.LimitReader(transientReader{body}, end-offset))
		offset += n
		if transient, ok := errors.AsType[*transientError](err); ok {
			transient.advanced = n >= 64<<10
		}
		if err == nil && offset < end {
			return fault.Inputf("the registry returned wrong bytes: found %d, expected %d", offset, b.size)
		}
		return err
	})
}

func (c *client) openRange(ctx context.Context, b blob, offset, end int64) (io.ReadCloser, error) {
	get := request{method: http.MethodGet, url: c.url("blobs/" + b.name())}
	if end-offset < b.size {
		get.header = http.Header{"Range": {fmt.Sprintf("bytes=%d-%d", offset, end-1)}}
	}
	response, err := c.send(ctx, get, http.StatusOK, http.StatusPartialContent)
	if hasStatus(err, http.StatusNotFound) {
		return nil, fault.Inputf("the registry has lost the blob %s", b.name()).Hintf("publish the release again")
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusPartialContent {
		if got := response.Header.Get("Content-Range"); !strings.HasPrefix(got, fmt.Sprintf("bytes %d-", offset)) {
			err = fault.Inputf("the registry returned wrong bytes: found the range %.80q, expected one from %d", got, offset)
		}
	} else if get.header != nil {
		c.ignoresRanges.Store(true)
		_, err = io.CopyN(io.Discard, transientReader{response.Body}, offset)
	}
	if err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	return response.Body, nil
}

// transientReader marks the network's errors, to tell them from those of the disk.
type transientReader struct{ body io.Reader }

func (r transientReader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	if err != nil && err != io.EOF {
		err = &transientError{err: fmt.Errorf("the download broke off: %w", err)}
	}
	return n, err
}
