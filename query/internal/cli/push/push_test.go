package push_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"parley/query/internal/cli/push"
	"parley/query/internal/cli/storageroot"
	"parley/shared/format/wire"
	"parley/shared/sample"
	"parley/shared/store"
)

// answer is what a receiver says to one request, on either transport.
type answer struct {
	status   int
	code     codes.Code
	after    time.Duration
	rejected int
	message  string
	reason   string
}

var (
	unavailable = answer{status: 503, code: codes.Unavailable}
	oversize    = answer{status: 413, code: codes.ResourceExhausted}
)

// receiver verifies each record and answers by a script.
type receiver struct {
	plogotlp.UnimplementedGRPCServer
	t      *testing.T
	script func(attempt int, files []store.File) answer

	mu       sync.Mutex
	requests [][]store.File
	token    string
}

func (r *receiver) receive(request plogotlp.ExportRequest, token string) (answer, plogotlp.ExportResponse) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var files []store.File
	for _, record := range wire.Receive(request.Logs()) {
		f, _, fault := record.Verify(1<<30, time.Now())
		if fault != nil {
			r.t.Errorf("a record does not verify: %v", fault)
		}
		files = append(files, f)
	}
	r.requests, r.token = append(r.requests, files), token
	var a answer
	if r.script != nil {
		a = r.script(len(r.requests), files)
	}
	response := plogotlp.NewExportResponse()
	response.PartialSuccess().SetRejectedLogRecords(int64(a.rejected))
	response.PartialSuccess().SetErrorMessage(a.message)
	return a, response
}

func (r *receiver) Export(ctx context.Context, request plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	a, response := r.receive(request, strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ","))
	s := status.New(a.code, a.message)
	if a.after > 0 {
		s, _ = s.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(a.after)})
	}
	if a.reason != "" {
		s, _ = s.WithDetails(&errdetails.ErrorInfo{Reason: a.reason})
	}
	return response, s.Err()
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	request := plogotlp.NewExportRequest()
	if body, _ := io.ReadAll(req.Body); req.URL.Path != "/otlp/v1/logs" || request.UnmarshalProto(body) != nil {
		http.NotFound(w, req)
		return
	}
	a, response := r.receive(request, req.Header.Get("Authorization"))
	if a.after > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(a.after.Seconds())))
	}
	w.Header().Set("Content-Type", "application/x-protobuf")
	w.WriteHeader(max(a.status, http.StatusOK))
	body, _ := response.MarshalProto()
	if a.status > http.StatusOK {
		body, _ = proto.Marshal(status.New(a.code, a.message).Proto())
	}
	_, _ = w.Write(body)
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func onEachTransport(t *testing.T, test func(t *testing.T, r *receiver, endpoint string)) {
	t.Run("http", func(t *testing.T) {
		t.Parallel()
		r := &receiver{t: t}
		server := httptest.NewServer(r)
		defer server.Close()
		test(t, r, server.URL+"/otlp/")
	})
	t.Run("grpc", func(t *testing.T) {
		t.Parallel()
		r, server, listener := &receiver{t: t}, grpc.NewServer(), listen(t)
		plogotlp.RegisterGRPCServer(server, r)
		go func() { _ = server.Serve(listener) }()
		defer server.Stop()
		test(t, r, listener.Addr().String())
	})
}

func chain() []sample.File { return sample.Chain(sample.Options{ID: "c"}, 19, time.Minute).Files() }

func newClient(t *testing.T, c push.Config) *push.Client {
	t.Helper()
	client, err := push.New(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func send(t *testing.T, c push.Config, files []sample.File) (push.Report, error) {
	t.Helper()
	return newClient(t, c).Push(t.Context(), push.FromSample(files, store.Sender{Service: "s", Instance: "i"}))
}

func TestFilesGoInOrderInBoundedBatches(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r *receiver, endpoint string) {
		const batchBytes = 2100
		files, calls := chain(), 0
		report, err := send(t, push.Config{Endpoint: endpoint, Token: "secret", BatchBytes: batchBytes, OnProgress: func(push.Report) { calls++ }}, files)
		if err != nil || report.Files != len(files) || calls != len(r.requests) || r.token != "Bearer secret" {
			t.Fatalf("got %+v, %v, after %d progress calls, with token %q", report, err, calls, r.token)
		}
		for i, f := range slices.Concat(r.requests...) {
			if f.Path != files[i].Name {
				t.Errorf("file %d is %s, want %s", i, f.Path, files[i].Name)
			}
		}
		for _, request := range r.requests {
			var bytes int64
			for _, f := range request {
				bytes += f.Bytes
			}
			if len(request) > 1 && bytes > batchBytes {
				t.Errorf("a request of %d files has %d bytes", len(request), bytes)
			}
		}
	})
}

func TestARetryWaitsAsLongAsTheReceiverAsks(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r *receiver, endpoint string) {
		r.script = func(attempt int, _ []store.File) answer {
			return []answer{unavailable, {status: 429, code: codes.ResourceExhausted, after: time.Second}, {}}[attempt-1]
		}
		var waits []time.Duration
		config := push.Config{Endpoint: endpoint, RetryFor: time.Minute, OnRetry: func(_ error, wait time.Duration) { waits = append(waits, wait) }}
		report, err := send(t, config, chain())
		if err != nil || report.Rejected != nil || len(waits) != 2 || waits[1] != time.Second {
			t.Errorf("got %+v, %v, after waits of %v", report, err, waits)
		}
	})
}

func TestRetriesAreBounded(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r *receiver, endpoint string) {
		for retryFor, a := range map[time.Duration]answer{
			300 * time.Millisecond: unavailable,
			time.Minute:            {status: 429, code: codes.ResourceExhausted, after: time.Hour},
		} {
			r.mu.Lock()
			r.script = func(int, []store.File) answer { return a }
			r.mu.Unlock()
			if report, err := send(t, push.Config{Endpoint: endpoint, RetryFor: retryFor}, chain()); !errors.Is(err, push.ErrGaveUp) || report.Files != 0 {
				t.Errorf("%+v: got %+v, %v", a, report, err)
			}
		}
	})
}

func TestAnAddressWithNoReceiverFailsSoonerThanAnOutage(t *testing.T) {
	// The near end of a connection is a port that refuses, and that no other test can take.
	listener := listen(t)
	defer listener.Close()
	held, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, scheme := range []string{"http://", "grpc://"} {
		config := push.Config{Endpoint: scheme + held.LocalAddr().String(), RetryFor: time.Hour, ConnectFor: 300 * time.Millisecond}
		_, err := newClient(t, config).Push(ctx, push.FromSample(chain(), store.Sender{Service: "s", Instance: "i"}))
		if !errors.Is(err, push.ErrGaveUp) {
			t.Errorf("%s: got %v", scheme, err)
		}
	}
}

func TestAPermanentFailureIsNotRetried(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r *receiver, endpoint string) {
		r.script = func(attempt int, _ []store.File) answer {
			return []answer{{status: 401, code: codes.Unauthenticated}, {status: 400, code: codes.InvalidArgument}, {}}[attempt-1]
		}
		for _, denied := range []bool{true, false} {
			if _, err := send(t, push.Config{Endpoint: endpoint, RetryFor: time.Minute}, chain()); err == nil || errors.Is(err, push.ErrDenied) != denied {
				t.Errorf("got %v, want an error that is a denial: %t", err, denied)
			}
		}
	})
}

func TestEveryRejectedFileIsNamed(t *testing.T) {
	bad := func(f store.File) bool { return f.Number%4 == 0 }
	naming := func(limit int) func(int, []store.File) answer {
		return func(_ int, files []store.File) (a answer) {
			for _, f := range files {
				if bad(f) {
					if a.rejected++; a.rejected <= limit {
						a.message += "\n" + f.Path + ": size: too big"
					}
				}
			}
			return a
		}
	}
	for name, script := range map[string]func(int, []store.File) answer{
		"the answer names all": naming(100), "the answer names one": naming(1), "the answer names none": naming(0),
		"the request is too large": func(_ int, files []store.File) answer {
			if len(files) > 3 || slices.ContainsFunc(files, bad) {
				return oversize
			}
			return answer{}
		},
		"ingest refuses the request for its size": func(_ int, files []store.File) answer {
			if slices.ContainsFunc(files, bad) {
				return answer{status: 413, code: codes.InvalidArgument, reason: wire.TooLarge}
			}
			return answer{}
		},
		"a temporary failure names them": func(attempt int, files []store.File) answer {
			if a := naming(100)(attempt, files); a.rejected > 0 {
				return answer{status: 503, code: codes.Unavailable, message: "stored all but these:" + a.message}
			}
			return answer{}
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachTransport(t, func(t *testing.T, r *receiver, endpoint string) {
				r.script = script
				files := chain()
				report, err := send(t, push.Config{Endpoint: endpoint}, files)
				var got []string
				for _, rejection := range report.Rejected {
					if rejection.Reason != "" {
						got = append(got, rejection.Name)
					}
				}
				slices.Sort(got)
				if want := []string{files[4].Name, files[8].Name, files[12].Name, files[16].Name}; err != nil || !slices.Equal(got, want) {
					t.Errorf("got %v, %v; want %v", report.Rejected, err, want)
				}
				if name == "the answer names all" && len(r.requests) != 1 {
					t.Errorf("made %d requests, want 1", len(r.requests))
				}
			})
		})
	}
}

func TestAWebPageIsNoAcknowledgement(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved/v1/logs":
			http.Redirect(w, r, "/empty", http.StatusFound)
		case "/page/v1/logs":
			fmt.Fprint(w, "<html>Sign in</html>")
		}
	}))
	defer server.Close()
	for _, path := range []string{"/moved", "/page"} {
		if report, err := send(t, push.Config{Endpoint: server.URL + path}, chain()); err == nil {
			t.Errorf("%s: got %+v", path, report)
		}
	}
}

func TestTheReceiversCertificateIsChecked(t *testing.T) {
	r, grpcServer := &receiver{t: t}, grpc.NewServer()
	plogotlp.RegisterGRPCServer(grpcServer, r)
	mux := http.NewServeMux()
	mux.Handle("/otlp/", r)
	mux.Handle("/", grpcServer)
	server := httptest.NewUnstartedServer(mux)
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	for _, endpoint := range []string{server.URL + "/otlp", "grpcs://" + server.Listener.Addr().String()} {
		_, err := send(t, push.Config{Endpoint: endpoint, RetryFor: time.Second}, chain())
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); !untrusted || errors.Is(err, push.ErrGaveUp) {
			t.Errorf("%s, untrusted: got %v", endpoint, err)
		}
		if _, err := send(t, push.Config{Endpoint: endpoint, TLS: &tls.Config{RootCAs: roots}}, chain()); err != nil {
			t.Errorf("%s, trusted: %v", endpoint, err)
		}
	}
}

func TestABadEndpointIsRefused(t *testing.T) {
	for _, endpoint := range []string{"", "localhost", "ftp://host:21", "http://", "host:11800/v1/logs"} {
		if _, err := push.New(push.Config{Endpoint: endpoint}); err == nil {
			t.Errorf("%q was taken", endpoint)
		}
	}
}

func TestARootIsSentAsItsSessionsRuntimes(t *testing.T) {
	dir := t.TempDir()
	w, err := storageroot.Create(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	for name, body := range map[string]string{
		"a/streams/main/meta-unknown-000001.sd":       `{"h":1,"seq":1,"session":"a","adapter":"claude-code-local/1"}`,
		"_conversations/a/rounds/r000001-0.sf":        `{"t":"header","round":1,"session_through_time":"2026-01-01T00:00:00Z"}`,
		"b/streams/main/meta-unknown-000003.sd":       "damaged",
		"b/streams/stray.sd":                          "damaged",
		"c/streams/main/changes-unknown-000001.sd":    `{"h":1,"seq":1,"session":"c","kind":"changes","adapter":"changes/1"}`,
		"c/streams/main/transcript-unknown-000002.sd": `{"h":1,"seq":2,"session":"c","kind":"transcript","adapter":"langsmith-ingest/1"}`,
		"d/streams/main/changes-unknown-000001.sd":    `{"h":1,"seq":1,"session":"d","kind":"changes","adapter":"changes/1"}`,
	} {
		if err := w.Write(name, []byte(body)); err != nil {
			t.Fatal(err)
		}
	}
	root, err := storageroot.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	onEachTransport(t, func(t *testing.T, r *receiver, endpoint string) {
		report, err := newClient(t, push.Config{Endpoint: endpoint}).Push(t.Context(), push.FromRoot(root, store.Sender{Instance: "i"}))
		if err != nil || len(report.Rejected) != 1 || report.Rejected[0].Name != "b/streams/stray.sd" {
			t.Fatalf("got %+v, %v", report, err)
		}
		var got []string
		for _, f := range r.requests[0] {
			got = append(got, fmt.Sprintf("%s: %s %s %d", f.Service, f.Format, f.Owner(), f.Number))
		}
		if want := []string{"Claude Code: sd a 1", "Claude Code: sf a 1", "Claude Code: sd d 1", "unknown: sd b 3", "LangChain: sd c 1", "LangChain: sd c 2"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if untimed, round := r.requests[0][0], r.requests[0][1]; untimed.Time != round.Time {
			t.Errorf("the untimed file is stamped %d, want the session's last activity, %d", untimed.Time, round.Time)
		}
	})
}
