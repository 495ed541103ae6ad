package document

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"parley/query/internal/trace"
)

// Service opens views, and times the stages of their documents.
type Service struct {
	stageSeconds *prometheus.HistogramVec
}

// New returns a service, and registers its metric.
func New(registry prometheus.Registerer) *Service {
	return &Service{promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "parley_view_stage_duration_seconds",
		Help:    "Time that views spent in each stage.",
		Buckets: prometheus.ExponentialBuckets(0.002, 3, 11),
	}, []string{"stage"})}
}

// stage is a step of a view, with its name in metrics and its name in traces.
type stage struct {
	label, operation string
}

var (
	stageMetadata = stage{"metadata", "Read metadata from the store"}
	stageRounds   = stage{"read_rounds", "Read rounds from the store"}
	stageFold     = stage{"fold", "Fold rounds"}
	stageFiles    = stage{"read_files", "Read data files from the store"}
	stageBuild    = stage{"build", "Build the document"}
	stageText     = stage{"read_text", "Read the text of a talk from the store"}
	stageRender   = stage{"render", "Render the document"}
)

type endStage func(err error, format string, args ...any)

// begin starts timing a stage, and returns the call that ends it.
func (s *Service) begin(ctx context.Context, st stage) endStage {
	start := time.Now()
	_, span := trace.Start(ctx, st.operation)
	return func(err error, format string, args ...any) {
		span.End(err, format, args...)
		if err == nil {
			s.stageSeconds.WithLabelValues(st.label).Observe(time.Since(start).Seconds())
		}
	}
}
