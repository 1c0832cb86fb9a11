package main

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableEscapes reports whether the console understands ANSI sequences, which Windows leaves off by default.
func enableEscapes(terminal *os.File) bool {
	var mode uint32
	handle := windows.Handle(terminal.Fd())
	return windows.GetConsoleMode(handle, &mode) == nil &&
		windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
