package oci

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fopack/fopack/internal/fault"
)

// retryLimits says how long a registry may misbehave.
type retryLimits struct {
	attempts   int
	firstDelay time.Duration // doubled after each failure
	maxDelay   time.Duration // also bounds Retry-After
	silence    time.Duration // registries go quiet while they move a large upload into place
	settle     time.Duration // the least wait before a tag that was just set is read back
}

func defaultRetryLimits() retryLimits {
	return retryLimits{
		attempts: 8, firstDelay: 200 * time.Millisecond, maxDelay: time.Minute, silence: 5 * time.Minute, settle: 250 * time.Millisecond,
	}
}

// transientError is a failure that another attempt may get past.
type transientError struct {
	err      error
	wait     time.Duration // what the registry asked for, if it did
	advanced bool          // the attempt got somewhere, so it does not count
}

func (e *transientError) Error() string { return e.err.Error() }
func (e *transientError) Unwrap() error { return e.err }

// retry repeats attempt while it fails with a transientError.
func (c *client) retry(ctx context.Context, attempt func() error) error {
	for failures := 0; ; failures++ {
		err := attempt()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		transient, ok := errors.AsType[*transientError](err)
		if !ok {
			return err
		}
		if transient.advanced {
			failures = 0
		}
		if failures+1 == c.retryLimits.attempts {
			return fault.Unavailablef("gave up after %d attempts: %w", c.retryLimits.attempts, transient.err).
				Hintf("run the command again; what has been transferred is kept")
		}
		delay := c.retryLimits.firstDelay << failures
		delay = min(max(delay/2+rand.N(delay), transient.wait), c.retryLimits.maxDelay)
		c.reporter.Infof("%v; trying again in %s", err, delay.Round(time.Millisecond))
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// classify sorts a failed request into transient and final.
func (c *client) classify(err error, header http.Header) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // the URL may hold a storage service's signature
	}
	if _, ok := errors.AsType[*fault.Error](err); ok {
		return err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.Unavailablef("%w", err).Hintf("add the registry's certificate authority to the system's, or name it in SSL_CERT_FILE")
	}
	answer, ok := errors.AsType[*transport.Error](err)
	if !ok {
		return &transientError{err: err}
	}
	switch status := answer.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fault.Unavailablef("access was refused: %w", err).
			Hintf("check the repository's name, and log in with: docker login %s", c.ref.parsed.Context().RegistryStr())
	case status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		return &transientError{err: fmt.Errorf("the registry answered %d %s", status, http.StatusText(status)), wait: retryAfter(header)}
	}
	return fault.Unavailablef("%w", err)
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return 0
}

func hasStatus(err error, status int) bool {
	answer, ok := errors.AsType[*transport.Error](err)
	return ok && answer.StatusCode == status
}
