package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/release/oci"
)

const imageFile = serverPackage + ".oci.tar"

// runImage has skopeo fetch an image and umoci unpack it, and runs it as its config says, with a read-only root. It returns what it printed.
func (g *serverGame) runImage(skopeoArgs ...string) string {
	work := g.TempDir()
	testtool.Run(g, "skopeo", slices.Concat([]string{"--insecure-policy", "copy"}, skopeoArgs, []string{"oci:" + work + "/layout:it"})...)
	testtool.Run(g, "umoci", "unpack", "--rootless", "--image", work+"/layout:it", work+"/bundle")
	var config v1.ConfigFile
	require.NoError(g, json.Unmarshal([]byte(testtool.Run(g, "skopeo", "inspect", "--config", "oci:"+work+"/layout:it")), &config))
	assert.Equal(g, map[string]struct{}{"/state": {}}, config.Config.Volumes)
	assert.Equal(g, map[string]struct{}{"4000/tcp": {}}, config.Config.ExposedPorts)
	user, _, _ := strings.Cut(config.Config.User, ":")
	require.NoError(g, os.MkdirAll(g.path("volume"), 0o755))
	args := []string{
		"--unshare-all", "--uid", user, "--ro-bind", work + "/bundle/rootfs", "/", "--bind", g.path("volume"), "/state",
		"--chdir", config.Config.WorkingDir, "--clearenv",
	}
	for _, variable := range config.Config.Env {
		args = append(append(args, "--setenv"), strings.SplitN(variable, "=", 2)...)
	}
	return testtool.Run(g, "bwrap", append(args, config.Config.Entrypoint...)...)
}

func TestImageRuns(t *testing.T) {
	t.Parallel()
	for name, layout := range map[string]sample.Layout{"classic": sample.Classic, "current": sample.Current} {
		t.Run(name, func(t *testing.T) {
			g := newServerGame(t, layout, "pack: Image+Headless")
			g.build("1", "2")
			assert.Equal(t, "serving 1 as 65532\n", g.runImage("oci-archive:"+g.path("v1", imageFile)))
			assert.Equal(t, "serving 2 as 65532\n", g.runImage("docker-archive:"+g.path("v2", imageFile)))
			assert.Equal(t, "1\n2\n", string(testtool.ReadFile(t, g.path("volume/Storage/records"))))
			assert.FileExists(t, g.path("volume/Server.log"))
		})
	}
}

func TestImageIsAPackageLikeAnyOther(t *testing.T) {
	g := newServerGame(t, sample.Current, "pack: Image+Headless")
	g.build("1", "2")
	first := testtool.ReadFile(t, g.path("v2", imageFile))
	g.fopack("build", "--no-cache", "--jobs", "1", "--output", "again").exits(t, 0)
	assert.True(t, slices.Equal(first, testtool.ReadFile(t, g.path("again", imageFile))))
	g.fopack("verify", "v2").exits(t, 0)
	g.fopack("verify", "--unsigned", "--server-dir", "v2/"+imageFile, "--client-dir", "v2/Game-Client-PublicGame-Linux").exits(t, 0)
	assert.Contains(t, g.fopack("inspect", "v2/"+imageFile).exits(t, 0).stdout, "Game_ServerHeadless")
	assert.Contains(t, g.fopack("diff", "v1", "v2").exits(t, 0).stdout, "ServerData")
	g.fopack("rehearse", "v1", "v2").exits(t, 0)
	g.deploy("v2", awkwardDir)
	assert.Equal(t, "2", g.runOnce(awkwardDir))

	// Without a release.json, the image's own digests show a change in the system below the package.
	at := strings.Index(string(first), "/sbin/nologin")
	first[at]++
	require.NoError(t, os.WriteFile(g.path("changed.oci.tar"), first, 0o644))
	assert.Contains(t, g.fopack("verify", "--unsigned", "--server-dir", "changed.oci.tar").exits(t, 1).stderr, "does not have the digests")
}

func TestImageRefusals(t *testing.T) {
	g := newServerGame(t, sample.Classic, "")
	for declared, says := range map[string]string{
		"pack: Image":                             "add the Headless token",
		"pack: Image+Headless+NoRes":              "remove the NoRes token",
		"pack: Raw, base: debian":                 "only with the Image token",
		"pack: Image+Headless, base: 'debian:12'": "not pinned by a digest",
		"pack: Image+Headless, name: usr":         "cannot keep its package in /usr",
	} {
		g.declared = declared
		g.write("1")
		assert.Contains(t, g.fopack("check").exits(t, 2).stderr, says)
	}
	g.declared, g.settings = "pack: Image+Headless", []string{"Common.CachePath = /var/cache/game"}
	g.write("1")
	assert.Contains(t, g.fopack("check").exits(t, 1).stderr, "outside the image's volume")
}

func TestImageInARegistry(t *testing.T) {
	g := newServerGame(t, sample.Current, "pack: Image+Headless, name: first")
	registry := g.startRegistry()
	login := []string{"--authfile", registry.DockerConfig + "/config.json", "--src-tls-verify=false"}
	push := func(args ...string) (result oci.Result) {
		require.NoError(t, json.Unmarshal([]byte(g.fopack(append([]string{"publish", "--json"}, args...)...).exits(t, 0).stdout), &result))
		return result
	}
	repository := registry.Host + "/server:"
	g.build("1", "2")
	first := push("v1", "--image", repository+"1")
	assert.Equal(t, "serving 1 as 65532\n", g.runImage(append(login, "docker://"+first.Image)...))
	assert.Less(t, push("v2", "--image", "oci://"+repository+"2").TransferredBytes, int64(serverArtSize/4))
	assert.Equal(t, first.Image, push("v1", "oci://"+registry.Host+"/client:1", "--image", repository+"1").Image)
	assert.Contains(t, g.fopack("publish", "v2", "--image", repository+"1").exits(t, 1).stderr, "the tag points at")

	// That image has the libraries, so it can be a base. Docker's own format is the commoner one.
	copyTo := func(from, tag string) string {
		testtool.Run(t, "skopeo", slices.Concat([]string{"--insecure-policy", "copy", "--format", "v2s2", "--dest-tls-verify=false", "--digestfile", g.path("digest")},
			login, []string{from, "docker://" + repository + tag})...)
		return repository + tag + "@" + string(testtool.ReadFile(t, g.path("digest")))
	}
	base := copyTo("oci-archive:"+g.path("v1/first.oci.tar"), "base")
	g.declared = "pack: Image+Headless, base: '" + base + "'"
	g.build("3")
	g.fopack("verify", "v3").exits(t, 0)
	assert.Equal(t, "serving 3 as 65532\n", g.runImage("oci-archive:"+g.path("v3", imageFile)))

	g.declared += ", name: first"
	g.write("4")
	assert.Contains(t, g.fopack("build").exits(t, 1).stderr, "where the package belongs")

	testtool.Run(t, "umoci", "init", "--layout", g.path("empty"))
	testtool.Run(t, "umoci", "new", "--image", g.path("empty:it"))
	testtool.Run(t, "umoci", "insert", "--rootless", "--image", g.path("empty:it"), g.path("VERSION"), "/VERSION")
	g.declared = "pack: Image+Headless, base: '" + copyTo("oci:"+g.path("empty:it"), "empty") + "'"
	g.write("4")
	assert.Contains(t, g.fopack("build").exits(t, 1).stderr, "the base image lacks ld-linux-x86-64.so.2")
}

func TestImageGoesToNoPublicRepository(t *testing.T) {
	g := newServerGame(t, sample.Current, "pack: Image+Headless")
	open := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer open.Close()
	host := open.Listener.Addr().String()
	g.env = []string{"DOCKER_CONFIG=" + filepath.Dir(testtool.WriteFile(t, g.dir, "docker/config.json", `{"auths": {"`+host+`": {"auth": "Y2k6c2VjcmV0"}}}`))}
	g.build("1")
	assert.Contains(t, g.fopack("publish", "v1", "--image", host+"/server:1").exits(t, 1).stderr, "can be read without a login")
	send := func(method, tag, body string) int {
		request, err := http.NewRequestWithContext(t.Context(), method, open.URL+"/v2/server/manifests/"+tag, strings.NewReader(body))
		require.NoError(t, err)
		request.Header.Set("Content-Type", "application/vnd.oci.image.index.v1+json")
		response, err := open.Client().Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	assert.Equal(t, http.StatusNotFound, send(http.MethodHead, "1", ""))
	var pushed oci.Result
	require.NoError(t, json.Unmarshal([]byte(g.fopack("publish", "v1", "--image", host+"/server:1", "--allow-public", "--json").exits(t, 0).stdout), &pushed))

	// An index gives the image of the package's arch.
	for arch, exit := range map[string]int{"amd64": 0, "arm64": 1} {
		index := fmt.Sprintf(`{"schemaVersion": 2, "manifests": [{"digest": %q, "platform": {"os": "linux", "architecture": %q}}]}`, pushed.Digest, arch)
		require.Equal(t, http.StatusCreated, send(http.MethodPut, arch, index))
		g.declared = fmt.Sprintf("pack: Image+Headless, name: above, base: 'oci://%s/server@sha256:%x'", host, sha256.Sum256([]byte(index)))
		g.write("2")
		assert.Equal(t, exit == 1, strings.Contains(g.fopack("build").exits(t, exit).stderr, "has no image for linux/amd64"))
	}
}
