package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/internal/update/updater"
)

const (
	clientAndServer = `      - {target: Client, platform: Linux, arch: x64, pack: Raw}
      - {target: Server, platform: Linux, arch: x64, pack: Raw}`
	shippedClient = "dist/release/Game-Client-PublicGame-Linux"

	crowdSize    = 500
	crowdPack    = 2 << 20
	crowdTimeout = 2 * time.Minute
)

func benchUpdater(b *bench) {
	benchOneClient(b)
	b.sh("rm -rf ./*")
	benchCrowd(b)
}

func benchOneClient(b *bench) {
	server, _, stop := b.serve(b.mixed())
	defer stop()
	update := fmt.Sprintf("fopack update client/MyGame --server %s --server-key %s --compatibility %s",
		server.Address, server.Keys[0], sample.Compatibility)

	web := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(b.work, shippedClient))))
	defer web.Close()
	curl := "curl --silent --fail --noproxy '*' --output plain.fores " + web.URL + "/Resources/mixed.fores"
	const pack = "client/Resources/mixed.fores"
	whole := b.compare("Download of the pack *mixed* on loopback",
		job{label: "`fopack update`: download, verify, sync", before: "rm " + pack, script: update, output: pack},
		job{label: "`curl`, `sync`", before: "rm -f plain.fores", script: curl + "; sync plain.fores", output: "plain.fores"},
		job{label: "`curl` alone", before: "rm -f plain.fores", script: curl, output: "plain.fores"})
	b.atLeast("`update`, speed against plain HTTP to a synced file", "%.2fx", 0.5, whole[0].timesAsFast(whole[1]))

	var idle updater.Outcome
	must(json.Unmarshal([]byte(b.sh(update+" --json")), &idle))
	b.atMost("Up-to-date client, traffic", "%.0f bytes", 2000, float64(idle.Received+idle.Sent))
}

// serve builds a game with a pack of the tree, copies its client to "client", and serves it from disk.
func (b *bench) serve(tree string) (server updater.Endpoint, pid int, stop func()) {
	b.game(clientAndServer, tree)
	b.sh("fopack build --compatibility " + sample.Compatibility + "; cp -r " + shippedClient + " client")
	b.write("channel.key", sample.ChannelSecret)
	command := b.command("exec fopack serve dist/release --listen 127.0.0.1:0 --secret-key channel.key --json --quiet")
	stdout, err := command.StdoutPipe()
	must(err)
	must(command.Start())
	var started struct {
		Address string `json:"address"`
		Key     string `json:"server_key"`
	}
	must(json.NewDecoder(stdout).Decode(&started))
	keys, err := channelkey.ParsePins(started.Key)
	must(err)
	return updater.Endpoint{Address: started.Address, Keys: keys, Timeout: crowdTimeout}, command.Process.Pid, func() {
		_ = command.Process.Signal(syscall.SIGTERM)
		_ = command.Wait()
	}
}

// benchCrowd updates installed clients that share one install, which lacks a pack.
// They run in this process, which has the memory that 500 processes would not.
func benchCrowd(b *bench) {
	writeFile(filepath.Join(b.work, "crowd", "noise.bin"), sample.Noise("crowd", crowdPack))
	server, serverPID, stop := b.serve(filepath.Join(b.work, "crowd"))
	defer stop()
	b.sh("rm client/Resources/crowd.fores")
	client, err := install.Locate(filepath.Join(b.work, "client", "MyGame"))
	must(err)
	ctx, cancel := context.WithTimeout(b.ctx, crowdTimeout)
	defer cancel()
	var connected, finished sync.WaitGroup
	var failures atomic.Int64
	connected.Add(crowdSize)
	start := time.Now()
	for i := range crowdSize {
		disk := gatedDisk{arrive: sync.OnceFunc(connected.Done), all: &connected}
		held := install.Options{Root: filepath.Join(b.work, "roots", strconv.Itoa(i)), Disk: disk}
		finished.Go(func() {
			defer disk.arrive()
			outcome, err := updater.Update(ctx, client, updater.Options{Server: server, Compatibility: sample.Compatibility, Install: held})
			if err != nil || outcome.Fetched < crowdPack {
				fmt.Fprintln(os.Stderr, "bench: a client failed:", outcome.Result, err)
				failures.Add(1)
			}
		})
	}
	finished.Wait()
	peak := peakMemory(serverPID)
	printTable(fmt.Sprintf("%d clients that fetch %s each, all connected at once", crowdSize, megabytes(crowdPack)), [][]string{
		{"Wall", "Failures", "Server's peak memory"},
		{seconds(time.Since(start)), fmt.Sprint(failures.Load()), megabytes(peak)},
	})
	b.atMost("500 clients at once, failures", "%.0f", 0, float64(failures.Load()))
	b.atMost("500 clients at once, server's memory", "%.0f MB", 256, float64(peak)/1e6)
}

// gatedDisk holds a client that is about to download until all the others are too.
type gatedDisk struct {
	install.System
	arrive func()
	all    *sync.WaitGroup
}

func (d gatedDisk) Open(path string) (install.File, error) {
	d.arrive()
	d.all.Wait()
	return d.System.Open(path)
}

func peakMemory(pid int) int64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(err)
	kibibytes, err := strconv.ParseInt(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 10, 64)
	must(err)
	return kibibytes << 10
}
