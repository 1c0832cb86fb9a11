package main

import (
	"encoding/json"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fopack/fopack/internal/demo/sample"
)

// scriptFlip is "flip FILE": it changes the byte in the middle.
func scriptFlip(ts *testscript.TestScript, _ bool, args []string) {
	data := []byte(ts.ReadFile(args[0]))
	data[len(data)/2] ^= 0xff
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o644))
}

// scriptServe is "serve ARG...": it runs fopack serve on a free port, with the
// sample game's key, until the script ends. It sets $SERVER and $SERVER_KEY.
func scriptServe(ts *testscript.TestScript, _ bool, args []string) {
	t, dir := ts.Value(scriptT{}).(testing.TB), ts.MkAbs(".")
	ts.Check(os.WriteFile(ts.MkAbs("channel.key"), []byte("\ufeff"+sample.ChannelSecret+" \r\n"), 0o600))
	command := fopackCommand(t, dir, append([]string{"serve", "--listen", "127.0.0.1:0", "--secret-key", "channel.key", "--json"}, args...)...)
	var log strings.Builder
	command.Stderr = &log
	stdout, err := command.StdoutPipe()
	ts.Check(err)
	ts.Check(command.Start())
	ts.Defer(func() {
		if runtime.GOOS == "windows" {
			_, _ = command.Process.Kill(), command.Wait()
		} else if _ = command.Process.Signal(os.Interrupt); command.Wait() != nil {
			t.Errorf("serve did not stop cleanly:\n%s", &log)
		}
	})
	var started serveResult
	if err := json.NewDecoder(stdout).Decode(&started); err != nil || started.Address == "" {
		ts.Fatalf("serve did not start")
	}
	ts.Setenv("SERVER", started.Address)
	ts.Setenv("SERVER_KEY", started.ServerKey)
}
