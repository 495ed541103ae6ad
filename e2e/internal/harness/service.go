package harness

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const anyPort = "127.0.0.1:0"

// Service is a running ingest or query process, with a client of its HTTP address.
type Service struct {
	*Process
	Client
}

// Query is a running parley-query.
type Query struct {
	Service
}

// Ingest is a running parley-ingest.
type Ingest struct {
	Service
	Exporter
}

// Query starts parley-query on a free port and waits until it is ready.
func (s *Suite) Query(t T, store Store, args ...string) *Query {
	t.Helper()
	q := s.StartQuery(t, store, args...)
	q.AwaitReady(t)
	return q
}

// Ingest starts parley-ingest on free ports and waits until it is ready.
func (s *Suite) Ingest(t T, store Store, args ...string) *Ingest {
	t.Helper()
	in := s.StartIngest(t, store, args...)
	in.AwaitReady(t)
	return in
}

// StartQuery is Query, but waits only until the process listens.
func (s *Suite) StartQuery(t T, store Store, args ...string) *Query {
	t.Helper()
	return &Query{s.startService(t, "parley-query", store, args)}
}

// StartIngest is Ingest, but waits only until the process listens.
func (s *Suite) StartIngest(t T, store Store, args ...string) *Ingest {
	t.Helper()
	service := s.startService(t, "parley-ingest", store, append([]string{"--grpc-addr", anyPort}, args...))
	return &Ingest{service, NewExporter(t, service.Client, service.Addr(t, "grpc"))}
}

// startService gives the service a client that trusts its --tls-cert, if it has one.
func (s *Suite) startService(t T, name string, store Store, args []string) Service {
	t.Helper()
	p := Start(t, s.Command(t, name, slices.Concat(store.Args(), []string{"--http-addr", anyPort}, args)...))
	i := slices.Index(args, "--tls-cert")
	if i < 0 {
		return Service{p, NewClient("http://"+p.Addr(t, "http"), nil)}
	}
	return Service{p, NewClient("https://"+p.Addr(t, "http"), trusting(t, args[i+1]))}
}

func trusting(t T, caFile string) *tls.Config {
	t.Helper()
	pem, err := os.ReadFile(caFile)
	Check(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pem)
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
}

// Ready reports whether /readyz answers 200.
func (s *Service) Ready(t T) bool {
	r, err := s.Do(t.Context(), http.MethodGet, "/readyz", nil)
	return err == nil && r.StatusCode == http.StatusOK
}

// AwaitReady waits until /readyz answers 200.
func (s *Service) AwaitReady(t T) {
	t.Helper()
	s.Await(t, "to be ready", func() bool { return s.Ready(t) })
}

// Metric sums the series of a metric that have all the given name=value labels.
// A histogram gives its count. A metric that is not exposed is 0.
func (s *Service) Metric(t T, name string, labels ...string) float64 {
	t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(s.Get(t, "/metrics").Want(t, http.StatusOK).Text()))
	Check(t, err)
	var sum float64
	for _, m := range families[name].GetMetric() {
		matched := 0
		for _, pair := range m.GetLabel() {
			if slices.Contains(labels, pair.GetName()+"="+pair.GetValue()) {
				matched++
			}
		}
		if matched == len(labels) {
			sum += m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return sum
}
