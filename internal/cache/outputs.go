package cache

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/manifests"
)

// A build may not replace a file that someone has changed. To know that without reading the whole previous release,
// the cache keeps a stamp of each large file as it was written. A file without a matching stamp is hashed.

const worthAStamp = 1 << 20

func (c *Cache) stampsPath(output string) string {
	absolute, _ := filepath.Abs(output)
	return filepath.Join(c.dir, outputsDir, fmt.Sprintf("%x", sha256.Sum256([]byte(absolute))))
}

func stampOf(diskPath string, digest content.Digest) string {
	if state := lastChange(diskPath); state != "" {
		return fmt.Sprint(digest, " ", state, "\n")
	}
	return ""
}

// Stamp notes the finished files in dir, which nobody else can write yet, and which is about to become output.
func (c *Cache) Stamp(output, dir string, files []manifests.File) {
	if c == nil || c.privateDir(outputsDir) == "" {
		return
	}
	var stamps []byte
	for _, file := range files {
		if file.Size >= worthAStamp {
			stamps = append(stamps, stampOf(filepath.Join(dir, file.Path), file.SHA256)...)
		}
	}
	if writeEntry(c.stampsPath(output), stamps) == nil {
		c.used(c.stampsPath(output), int64(len(stamps)))
	}
}

// Untouched returns a test of whether a file of the output certainly still has a digest.
func (c *Cache) Untouched(output string) func(diskPath string, digest content.Digest) bool {
	stamps := map[string]bool{}
	if c != nil && c.dir != "" {
		text, _ := os.ReadFile(c.stampsPath(output))
		for line := range strings.Lines(string(text)) {
			stamps[line] = true
		}
	}
	return func(diskPath string, digest content.Digest) bool {
		return len(stamps) > 0 && stamps[stampOf(diskPath, digest)]
	}
}
