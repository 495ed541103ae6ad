package access

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"parley/query/api"
	"parley/shared/lifecycle"
	"parley/shared/store"
)

// Ref names a conversation as a caller does.
type Ref struct {
	api.Selector
	// Stage is the stage asked for, or empty for either.
	Stage store.Stage
}

// NotFound returns the error for a conversation that has no round.
func (ref Ref) NotFound() error {
	where := "sender"
	if ref.Instance == "" {
		where = "service"
	}
	return reasoned{NotFound("no round of conversation %s is stored for this %s", ref.Conversation, where), api.NoConversation}
}

// Conversation reads the bytes of the files that were listed when it was opened.
type Conversation struct {
	reader *Reader
	ref    Ref
	// heads has one entry for each sender that holds a part of it.
	heads  []store.Head
	owners *Owners
	// borrowed holds the listed sessions that no head of their own sender names.
	borrowed map[store.SessionKey]bool
	// round is the highest round number.
	round int64
	// listedBytes and listedFiles measure the files that its Listing returned.
	listedBytes int64
	listedFiles int
	// remember is set by Listing.Remember.
	remember bool
}

// Open finds a conversation, and lets list choose the files to read. It then checks that
// no removal has touched the conversation meanwhile, so that the lists are whole, and
// records the disclosure under its purpose.
func (r *Reader) Open(ctx context.Context, ref Ref, purpose string, list func(*Listing) error) (*Conversation, error) {
	c, err := r.locate(ctx, ref)
	if err != nil {
		return nil, err
	}
	err = list(&Listing{c})
	if err != nil && !IsNotFound(err) {
		return nil, c.explain(ctx, err)
	}
	// A removal is the better reason for whatever list did not find.
	if err := c.confirm(ctx); err != nil {
		return nil, err
	}
	if err != nil {
		return nil, err
	}
	if err := c.disclose(ctx, purpose); err != nil {
		return nil, err
	}
	return c, nil
}

func (r *Reader) locate(ctx context.Context, ref Ref) (*Conversation, error) {
	if ref.Service == "" || !storable(ref.Service, ref.Instance, ref.Conversation) {
		return nil, ref.NotFound()
	}
	heads, err := store.Collect(r.gate.store.Heads(ctx, store.HeadQuery{Service: ref.Service, Conversations: []string{ref.Conversation}}))
	if err != nil {
		return nil, fmt.Errorf("read heads: %w", err)
	}
	if ref.Instance == "" && lifecycle.PartlyRemoved(heads) {
		return nil, ref.NotFound()
	}
	heads = slices.DeleteFunc(heads, func(h store.Head) bool { return !r.seesHead(&h) })
	// A stage belongs to the whole conversation, so the other instances' heads count too.
	stage := store.Cold
	if slices.ContainsFunc(heads, func(h store.Head) bool { return h.Stage != store.Cold }) {
		stage = store.Hot
	}
	heads = slices.DeleteFunc(heads, func(h store.Head) bool { return ref.Instance != "" && h.Instance != ref.Instance })
	if len(heads) == 0 {
		return nil, ref.NotFound()
	}
	if err := r.checkStage(ctx, ref, stage); err != nil {
		return nil, err
	}
	c := &Conversation{reader: r, ref: ref, heads: heads, owners: newOwners(), borrowed: map[store.SessionKey]bool{}}
	for i := range heads {
		c.round = max(c.round, heads[i].Round)
		c.owners.Add(&heads[i])
	}
	return c, nil
}

// confirm checks that no removal has touched the conversation since it was located. A
// removal marks the head before it deletes, so every list made before a successful
// confirm is whole.
func (c *Conversation) confirm(ctx context.Context) error {
	keys := make([]store.HeadKey, len(c.heads))
	for i := range c.heads {
		keys[i] = c.heads[i].HeadKey
	}
	now, err := c.reader.gate.store.GetHeads(ctx, keys)
	if err != nil {
		return fmt.Errorf("read heads: %w", err)
	}
	for i := range now {
		if !now[i].Readable() || !now[i].FirstArrival.Equal(c.heads[i].FirstArrival) {
			return c.ref.NotFound()
		}
	}
	return nil
}

// explain turns the loss of a listed file into a NotFoundError, if a removal caused it.
func (c *Conversation) explain(ctx context.Context, err error) error {
	if errors.Is(err, store.ErrGone) {
		if removed := c.confirm(ctx); IsNotFound(removed) {
			return removed
		}
	}
	return err
}

// Bytes is the size of all the files that were listed.
func (c *Conversation) Bytes() int64 {
	return c.listedBytes
}

// Instances returns the instances whose parts of the conversation are read, sorted.
func (c *Conversation) Instances() []string {
	instances := make([]string, len(c.heads))
	for i := range c.heads {
		instances[i] = c.heads[i].Instance
	}
	slices.Sort(instances)
	return instances
}

func (c *Conversation) headOf(instance string) *store.Head {
	for i := range c.heads {
		if c.heads[i].Instance == instance {
			return &c.heads[i]
		}
	}
	return nil
}

func (c *Conversation) sessions() []string {
	var named []string
	for i := range c.heads {
		named = append(named, c.heads[i].Sessions...)
	}
	slices.Sort(named)
	return slices.Compact(named)
}
