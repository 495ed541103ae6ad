package service

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync"
	"time"
)

// These bound how long a silent client holds a connection. Handlers set their own write deadlines,
// and may move the read deadline.
const (
	headerTimeout = 10 * time.Second
	readTimeout   = time.Minute
	// idleTimeout outlasts the 90 s of Go's clients, so that they close first.
	idleTimeout = 2 * time.Minute
)

// An HTTP/2 connection's window covers all its streams' windows. Otherwise the
// unread bodies of waiting requests would fill it, and block the requests ahead of them.
const (
	maxStreams   = 64
	streamWindow = 512 << 10
)

// Endpoint is an address to serve.
type Endpoint struct {
	// Protocol names it in the log, and its flag is --<protocol>-addr.
	Protocol string
	Addr     string
	Handler  http.Handler
}

// Serve answers on --http-addr, with /healthz, /readyz and /metrics in front of
// the handler, and on any more endpoints. When the context ends it fails
// readiness, drains, and returns nil. Requests do not inherit that context.
func (s *Service) Serve(ctx context.Context, handler http.Handler, ready Check, more ...Endpoint) error {
	endpoints := append([]Endpoint{{"http", s.settings.httpAddr, s.withHealth(handler, ready)}}, more...)
	listeners := make([]net.Listener, len(endpoints))
	addrs := map[string]string{}
	for i, e := range endpoints {
		listener, err := s.listen(e.Addr)
		if err != nil {
			return fmt.Errorf("listen on --%s-addr %s: %w", e.Protocol, e.Addr, err)
		}
		defer listener.Close()
		listeners[i] = listener
		addrs[e.Protocol] = listener.Addr().String()
	}
	s.tellParent(Status{Addrs: addrs, TLS: s.certificate != nil})

	var running sync.WaitGroup
	defer running.Wait()
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWatching()
	running.Go(func() { s.Guard.Watch(watching, s.Log) })
	running.Go(func() { s.watchCertificate(watching) })

	servers := make([]*http.Server, len(endpoints))
	failed := make(chan error, len(endpoints))
	for i, e := range endpoints {
		servers[i] = s.newServer(e.Handler)
		defer servers[i].Close()
		running.Go(func() { failed <- fmt.Errorf("serve %s: %w", e.Protocol, s.accept(servers[i], listeners[i])) })
		s.Log.Info().Str("protocol", e.Protocol).Stringer("addr", listeners[i].Addr()).Bool("tls", s.certificate != nil).Msg("listening")
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		s.drain(context.WithoutCancel(ctx), servers)
		return nil
	}
}

func (s *Service) listen(addr string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, err
	}
	if s.settings.auth.LoopbackOnly() && !resolved.IP.IsLoopback() {
		return nil, errors.New("the address is beyond loopback and there are no tokens; set --tokens-file, or --allow-anonymous to serve anyone who can connect")
	}
	return net.ListenTCP("tcp", resolved)
}

func (s *Service) newServer(handler http.Handler) *http.Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler:           handler,
		Protocols:         &protocols,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		IdleTimeout:       idleTimeout,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams:          maxStreams,
			MaxReceiveBufferPerStream:     streamWindow,
			MaxReceiveBufferPerConnection: maxStreams * streamWindow,
			SendPingTimeout:               readTimeout,
			WriteByteTimeout:              readTimeout,
		},
		ErrorLog: log.New(s.Log.With().Str("level", "warn").Logger(), "", 0),
	}
}

func (s *Service) accept(server *http.Server, listener net.Listener) error {
	if s.certificate == nil {
		return server.Serve(listener)
	}
	server.TLSConfig = s.tlsConfig()
	return server.ServeTLS(listener, "", "")
}

func (s *Service) drain(ctx context.Context, servers []*http.Server) {
	s.stopping.Store(true)
	s.Log.Info().Msg("shutting down")
	time.Sleep(time.Duration(s.settings.shutdownDelay))

	ctx, cancel := context.WithTimeout(ctx, time.Duration(s.settings.shutdownTimeout))
	defer cancel()
	var draining sync.WaitGroup
	for _, server := range servers {
		draining.Go(func() {
			if err := server.Shutdown(ctx); err != nil {
				s.Log.Warn().Err(err).Msgf("cutting off requests still under way; shutdownTimeout is %s", s.settings.shutdownTimeout)
			}
		})
	}
	draining.Wait()
}
