package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/fopack/fopack/signing"
)

// prompted is fopack running on a terminal of its own.
type prompted struct {
	t        *testing.T
	command  *exec.Cmd
	keyboard *os.File
	screen   *bufio.Reader
}

// openTerminal returns the two ends of a new terminal.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = keyboard.Close() })
	require.NoError(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	return keyboard, terminal
}

func startOnTerminal(t *testing.T, dir string, args ...string) prompted {
	keyboard, terminal := openTerminal(t)
	defer terminal.Close()
	command := fopackCommand(t, dir, args...)
	command.Env = slices.DeleteFunc(command.Env, func(variable string) bool { return strings.Contains(variable, "_PASSWORD=") })
	command.Stdin, command.Stdout, command.Stderr = terminal, terminal, terminal
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(t, command.Start())
	watchdog := time.AfterFunc(time.Minute, func() { _ = command.Process.Kill() })
	t.Cleanup(func() { watchdog.Stop() })
	return prompted{t, command, keyboard, bufio.NewReader(keyboard)}
}

func (p prompted) echoes() bool {
	state, err := unix.IoctlGetTermios(int(p.keyboard.Fd()), unix.TCGETS)
	return err != nil || state.Lflag&unix.ECHO != 0
}

// answer waits for the next prompt, and for the echo to go off, before it types.
func (p prompted) answer(prompt, keys string) {
	shown, err := p.screen.ReadString(':')
	require.NoError(p.t, err)
	require.Equal(p.t, prompt+":", strings.TrimSpace(shown))
	require.Eventually(p.t, func() bool { return !p.echoes() }, time.Minute, time.Millisecond)
	_, err = p.keyboard.WriteString(keys)
	require.NoError(p.t, err)
}

func TestPasswordIsTypedUnseen(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := startOnTerminal(t, dir, "keygen", "release")
	p.answer("Password for the new key", "пароль 1\n")
	p.answer("The same password again", "пароль 1\n")
	require.NoError(t, p.command.Wait())
	_, err := signing.LoadKey(filepath.Join(dir, "release.key"), func() ([]byte, error) { return []byte("пароль 1"), nil })
	assert.NoError(t, err)
}

func TestInterruptAtAPromptRestoresTheEcho(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := startOnTerminal(t, dir, "keygen", "release")
	p.answer("Password for the new key", "half\x03")
	assert.Equal(t, 130, exitCode(p.command.Wait()))
	assert.True(t, p.echoes())
	assert.NoFileExists(t, filepath.Join(dir, "release.key"))
}

func TestCtrlDIsNotTakenForAnEmptyPassword(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := startOnTerminal(t, dir, "keygen", "release")
	p.answer("Password for the new key", "\x04typed\n")
	p.answer("The same password again", "typed\n")
	require.NoError(t, p.command.Wait())
	_, err := signing.LoadKey(filepath.Join(dir, "release.key"), func() ([]byte, error) { return []byte("typed"), nil })
	assert.NoError(t, err)
}
