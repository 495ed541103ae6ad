package access

import (
	"context"
	"sync"

	"parley/shared/audit"
	"parley/shared/store"
)

// trail records what one request is given. The readers of that request share it.
type trail struct {
	mu sync.Mutex
	// all has every disclosure, and Disclosures those that have not been taken.
	all audit.Set
	Disclosures
}

// Disclosures is what the reads of a request have to tell the audit log.
type Disclosures struct {
	Set audit.Set
	// Declared is true once a read has said what it discloses, which may be nothing.
	Declared bool
	// Revealed is true if secrets were not masked.
	Revealed bool
	// Failed is the error of an Attempt, if one has failed.
	Failed error
}

// TakeDisclosures returns those since the last call. They must be logged before they are sent.
func (r *Reader) TakeDisclosures() Disclosures {
	r.trail.mu.Lock()
	defer r.trail.mu.Unlock()
	taken := r.trail.Disclosures
	r.trail.Set = audit.Set{}
	return taken
}

// Disclosure is a conversation, a session or both, as one sender holds them.
type Disclosure struct {
	store.Sender
	Conversation, Session string
}

// Placed is the Disclosure of a record, whose conversation is nil while no round names its session.
func Placed(service, instance string, conversation *string, session string) Disclosure {
	d := Disclosure{Sender: store.Sender{Service: service, Instance: instance}, Session: session}
	if conversation != nil {
		d.Conversation = *conversation
	}
	return d
}

// Disclose records what an answer holds. The reader cannot know which of the rows that it
// yielded are kept, so each read of many conversations must say, also if there are none.
// Open and Stored record their own.
func (r *Reader) Disclose(as string, given ...Disclosure) {
	t := r.trail
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Declared = true
	for _, d := range given {
		if t.all.Add(as, d.Sender, d.Conversation, d.Session) {
			t.Set.Add(as, d.Sender, d.Conversation, d.Session)
		}
		t.Revealed = t.Revealed || r.mask == nil
	}
}

// Attempt runs one of several reads that share an answer. It has disclosed nothing if it fails.
func Attempt[T any](r *Reader, read func(*Reader) (T, error)) (T, error) {
	own := *r
	own.trail = &trail{}
	result, err := read(&own)
	t := r.trail
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		t.Failed = err
		return result, err
	}
	t.Set.AddAll(own.trail.Set)
	t.Declared, t.Revealed = true, t.Revealed || own.trail.Revealed
	return result, nil
}

func headDisclosures(heads ...store.Head) (all []Disclosure) {
	for i := range heads {
		h := &heads[i]
		all = append(all, Disclosure{Sender: h.Sender, Conversation: h.Conversation})
		for _, session := range h.Sessions {
			all = append(all, Disclosure{Sender: h.Sender, Session: session})
		}
	}
	return all
}

// disclose records the conversation itself, and the owner of each session that was read through
// it though no head of that sender names it. A caller may ask for any session by its id.
func (c *Conversation) disclose(ctx context.Context, as string) error {
	all := headDisclosures(c.heads...)
	for key := range c.borrowed {
		owners, err := c.reader.Owners(ctx, store.HeadQuery{Service: key.Service, Sessions: []string{key.Session}})
		if err != nil {
			return err
		}
		all = append(all, Disclosure{key.Sender, owners.Of(key), key.Session})
	}
	c.reader.Disclose(as, all...)
	return nil
}
