package appdir

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/postfix"
)

// The files of the engine's checkout.
const (
	pinsFile       = "BuildTools/PortableTools.json"
	engineLauncher = "BuildTools/linux_apprun.c"
	// RuntimeLicense goes into an image.
	RuntimeLicense = "BuildTools/AppImageRuntime.LICENSE"
)

// CheckEngine refuses the checkout of an engine from before these packages. It takes the loader for its own program.
func CheckEngine(dir string) error {
	for _, name := range []string{pinsFile, engineLauncher} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return nil
		}
	}
	return fault.Inputf("%s: has no %s, so this engine would take the bundled loader for the program, and miss its runtime", dir, pinsFile).
		Hintf("update the engine, or use TarGz without Portable and AppImage")
}

// Pin is the AppImage runtime that an engine asks for.
type Pin struct {
	Repository string         `json:"repository,omitempty"`
	Revision   string         `json:"revision,omitempty"`
	SHA256     content.Digest `json:"sha256"`
	URL        string         `json:"url,omitempty"`
}

// ReadPin reads the engine's checkout.
func ReadPin(engine string, arch postfix.Arch) (Pin, error) {
	const hint = "name a runtime with linux.appimage_runtime or -linux-appimage-runtime"
	if engine == "" {
		return Pin{}, fault.Usagef("AppImage needs a runtime, and there is no engine's checkout to pin one").Hintf(hint)
	}
	var pins struct {
		Tools struct {
			Runtime struct {
				Pin
				Architectures map[postfix.Arch]Pin `json:"architectures"`
			} `json:"runtime"`
		} `json:"tools"`
	}
	diskPath := filepath.Join(engine, pinsFile)
	text, err := content.ReadText(diskPath)
	if err == nil {
		err = json.Unmarshal([]byte(text), &pins)
	}
	pin := pins.Tools.Runtime.Architectures[arch]
	if err != nil {
		return pin, fault.Inputf("%s: cannot be read: %w", diskPath, err).Hintf(hint)
	} else if pin.URL == "" || pin.SHA256.IsZero() {
		return pin, fault.Inputf("%s: pins no runtime for %s", diskPath, arch).Hintf(hint)
	}
	pin.Repository, pin.Revision = pins.Tools.Runtime.Repository, pins.Tools.Runtime.Revision
	return pin, nil
}

// DescribeRuntime gives the engine's pin, or just a digest if diskPath names another runtime. ReadPin and ReadRuntime report the problems.
func DescribeRuntime(engine string, arch postfix.Arch, diskPath string) Pin {
	pin, _ := ReadPin(engine, arch)
	if named, err := content.StatHashed("", diskPath); err == nil && named.SHA256 != pin.SHA256 {
		return Pin{SHA256: named.SHA256}
	}
	return pin
}

// Fetch returns the runtime's path in a cache that the engine's packager shares; "" is the user's.
// It downloads the runtime unless that lies there with the right bytes.
func (p Pin) Fetch(ctx context.Context, cache string) (diskPath string, _ error) {
	if cache == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fault.Usagef("there is no place for the AppImage runtime: %w", err).Hintf("name one with -linux-portable-tools")
		}
		cache = filepath.Join(user, "fonline", "portable-tools")
	}
	diskPath = filepath.Join(cache, p.SHA256.String(), "runtime")
	if kept, err := content.StatHashed("", diskPath); err == nil && kept.SHA256 == p.SHA256 {
		return diskPath, nil
	}
	data, err := download(ctx, p.URL)
	if err != nil {
		return "", fault.Unavailablef("the AppImage runtime cannot be fetched: %w", err).
			Hintf("without a network, name a copy with linux.appimage_runtime or -linux-appimage-runtime")
	}
	if found := content.Digest(sha256.Sum256(data)); found != p.SHA256 {
		return "", fault.Inputf("%s: has SHA-256 %s, the engine pins %s", p.URL, found, p.SHA256)
	}
	if err := os.MkdirAll(filepath.Dir(diskPath), 0o755); err != nil {
		return "", err
	}
	return diskPath, safefile.WriteFile(diskPath, data, 0o755)
}

func download(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: 5 * time.Minute}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fault.Unavailablef("%s: HTTP %d", request.URL.Redacted(), response.StatusCode)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxRuntimeSize+1))
}
