package providerbody

import (
	"bytes"
	"cmp"
	"slices"

	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
)

// Landed is what Join needs of a stored record that has a manifest.
type Landed struct {
	Manifest
	ID  string
	Ref sessionflow.Ref
}

// Call is a model call that may be joined to its bodies.
type Call struct {
	// Node is the id of its node, and Ref that node's ref.
	Node, Stream string
	Ref          sessionflow.Ref
	// Message is the provider's message id, and Prompt the id of its run.
	Message, Prompt string
	// Gap reports whether records of its stream are lost, so that the call
	// before it is not known for certain.
	Gap bool

	// Request and Response are set by Join.
	Request, Response *Landed
}

// requestKey is what a request and its call have in common.
type requestKey struct{ previous, prompt string }

// Join gives each call its request and response, where exactly one matches by its
// identifiers. It is for rounds that record no join of their own. The records come in
// the order of their positions. It returns how many of them are bodies.
func Join(records []*Landed, calls []*Call) (bodies int) {
	seen := make(map[string]bool)
	responses := make(unique[string, Landed])
	requests := make(unique[requestKey, Landed])
	for _, r := range records {
		if !r.WellTyped || seen[r.ID] {
			continue
		}
		seen[r.ID] = true
		switch {
		case r.Role == sessionflow.RoleResponse && r.Call != "":
			responses.add(r.Call, r)
		case r.Role == sessionflow.RoleRequest && r.Run != "":
			requests.add(requestKey{r.PreviousRequest, r.Run}, r)
		}
	}

	callsByKey := make(unique[requestKey, Call])
	latest := make(map[string]*Call) // by stream
	for _, c := range slices.SortedFunc(slices.Values(calls), compareCalls) {
		c.Response = responses[c.Message]
		if key, ok := c.key(latest[c.Stream]); ok {
			callsByKey.add(key, c)
		}
		latest[c.Stream] = c
	}
	for key, c := range callsByKey {
		if c != nil {
			c.Request = requests[key]
		}
	}
	return len(seen)
}

func compareCalls(a, b *Call) int {
	return cmp.Or(cmp.Compare(a.Ref.Seq, b.Ref.Seq), cmp.Compare(a.Ref.Row, b.Ref.Row), cmp.Compare(a.Node, b.Node))
}

func (c *Call) key(predecessor *Call) (requestKey, bool) {
	switch {
	case c.Gap || c.Prompt == "":
		return requestKey{}, false
	case predecessor == nil:
		return requestKey{"", c.Prompt}, true
	case predecessor.Response == nil:
		return requestKey{}, false
	}
	return requestKey{predecessor.Response.Request, c.Prompt}, predecessor.Response.Request != ""
}

// unique maps a key to its only value, or to nil once it has had two.
type unique[K comparable, V any] map[K]*V

func (u unique[K, V]) add(key K, value *V) {
	if _, taken := u[key]; taken {
		value = nil
	}
	u[key] = value
}

// Continuity tells whether a transcript lost records. One is filled for each
// file on its own, and those of a stream are then chained in order of seq.
type Continuity struct {
	// Gap is true once records are known to be lost.
	Gap bool

	highest int64 // the highest ord seen
	needs   int64 // the ord that the files before must have reached
}

// Observe takes the file's next record.
func (c *Continuity) Observe(r *sessiondata.Record) {
	if rest, ok := bytes.CutPrefix(r.Line, []byte(`{"ord":`)); ok && rest[0]-'0' > 9 {
		c.Gap = true
	}
	ord := r.Ord.Int()
	if ord-1 > c.highest {
		c.needs = ord - 1
	}
	c.highest = max(c.highest, ord)
}

// Then returns the continuity of a stream after its next file.
func (c Continuity) Then(file Continuity) Continuity {
	return Continuity{Gap: c.Gap || file.Gap || c.highest < file.needs, highest: max(c.highest, file.highest)}
}
