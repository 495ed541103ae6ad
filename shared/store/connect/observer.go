package connect

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"parley/shared/store"
)

// observer implements [store.Observer].
type observer struct {
	log          zerolog.Logger
	duration     *prometheus.HistogramVec
	failures     *prometheus.CounterVec
	openScrolls  prometheus.Gauge
	bodies       prometheus.Counter
	bodyBytes    prometheus.Counter
	httpRequests prometheus.Counter
}

func newObserver(r prometheus.Registerer, log zerolog.Logger) *observer {
	with := promauto.With(r)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &observer{
		log: log,
		duration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "parley_store_request_duration_seconds",
			Help:    "Time that a write, or one page of a read, waited for the store, retries included.",
			Buckets: []float64{.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60},
		}, []string{"operation"}),
		failures: with.NewCounterVec(prometheus.CounterOpts{
			Name: "parley_store_errors_total",
			Help: "Store operations that failed, leaving out those whose caller had left.",
		}, []string{"operation"}),
		openScrolls:  with.NewGauge(prometheus.GaugeOpts{Name: "parley_store_open_scrolls", Help: "Elasticsearch scrolls that this process holds open."}),
		bodies:       counter("parley_store_bodies_read_total", "File bodies fetched from the store."),
		bodyBytes:    counter("parley_store_body_bytes_read_total", "Size of the file bodies fetched from the store, as compressed there."),
		httpRequests: counter("parley_store_http_requests_total", "HTTP requests sent to Elasticsearch, retries included."),
	}
}

func (m *observer) Operation(ctx context.Context, name string, took time.Duration, err error) {
	m.duration.WithLabelValues(name).Observe(took.Seconds())
	// Looked up even on success, so that the series is there before its first error.
	failures := m.failures.WithLabelValues(name)
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) && !errors.Is(err, store.ErrGone) {
		failures.Inc()
	}
}

func (m *observer) BodyRead(bytes int) {
	m.bodies.Inc()
	m.bodyBytes.Add(float64(bytes))
}

func (m *observer) Request()              { m.httpRequests.Inc() }
func (m *observer) Scrolls(delta float64) { m.openScrolls.Add(delta) }
func (m *observer) Changed(what string)   { m.log.Info().Str("change", what).Msg("changed the schema") }
