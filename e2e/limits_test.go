package e2e

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"

	"parley/e2e/internal/harness"
)

// nested wraps bytes in protobuf fields with these numbers, the outermost first.
func nested(content []byte, fields ...byte) []byte {
	for _, field := range slices.Backward(fields) {
		content = append(binary.AppendUvarint([]byte{field<<3 | 2}, uint64(len(content))), content...)
	}
	return content
}

// sendGzipped is for a body that would take long to compress. It frames gRPC by hand.
func sendGzipped(t *testing.T, in *harness.Ingest, via harness.Transport, gzipped []byte) harness.Outcome {
	t.Helper()
	if !via.GRPC {
		return harness.HTTPOutcome(via, in.With("Content-Encoding", "gzip").Post(t, "/v1/logs", "application/x-protobuf", gzipped))
	}
	client := harness.NewClient("http://"+in.GRPCAddr, nil).WithHTTP2().With("Content-Type", "application/grpc").With("Grpc-Encoding", "gzip").With("TE", "trailers")
	message := append(binary.BigEndian.AppendUint32([]byte{1}, uint32(len(gzipped))), gzipped...)
	r, err := client.Open(t.Context(), http.MethodPost, "/opentelemetry.proto.collector.logs.v1.LogsService/Export", bytes.NewReader(message))
	harness.Check(t, err)
	defer r.Body.Close()
	_, err = io.Copy(io.Discard, r.Body)
	harness.Check(t, err)
	field := func(name string) string { return cmp.Or(r.Trailer.Get(name), r.Header.Get(name)) }
	code, err := strconv.ParseUint(field("Grpc-Status"), 10, 32)
	harness.Check(t, err)
	return harness.Outcome{Code: codes.Code(code), Message: field("Grpc-Message")}
}

func wantPeakUnder(t *testing.T, p *harness.Process, limit int64) {
	t.Helper()
	if runtime.GOOS != "linux" {
		return
	}
	peak := p.PeakRSS(t)
	if t.Logf("%s peaked at %d MiB", p, peak/mib); peak > limit {
		t.Errorf("which is over %d MiB", limit/mib)
	}
}

func TestRequestsThatWouldExhaustMemoryAreRefusedByName(t *testing.T) {
	harness.SkipIfShort(t, "sends hundreds of megabytes")
	const many = 10_000_000
	s := onAnyStore(t)
	in := suite.Ingest(t, s.Store)
	check := func(what string, o harness.Outcome, limit string) {
		t.Helper()
		if refused := o.Code == codes.OK && (o.Status == http.StatusBadRequest || o.Status == http.StatusRequestEntityTooLarge) || o.Code == codes.InvalidArgument; !refused {
			t.Errorf("%s: %+v", what, o)
		}
		wantWords(t, "the refusal of "+what, o.Message, limit)
	}
	empties := func(field byte) []byte { return bytes.Repeat(nested(nil, field), many) }
	// A gzip stream may have many members.
	bomb := bytes.Repeat(harness.Gzip(make([]byte, 16*mib)), 128)
	for _, via := range httpAndGRPC() {
		check(fmt.Sprint("2 GiB of gzip over ", via), sendGzipped(t, in, via, bomb), "50 MiB")
		check(fmt.Sprint("records over ", via), in.SendBytes(t.Context(), via, nested(empties(2), 1, 2)), "records")
		check(fmt.Sprint("attributes over ", via), in.SendBytes(t.Context(), via, nested(empties(6), 1, 2, 2)), "attributes")
		check(fmt.Sprint("resources over ", via), in.SendBytes(t.Context(), via, empties(1)), "maxRequestRecords")
		check(fmt.Sprint("array values over ", via), in.SendBytes(t.Context(), via, nested(empties(1), 1, 2, 2, 5, 5)), "the limit is")
	}
	check("a byte too many", in.SendBytes(t.Context(), harness.Transport{}, make([]byte, 50*mib+1)), "50 MiB")

	asJSON := func(records string) harness.Outcome {
		return in.SendBytes(t.Context(), harness.Transport{JSON: true}, []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[`+records+`]}]}]}`))
	}
	list := strings.Repeat("{},", many-1) + "{}"
	check("records in JSON", asJSON(list), "records")
	check("attributes in JSON", asJSON(`{"attributes":[`+list+`]}`), "attributes")
	check("deep JSON", asJSON(`{"body":`+strings.Repeat(`{"arrayValue":{"values":[`, 1_000_000)+strings.Repeat(`]}}`, 1_000_000)+`}`), "nest")

	wantPeakUnder(t, in.Process, 512*mib)
	in.Push(t, harness.NewSender(), harness.Talk("c", "still here").Files()...)
}

func TestOverloadedIngestSaysWhenToComeBack(t *testing.T) {
	s, proxy := onCluster(t)
	in := withoutIndexer().Ingest(t, proxy.Store, "--admission-bytes", "1MiB", "--admission-wait", "100ms")
	sender, c := harness.NewSender(), harness.Talk("c", noisyText(1, 2*mib))
	hold, release := harness.Hold()
	held := proxy.Inject(writesFiles, 1, hold)
	first := make(chan harness.Outcome, 1)
	go func() { first <- in.Send(t.Context(), harness.Transport{}, sender.Logs(c.Files()...)) }()
	harness.Eventually(t, "a request larger than the allowance to be admitted", func() bool { return held.Hits() == 1 })

	var wg sync.WaitGroup
	for _, via := range httpAndGRPC() {
		wg.Go(func() {
			o := in.Send(t.Context(), via, sender.As("second").Logs(c.Files()...))
			if !o.Throttled() {
				t.Errorf("%s: %+v", via, o)
			}
			wantWords(t, "the refusal", o.Message, "admissionBytes")
		})
	}
	wg.Wait()
	release()
	harness.Equal(t, "the first stored", (<-first).Stored(), true)
	in.Push(t, sender.As("second"), c.Files()...)
	s.Query.Verified(t, sender.As("second"), "c")
}

func TestAQueryWaitsItsTurnForMemory(t *testing.T) {
	s, proxy := onCluster(t)
	sender := harness.NewSender()
	s.Ingest.Push(t, sender, append(chainOf("first", 3).Files(), chainOf("second", 1).Files()...)...)
	q := suite.Query(t, proxy.Store, "--admission-bytes", "1B", "--read-window", "1")
	hold, release := harness.Hold()
	held := proxy.Inject(harness.NextPage, 1, hold)
	view := func(conversation string) {
		if r, err := q.Do(t.Context(), http.MethodGet, sender.ViewPath(conversation), nil); err != nil || r.StatusCode != http.StatusOK {
			t.Errorf("%v (%v)", r, err)
		}
	}
	var wg sync.WaitGroup
	wg.Go(func() { view("first") })
	harness.Eventually(t, "the first view to be under way", func() bool { return held.Hits() == 1 })
	before := q.Metric(t, metricBodiesRead)
	wg.Go(func() { view("second") })
	harness.Eventually(t, "the second view to find its files", func() bool { return q.Metric(t, metricViewStages, "stage=metadata") == 2 })
	awaitQuiet(t, proxy)
	harness.Equal(t, "bodies read out of turn", q.Metric(t, metricBodiesRead), before)
	release()
	wg.Wait()
}

func TestAStalledReaderLosesItsTurn(t *testing.T) {
	s := onAnyStore(t)
	// This is more than a connection's buffers hold.
	sender, c := harness.NewSender(), harness.Talk("c", "small", strings.Repeat("x", 12*mib), strings.Repeat("y", 12*mib))
	s.Ingest.Push(t, sender, c.Files()...)
	q := suite.Query(t, s.Store, "--admission-bytes", "1B", "--view-request-timeout", "5")
	stalled, err := q.Open(t.Context(), http.MethodGet, sender.FilesPath("c", "c", 1, 2, 3), nil)
	harness.Check(t, err)
	defer stalled.Body.Close()
	harness.Equal(t, "the status", stalled.StatusCode, http.StatusOK)

	harness.Eventually(t, "the next reader's turn", func() bool {
		// A turn that comes just before this request's own deadline is cut short too.
		answer, err := q.Do(t.Context(), http.MethodGet, sender.FilesPath("c", "c", 1), nil)
		return err == nil && answer.StatusCode == http.StatusOK
	})
	if _, err := io.Copy(io.Discard, stalled.Body); err == nil {
		t.Error("the stalled answer ended as if whole")
	}
}

func TestAStalledSenderLosesItsTurn(t *testing.T) {
	in := suite.Ingest(t, onAnyStore(t).Store, "--admission-bytes", "1MiB", "--stall-timeout", "3s")
	body, upload := io.Pipe()
	defer upload.Close()
	go func() {
		if r, err := in.With("Content-Type", "application/x-protobuf").Open(t.Context(), http.MethodPost, "/v1/logs", body); err == nil {
			r.Body.Close()
		}
	}()
	// The write returns only once ingest has read most of it, and so has admitted it.
	_, err := upload.Write(make([]byte, 32*mib))
	harness.Check(t, err)

	logs := harness.NewSender().Logs(harness.Talk("c", noisyText(1, 2*mib)).Files()...)
	harness.Eventually(t, "the next sender's turn", func() bool { return in.Send(t.Context(), harness.Transport{}, logs).Stored() })
}
