package history

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"parley/query/api"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
	"parley/shared/index/history"
	"parley/shared/store"
)

// maxCommandBytes is how much of a command a change shows.
const maxCommandBytes = 500

// sighting is what is kept of a fact.
type sighting struct {
	source             history.Source
	use, tool, command string
	cut, unexplained   bool
	// matches is true if it names the path. Its change counts only the files of the asked operation.
	matches bool
	change  api.Change
	call    *call
}

func (f finder) sightings(e *store.Entry, h *sessiondata.Header, r *sessiondata.Record, ranIn history.RanIn) (all []*sighting) {
	steps := 0
	for _, p := range r.Parts() {
		if p.Kind.Is("call") || p.Kind.Is("result") || p.Kind.Is("text") || p.Kind.Is("reasoning") {
			steps++
		}
	}
	for fact := range history.Facts(r) {
		seen := &sighting{source: fact.Source, use: fact.Use, tool: fact.Tool, command: fact.Command, cut: fact.Cut, unexplained: fact.Unexplained, change: api.Change{
			Service: e.Service, Instance: e.Instance, Conversation: api.Nullable(f.index.Owner(e.SessionKey)),
			Session: e.Session, Stream: h.Stream, Seq: e.Seq, Row: e.Row, Time: e.Time, Root: fact.Root, Recorded: fact.Source < history.FromCall,
		}}
		if len(fact.Command) > maxCommandBytes {
			seen.command = strings.Clone(strictjson.Clip(fact.Command, maxCommandBytes)) + "…"
		}
		if steps > 1 && fact.Use != "" && h.Kind == sessiondata.KindTranscript {
			seen.change.Step = sessionflow.ID("tool", fact.Use)
		}
		f.tally(seen, fact, ranIn)
		all = append(all, seen)
	}
	return all
}

// match is a target that concerns the asked path.
type match struct {
	*history.Target
	how history.Match
}

// compare puts the most telling first.
func (m match) compare(other match) int {
	rank := func(m match) uint { return uint(slices.Index(history.Operations(), m.Operation)) } // An unlisted one is last.
	return cmp.Or(cmp.Compare(rank(m), rank(other)), cmp.Compare(other.how, m.how))
}

// restores reports whether a later match may bring back the file that an earlier one took away.
func (m match) restores(earlier match) bool {
	return removes(earlier.Operation) && m.Operation == history.Write &&
		(m.how == history.Covers || earlier.how == history.Covers || path.Clean(m.Path) == path.Clean(earlier.Path))
}

func removes(op history.Operation) bool { return op == history.Delete || op == history.Move }

// tally sums up the fact's matching files, each once.
func (f finder) tally(seen *sighting, fact *history.Fact, ranIn history.RanIn) {
	c, files := &seen.change, map[string]map[history.Operation]bool{}
	var shown match
	for t := range fact.All() {
		m := match{t, f.path.Match(t, ranIn)}
		asked := f.operation == "" || t.Operation == f.operation
		// A record shows only how a call ended, so it does not disprove a removal in its command.
		seen.matches = seen.matches || m.how != history.Apart && (asked || !removes(f.operation))
		if m.how == history.Apart || !asked {
			continue
		}
		if shown.Target == nil || m.compare(shown) < 0 || m.restores(shown) {
			shown = m
		}
		file := path.Clean(t.Path)
		if files[file] == nil {
			files[file] = map[history.Operation]bool{}
		}
		files[file][t.Operation] = true
		c.Additions, c.Deletions = plus(c.Additions, t.Additions), plus(c.Deletions, t.Deletions)
	}
	if c.Files = len(files); c.Files == 0 {
		return
	}
	c.Path, c.Operation, c.Covers, c.Shared = shown.Path, string(shown.Operation), shown.how == history.Covers, shown.Shared
	counts := map[string]int{}
	for _, done := range files {
		for op := range done {
			if op != history.Unknown || len(done) == 1 {
				counts[string(op)]++
			}
		}
	}
	if c.Files > 1 || len(counts) > 1 {
		c.Operations = counts
	}
}

func plus(sum, n *int64) *int64 {
	if sum == nil || n == nil {
		return cmp.Or(sum, n)
	}
	return new(*sum + *n)
}
