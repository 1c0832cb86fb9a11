package signing

import (
	"bytes"
	"context"
	"crypto"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/secret"
)

const hookOutputLines = 20

// Hook is an outside program that signs a file in place. It runs as `PROGRAM FILE`, with no
// shell, with fopack's environment, and for one file at a time: a hardware token serves no more.
type Hook struct {
	// Trust must accept every signature that Sign receives.
	Trust CodeTrust
	// ReuseDir, if set, keeps finished signatures for later runs.
	ReuseDir string

	program string
	habits  func() []byte
	running sync.Mutex

	signing sync.Mutex
	latest  *CodeSignature // that the program has made in this run
}

// NewHook checks that program is a file that can be run.
func NewHook(program string) (*Hook, error) {
	absolute, err := filepath.Abs(program)
	if err == nil {
		absolute, err = exec.LookPath(absolute)
	}
	if err != nil {
		return nil, fault.Inputf("the signing hook %s cannot be run: %v", program, errors.Unwrap(err)).
			Hintf("a hook is the path of an executable file, without arguments")
	}
	return &Hook{program: absolute, habits: sync.OnceValue(func() []byte { return habitsOf(absolute) })}, nil
}

// Run runs the hook on a file of any kind, and checks only its exit status.
func (h *Hook) Run(ctx context.Context, path string) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	h.running.Lock()
	defer h.running.Unlock()
	command := exec.CommandContext(ctx, h.program, absolute)
	// An interrupted hook gets a moment to release its token and to end a PIN prompt. The delay
	// also bounds the wait for a helper that it leaves running with the pipe open.
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = time.Second
	output, err := command.CombinedOutput()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, os.ErrNotExist):
		return fault.Inputf("the signing hook %s could not start: its interpreter was not found", h.program).
			Hintf("check its #! line, and that it does not have CRLF line ends")
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return fault.Unavailablef("the signing hook %s failed: %v%s", h.program, err, secret.Tail(output, hookOutputLines))
	}
	return nil
}

// Sign implements [CodeSigner]: the hook must add a valid signature and change nothing else.
// The first file always goes to the hook, since nothing else tells which certificate it has now.
func (h *Hook) Sign(ctx context.Context, path string) (*CodeSignature, error) {
	var digest, oldSignature []byte
	err := withSignable(path, os.O_RDONLY, func(_ *os.File, parsed signable) (err error) {
		if digest, err = parsed.digest(crypto.SHA256); err == nil && parsed.signed() {
			oldSignature, err = parsed.signature()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	h.signing.Lock()
	defer h.signing.Unlock()
	if kept := h.reusable(digest); kept != nil && oldSignature == nil {
		err = withSignable(path, os.O_RDWR, func(file *os.File, parsed signable) (err error) {
			kept, err = reattach(file, parsed, kept)
			return err
		})
		if err != nil || kept != nil {
			return kept, err
		}
	}
	if err := h.Run(ctx, path); err != nil {
		return nil, err
	}
	signature, err := signatureOver(path, digest)
	if err == nil && bytes.Equal(signature.raw, oldSignature) {
		err = errors.New("still has its old signature")
	}
	if err == nil {
		_, err = signature.Judge(h.Trust, time.Now())
	}
	if err != nil {
		return nil, fmt.Errorf("the signing hook %s reported success, but its result is refused: %w", h.program, err)
	}
	h.latest = signature
	// A rerun must give the same bytes: so an earlier signature wins, and the padding and the checksum, in which tools differ, are ours.
	err = withSignable(path, os.O_RDWR, func(file *os.File, parsed signable) error {
		program, isProgram := parsed.(*peFile)
		if !isProgram {
			return nil
		}
		if kept := h.reusable(digest); kept != nil && bytes.Equal(kept.digest, signature.digest) {
			signature = kept
		}
		return program.attach(file, signature.raw)
	})
	h.keep(signature, digest)
	return signature, err
}

// signatureOver reads the signature of a file whose digest must still be the given one.
func signatureOver(path string, digest []byte) (signature *CodeSignature, err error) {
	err = withSignable(path, os.O_RDONLY, func(_ *os.File, file signable) error {
		now, err := file.digest(crypto.SHA256)
		if err != nil {
			return err
		}
		if !bytes.Equal(now, digest) {
			return errors.New("more than the signature changed")
		}
		signature, err = signatureOf(file)
		return err
	})
	return signature, err
}
