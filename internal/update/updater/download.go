package updater

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/update/wire"
)

// Requests grow on a fast link and shrink on a slow one, so that a server's
// ping never waits long behind data: the engine drops a client that is late.
const (
	minChunk     = 16 << 10
	maxChunk     = defaultPortion
	quickReply   = 500 * time.Millisecond
	slowReply    = 2 * time.Second
	windowChunks = 4  // bytes in flight, in chunks of the current size
	maxRequests  = 16 // requests in flight, which matters for small ranges

	// minProgress is the least file data for which a client waits another
	// timeout. Pings and a trickle do not keep it waiting.
	minProgress = 1 << 10
)

// span is a range of a file.
type span struct{ offset, size int64 }

// chunk is a span that has been asked for. Its buffer exists before its reply
// arrives, so receiving never waits for the caller.
type chunk struct {
	entry  *wire.Entry
	span   span
	data   []byte
	issued time.Time
	full   chan struct{}
}

// download reads spans of one file, back to back.
type download struct {
	session  *session
	entry    *wire.Entry
	progress func(int64)

	unasked []span
	waiting []*chunk
	window  int64 // bytes of the waiting chunks
	current []byte
	unread  []byte
	spare   [][]byte
	err     error
}

// fetch returns a reader of the spans' bytes. Adjacent spans share requests.
func (s *session) fetch(entry *wire.Entry, spans []span, progress func(int64)) *download {
	d := &download{session: s, entry: entry, progress: progress}
	for _, next := range spans {
		last := len(d.unasked) - 1
		switch {
		case next.size == 0:
		case last >= 0 && d.unasked[last].offset+d.unasked[last].size == next.offset:
			d.unasked[last].size += next.size
		default:
			d.unasked = append(d.unasked, next)
		}
	}
	return d
}

func (d *download) Read(p []byte) (int, error) {
	if err := d.fill(); err != nil {
		return 0, err
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

// WriteTo lets io.Copy write whole chunks without another copy.
func (d *download) WriteTo(w io.Writer) (total int64, err error) {
	for {
		if err := d.fill(); errors.Is(err, io.EOF) {
			return total, nil
		} else if err != nil {
			return total, err
		}
		n, err := w.Write(d.unread)
		total, d.unread = total+int64(n), d.unread[n:]
		if err != nil {
			return total, err
		}
	}
}

// fill moves on to the next chunk. What arrived before a failure is still
// handed out, so that the next run need not fetch it.
func (d *download) fill() error {
	for len(d.unread) == 0 {
		if d.err != nil {
			return d.err
		}
		if cap(d.current) > 0 {
			d.spare, d.current = append(d.spare, d.current), nil
		}
		d.askAhead()
		if len(d.waiting) == 0 {
			return io.EOF
		}
		next := d.waiting[0]
		d.err = d.session.await(next)
		d.waiting, d.window = d.waiting[1:], d.window-next.span.size
		d.current, d.unread = next.data, next.data
		d.progress(int64(len(next.data)))
	}
	return nil
}

func (d *download) askAhead() {
	size := int64(d.session.chunkSize)
	for len(d.unasked) > 0 && len(d.waiting) < maxRequests && d.window+size <= windowChunks*size {
		rest := &d.unasked[0]
		part := span{rest.offset, min(rest.size, size)}
		rest.offset, rest.size = rest.offset+part.size, rest.size-part.size
		if rest.size == 0 {
			d.unasked = d.unasked[1:]
		}
		next := &chunk{entry: d.entry, span: part, data: d.buffer(part.size), issued: time.Now(), full: make(chan struct{})}
		d.waiting, d.window = append(d.waiting, next), d.window+part.size
		d.session.ask(next)
	}
}

func (d *download) buffer(size int64) []byte {
	for len(d.spare) > 0 {
		spare := d.spare[0]
		d.spare = d.spare[1:]
		if int64(cap(spare)) >= size {
			return spare[:0]
		}
	}
	return make([]byte, 0, size)
}

// ask requests what the chunk still lacks.
func (s *session) ask(c *chunk) {
	s.asking.Lock()
	defer s.asking.Unlock()
	s.asked = append(s.asked, c)
	held := int64(len(c.data))
	// Replies that are on their way still count, so a broken connection is
	// left for the receiving side to report.
	_ = s.conn.Send(wire.FileRequest{
		Index:  c.entry.Index,
		Offset: uint64(c.span.offset + held),
		Size:   uint64(c.span.size - held),
		Hash:   c.entry.Hash,
	})
}

// await returns when the chunk is full, or when nothing more will be added to it.
func (s *session) await(c *chunk) error {
	timeout := time.NewTicker(s.endpoint.Timeout)
	defer timeout.Stop()
	for seen := s.payload.Load(); ; {
		select {
		case <-c.full:
			s.adapt(c)
			return nil
		case <-s.ended:
			if int64(len(c.data)) == c.span.size {
				return nil
			}
			return s.err
		case <-timeout.C:
			now := s.payload.Load()
			if now-seen < minProgress {
				s.close()
				return s.broken(fmt.Errorf("%s has stalled for %s", c.entry.Name, s.endpoint.Timeout))
			}
			seen = now
		}
	}
}

func (s *session) adapt(c *chunk) {
	switch took := time.Since(c.issued); {
	case took > slowReply:
		s.chunkSize = max(s.chunkSize/2, minChunk)
	case took < quickReply && c.span.size >= int64(s.chunkSize):
		s.chunkSize = min(s.chunkSize*2, maxChunk)
	}
}

// keepAlive asks for no bytes now and then, so that a server does not take a
// client that is checking a large pack for idle. A ping could have the wrong form.
func (s *session) keepAlive() {
	ticker := time.NewTicker(min(s.endpoint.Timeout, DefaultTimeout))
	defer ticker.Stop()
	for len(s.entries) > 0 {
		select {
		case <-ticker.C:
			s.ask(&chunk{entry: &s.entries[0], full: make(chan struct{})})
		case <-s.ended:
			return
		}
	}
}

func (s *session) receive() {
	defer close(s.ended)
	for s.err == nil {
		reply, err := expect[wire.FileData](s)
		if err != nil {
			s.err = s.broken(err)
			return
		}
		s.err = s.deliver(reply)
	}
}

func (s *session) deliver(reply wire.FileData) error {
	c := s.oldestAsked()
	if c == nil {
		return fault.Inputf("%s sent file data that was not asked for", s.endpoint.Address)
	}
	lacking := int(c.span.size) - len(c.data)
	if reply.Size < min(1, lacking) || reply.Size > lacking {
		return fault.Inputf("%s: the server answered a request for %d bytes with %d", c.entry.Name, lacking, reply.Size)
	}
	for end := len(c.data) + reply.Size; len(c.data) < end; {
		n, err := reply.Data.Read(c.data[len(c.data):end])
		c.data = c.data[:len(c.data)+n]
		s.payload.Add(int64(n))
		if err != nil && len(c.data) < end {
			return s.broken(err)
		}
	}
	if reply.Size < lacking {
		s.ask(c) // the server's portion is smaller than the chunk
	} else {
		close(c.full)
	}
	return nil
}

func (s *session) oldestAsked() *chunk {
	s.asking.Lock()
	defer s.asking.Unlock()
	if len(s.asked) == 0 {
		return nil
	}
	oldest := s.asked[0]
	s.asked = s.asked[1:]
	return oldest
}
