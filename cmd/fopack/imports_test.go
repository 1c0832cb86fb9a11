package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

const module = "github.com/fopack/fopack"

// ranks lists the groups from the bottom up. A package imports its own group and lower ranks only.
var ranks = [][]string{
	{"ground"},
	{"formats"},
	{"internal/cache", "internal/engine"},
	{"internal/release"},
	{"internal/project"},
	{"internal/update", "internal/demo"},
	{"internal/audit", "pack"}, // apart, so that a verdict never rests on the code that it judges
	{"cmd", "internal/dev"},
}

func groupOf(name string) string {
	parts := strings.Split(name, "/")
	switch parts[0] {
	case "fores", "manifests", "msi", "postfix", "signing":
		return "formats"
	case "internal":
		switch parts[1] {
		case "buildinfo", "content", "deflate", "fault", "parallel", "progress", "safefile", "secret":
			return "ground"
		case "format":
			return "formats"
		}
		return "internal/" + parts[1]
	}
	return parts[0]
}

func rankOf(name string) int {
	return slices.IndexFunc(ranks, func(groups []string) bool { return slices.Contains(groups, groupOf(name)) })
}

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	list := func(field string) map[string][]string {
		lists := map[string][]string{}
		output := testtool.Run(t, "go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, module+"/...")
		for line := range strings.Lines(strings.ReplaceAll(output, module+"/", "")) {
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
	for name, imports := range direct {
		require.GreaterOrEqual(t, rankOf(name), 0, "%s is in no group", name)
		for _, imported := range imports {
			// A package of test helpers may build on the common ones.
			if _, own := direct[imported]; own && (!strings.HasSuffix(name, "test") || imported != "internal/dev/testtool") {
				assert.True(t, groupOf(imported) == groupOf(name) || rankOf(imported) < rankOf(name), "%s may not import %s", name, imported)
			}
		}
		if rankOf(name) <= rankOf("fores") && name != "signing/remote" && name != "signing/signingtest" {
			forbid(all, name, "signing/remote")
			forbid(direct, name, "net", "net/http")
		}
	}
	forbid(all, "fores", "net")
	forbid(all, "manifests", "signing")
	forbid(all, "signing", "manifests")
	assert.NotContains(t, strings.Join(all["cmd/fopack"], " "), "internal/dev/")
	for name := range direct {
		// The toolchain's deflate changes between Go versions, and output must not.
		forbid(direct, name, "compress/flate", "compress/gzip", "compress/zlib")
		if name != "cmd/fopack" {
			forbid(all, name, "github.com/urfave/cli/v2")
		}
	}
	assert.NotContains(t, strings.Join(all["internal/audit/verify"], " "), "signing/remote", "verifying calls no service")
}
