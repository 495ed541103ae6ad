package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"time"

	"parley/e2e/internal/harness"
)

// trial is one run of a measure or of a yardstick. It returns the time that counts.
type trial func() time.Duration

// interleave runs the trials in turn, so that all meet the same store and the same
// machine. It drops the first turns, which warm the store, and sets each trial's median.
func interleave(warmUps, repeats int, trials map[*time.Duration]trial) {
	times := map[*time.Duration][]time.Duration{}
	for turn := range warmUps + repeats {
		// A map's order varies, so no trial always follows the same one.
		for result, run := range trials {
			if took := run(); turn >= warmUps {
				times[result] = append(times[result], took)
			}
		}
	}
	for result, all := range times {
		*result = median(all)
	}
}

func median[V cmp.Ordered](values []V) V {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// timed returns how long the work takes. It collects this process's garbage first, so
// that no figure includes that.
func timed(t harness.T, work func() error) time.Duration {
	runtime.GC()
	began := time.Now()
	harness.Check(t, work())
	return time.Since(began)
}

// request is an HTTP request whose answer is read to the last byte and dropped.
type request struct {
	client harness.Client
	path   string
	// body makes it a POST of JSON.
	body []byte
	// status is the one wanted, by default 200.
	status int
}

func (r request) send(t harness.T) error {
	method := http.MethodGet
	if r.body != nil {
		method = http.MethodPost
		r.client = r.client.With("Content-Type", "application/json")
	}
	answer, err := r.client.Open(t.Context(), method, r.path, bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != cmp.Or(r.status, http.StatusOK) {
		return fmt.Errorf("%s answered %s", r.path, answer.Status)
	}
	// io.Discard would read 8 KiB at a time, on processors that the service needs.
	buffer := make([]byte, 256<<10)
	for err == nil {
		_, err = answer.Body.Read(buffer)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("read %s: %w", r.path, err)
}

func (r request) time(t harness.T) time.Duration {
	return timed(t, func() error { return r.send(t) })
}

func (r request) trial(t harness.T) trial {
	return func() time.Duration { return r.time(t) }
}

// bodiesRead is how many file bodies the work makes the service fetch from the store.
func bodiesRead(t harness.T, q *harness.Query, work func()) int {
	const metric = "parley_store_bodies_read_total"
	before := q.Metric(t, metric)
	work()
	return int(q.Metric(t, metric) - before)
}

// usage is processor time in a service and on the cluster, and the requests between them.
type usage struct{ own, cluster, requests float64 }

// usageSoFar takes nil for a service that has yet to start.
func usageSoFar(t harness.T, s harness.Store, service *harness.Service) (u usage) {
	if service != nil {
		u.own = service.Metric(t, "process_cpu_seconds_total")
		u.requests = service.Metric(t, "parley_store_http_requests_total")
	}
	if s.Kind == harness.Elastic {
		u.cluster = clusterSeconds(t, s)
	}
	return u
}

// cost records what the work takes for each of its units.
func (b *bench) cost(t harness.T, s harness.Store, service *harness.Service, measure string, units float64, work func()) {
	before := usageSoFar(t, s, service)
	work()
	b.noteCost(s.Kind, measure, units, before, usageSoFar(t, s, service))
}

func (b *bench) noteCost(kind harness.Kind, measure string, units float64, before, after usage) {
	text := fmt.Sprintf("%.3f CPU-s", (after.own-before.own)/units)
	// SQLite works inside the service.
	if kind == harness.Elastic {
		text += fmt.Sprintf(", %.3f in the store, %.1f requests", (after.cluster-before.cluster)/units, (after.requests-before.requests)/units)
	}
	b.costs.note(kind, measure, "%s", text)
}
