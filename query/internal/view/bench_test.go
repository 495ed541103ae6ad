package view_test

import (
	"bytes"
	"encoding/json"
	"io"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"parley/query/internal/view"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/sample"
)

func sourcesOf(c *sample.Conversation) (s sources) {
	for _, f := range c.Files() {
		src := view.Source{Digest: sessiondata.Digest(f.Body), Body: f.Body}
		if h, isRound := sessionflow.ReadHeader(f.Body); isRound {
			src.Number = h.Round
			s.rounds = append(s.rounds, src)
		} else {
			h, _ := sessiondata.ReadHeader(f.Body)
			src.Number = h.Seq
			s.files = append(s.files, src)
		}
	}
	return s
}

// plainDecode is the yardstick: the least that a straightforward reader would do.
func (s sources) plainDecode(b *testing.B) {
	for _, src := range slices.Concat(s.rounds, s.files) {
		for line := range bytes.Lines(src.Body) {
			var v any
			if err := json.Unmarshal(line, &v); err != nil {
				b.Fatal(err)
			}
		}
	}
}

// BenchmarkLarge reports each stage's CPU time as a share of a plain decode.
func BenchmarkLarge(b *testing.B) {
	s := sourcesOf(sample.Large(sample.Options{}, 1))
	doc := s.build(b)
	stage := func(name string, run func()) {
		b.Run(name, func(b *testing.B) {
			var spent, plain time.Duration
			for b.Loop() {
				spent += cpuTime(b, run)
				// The two alternate, so that a change in the machine's load hits both.
				plain += cpuTime(b, func() { s.plainDecode(b) })
			}
			b.ReportMetric(0, "ns/op") // It would include the yardstick.
			b.ReportMetric(float64(doc.Size()/1e6), "retained-MB")
			b.ReportMetric(float64(spent.Milliseconds())/float64(b.N), "cpu-ms/op")
			b.ReportMetric(float64(spent)/float64(plain), "plain-decodes/op")
		})
	}
	write := func(doc *view.Document, f view.Format) {
		if err := doc.Write(b.Context(), io.Discard, f); err != nil {
			b.Fatal(err)
		}
	}
	stage("FirstView", func() { write(s.build(b), view.JSON) })
	stage("Structure", func() { s.structure(b) })
	stage("WriteJSON", func() { write(doc, view.JSON) })
	stage("WriteYAML", func() { write(doc, view.YAML) })
}

func cpuTime(b *testing.B, run func()) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	before := used()
	run()
	return used() - before
}

func TestGeneratedConversationsVerify(t *testing.T) {
	for _, c := range append(sample.Demo(time.Unix(1_800_000_000, 0)), sample.Large(sample.Options{}, 0.01)) {
		doc := sourcesOf(c).build(t)
		result{t, parse(t, render(t, doc, view.JSON))}.has("summary.problems", "[]").has("summary.state", `"verified"`)
		checkYAML(t, doc)
	}
}
