package view

import (
	"slices"
	"time"

	"parley/shared/store"
)

// Expired is the beginning that a conversation lacks because retention removed it.
type Expired struct {
	// Round and Seq are the last round and data file of that beginning. Either may be 0.
	Round, Seq int64
	At         time.Time
}

// Any reports whether a beginning is lacking.
func (e Expired) Any() bool { return e.Round > 0 || e.Seq > 0 }

// Problems returns summary.problems, less what the expiries of the conversation and its
// sessions account for. One accounts for nothing once any of what it removed has been pushed
// again, since a gap may then be a loss.
func (d *Document) Problems(expiries []store.Expiry) ([]string, Expired) {
	var gone Expired
	for _, e := range expiries {
		var through int64
		switch {
		case d.chain.head == nil:
		case e.Format == store.SessionFlow:
			if d.chain.rounds[0].number > e.Through {
				through, gone.Round = e.Through, e.Through
			}
		case e.Owner == d.chain.session && (len(d.files) == 0 || d.files[0].number > e.Through):
			through = min(e.Through, d.chain.throughSeq)
			gone.Seq = through
		}
		if through > 0 && e.At.After(gone.At) {
			gone.At = e.At
		}
	}
	if !gone.Any() {
		return slices.Clone(d.problems), Expired{}
	}
	return d.walk(new(Builder), gone).problems, gone
}
