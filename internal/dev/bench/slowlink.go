package main

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A link counts the bytes that cross it.
type link struct {
	net.Listener
	sent, received atomic.Int64
}

type countingWriter struct {
	io.Writer
	count *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.count.Add(int64(len(p)))
	return w.Writer.Write(p)
}

// slowLink forwards loopback connections to target. All that they send shares one rate.
func (b *bench) slowLink(target string, bytesPerSecond float64) *link {
	listener, err := new(net.ListenConfig).Listen(b.ctx, "tcp", "127.0.0.1:0")
	must(err)
	l, pace := &link{Listener: listener}, &pacer{bytesPerSecond: bytesPerSecond}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go b.forward(l, near, target, pace)
		}
	}()
	return l
}

func (b *bench) forward(l *link, near net.Conn, target string, pace *pacer) {
	defer near.Close()
	far, err := new(net.Dialer).DialContext(b.ctx, "tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		for {
			n, err := io.CopyN(countingWriter{far, &l.sent}, near, 256<<10)
			if err != nil {
				return
			}
			pace.wait(n)
		}
	}()
	_, _ = io.Copy(countingWriter{near, &l.received}, far)
}

type pacer struct {
	bytesPerSecond float64
	mu             sync.Mutex
	free           time.Time // when the link will have carried all that it was given
}

func (p *pacer) wait(n int64) {
	p.mu.Lock()
	// A little credit makes up for sleeps that run over.
	if earliest := time.Now().Add(-10 * time.Millisecond); p.free.Before(earliest) {
		p.free = earliest
	}
	p.free = p.free.Add(time.Duration(float64(n) / p.bytesPerSecond * float64(time.Second)))
	delay := time.Until(p.free)
	p.mu.Unlock()
	time.Sleep(delay)
}
