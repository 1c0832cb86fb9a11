package rehearse

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/updater"
)

// server is a release, served under a throwaway key.
type server struct {
	*updater.Server
	offer *updater.Offer
	key   channelkey.Public
	// known is the compatibility string, or "". The offer has a stand-in then.
	known string
	name  string // of its package
}

func startServer(ctx context.Context, offer *updater.Offer, compatibility, dir string, jobs int) (s *server, err error) {
	secret := channelkey.Generate()
	s = &server{offer: offer, key: secret.Public(), known: cmp.Or(offer.Compatibility, compatibility)}
	offer.Compatibility = cmp.Or(s.known, "the new string")
	if err = s.prepareOffer(ctx, dir, jobs); err == nil {
		s.Server, err = updater.NewServer(offer, updater.ServerOptions{Secret: secret})
	}
	return s, err
}

// prepareOffer leaves the offer with loose files, which are quick to read at any offset, and checks them.
func (s *server) prepareOffer(ctx context.Context, dir string, jobs int) error {
	var files []*content.File
	for _, group := range slices.Concat([][]content.File{s.offer.Packs}, slices.Collect(maps.Values(s.offer.Own))) {
		for i := range group {
			files = append(files, &group[i])
		}
	}
	slices.SortFunc(files, func(a, b *content.File) int { return cmp.Compare(a.Where, b.Where) })
	isPack := make([]bool, len(files))
	for i, file := range files {
		isPack[i] = s.offer.IsPack(*file)
	}
	return parallel.Each(ctx, jobs, len(files), func(i int) (err error) {
		file := files[i]
		if diskPath(*file) != "" {
			err = release.CheckListed(*file)
		} else {
			err = unpack(ctx, file, filepath.Join(dir, strconv.Itoa(i)))
		}
		if err != nil || !isPack[i] {
			return err
		}
		// A client takes a whole pack on its hash alone, and finds a bad payload only in play.
		return contents.ReadPack(*file, func(pack *fores.Pack) error { return pack.Verify(ctx, fores.ReadOptions{Jobs: jobs}) })
	})
}

// unpack copies a file into dir and points it at the copy.
func unpack(ctx context.Context, file *content.File, dir string) error {
	if err := (release.Tree{Files: []content.File{*file}}).CopyTo(ctx, dir); err != nil {
		return err
	}
	copied, err := content.Stat(file.Path, filepath.Join(dir, file.Path))
	copied.Where = file.Where
	*file = copied
	return err
}

// listen serves on a port of its own until stop is called. Unless cutAfter is
// zero, the connection that sends that byte ends with it.
func (s *server) listen(ctx context.Context, cutAfter int64) (endpoint updater.Endpoint, stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return endpoint, nil, fault.Unavailablef("%w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		s.Serve(ctx, &cuttingListener{Listener: listener, cutAfter: cutAfter})
		close(stopped)
	}()
	endpoint = updater.Endpoint{Address: listener.Addr().String(), Keys: []channelkey.Public{s.key}}
	return endpoint, func() { cancel(); <-stopped }, nil
}

type cuttingListener struct {
	net.Listener
	cutAfter int64
	sent     atomic.Int64 // over all connections
}

func (l *cuttingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return cuttingConn{conn.(*net.TCPConn), l}, nil
}

type cuttingConn struct {
	*net.TCPConn
	listener *cuttingListener
}

func (c cuttingConn) Write(p []byte) (int, error) {
	left := c.listener.cutAfter - c.listener.sent.Add(int64(len(p))) + int64(len(p))
	if left <= 0 || left > int64(len(p)) {
		return c.TCPConn.Write(p)
	}
	n, _ := c.TCPConn.Write(p[:left-1])
	// A plain close could take sent bytes with it, and the count would vary from run to run.
	_ = c.CloseWrite()
	_, _ = io.Copy(io.Discard, c.TCPConn)
	return n, net.ErrClosed
}
