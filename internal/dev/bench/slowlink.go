package main

import (
	"io"
	"net"
	"sync"
	"time"
)

// slowLink forwards loopback connections to target. All that they send shares one rate.
func (b *bench) slowLink(target string, bytesPerSecond float64) net.Listener {
	listener, err := new(net.ListenConfig).Listen(b.ctx, "tcp", "127.0.0.1:0")
	must(err)
	pace := &pacer{bytesPerSecond: bytesPerSecond}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go b.forward(near, target, pace)
		}
	}()
	return listener
}

func (b *bench) forward(near net.Conn, target string, pace *pacer) {
	defer near.Close()
	far, err := new(net.Dialer).DialContext(b.ctx, "tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		for {
			n, err := io.CopyN(far, near, 256<<10)
			if err != nil {
				return
			}
			pace.wait(n)
		}
	}()
	_, _ = io.Copy(near, far)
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
