package main

import (
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/format/sessiondata"
	"parley/shared/sample"
	"parley/shared/store"
	"parley/shared/store/fetch"
)

// mostSeqs is how many files one request may name.
const mostSeqs = 32

// files measures the files route at its largest.
func (b *bench) files(t harness.T, kind harness.Kind) {
	w := b.generate(t, "full-files", b.fullFiles(t), 1, 0)
	s, in := b.newStore(t, kind)
	pushAll(t, in, w)
	awaitMerges(t, s)
	reader := open(t, s)
	files := listFiles(t, reader, w, store.SessionData)[:mostSeqs]
	var seqs []int
	var size int64
	for _, f := range files {
		seqs = append(seqs, int(f.Number))
		size += f.Bytes
	}

	q := b.suite.Query(t, s)
	idle := q.PeakRSS(t)
	harness.Equal(t, "the files served", len(q.Files(t, w.sender, w.ID, w.Session, seqs...)), mostSeqs)
	route := request{client: q.Client, path: w.sender.FilesPath(w.ID, w.Session, seqs...)}
	var took, floor time.Duration
	interleave(b.repeats, 2*b.repeats, map[*time.Duration]trial{&took: route.trial(t), &floor: filesFloor(t, reader, files)})
	b.targets.atMost(kind, "The files route, 32 files of 2 MiB", took, 1.5, "read floor", floor)
	b.untargeted.note(kind, "Memory that the files route adds", "%d MiB, for %d MiB in windows of %d files", (q.PeakRSS(t)-idle)/mib, size/mib, fetch.DefaultWindowFiles)
}

// fullFiles is the shape of a conversation whose first files are all of the size at
// which the Sessionizer cuts them. Its text is the tool results of typical ones.
func (b *bench) fullFiles(t harness.T) func(sample.Options, float64) *sample.Conversation {
	return func(opts sample.Options, scale float64) *sample.Conversation {
		opts.CutBytes = int(2 * mib * scale)
		w := sample.New(opts)
		w.Input("Read the project.")
		wanted := (mostSeqs + 1) * opts.CutBytes
		for n := 1; wanted > 0; n++ {
			for _, text := range toolResults(b.generate(t, "typical", sample.Typical, 1, n)) {
				if wanted > 0 {
					w.Use(sample.Bash("cat", text))
					wanted -= len(text)
				}
			}
		}
		return w.Finish()
	}
}

func toolResults(w *workload) (texts []string) {
	for _, f := range w.Files() {
		file, err := sessiondata.NewReader(f.Body)
		if err != nil {
			continue // It is a round.
		}
		for record := range file.Records() {
			for _, p := range record.Parts() {
				if p.Kind.Is("result") {
					texts = append(texts, p.Text.Text())
					break
				}
			}
		}
	}
	return texts
}
