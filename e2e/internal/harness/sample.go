package harness

import (
	"path"
	"strings"

	"parley/shared/format/wire"
	"parley/shared/sample"
	"parley/shared/store"
)

// Describe gives a generated file the attributes that the Sessionizer would send.
func Describe(t T, f sample.File) *wire.Outgoing {
	t.Helper()
	format := store.Format(strings.TrimPrefix(path.Ext(f.Name), "."))
	described, err := wire.Describe(wire.Source{Format: format, Body: f.Body, Path: f.Name})
	Check(t, err)
	return described
}

// PushSample needs generated conversations stored, in one request.
func (e Exporter) PushSample(t T, s Sender, conversations ...*sample.Conversation) {
	t.Helper()
	batch := wire.NewBatch("e2e", "1")
	for _, c := range conversations {
		for _, f := range c.Files() {
			batch.Add(store.Sender(s), Describe(t, f))
		}
	}
	if o := e.Send(t.Context(), Transport{}, batch.Logs); !o.Stored() {
		t.Fatalf("pushing %s: %+v", conversations[0].ID, o)
	}
}
