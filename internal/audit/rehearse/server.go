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
	known  string
	copies []*release.Release // nil for a file that is served from where it lies
}

func serveNew(ctx context.Context, next *release.Release, dir string, options Options) (*server, error) {
	offer, err := updater.OpenOffer(ctx, next)
	if err != nil {
		return nil, err
	}
	if err := checkGiven("new", options.NewCompatibility, offer.Compatibility); err != nil {
		return nil, err
	}
	return startServer(ctx, offer, options.NewCompatibility, dir, options.Jobs)
}

// startServer takes the compatibility string for an offer that does not tell its own.
func startServer(ctx context.Context, offer *updater.Offer, compatibility, dir string, jobs int) (s *server, err error) {
	s = &server{offer: offer, known: cmp.Or(offer.Compatibility, compatibility)}
	offer.Compatibility = cmp.Or(s.known, "the new string")
	if err := s.prepareOffer(ctx, dir, jobs); err != nil {
		s.close()
		return nil, err
	}
	secret := channelkey.Generate()
	s.key = secret.Public()
	if s.Server, err = updater.NewServer(offer, updater.ServerOptions{Secret: secret}); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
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
	s.copies = make([]*release.Release, len(files))
	return parallel.Each(ctx, jobs, len(files), func(i int) (err error) {
		file := files[i]
		if diskPath(*file) != "" {
			err = checkListed(*file)
		} else {
			s.copies[i], err = unpack(ctx, file, filepath.Join(dir, strconv.Itoa(i)))
		}
		if err != nil || !isPack[i] {
			return err
		}
		// A client takes a whole pack on its hash alone, and finds a bad payload only in play.
		return contents.ReadPack(*file, func(pack *fores.Pack) error { return pack.Verify(ctx, fores.ReadOptions{Jobs: jobs}) })
	})
}

// unpack copies a file into dir and points it at the copy, which lasts until the result is closed.
func unpack(ctx context.Context, file *content.File, dir string) (*release.Release, error) {
	if err := (release.Tree{Files: []content.File{*file}}).CopyTo(ctx, dir); err != nil {
		return nil, err
	}
	copies, err := release.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	where := file.Where
	*file, _ = copies.Find(file.Path)
	file.Where = where
	return copies, nil
}

func (s *server) close() {
	if s.Server != nil {
		s.Close()
	}
	for _, copies := range s.copies {
		if copies != nil {
			_ = copies.Close()
		}
	}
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
