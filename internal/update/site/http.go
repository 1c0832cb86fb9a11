package site

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/fopack/fopack/internal/buildinfo"
	"github.com/fopack/fopack/internal/fault"
)

const (
	// silence ends a request in which nothing moves. A deadline for all of it would punish large files on slow links.
	silence    = time.Minute
	attempts   = 3 // in a row that bring no byte
	firstPause = 250 * time.Millisecond
)

// ErrForbidden may also mean that a file is missing: a bucket that lets nobody list its files answers so.
var ErrForbidden = errors.New("the server answers 403 Forbidden")

// download is the body of a file. After a broken connection it asks for the rest.
type download struct {
	ctx      context.Context
	url      *url.URL
	offset   int64
	failures int

	body     io.ReadCloser
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
}

func openURL(ctx context.Context, address *url.URL, offset int64) (io.ReadCloser, error) {
	d := &download{ctx: ctx, url: address, offset: offset}
	if err := d.connect(nil); err != nil {
		return nil, err
	}
	return d, nil
}

// refusal is an answer that would be the same the next time.
type refusal struct{ error }

// connect asks until the server answers. A cause is why the last request ended.
func (d *download) connect(cause error) error {
	for {
		if cause != nil {
			_ = d.Close()
			if final, is := errors.AsType[refusal](cause); is {
				return final.error
			}
			if request, is := errors.AsType[*url.Error](cause); is {
				cause = request.Err // its text has the query
			}
			if d.failures++; d.failures == attempts {
				return fault.Unavailablef("cannot be fetched: %v", cause)
			}
			select {
			case <-d.ctx.Done():
				return d.ctx.Err()
			case <-time.After(firstPause << (d.failures - 1)):
			}
		}
		if cause = d.request(); cause == nil {
			return nil
		}
	}
}

func (d *download) request() error {
	ctx, cancel := context.WithCancelCause(d.ctx)
	d.cancel, d.watchdog = cancel, time.AfterFunc(silence, func() { cancel(errors.New("the server stopped answering")) })
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url.String(), nil)
	if err != nil {
		return refusal{err}
	}
	request.Header.Set("User-Agent", "fopack/"+buildinfo.Version)
	request.Header.Set("Accept-Encoding", "identity") // or a .tar.gz may arrive unpacked
	if d.offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", d.offset))
	}
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // by Close
	if err != nil {
		return err
	}
	d.body = response.Body
	switch status := response.StatusCode; {
	case status == http.StatusOK: // a plain server ignores the range
		if _, err := io.CopyN(io.Discard, readerFunc(d.readBody), d.offset); !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	case status == http.StatusPartialContent && strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", d.offset)):
		return nil
	case status == http.StatusRequestedRangeNotSatisfiable:
		_, d.body = d.body.Close(), http.NoBody
		return nil
	case status == http.StatusNotFound || status == http.StatusGone:
		return refusal{missing()}
	case status == http.StatusForbidden:
		return refusal{fault.Unavailablef("%w", ErrForbidden)}
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		return fmt.Errorf("the server answers %d %s", status, http.StatusText(status))
	default:
		return refusal{fault.Unavailablef("the server answers %d %s", status, http.StatusText(status))}
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (d *download) readBody(p []byte) (int, error) {
	d.watchdog.Reset(silence)
	return d.body.Read(p)
}

func (d *download) Read(p []byte) (int, error) {
	for {
		n, err := d.readBody(p)
		if d.offset += int64(n); n > 0 {
			d.failures = 0
		}
		if err == nil || errors.Is(err, io.EOF) {
			return n, err
		}
		if err := d.connect(err); err != nil || n > 0 {
			return n, err
		}
	}
}

func (d *download) Close() error {
	d.watchdog.Stop()
	if d.body != nil {
		_, d.body = d.body.Close(), http.NoBody
	}
	d.cancel(nil)
	return nil
}
