package push

import (
	"cmp"
	"iter"
	"path"
	"strings"
	"time"

	"parley/query/internal/cli/storageroot"
	"parley/shared/format/sessiondata"
	"parley/shared/format/wire"
	"parley/shared/sample"
	"parley/shared/store"
)

// FromRoot reads a storage root's files one at a time. If the sender has no service,
// each session is sent under the runtime of its transcript, as the Sessionizer does.
func FromRoot(root *storageroot.Root, sender store.Sender) iter.Seq2[File, error] {
	runtimes, ofTranscripts := map[string]string{}, map[string]string{} // by session
	lastActive := map[string]time.Time{}                                // by session
	for _, e := range root.Entries {
		switch {
		case e.Kind == sessiondata.KindTranscript:
			ofTranscripts[e.Session] = cmp.Or(ofTranscripts[e.Session], runtimeOf(e))
		case e.IsData():
			runtimes[e.Session] = cmp.Or(runtimes[e.Session], runtimeOf(e))
		case e.Round && e.Time.Valid() && e.Time.UTC().After(lastActive[e.Session]):
			lastActive[e.Session] = e.Time.UTC()
		}
	}
	return func(yield func(File, error) bool) {
		for _, e := range root.Entries {
			body, err := root.Read(e)
			f := File{Sender: sender, Source: wire.Source{Format: store.SessionFlow, Body: body, Path: e.Name, Owner: e.Conversation, Number: e.Number}}
			if !e.Round {
				f.Format = store.SessionData
				f.Owner = e.Session
				f.SessionTime = lastActive[e.Session]
			}
			if e.Opaque != nil {
				f.Opaque, f.Path = &e.Opaque.Opaque, e.Opaque.Name
				if e.Time.Valid() {
					f.SessionTime = e.Time.UTC()
				}
			}
			f.Service = cmp.Or(f.Service, ofTranscripts[e.Session], runtimes[e.Session], "unknown")
			if !yield(f, err) {
				return
			}
		}
	}
}

// runtimeOf names the agent that a data file was collected from, or returns "".
func runtimeOf(e storageroot.Entry) string {
	adapter, _, _ := strings.Cut(e.Adapter, "/")
	family := cmp.Or(adapter, e.Dialect)
	switch {
	case strings.HasPrefix(family, "claude-code"), adapter == "changes":
		return "Claude Code"
	case strings.HasPrefix(family, "kiro"):
		return "Kiro"
	case strings.HasPrefix(family, "langsmith"):
		return "LangChain"
	case adapter == "mock":
		return "Mock Agent"
	}
	return adapter
}

// FromSample gives generated files a sender.
func FromSample(files []sample.File, sender store.Sender) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		for _, f := range files {
			format := store.Format(strings.TrimPrefix(path.Ext(f.Name), "."))
			if !yield(File{Sender: sender, Source: wire.Source{Format: format, Body: f.Body, Path: f.Name}}, nil) {
				return
			}
		}
	}
}
