// Package otlp receives OTLP exports over gRPC and HTTP. Both transports only
// frame a message and an answer; the steps between are the same: authorize, read
// within the limits, count, decode, check the token's scope, and store.
package otlp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"golang.org/x/sync/semaphore"

	"parley/ingest/internal/intake"
	"parley/shared/audit"
	"parley/shared/auth"
	"parley/shared/format/wire"
	"parley/shared/panics"
)

// Sink stores the records of a push, as intake.Intake does.
type Sink interface {
	Push(ctx context.Context, records []wire.Incoming, patience time.Duration) (intake.Outcome, error)
}

// signal is what a request exports.
type signal string

const (
	signalLogs signal = "logs"
	// Metrics are acknowledged and dropped: a sender that is refused keeps them for ever.
	signalMetrics signal = "metrics"
)

// Receiver serves both transports within one memory budget.
type Receiver struct {
	config   Config
	sink     Sink
	refusals Refusals
	guard    *auth.Guard
	audit    *audit.Log
	// log is sampled, since one broken sender or store fails every request.
	log zerolog.Logger

	budget         *budget
	claims         *semaphore.Weighted
	protobuf, json *encoding
	shapes         map[signal]shape
	requests       *prometheus.CounterVec
	seconds        *prometheus.HistogramVec
}

// New returns a Receiver that hands what it receives to the sink.
func New(c Config, sink Sink, refusals Refusals, guard *auth.Guard, auditLog *audit.Log, log zerolog.Logger, registry prometheus.Registerer) *Receiver {
	logs, metrics := requestShapes()
	factory := promauto.With(registry)
	rc := &Receiver{
		config:   c,
		sink:     sink,
		refusals: refusals,
		guard:    guard,
		audit:    auditLog,
		claims:   semaphore.NewWeighted(maxClaims),
		log:      log.Sample(&zerolog.BurstSampler{Burst: 20, Period: time.Second}),
		budget:   newBudget(c.AdmissionBytes, time.Duration(c.AdmissionWait)),
		protobuf: protobufEncoding(),
		json:     jsonEncoding(),
		shapes:   map[signal]shape{signalLogs: logs, signalMetrics: metrics},
		requests: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "parley_ingest_requests_total", Help: "Export requests by how they were answered.",
		}, []string{"protocol", "signal", "outcome"}),
		seconds: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "parley_ingest_request_seconds", Help: "Time from an export request's headers to its answer.",
			Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60},
		}, []string{"protocol", "signal"}),
	}
	// rate() misses a series' first event unless the series already exists at zero.
	for _, outcome := range alerted {
		rc.requests.WithLabelValues("grpc", string(signalLogs), outcome)
		rc.requests.WithLabelValues("http", string(signalLogs), outcome)
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "parley_ingest_admitted_bytes", Help: "Memory reserved by requests under way, to compare with admissionBytes.",
	}, rc.budget.reserved)
	return rc
}

// call is an export request as its transport presents it.
type call struct {
	protocol string
	signal   signal
	request  *http.Request
	body     *pacedBody
	// open is called once. Of a request that is not authorized, only the claim is read.
	open func() (*message, error)
}

// export returns the encoded response to a call, and records it in the log and the metrics.
func (rc *Receiver) export(c call) ([]byte, error) {
	start := time.Now()
	var outcome intake.Outcome
	var response []byte
	err := panics.Catch(func() (err error) {
		outcome, response, err = rc.handle(c)
		return err
	})
	if p, ok := errors.AsType[*panics.Error](err); ok {
		rc.log.Error().Str("panic", fmt.Sprint(p.Value)).Bytes("stack", p.Stack).Msg("a request caused a panic")
		err = errors.New("internal error; the log of parley-ingest has the cause")
	}
	rc.account(c, outcome, err, time.Since(start))
	return response, err
}

func (rc *Receiver) handle(c call) (outcome intake.Outcome, response []byte, err error) {
	caller, err := rc.guard.Authorize(c.request, auth.Push)
	if err != nil {
		rc.auditRefusal(c, caller, err, rc.noteUnauthorized(c, err))
		return outcome, nil, err
	}
	grant := caller.Grant(auth.Push, nil)
	m, err := c.open()
	defer func() {
		rc.noteRefused(c, grant, m, err)
		if scope, outside := errors.AsType[scopeError](err); outside {
			rc.auditRefusal(c, caller, err, scope.senders...)
		}
	}()
	if err != nil {
		return outcome, nil, err
	}
	ctx, cancel := context.WithDeadline(c.request.Context(), m.body.deadline)
	defer cancel()
	outcome, err = rc.receive(ctx, c.signal, m, grant)
	if err != nil {
		return outcome, nil, err
	}
	response, err = m.encoding.response(outcome)
	return outcome, response, err
}

func (rc *Receiver) receive(ctx context.Context, s signal, m *message, grant *auth.Grant) (none intake.Outcome, err error) {
	memory := &reservation{budget: rc.budget}
	defer memory.release()
	data, err := m.read(ctx, rc.config.MaxRequestBytes, memory)
	if err != nil {
		return none, err
	}
	elements := counter{maxRecords: int(rc.config.MaxRequestRecords)}
	if err := m.encoding.count(&elements, data, rc.shapes[s]); err != nil {
		return none, err
	}
	if s == signalMetrics {
		return none, undecodable(m.encoding.checkMetrics(data))
	}
	if err := memory.resize(ctx, int64(len(data))*m.encoding.copies+elements.cost()); err != nil {
		return none, err
	}
	request := plogotlp.NewExportRequest()
	if err := m.encoding.decodeLogs(request, data); err != nil {
		return none, undecodable(err)
	}
	records := wire.Receive(request.Logs())
	if err := checkScope(grant, records); err != nil {
		return none, err
	}
	return rc.sink.Push(ctx, records, memory.patience())
}

func undecodable(err error) error {
	if err == nil {
		return nil
	}
	// The JSON decoder goes on to quote the request, which may be a transcript.
	cause, _, _ := strings.Cut(err.Error(), ", error found in ")
	return fmt.Errorf("%w: it is not an OTLP export request: %s", errMalformed, cause)
}

func (rc *Receiver) account(c call, o intake.Outcome, err error, took time.Duration) {
	outcome := outcomeSuccess
	if o.Rejected > 0 {
		outcome = outcomePartial
	}
	if err != nil {
		level := zerolog.WarnLevel
		outcome = refusalFor(err).outcome
		if outcome == outcomeUnavailable {
			level = zerolog.ErrorLevel
		}
		rc.log.WithLevel(level).Err(err).Str("protocol", c.protocol).Str("signal", string(c.signal)).
			Str("peer", c.request.RemoteAddr).Str("outcome", outcome).Msg("refused a request")
	}
	rc.requests.WithLabelValues(c.protocol, string(c.signal), outcome).Inc()
	rc.seconds.WithLabelValues(c.protocol, string(c.signal)).Observe(took.Seconds())
}

// boundWrite keeps a client that does not read its answer from holding the handler.
func (rc *Receiver) boundWrite(w http.ResponseWriter) {
	// This fails only on a closed connection, and then so does the write.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Duration(rc.config.StallTimeout)))
}
