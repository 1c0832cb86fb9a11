package install

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/postfix"
)

const maxSelectorSize = 4096

// NativePath is where an update keeps the native file of that local name.
func (in *Install) NativePath(name string) string { return filepath.Join(in.binaryDir, name) }

// NativeTemp opens the temporary file for a native file, by its local name.
// Committing stages it, and replaces the live file unless that is in use.
func (in *Install) NativeTemp(name string) (*Temp, error) {
	if err := safefile.CheckName(name, safefile.Host); err != nil {
		return nil, err
	}
	live := in.NativePath(name)
	return in.openTemp(live, func(finished string) error {
		if err := in.replace(finished, live+postfix.StagingSuffix); err != nil {
			return err
		}
		if err := in.replace(live+postfix.StagingSuffix, live); err != nil {
			in.reporter.Warnf("%s stays staged until the next launch: %v", name, err)
		}
		return nil
	})
}

// SelectUpdatedRuntime makes an installed client's next launch load the
// runtime below its root. A portable client has only that one.
func (in *Install) SelectUpdatedRuntime() error {
	live := in.NativePath(in.RuntimeName())
	if in.Root == "" || !isSelectable(live) || in.selectRuntime() == live {
		return nil
	}
	selector := live + postfix.SelectorSuffix
	temp, err := in.openTemp(selector, func(finished string) error { return in.disk.Rename(finished, selector) })
	if err != nil {
		return err
	}
	defer func() { _ = temp.Close() }()
	if err := temp.Truncate(0); err != nil {
		return err
	}
	if _, err := temp.WriteAt([]byte(live+"\n"), 0); err != nil {
		return err
	}
	return temp.Commit(func() error { return nil })
}

// selectRuntime returns the library that the host picks. A selector that is
// wrong in any way is passed over in silence.
func (in *Install) selectRuntime() string {
	if selector := in.NativePath(in.RuntimeName() + postfix.SelectorSuffix); in.Root != "" && isFile(selector) {
		if path, valid := parseSelector(readStart(selector, maxSelectorSize+1), in.RuntimeName()); valid && isSelectable(path) {
			return path
		}
	}
	return filepath.Join(in.Dir, in.RuntimeName())
}

func parseSelector(text, runtimeName string) (string, bool) {
	path := strings.TrimSpace(text)
	_, name := filepath.Split(path)
	return path, len(text) <= maxSelectorSize && filepath.IsAbs(path) && !strings.ContainsAny(path, "\x00\r\n") && name == runtimeName
}

func isSelectable(path string) bool { return isFile(path) || isFile(path+postfix.StagingSuffix) }

func readStart(path string, limit int64) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	data, _ := io.ReadAll(io.LimitReader(file, limit))
	return string(data)
}

// promote moves a staged runtime over the live one, and then the files staged with it.
func (in *Install) promote(live string) error {
	if isFile(live + postfix.StagingSuffix) {
		if err := in.replace(live+postfix.StagingSuffix, live); err != nil {
			return fmt.Errorf("%s: %w", live, err)
		}
	}
	dir := filepath.Dir(live)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name, staged := strings.CutSuffix(entry.Name(), postfix.StagingSuffix)
		if staged && (name == in.Name || strings.HasPrefix(name, in.Name+".")) {
			_ = in.disk.Rename(filepath.Join(dir, entry.Name()), filepath.Join(dir, name)) // symbols do not hold up a launch
		}
	}
	return nil
}
