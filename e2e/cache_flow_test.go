package e2e

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
)

// caller is a view under way.
type caller struct {
	leave  context.CancelFunc
	answer chan *harness.Response
}

// joinBuild starts a view, and waits until it has found its files.
func joinBuild(t *testing.T, q *harness.Query, path string) caller {
	t.Helper()
	found := func() float64 { return q.Metric(t, metricViewStages, "stage=metadata") }
	before := found()
	ctx, leave := context.WithCancel(t.Context())
	c := caller{leave, make(chan *harness.Response, 1)}
	go func() {
		r, _ := q.Do(ctx, http.MethodGet, path, nil) // A failure gives nil, or a part.
		c.answer <- r
	}()
	harness.Eventually(t, "a view to find its files", func() bool { return found() > before })
	return c
}

// heldBuild gives a query service whose first build waits, in the midst of its files, for release.
func heldBuild(t *testing.T, files int) (q *harness.Query, proxy *harness.Proxy, callers [2]caller, release func()) {
	t.Helper()
	s, proxy := onCluster(t)
	sender := harness.NewSender()
	s.Ingest.Push(t, sender, chainOf("c", files).Files()...)
	q = suite.Query(t, proxy.Store, "--cache-bytes", "0", "--read-window", "2")
	hold, release := harness.Hold()
	held := proxy.Inject(harness.NextPage, harness.Always, hold)
	for i := range callers {
		callers[i] = joinBuild(t, q, sender.ViewPath("c"))
	}
	harness.Eventually(t, "the build to be under way", func() bool { return held.Hits() > 0 })
	awaitQuiet(t, proxy)
	return q, proxy, callers, release
}

func TestCallersShareABuildThatOutlivesTheFirstOfThem(t *testing.T) {
	const files = 30
	q, _, callers, release := heldBuild(t, files)
	callers[0].leave()
	harness.Eventually(t, "the first caller to be gone", func() bool { return q.Metric(t, metricAbandoned) == 1 })
	release()
	r := <-callers[1].answer
	if r == nil {
		t.Fatal("the caller who stayed got no answer")
	}
	wantWords(t, "the view", r.Want(t, http.StatusOK).Text(), `"state":"verified"`)
	harness.Equal(t, "bodies read", q.Metric(t, metricBodiesRead), files+1)
}

func TestABuildStopsWhenItsLastCallerLeaves(t *testing.T) {
	q, proxy, callers, release := heldBuild(t, 30)
	read := q.Metric(t, metricBodiesRead)
	for _, c := range callers {
		c.leave()
	}
	harness.Eventually(t, "the scrolls to be closed", func() bool { return q.Metric(t, metricOpenScrolls) == 0 })
	release()
	awaitQuiet(t, proxy)
	harness.Equal(t, "bodies read", q.Metric(t, metricBodiesRead), read)
}

// stall opens an answer that is more than a connection's buffers hold, and reads none of it.
func stall(t *testing.T, q *harness.Query, path string) io.Reader {
	t.Helper()
	r, err := q.Open(t.Context(), http.MethodGet, path, nil)
	harness.Check(t, err)
	t.Cleanup(func() { _ = r.Body.Close() })
	harness.Equal(t, "the status", r.StatusCode, http.StatusOK)
	return r.Body
}

// longView is a conversation whose document has over 12 MB.
func longView(id string) *harness.Chain {
	c := harness.NewChain(id)
	record := `{"from":"external","parts":[{"k":"text","text":"` + strings.Repeat("x", 2000) + `"}]}`
	c.Land(slices.Repeat([]string{record}, 6000)...)
	c.Round()
	return c
}

func TestASlowReaderKeepsItsDocumentForOthersAndHoldsUpNoBuild(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		s.Ingest.Push(t, sender, append(longView("long").Files(), harness.Talk("short", "hi").Files()...)...)
		path := sender.ViewPath("long")

		q := suite.Query(t, s.Store, "--admission-bytes", "1B")
		slow := stall(t, q, path)
		q.Verified(t, sender, "short")
		// Had the other build waited, this reader would have lost its connection first.
		late, err := io.ReadAll(slow)
		harness.Check(t, err)

		uncached := suite.Query(t, s.Store, "--cache-bytes", "0")
		stall(t, uncached, path)
		wantBodiesRead(t, uncached, "a second reader of the same build", 0, func() {
			if !bytes.Equal(uncached.Get(t, path).Body, late) {
				t.Error("the two readers got different documents")
			}
		})
	})
}

func TestTheFilesRouteHoldsAtMostOneWindow(t *testing.T) {
	// A file is more than a connection's buffers hold.
	const window, size = 2, 12 * mib
	c := harness.NewChain("c")
	for range 3 * window {
		c.Land(strings.Repeat("x", size))
	}
	c.Round()
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		for _, f := range c.Files() {
			s.Ingest.Push(t, sender, f)
		}
		q := suite.Query(t, s.Store, "--read-window", "2")
		answer := stall(t, q, sender.FilesPath("c", "c", 1, 2, 3, 4, 5, 6))
		for sent := 0; sent < len(c.Data); sent++ {
			// There is no event to wait for: a route that reads ahead does so unasked.
			time.Sleep(100 * time.Millisecond)
			if read := int(q.Metric(t, metricBodiesRead)); read > sent+window {
				t.Errorf("%d bodies were read when %d had been sent", read, sent)
			}
			_, err := io.CopyN(io.Discard, answer, size)
			harness.Check(t, err)
		}
		harness.Equal(t, "bodies read in all", int(q.Metric(t, metricBodiesRead)), len(c.Data))
	})
}
