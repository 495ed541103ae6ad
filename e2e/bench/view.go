package main

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
	"parley/shared/store"
)

// warmUpReads is how often the conversation is read first, so that a new JVM compiles
// its read path before the measurements and not during them.
const warmUpReads = 40

func gzipped(c harness.Client) harness.Client { return c.With("Accept-Encoding", "gzip") }

// view measures the first view of a large conversation, and later views from the cache.
func (b *bench) view(t harness.T, kind harness.Kind) {
	whole, tenth := b.large(t, 1), b.large(t, 0.1)
	s, in := b.newStore(t, kind)
	pushAll(t, in, tenth)
	grown := b.grow(t, s, in, whole)
	awaitMerges(t, s)

	var peaks, tenthPeaks []int64
	var repeated []time.Duration
	// first times a view in a process that has served nothing.
	first := func(w *workload, peaks *[]int64, accept, encoding string) trial {
		return func() (took time.Duration) {
			scoped(t, func(t harness.T) {
				q := b.suite.Query(t, s)
				view := request{client: q.With("Accept", accept).With("Accept-Encoding", encoding), path: w.viewPath()}
				took = view.time(t)
				*peaks = append(*peaks, q.PeakRSS(t))
				if encoding == "gzip" {
					repeated = append(repeated, view.time(t))
				}
			})
			return took
		}
	}
	var plain, floor, asJSON, asYAML, asGzip, ofTenth time.Duration
	reader := open(t, s)
	readFloor := viewFloor(t, reader, whole)
	if kind == harness.Elastic {
		for range warmUpReads {
			readFloor()
			listFiles(t, reader, whole, store.SessionData)
		}
	}
	interleave(0, b.repeats, map[*time.Duration]trial{
		&plain:   plainDecode(t, whole),
		&floor:   readFloor,
		&asJSON:  first(whole, &peaks, "application/json", "identity"),
		&asYAML:  first(whole, &peaks, "application/yaml", "identity"),
		&asGzip:  first(whole, &peaks, "application/json", "gzip"),
		&ofTenth: first(tenth, &tenthPeaks, "application/json", "identity"),
	})

	b.targets.atMost(kind, "First JSON view of `large`", asJSON, 0.5, "plain decode", plain)
	b.targets.atMost(kind, "The same against the read floor, a goal", asJSON, 1.5, "read floor", floor)
	b.targets.atMost(kind, "First YAML view", asYAML, 1.5, "first JSON view", asJSON)
	b.targets.atMost(kind, "First gzipped view", asGzip, 1.5, "first JSON view", asJSON)
	b.targets.atMost(kind, "The gzipped view again", median(repeated), 0.15, "first gzipped view", asGzip)
	b.withoutBodies(t, s, whole)
	b.targets.check(kind, "After one more round", "only the new files' bodies", grown.read == grown.added, "%d bodies for %d files", grown.read, grown.added)
	peak := slices.Max(peaks)
	b.targets.check(kind, "Peak memory, one first view", "≤ 512 MiB", peak <= 512*mib, "%d MiB", peak/mib)
	b.targets.growth(kind, "large", asJSON, ofTenth, peak, slices.Max(tenthPeaks))
	b.untargeted.note(kind, "JSON view of `large` after one more round, against the first", "%s", ratio(grown.took, asJSON))
}

// growth is what the views of a growing conversation took.
type growth struct {
	added, read int
	took        time.Duration
}

// grow stores the workload. It pushes the last rounds one at a time, and times a view after each.
func (b *bench) grow(t harness.T, s harness.Store, in *harness.Ingest, w *workload) (g growth) {
	scoped(t, func(t harness.T) {
		start := max(1, len(w.Rounds)-b.repeats)
		harness.Check(t, w.push(t, in, (&sample.Conversation{Rounds: w.Rounds[:start]}).Files()))
		q := b.suite.Query(t, s)
		view := request{client: q.Client, path: w.viewPath()}
		harness.Check(t, view.send(t))
		var times []time.Duration
		for _, round := range w.Rounds[start:] {
			harness.Check(t, w.push(t, in, round.Files()))
			g.added += len(round.Files())
			g.read += bodiesRead(t, q, func() { times = append(times, view.time(t)) })
		}
		if len(times) == 0 {
			t.Fatalf("at this scale `large` has one round, and cannot grow")
		}
		g.took = median(times)

		// The timed requests discard their answers, so check one answer here.
		document := q.Verified(t, w.sender, w.ID)
		harness.Equal(t, "the steps in the view", document.Summary.Steps, w.Steps)
		if !bytes.Equal(gzipped(q.Client).Get(t, w.viewPath()).Body, document.JSON) {
			t.Fatalf("the gzipped view is another document")
		}
		b.untargeted.note(s.Kind, "`large`", "%.0f MB in %d files; document %.0f MB", megabytes(w), len(w.Files()), float64(len(document.JSON))/mb)
	})
	return g
}

// withoutBodies measures the requests that must read no body, in a process whose cache is empty.
func (b *bench) withoutBodies(t harness.T, s harness.Store, w *workload) {
	var tag string
	scoped(t, func(t harness.T) {
		tag = b.suite.Query(t, s).Get(t, w.viewPath()).Want(t, http.StatusOK).Header.Get("ETag")
	})
	q := b.suite.Query(t, s)
	conditional := request{client: q.With("If-None-Match", tag), path: w.viewPath(), status: http.StatusNotModified}
	var took time.Duration
	read := bodiesRead(t, q, func() { interleave(1, b.repeats, map[*time.Duration]trial{&took: conditional.trial(t)}) })
	b.targets.check(s.Kind, "With `If-None-Match`", "304, no body read", read == 0, "304 in %s ms, %d bodies", millis(took), read)

	read = bodiesRead(t, q, func() {
		harness.Equal(t, "the raw files", len(q.RawFiles(t, w.sender, w.ID, nil, false).Files), len(w.Files()))
	})
	b.targets.check(s.Kind, "`getConversationRawFiles` without `body`", "no body read", read == 0, "%d bodies", read)
}
