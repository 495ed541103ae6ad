package harness

import (
	"io"
	"net"
	"sync"
)

// relay passes TCP connections on to an address that may change, and can be cut.
type relay struct {
	net.Listener
	// targets returns the addresses to try for the next connection, in order.
	targets func() []string

	mu   sync.Mutex
	cut  bool
	open map[net.Conn]bool
}

func newRelay(t T, targets func() []string) *relay {
	t.Helper()
	listener, err := net.Listen("tcp", anyPort)
	Check(t, err)
	r := &relay{Listener: listener, targets: targets, open: map[net.Conn]bool{}}
	t.Cleanup(func() {
		_ = listener.Close()
		r.setCut(true)
	})
	go func() {
		for conn, err := r.Accept(); err == nil; conn, err = r.Accept() {
			go r.serve(conn)
		}
	}()
	return r
}

// setCut closes every connection, and refuses new ones until it is called with false.
func (r *relay) setCut(cut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut = cut
	for conn := range r.open {
		_ = conn.Close()
	}
}

// track reports whether the connection may stay open.
func (r *relay) track(conn net.Conn, open bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open[conn] = true
	if !open || r.cut {
		delete(r.open, conn)
		_ = conn.Close()
	}
	return r.open[conn]
}

func (r *relay) serve(caller net.Conn) {
	if !r.track(caller, true) {
		return
	}
	defer r.track(caller, false)
	for _, addr := range r.targets() {
		target, err := net.Dial("tcp", addr)
		if err != nil {
			continue
		}
		// Either side's end is the end of both.
		go func() {
			_, _ = io.Copy(target, caller)
			_ = target.Close()
		}()
		_, _ = io.Copy(caller, target)
		return
	}
}
