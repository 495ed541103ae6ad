package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	rpc "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"parley/ingest/internal/intake"
	"parley/shared/audit"
	"parley/shared/auth"
	"parley/shared/config"
	"parley/shared/format/wire"
	"parley/shared/lifecycle"
	"parley/shared/store"
)

type sinkFunc func([]wire.Incoming) (intake.Outcome, error)

func (f sinkFunc) Push(_ context.Context, records []wire.Incoming, _ time.Duration) (intake.Outcome, error) {
	return f(records)
}

// verifying rejects what intake would.
func verifying(records []wire.Incoming) (o intake.Outcome, err error) {
	for _, r := range records {
		if _, _, fault := r.Verify(15*config.MiB, time.Now()); fault != nil {
			o.Rejected++
			o.Rejections = append(o.Rejections, r.Rejection(*fault, time.Now()))
		}
	}
	return o, nil
}

// rig is a Receiver on two sockets, with a real client for each.
type rig struct {
	*testing.T
	*Receiver
	web, rpc *httptest.Server
	conn     *grpc.ClientConn
	unready  atomic.Bool
	// token goes with every request.
	token string
	noted *noted
}

func newRig(t *testing.T, c Config, access auth.Config, sink sinkFunc) *rig {
	r := &rig{T: t, noted: new(noted)}
	r.Receiver = New(c, sink, r.noted, must(auth.NewGuard(access)), must(audit.Open("", "test", io.Discard)), zerolog.Nop(), prometheus.NewRegistry())
	r.web = httptest.NewServer(r.HTTP())
	t.Cleanup(r.web.Close)
	r.rpc = httptest.NewUnstartedServer(r.GRPC(func(context.Context) error {
		if r.unready.Load() {
			return errors.New("not ready")
		}
		return nil
	}))
	r.rpc.Config.Protocols = new(http.Protocols)
	r.rpc.Config.Protocols.SetUnencryptedHTTP2(true)
	r.rpc.Start()
	t.Cleanup(r.rpc.Close)
	r.conn = must(grpc.NewClient(r.rpc.Listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() { r.conn.Close() })
	return r
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// answer is what came back over either transport. Status is nil on success.
type answer struct {
	code   int
	header http.Header
	body   []byte
	*status.Status
}

func (r *rig) do(method, path string, body io.Reader, headers ...string) answer {
	request := must(http.NewRequestWithContext(r.Context(), method, r.web.URL+path, body))
	request.Header.Set("Authentication", r.token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := r.web.Client().Do(request)
	if err != nil {
		r.Fatal(err)
	}
	defer response.Body.Close()
	a := answer{code: response.StatusCode, header: response.Header, body: must(io.ReadAll(response.Body))}
	if a.code != http.StatusOK {
		s, decode := new(rpc.Status), proto.Unmarshal
		if a.header.Get("Content-Type") == typeJSON {
			decode = protojson.Unmarshal
		}
		if err := decode(a.body, s); err != nil || s.GetMessage() == "" {
			r.Errorf("the body of %d is no status: %q", a.code, a.body)
		}
		a.Status = status.FromProto(s)
	}
	return a
}

func (r *rig) post(s signal, contentType string, body []byte, gzipped bool) answer {
	headers := []string{"Content-Type", contentType}
	if gzipped {
		var zipped bytes.Buffer
		w := must(gzip.NewWriterLevel(&zipped, gzip.BestSpeed))
		must(w.Write(body))
		w.Close()
		body, headers = zipped.Bytes(), append(headers, "Content-Encoding", "gzip")
	}
	return r.do(http.MethodPost, "/v1/"+string(s), bytes.NewReader(body), headers...)
}

// rawCodec lets grpc-go send any bytes.
type rawCodec struct{}

func (rawCodec) Name() string                  { return "proto" }
func (rawCodec) Marshal(v any) ([]byte, error) { return v.([]byte), nil }
func (rawCodec) Unmarshal(data []byte, v any) error {
	*v.(*[]byte) = bytes.Clone(data)
	return nil
}

func (r *rig) invoke(s signal, body []byte, gzipped bool) (a answer) {
	options := []grpc.CallOption{grpc.ForceCodec(rawCodec{})}
	if gzipped {
		options = append(options, grpc.UseCompressor("gzip"))
	}
	ctx := metadata.AppendToOutgoingContext(r.Context(), "authorization", "Bearer "+r.token)
	method := map[signal]string{signalLogs: methodLogs, signalMetrics: methodMetrics}[s]
	a.Status = status.Convert(r.conn.Invoke(ctx, method, body, &a.body, options...))
	return a
}

// expect sends one protobuf message over both transports.
func (r *rig) expect(s signal, body []byte, gzipped bool, httpCode int, grpcCode codes.Code, text string) (web, rpc answer) {
	r.Helper()
	if web = r.post(s, typeProtobuf, body, gzipped); web.code != httpCode || !strings.Contains(web.Message(), text) {
		r.Errorf("HTTP: %d %q, want %d %q", web.code, web.Message(), httpCode, text)
	}
	if rpc = r.invoke(s, body, gzipped); rpc.Code() != grpcCode || !strings.Contains(rpc.Message(), text) {
		r.Errorf("gRPC: %v %q, want %v %q", rpc.Code(), rpc.Message(), grpcCode, text)
	}
	return web, rpc
}

// push is a request with one file of each size.
func push(service string, sizes ...int) plogotlp.ExportRequest {
	b := wire.NewBatch("asz", "1")
	for i, size := range sizes {
		source := wire.Source{Format: store.SessionData, Path: fmt.Sprintf("s/é%d.sd", i), Owner: "s", Number: 1, Body: bytes.Repeat([]byte("x"), size)}
		b.Add(store.Sender{Service: service, Instance: "i"}, must(wire.Describe(source)))
	}
	return plogotlp.NewExportRequestFromLogs(b.Logs)
}

func TestFullSuccessIsAnEmptyResponseInTheRequestsEncoding(t *testing.T) {
	var received atomic.Int64
	r := newRig(t, Defaults(), auth.Config{}, func(records []wire.Incoming) (intake.Outcome, error) {
		received.Add(int64(len(records)))
		return verifying(records)
	})
	logs, metrics := push("a", 5<<20, 10), pmetricotlp.NewExportRequest()
	metric := metrics.Metrics().ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.SetEmptySum().DataPoints().AppendEmpty().Attributes().PutStr("type", "input")
	for s, request := range map[signal]interface {
		MarshalProto() ([]byte, error)
		MarshalJSON() ([]byte, error)
	}{signalLogs: logs, signalMetrics: metrics} {
		for _, gzipped := range []bool{false, true} {
			web, rpc := r.expect(s, must(request.MarshalProto()), gzipped, 200, codes.OK, "")
			json := r.post(s, typeJSON+"; charset=utf-8", must(request.MarshalJSON()), gzipped)
			if len(web.body)+len(rpc.body) > 0 || web.header.Get("Content-Type") != typeProtobuf || string(json.body) != "{}" {
				t.Errorf("%s: answers %q, %q and %q", s, web.body, rpc.body, json.body)
			}
		}
		r.expect(s, nil, false, 200, codes.OK, "")
	}
	if received.Load() != 12 {
		t.Errorf("received %d records, want 2 in each of 6 ways", received.Load())
	}
}

func TestPartialSuccessNamesTheFileAndTheReason(t *testing.T) {
	r := newRig(t, Defaults(), auth.Config{}, verifying)
	request := push("a", 10, 15<<20+1)
	overGRPC := must(plogotlp.NewGRPCClient(r.conn).Export(t.Context(), request))
	overJSON := plogotlp.NewExportResponse()
	if err := overJSON.UnmarshalJSON(r.post(signalLogs, typeJSON, must(request.MarshalJSON()), false).body); err != nil {
		t.Fatal(err)
	}
	for _, response := range []plogotlp.ExportResponse{overGRPC, overJSON} {
		p := response.PartialSuccess()
		if p.RejectedLogRecords() != 1 || !strings.Contains(p.ErrorMessage(), "s/é1.sd: size: the file is 15728641 bytes; maxFileBytes is 15 MiB") {
			t.Errorf("rejected %d: %s", p.RejectedLogRecords(), p.ErrorMessage())
		}
	}
}

func TestFailuresToStoreAreRetryable(t *testing.T) {
	body := must(push("a", 1).MarshalProto())
	failing := func(err error) *rig {
		return newRig(t, Defaults(), auth.Config{}, func([]wire.Incoming) (intake.Outcome, error) {
			if err == nil {
				panic("a bug")
			}
			return intake.Outcome{}, fmt.Errorf("store é 100%%\n: %w", err)
		})
	}
	for _, err := range []error{errors.New("connection refused"), context.DeadlineExceeded, context.Canceled, lifecycle.ErrRemoving, store.ErrNoSchema} {
		failing(err).expect(signalLogs, body, false, 503, codes.Unavailable, "store é 100%\n: "+err.Error())
	}
	failing(nil).expect(signalLogs, body, false, 503, codes.Unavailable, "internal error")

	web, rpc := failing(store.ErrOverloaded).expect(signalLogs, body, false, 429, codes.ResourceExhausted, "overloaded")
	if web.header.Get("Retry-After") != "5" || len(rpc.Details()) != 1 || rpc.Details()[0].(*errdetails.RetryInfo).GetRetryDelay().GetSeconds() != 5 {
		t.Errorf("Retry-After is %q and the details %v", web.header.Get("Retry-After"), rpc.Details())
	}
}

func TestWhatIsNotOTLPIsRefused(t *testing.T) {
	r := newRig(t, Defaults(), auth.Config{}, verifying)
	for _, s := range []signal{signalLogs, signalMetrics} {
		r.expect(s, []byte("\x0a\x05ab"), false, 400, codes.InvalidArgument, "not protobuf")
		for _, text := range []string{"", "{} junk", `{"resourceLogs":5,"resourceMetrics":5}`, `]]`, `{"a":"\`} {
			if a := r.post(s, typeJSON, []byte(text), false); a.code != 400 {
				t.Errorf("%s %q: %d", s, text, a.code)
			}
		}
	}
	expect := func(want int, method, path string, headers ...string) {
		t.Helper()
		// The refusal must reach a client that is still sending.
		if a := r.do(method, path, bytes.NewReader(make([]byte, 8<<20)), headers...); a.code != want {
			t.Errorf("%s %s %q: %d, want %d", method, path, headers, a.code, want)
		}
	}
	expect(415, "POST", "/v1/logs", "Content-Type", "text/plain")
	expect(415, "POST", "/v1/logs", "Content-Type", typeProtobuf, "Content-Encoding", "br")
	expect(400, "POST", "/v1/logs", "Content-Type", typeProtobuf, "Content-Encoding", "gzip")
	expect(405, "PUT", "/v1/logs")
	expect(404, "POST", "/v1/traces")
	expect(403, "POST", "/v1/logs", "Content-Type", typeProtobuf, "Origin", "https://example.com")
	if err := r.conn.Invoke(t.Context(), "/other.Service/Call", []byte{}, new([]byte), grpc.ForceCodec(rawCodec{})); status.Code(err) != codes.Unimplemented {
		t.Errorf("an unknown method: %v", err)
	}
}

func withTokens(t *testing.T) auth.Config {
	path := filepath.Join(t.TempDir(), "tokens.yaml")
	tokens := "tokens:\n- {name: laptops, secret: p, can: [push], services: [team-*]}\n- {name: dashboard, secret: r, can: [read]}\n"
	if err := os.WriteFile(path, []byte(tokens), 0o600); err != nil {
		t.Fatal(err)
	}
	return auth.Config{TokensFile: path}
}

func TestAPushNeedsATokenThatCoversEverySender(t *testing.T) {
	var pushes atomic.Int64
	r := newRig(t, Defaults(), withTokens(t), func([]wire.Incoming) (intake.Outcome, error) {
		pushes.Add(1)
		return intake.Outcome{}, nil
	})
	inside, overBudget := must(push("team-a", 1).MarshalProto()), must(push("other", 1).MarshalProto())
	r.expect(signalLogs, inside, false, 401, codes.Unauthenticated, "token")
	r.expect(signalMetrics, nil, false, 401, codes.Unauthenticated, "token")
	r.token = "r"
	r.expect(signalLogs, inside, false, 403, codes.PermissionDenied, "cannot push")
	r.token = "p"
	r.expect(signalLogs, append(bytes.Clone(inside), overBudget...), false, 403, codes.PermissionDenied, `"other"`)
	if pushes.Load() > 0 {
		t.Error("part of a refused push was passed on")
	}
	r.expect(signalLogs, inside, false, 200, codes.OK, "")
}

func TestHealthFollowsReadinessAndNeedsNoToken(t *testing.T) {
	r := newRig(t, Defaults(), withTokens(t), verifying)
	client := grpc_health_v1.NewHealthClient(r.conn)
	for _, want := range []string{"SERVING", "NOT_SERVING"} {
		if got := must(client.Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})).GetStatus(); got.String() != want {
			t.Errorf("got %v, want %s", got, want)
		}
		r.unready.Store(true)
	}
	if _, err := client.Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: "other"}); status.Code(err) != codes.NotFound {
		t.Errorf("another service: %v", err)
	}
}

// The refusal goes to the log, where no transcript may appear.
func TestARefusalDoesNotQuoteTheRequest(t *testing.T) {
	r := newRig(t, Defaults(), auth.Config{}, verifying)
	a := r.post(signalLogs, typeJSON, []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":"hunter2"}]}]}]}`), false)
	if text := string(a.body); a.code != 400 || strings.Contains(text, "hunter2") || !strings.Contains(text, "not an OTLP export request") {
		t.Errorf("%d %s", a.code, text)
	}
}
