package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/fopack/fopack/internal/fault"
)

// password returns the first of the variables that is set, or else asks on the terminal.
func (ui *console) password(prompt string, envNames ...string) ([]byte, error) {
	for _, name := range envNames {
		if value, set := os.LookupEnv(name); set {
			return []byte(value), nil
		}
	}
	stdin := int(os.Stdin.Fd())
	if !term.IsTerminal(stdin) {
		return nil, fault.Unavailablef("a password is needed, and there is no terminal to ask on").Hintf("set %s", envNames[0])
	}
	if ui.isInterrupted() { // at an earlier prompt
		return nil, context.Canceled
	}
	ui.mu.Lock()
	defer ui.mu.Unlock()
	ui.bars.erase()
	_, _ = fmt.Fprintf(ui.stderr, "%s: ", printable(prompt))
	defer func() { _, _ = fmt.Fprintln(ui.stderr) }()
	return readUnseen(stdin, ui.interrupted)
}

// readUnseen reads a line with the echo off. No signal ends the read, so an interrupt leaves
// it behind and turns the echo back on.
func readUnseen(terminal int, interrupted <-chan struct{}) ([]byte, error) {
	state, err := term.GetState(terminal)
	if err != nil {
		return nil, err
	}
	var line []byte
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = term.ReadPassword(terminal)
		done <- err
	}()
	select {
	case err := <-done:
		if errors.Is(err, io.EOF) { // Ctrl-Z on Windows; elsewhere the library reads on after Ctrl-D
			err = fault.Inputf("no password was typed")
		}
		return line, err
	case <-interrupted:
		_ = term.Restore(terminal, state) // it fails only if the terminal is gone
		return nil, context.Canceled
	}
}
