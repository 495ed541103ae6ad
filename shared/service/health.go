package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// readyTimeout lets a readiness probe get its answer before it times out.
const readyTimeout = 3 * time.Second

// NotReady begins the body of a failed probe. The reason follows it.
const NotReady = "not ready: "

// Check returns why the service cannot do its work, or nil.
type Check func(context.Context) error

// Readiness returns the check as /readyz applies it: bounded in time, and failing
// from the moment that shutdown begins.
func (s *Service) Readiness(check Check) Check {
	return func(ctx context.Context) error {
		if s.stopping.Load() {
			return errors.New("shutting down")
		}
		ctx, cancel := context.WithTimeout(ctx, readyTimeout)
		defer cancel()
		return check(ctx)
	}
}

// withHealth answers /healthz, /readyz and /metrics. It is not a ServeMux, which would
// clean the other paths, where "//" and ".." can be part of a conversation's id.
func (s *Service) withHealth(next http.Handler, ready Check) http.Handler {
	own := map[string]http.Handler{
		"/healthz": probe(func(context.Context) error { return nil }),
		"/readyz":  probe(s.Readiness(ready)),
		"/metrics": promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{}),
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.stopping.Load() && r.ProtoMajor == 1 {
			// Clients drop their connections while this process still answers. Otherwise
			// one could send a request just as its idle connection is closed.
			w.Header().Set("Connection", "close")
		}
		handler, ok := own[r.URL.Path]
		if !ok {
			next.ServeHTTP(w, r)
			return
		}
		if err := s.Guard.CheckOrigin(r); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	})
}

func probe(check Check) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := check(r.Context()); err != nil {
			http.Error(w, NotReady+err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
