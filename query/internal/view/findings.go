package view

import (
	"iter"

	"parley/shared/format/sessionflow"
)

// JoinedBodies yields each provider body that the document shows, with the id of its call.
func (d *Document) JoinedBodies() iter.Seq2[string, sessionflow.BodyRef] {
	return func(yield func(string, sessionflow.BodyRef) bool) {
		for i := range d.nodes {
			for _, body := range d.nodes[i].bodies {
				if !yield(d.nodes[i].ID, body) {
					return
				}
			}
		}
	}
}
