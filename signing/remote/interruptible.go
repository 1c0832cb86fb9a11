package remote

import (
	"context"
	"errors"
	"time"
)

// interruptible makes a call through a Sigstore client, and leaves it behind when ctx ends.
// The clients wait for a silent server, or for the children of a killed plugin, whatever their
// context says. They also panic on an answer that lacks a field.
func interruptible[T any](ctx context.Context, call func() (T, error)) (T, error) {
	const timeToKillPlugin = 200 * time.Millisecond
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if recover() != nil {
				err = errors.New("the answer is incomplete")
			}
			done <- err
		}()
		result, err = call()
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-time.After(timeToKillPlugin):
	}
	return none, ctx.Err()
}
