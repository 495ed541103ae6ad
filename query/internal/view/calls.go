package view

import (
	"slices"

	"parley/shared/format/sessionflow"
)

// Call is when a model call was made, in Unix milliseconds, and where its provider bodies are.
type Call struct {
	At     int64
	Bodies []sessionflow.BodyRef
}

// Calls gives the model calls by their nodes' ids. It does not keep the document in memory.
func (d *Document) Calls() map[string]Call {
	calls := map[string]Call{}
	for i := range d.nodes {
		if n := &d.nodes[i]; n.Kind == kindCall {
			calls[n.ID] = Call{n.record.time().Millis(), slices.Clone(n.bodies)}
		}
	}
	return calls
}
