package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/testtool"
)

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	const module = "github.com/fopack/fopack/"
	list := func(field string) map[string][]string {
		lists := map[string][]string{}
		output := testtool.Run(t, "go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, module+"...")
		for line := range strings.Lines(strings.ReplaceAll(output, module, "")) {
			lists[strings.Fields(line)[0]] = strings.Fields(line)[1:]
		}
		return lists
	}
	direct, all := list("Imports"), list("Deps")
	forbid := func(imports map[string][]string, importer string, forbidden ...string) {
		require.Contains(t, imports, importer)
		for _, name := range forbidden {
			assert.NotContains(t, imports[importer], name, "%s may not import %s", importer, name)
		}
	}
	formats := []string{"fores", "msi", "postfix", "manifests", "signing", "internal/archive", "internal/binpatch", "internal/deflate"}
	for _, format := range formats {
		forbid(all, format, "pack", "internal/project", "internal/fomain", "internal/layout", "internal/verify", "internal/updater", "signing/remote")
		forbid(direct, format, "net", "net/http")
	}
	forbid(all, "fores", "net")
	forbid(all, "internal/verify", "pack")
	forbid(all, "manifests", "signing")
	forbid(all, "signing", "manifests")
	forbid(all, "cmd/fopack", "internal/testtool")
	for name := range direct {
		// The toolchain's deflate changes between Go versions, and output must not.
		forbid(direct, name, "compress/flate", "compress/gzip", "compress/zlib")
		if name != "cmd/fopack" {
			forbid(all, name, "github.com/urfave/cli/v2")
		}
	}
	assert.False(t, slices.ContainsFunc(all["cmd/fopack"], func(name string) bool {
		return strings.Contains(name, "aws-sdk") || strings.Contains(name, "azure-sdk") || strings.HasPrefix(name, "cloud.google.com")
	}), "key services are reached through plugins, with no cloud SDK linked")
}
