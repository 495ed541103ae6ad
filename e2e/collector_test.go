package e2e

import (
	"context"
	"net/http"
	"testing"
	"time"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/exporter/otlpexporter"
	"go.opentelemetry.io/collector/exporter/otlphttpexporter"

	"parley/e2e/internal/harness"
)

// collectorExporters starts the OpenTelemetry Collector's own exporters. Without
// their queue they return a request's final result, after their retries.
func collectorExporters(t *testing.T, in *harness.Ingest) map[string]exporter.Logs {
	t.Helper()
	start := func(factory exporter.Factory, settings map[string]any) exporter.Logs {
		settings["timeout"] = harness.Patience
		settings["sending_queue"] = map[string]any{"enabled": false}
		settings["retry_on_failure"] = map[string]any{"initial_interval": 50 * time.Millisecond, "max_interval": time.Second, "max_elapsed_time": harness.Patience}
		config := factory.CreateDefaultConfig()
		harness.Check(t, confmap.NewFromStringMap(settings).Unmarshal(config))
		logs, err := factory.CreateLogs(t.Context(), exportertest.NewNopSettings(factory.Type()), config)
		harness.Check(t, err)
		harness.Check(t, logs.Start(t.Context(), componenttest.NewNopHost()))
		t.Cleanup(func() { harness.Check(t, logs.Shutdown(context.Background())) })
		return logs
	}
	return map[string]exporter.Logs{
		"grpc":      start(otlpexporter.NewFactory(), map[string]any{"endpoint": in.GRPCAddr, "tls": map[string]any{"insecure": true}}),
		"http":      start(otlphttpexporter.NewFactory(), map[string]any{"endpoint": in.URL}),
		"http+json": start(otlphttpexporter.NewFactory(), map[string]any{"endpoint": in.URL, "encoding": "json"}),
		"grpc+zstd": start(otlpexporter.NewFactory(), map[string]any{"endpoint": in.GRPCAddr, "tls": map[string]any{"insecure": true}, "compression": "zstd"}),
		"http+zstd": start(otlphttpexporter.NewFactory(), map[string]any{"endpoint": in.URL, "compression": "zstd"}),
	}
}

func TestTheCollectorsExportersDeliver(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		for _, logs := range collectorExporters(t, s.Ingest) {
			// The text is beyond gRPC's default limit, and a rejection must not be retried.
			sender, c := harness.NewSender(), harness.Talk("c", noisyText(1, 5*mib))
			harness.Check(t, logs.ConsumeLogs(t.Context(), sender.Logs(append(c.Files(), c.Data[0].With("asz.lines", 0))...)))
			s.Query.Verified(t, sender, "c")
		}
	})
}

func TestTheCollectorsExportersRetryUntilTheStoreIsBack(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"grpc", "http"} {
		for _, status := range []int{http.StatusTooManyRequests, http.StatusBadGateway} {
			t.Run(name+" "+http.StatusText(status), func(t *testing.T) {
				s, proxy := onCluster(t)
				in := withoutIndexer().Ingest(t, proxy.Store)
				logs := collectorExporters(t, in)[name]
				outage := proxy.Inject(harness.Bulk, harness.Always, harness.Refuse(status))
				sender := harness.NewSender()
				done := make(chan error, 1)
				go func() { done <- logs.ConsumeLogs(t.Context(), sender.Logs(harness.Talk("c", "hi").Files()...)) }()
				in.Await(t, "to fail a request", func() bool { return in.Metric(t, "parley_ingest_requests_total") > 0 })
				outage.Lift()
				harness.Check(t, <-done)
				s.Query.Verified(t, sender, "c")
			})
		}
	}
}
