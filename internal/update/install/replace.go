package install

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/postfix"
)

// replace moves a finished file over target. On failure target is as it was.
func (in *Install) replace(finished, target string) error {
	// One rename leaves no moment without a target.
	err := in.disk.Rename(finished, target)
	if err == nil || !exists(target) || !exists(finished) {
		return err
	}
	// Windows cannot replace a library that is loaded, but can move it aside.
	backup := target + postfix.BackupSuffix
	if err := in.disk.Rename(target, backup); err != nil {
		return err
	}
	if err := in.disk.Rename(finished, target); err != nil {
		if !exists(target) {
			err = errors.Join(err, in.disk.Rename(backup, target))
		}
		return err
	}
	_ = in.disk.Remove(backup) // while it is in use it stays, for recoverBackups
	return nil
}

// recoverBackups settles replacements that we or the engine left half done.
func (in *Install) recoverBackups(dir string) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == postfix.BackupSuffix || !strings.HasSuffix(name, postfix.BackupSuffix) {
			return nil //nolint:nilerr // a directory that cannot be read was not written either
		}
		backup := filepath.Join(dir, name)
		if target := strings.TrimSuffix(backup, postfix.BackupSuffix); !exists(target) {
			return in.disk.Rename(backup, target)
		}
		if err := in.disk.Remove(backup); err != nil {
			in.reporter.Debugf("an old backup stays: %v", err)
		}
		return nil
	})
}
