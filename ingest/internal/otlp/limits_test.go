package otlp

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/klauspost/compress/zstd"

	"parley/ingest/internal/intake"

	"parley/shared/auth"
	"parley/shared/config"
	"parley/shared/format/wire"
)

// nest wraps a message in fields, the outermost first.
func nest(inner []byte, numbers ...protowire.Number) []byte {
	for i := len(numbers) - 1; i >= 0; i-- {
		inner = protowire.AppendBytes(protowire.AppendTag(nil, numbers[i], protowire.BytesType), inner)
	}
	return inner
}

func empties(number protowire.Number, n int) []byte { return bytes.Repeat(nest(nil, number), n) }

func TestTheSizeLimitIsExactBeforeAndAfterGunzip(t *testing.T) {
	fits, c := must(push("a", 100_000).MarshalProto()), Defaults()
	c.MaxRequestBytes = config.Size(len(fits))
	r, over := newRig(t, c, auth.Config{}, verifying), must(push("a", 100_001).MarshalProto())
	for _, gzipped := range []bool{false, true} {
		r.expect(signalLogs, fits, gzipped, 200, codes.OK, "")
		r.expect(signalLogs, over, gzipped, 413, codes.InvalidArgument, "maxRequestBytes")
	}
	for want, body := range map[int][]byte{200: fits, 413: over} {
		chunked := io.MultiReader(bytes.NewReader(body))
		if a := r.do("POST", "/v1/logs", chunked, "Content-Type", typeProtobuf); a.code != want {
			t.Errorf("without a length: %d, want %d", a.code, want)
		}
	}
}

func TestElementsAreCountedBeforeTheyAreDecoded(t *testing.T) {
	c := Defaults()
	c.MaxRequestRecords = 10
	r := newRig(t, c, auth.Config{}, verifying)
	refused := func(s signal, body []byte, limit string) {
		t.Helper()
		r.expect(s, body, false, 413, codes.InvalidArgument, limit)
	}
	r.expect(signalLogs, nest(empties(2, 10), 1, 2), false, 200, codes.OK, "")
	refused(signalLogs, nest(empties(2, 11), 1, 2), "maxRequestRecords is 10")
	refused(signalLogs, nest(empties(2, 11), 1, 1000), "maxRequestRecords is 10")
	refused(signalLogs, empties(1, 21), "maxRequestRecords is 10")
	refused(signalMetrics, nest(empties(1, 11), 1, 2, 2, 7), "maxRequestRecords is 10")
	refused(signalLogs, nest(empties(6, maxValues+1), 1, 2, 2), "attributes")
	refused(signalLogs, nest(empties(1, maxValues+1), 1, 2, 2, 5, 5), "attributes")
	refused(signalLogs, nest(empties(3, maxValues+1), 1, 1, 3), "attributes")

	var deep []byte
	for range maxDepth {
		deep = nest(deep, 5, 1)
	}
	r.expect(signalLogs, nest(deep, 1, 2, 2, 5), false, 400, codes.InvalidArgument, "nesting")

	inJSON := func(key, records string, want int, limit string) {
		t.Helper()
		body := `{"resourceLogs": [ {"scopeLogs":[{"` + key + `":[` + records + `]}]}]}`
		if a := r.post(signalLogs, typeJSON, []byte(body), false); a.code != want || !strings.Contains(a.Message(), limit) {
			t.Errorf("JSON: %d %q, want %d %q", a.code, a.Message(), want, limit)
		}
	}
	inJSON("logRecords", strings.Repeat(`{"attributes":[ ],"severityText":"\\"},`, 9)+`{"severityText":"\"`+strings.Repeat("[,", 999)+`"}`, 200, "")
	inJSON(`log\u0052ecords`, strings.Repeat("{},", 10)+"null", 413, "maxRequestRecords")
	inJSON("logRecords", `{"attributes":[`+strings.Repeat("{},", maxValues)+"{}]}", 413, "attributes")
	inJSON("logRecords", strings.Repeat("[", 1_000_000), 400, "nesting")
}

func (r *rig) awaitReserved(some bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); (r.budget.reserved() > 0) != some; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("%v bytes are reserved", r.budget.reserved())
		}
	}
}

func TestALargeRequestPassesAloneAndOthersAreToldToWait(t *testing.T) {
	c := Defaults()
	c.AdmissionBytes, c.AdmissionWait = config.MiB, config.Duration(10*time.Millisecond)
	entered, proceed := make(chan struct{}), make(chan struct{})
	r := newRig(t, c, auth.Config{}, func(records []wire.Incoming) (intake.Outcome, error) {
		if records[0].Service == "slow" {
			close(entered)
			<-proceed
		}
		return verifying(records)
	})
	var first sync.WaitGroup
	first.Go(func() {
		if a := r.invoke(signalLogs, must(push("slow", 2<<20).MarshalProto()), false); a.Code() != codes.OK {
			t.Error(a.Status)
		}
	})
	<-entered
	large := must(push("a", 2<<20).MarshalProto())
	r.expect(signalLogs, large, false, 429, codes.ResourceExhausted, "admissionBytes is 1 MiB")
	r.expect(signalLogs, must(push("a", 100).MarshalProto()), false, 200, codes.OK, "")
	close(proceed)
	first.Wait()
	r.expect(signalLogs, large, false, 200, codes.OK, "")
	r.awaitReserved(false)
}

func TestRequestsThatOutgrowTheBudgetTogetherTakeTurns(t *testing.T) {
	c := Defaults()
	c.AdmissionBytes, c.AdmissionWait = config.MiB, config.Duration(answerTimeout)
	r, body := newRig(t, c, auth.Config{}, verifying), must(push("a", 1<<20).MarshalProto())
	var senders sync.WaitGroup
	for range 16 {
		senders.Go(func() {
			if a := r.post(signalLogs, typeProtobuf, body, false); a.code != 200 {
				t.Error(a.Status)
			}
		})
	}
	senders.Wait()
	r.awaitReserved(false)
}

func TestAStalledClientHoldsLittleAndIsCutOff(t *testing.T) {
	c := Defaults()
	c.StallTimeout = config.Duration(time.Second)
	r := newRig(t, c, auth.Config{}, verifying)
	stall := func(url, contentType string, protocols *http.Protocols) (code int, grpcStatus string) {
		body, sender := io.Pipe()
		defer sender.Close()
		var sending sync.WaitGroup
		defer sending.Wait()
		sending.Go(func() {
			// As a gRPC prefix, this announces 48 MiB.
			_, _ = sender.Write([]byte("\x00\x03\x00\x00\x00 and no more"))
			r.awaitReserved(true)
			if held := r.budget.reserved(); held > 1<<20 {
				t.Errorf("a silent client holds %v bytes", held)
			}
		})
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, body))
		request.Header.Set("Content-Type", contentType)
		transport := &http.Transport{Protocols: protocols}
		defer transport.CloseIdleConnections()
		response, err := transport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		sender.Close()
		defer response.Body.Close()
		r.awaitReserved(false)
		return response.StatusCode, response.Header.Get("Grpc-Status")
	}
	if code, _ := stall(r.web.URL+"/v1/logs", typeProtobuf, nil); code != 503 {
		t.Errorf("HTTP: %d", code)
	}
	if _, code := stall(r.rpc.URL+methodLogs, typeGRPC, r.rpc.Config.Protocols); code != "14" {
		t.Errorf("gRPC: %s", code)
	}
}

func TestSlowStoringIsNotTakenForAStall(t *testing.T) {
	c := Defaults()
	c.StallTimeout = config.Duration(time.Second)
	r := newRig(t, c, auth.Config{}, nil)
	r.sink = patientSink(1500 * time.Millisecond)
	r.expect(signalLogs, must(push("a", 10).MarshalProto()), true, 200, codes.OK, "")
}

// patientSink takes this long, unless the request is cancelled.
type patientSink time.Duration

func (s patientSink) Push(ctx context.Context, _ []wire.Incoming, _ time.Duration) (intake.Outcome, error) {
	select {
	case <-ctx.Done():
	case <-time.After(time.Duration(s)):
	}
	return intake.Outcome{}, ctx.Err()
}

// FuzzCounter checks that the counter sees every record that pdata then decodes.
func FuzzCounter(f *testing.F) {
	f.Add(must(push("a", 1, 2).MarshalProto()))
	f.Add(must(push("a", 1, 2).MarshalJSON()))
	f.Add(nest(empties(2, 3), 1, 1000))
	shape, _ := requestShapes()
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, e := range []*encoding{protobufEncoding(), jsonEncoding()} {
			c, request := counter{maxRecords: 1000}, plogotlp.NewExportRequest()
			if e.count(&c, data, shape) != nil || e.decodeLogs(request, data) != nil {
				continue
			}
			if decoded := request.Logs().LogRecordCount(); decoded > c.counts[record] {
				t.Errorf("counted %d records, decoded %d", c.counts[record], decoded)
			}
			_, _ = verifying(wire.Receive(request.Logs()))
		}
	})
}

func TestZstdIsHeldToTheLimits(t *testing.T) {
	c := Defaults()
	c.MaxRequestBytes = 20 * config.MiB
	r := newRig(t, c, auth.Config{}, verifying)
	expect := func(code int, text string, window int, body []byte, cut int) {
		t.Helper()
		var zipped bytes.Buffer
		w := must(zstd.NewWriter(&zipped, zstd.WithWindowSize(window)))
		must(w.Write(body))
		w.Close()
		zipped.Truncate(zipped.Len() - cut)
		if a := r.do("POST", "/v1/logs", &zipped, "Content-Type", typeProtobuf, "Content-Encoding", "zstd"); a.code != code || !strings.Contains(a.Message(), text) {
			t.Errorf("got %d %q, want %d %q", a.code, a.Message(), code, text)
		}
	}
	sound := must(push("a", 10<<20).MarshalProto())
	expect(200, "", 8<<20, sound, 0)
	expect(400, "malformed", 8<<20, sound, 5)
	expect(415, "window is over 8 MiB", 16<<20, sound, 0)
	expect(413, "maxRequestBytes", 8<<20, make([]byte, 200<<20), 0)
}

func TestAnUploadThatBreaksOffIsAbandonedAndNotMalformed(t *testing.T) {
	r := newRig(t, Defaults(), auth.Config{}, verifying)
	for _, compression := range []string{"identity", "gzip", "zstd"} {
		conn := must(net.Dial("tcp", r.web.Listener.Addr().String()))
		fmt.Fprintf(conn, "POST /v1/logs HTTP/1.1\r\nHost: localhost\r\nContent-Type: %s\r\nContent-Encoding: %s\r\nContent-Length: 99\r\n\r\n\x1f\x8b", typeProtobuf, compression)
		_ = conn.(*net.TCPConn).CloseWrite()
		answer := must(io.ReadAll(conn))
		conn.Close()
		if !bytes.HasPrefix(answer, []byte("HTTP/1.1 503")) {
			t.Errorf("%s: %s", compression, answer)
		}
	}
	// This is true only of a series that is there.
	if !r.requests.DeleteLabelValues("http", "logs", "abandoned") {
		t.Error("none was counted as abandoned")
	}
}
