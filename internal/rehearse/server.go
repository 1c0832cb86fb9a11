package rehearse

import (
	"cmp"
	"context"
	"io"
	"net"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/packaged"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/updater"
	"github.com/fopack/fopack/internal/updater/channelkey"
)

// server is the new release, served under a throwaway key.
type server struct {
	*updater.Server
	offer *updater.Offer
	key   channelkey.Public
	// known is the compatibility string, or "". The offer has a stand-in then.
	known  string
	copies []*release.Release
}

func startServer(ctx context.Context, next *release.Release, dir string, options Options) (s *server, err error) {
	offer, err := updater.OpenOffer(ctx, next)
	if err != nil {
		return nil, err
	}
	s = &server{offer: offer, known: cmp.Or(offer.Compatibility, options.NewCompatibility)}
	offer.Compatibility = cmp.Or(s.known, "the new string")
	if err := s.copyOffer(ctx, dir, options.Jobs); err != nil {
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

// copyOffer serves from loose copies, which have been compared with release.json
// and are quick to read even if they came out of an archive.
func (s *server) copyOffer(ctx context.Context, dir string, jobs int) error {
	groups := [][]release.File{s.offer.Packs}
	for _, target := range s.offer.Targets() {
		groups = append(groups, s.offer.Own[target])
	}
	for i, files := range groups {
		into := filepath.Join(dir, strconv.Itoa(i))
		if err := (release.Tree{Files: files}).CopyTo(ctx, into); err != nil {
			return err
		}
		copies, err := release.Open(ctx, into)
		if err != nil {
			return err
		}
		s.copies = append(s.copies, copies)
		for at, file := range files {
			files[at], _ = copies.Find(file.Path)
			files[at].Where = file.Where
			if !s.offer.IsPack(file) {
				continue
			}
			// A client takes a whole pack on its hash alone, and finds a bad payload only in play.
			verify := func(pack *fores.Pack) error { return pack.Verify(ctx, fores.ReadOptions{Jobs: jobs}) }
			if err := packaged.ReadPack(files[at], verify); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *server) close() {
	if s.Server != nil {
		s.Close()
	}
	for _, copies := range s.copies {
		_ = copies.Close()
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
	return updater.Endpoint{Address: listener.Addr().String(), Keys: []channelkey.Public{s.key}}, func() { cancel(); <-stopped }, nil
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
