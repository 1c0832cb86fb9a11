// Package ocitest runs Debian's docker-registry on loopback, for tests and benchmarks.
package ocitest

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/crypto/bcrypt"
)

// Registry is a running docker-registry.
type Registry struct {
	Host    string // with its port
	Storage string // the directory that holds its blobs
	// DockerConfig is a directory for $DOCKER_CONFIG, with the login if one is needed.
	DockerConfig string

	process *exec.Cmd
}

const user = "ci"

var listening = regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)`)

// Start keeps the registry's files in dir. With a password, every request needs it.
func Start(ctx context.Context, dir, password string) (*Registry, error) {
	r := &Registry{Storage: filepath.Join(dir, "storage"), DockerConfig: dir}
	config, err := r.configure(dir, password)
	if err != nil {
		return nil, err
	}
	r.process = exec.CommandContext(ctx, "docker-registry", "serve", config)
	log, err := r.process.StderrPipe()
	if err == nil {
		err = r.process.Start()
	}
	if err != nil {
		return nil, err
	}
	if err := r.awaitAddress(log); err != nil {
		r.Stop()
		return nil, err
	}
	logins := "{}"
	if password != "" {
		logins = fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, r.Host, base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
	}
	return r, os.WriteFile(filepath.Join(dir, "config.json"), []byte(logins), 0o600)
}

func (r *Registry) configure(dir, password string) (path string, err error) {
	config := fmt.Sprintf("version: 0.1\nlog: {level: info, accesslog: {disabled: true}}\nhttp: {addr: '127.0.0.1:0', secret: test}\n"+
		"storage: {filesystem: {rootdirectory: %q}}\n", r.Storage)
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	path, users := filepath.Join(dir, "registry.yml"), filepath.Join(dir, "htpasswd")
	if password != "" {
		config += fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}\n", users)
	}
	return path, errors.Join(err, os.MkdirAll(dir, 0o755),
		os.WriteFile(users, fmt.Appendf(nil, "%s:%s\n", user, hash), 0o600), os.WriteFile(path, []byte(config), 0o600))
}

// awaitAddress reads from the log which port the system chose.
func (r *Registry) awaitAddress(log io.Reader) error {
	var seen strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			r.Host = match[1]
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return nil
		}
		fmt.Fprintln(&seen, lines.Text())
	}
	return fmt.Errorf("docker-registry did not start:\n%s", &seen)
}

// Stop ends the registry's process.
func (r *Registry) Stop() {
	_ = r.process.Process.Kill()
	_ = r.process.Wait()
}
