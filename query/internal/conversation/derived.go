package conversation

import (
	"context"
	"fmt"
	"slices"

	"parley/shared/auth"
	"parley/shared/store"
)

// Selection narrows a read of derived rows. An empty field selects all.
type Selection struct {
	Service       string
	Instance      string
	Conversations []string
}

// derived is one reader's sight of search entries and calls. They are keyed by
// sender and session, and meet their conversation, and its removal, here.
type derived struct {
	*Service
	grant *auth.Grant
	asked Selection
	// scope holds every row that the reader selected and may see, and perhaps
	// more. It is nil if there can be none.
	scope *store.Scope
	// behind is true if, before any row was read, files in it were waiting for the
	// indexer, or the rows had been lost.
	behind bool

	// owners has the conversation, or "", of each selected session that the
	// reader may see, among those with an id in resolved.
	owners   map[store.SessionKey]string
	resolved map[string]bool
}

func (s *Service) derived(ctx context.Context, grant *auth.Grant, asked Selection, rows store.Part, purpose string) (*derived, error) {
	d := &derived{Service: s, grant: grant, asked: asked, owners: map[store.SessionKey]string{}, resolved: map[string]bool{}}
	if !storable(asked.Service, asked.Instance) {
		return d, nil
	}
	s.log.Info().Str("token", grant.Name).Str("read", purpose).
		Str("service", asked.Service).Str("instance", asked.Instance).Strs("conversations", asked.Conversations).Msg("read")
	if err := d.scopeSenders(ctx); err != nil || d.scope == nil {
		return d, err
	}
	senders := *d.scope
	if err := d.scopeSessions(ctx); err != nil {
		return nil, err
	}
	if d.scope != nil {
		senders = *d.scope
	}
	for b, err := range s.store.Backlogs(ctx, senders) {
		if err != nil {
			return nil, fmt.Errorf("read the backlog: %w", err)
		}
		d.behind = d.behind || grant.Allows(b.Sender)
	}
	// Losses are read last, as one is recorded before an empty backlog takes the place of a lost one.
	losses, err := s.store.Losses(ctx)
	d.behind = d.behind || slices.ContainsFunc(losses, func(l store.Loss) bool {
		return l.Part == rows || l.Part == store.PartBacklog || l.Part == store.PartMeta
	})
	return d, err
}

// terms makes a list for a scope, which is left open if there are too many names.
func terms(names ...string) []string {
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
	if len(names) > store.MaxTerms {
		return nil
	}
	return names
}

// scopeSenders turns a grant's globs into names, so that the store skips the rest.
func (d *derived) scopeSenders(ctx context.Context) error {
	services, instances := []string{d.asked.Service}, []string{d.asked.Instance}
	if d.grant.Scope() != "" {
		senders, err := d.Senders(ctx, d.grant, d.asked.Service)
		senders = slices.DeleteFunc(senders, func(a store.SenderActivity) bool { return !d.selects(a.Sender) })
		if len(senders) == 0 {
			return err
		}
		for _, sender := range senders {
			services, instances = append(services, sender.Service), append(instances, sender.Instance)
		}
	}
	d.scope = &store.Scope{Services: terms(services...), Instances: terms(instances...)}
	return nil
}

func (d *derived) scopeSessions(ctx context.Context) error {
	if len(d.asked.Conversations) == 0 {
		return nil
	}
	var sessions []string
	if ids := slices.DeleteFunc(terms(d.asked.Conversations...), func(id string) bool { return !storable(id) }); len(ids) > 0 {
		heads, err := d.visibleHeads(ctx, d.grant, store.HeadQuery{Service: d.asked.Service, Conversations: ids})
		if err != nil {
			return err
		}
		for i := range heads {
			sessions = append(sessions, heads[i].Sessions...)
		}
	}
	if d.scope.Sessions = terms(sessions...); len(sessions) == 0 {
		d.scope = nil
	}
	return nil
}

func (d *derived) selects(s store.Sender) bool {
	return d.grant.Allows(s) && (d.asked.Service == "" || d.asked.Service == s.Service) && (d.asked.Instance == "" || d.asked.Instance == s.Instance)
}

// resolve fills in owners for the sessions with these ids.
func (d *derived) resolve(ctx context.Context, ids []string) error {
	var fresh []string
	for _, id := range ids {
		if !d.resolved[id] {
			d.resolved[id], fresh = true, append(fresh, id)
		}
	}
	// A page of a listing asks with the whole list again, so a list should fit a page.
	const chunk = 900
	for ids := range slices.Chunk(fresh, chunk) {
		names, err := d.namers(ctx, ids)
		if err != nil {
			return err
		}
		for doc, err := range d.store.Sessions(ctx, store.SessionQuery{Service: d.asked.Service, Instance: d.asked.Instance, Sessions: ids}) {
			if err != nil {
				return fmt.Errorf("read sessions: %w", err)
			}
			owner, removed := names.owner(doc.SessionKey)
			asked := len(d.asked.Conversations) == 0 || owner != "" && slices.Contains(d.asked.Conversations, owner)
			if asked && !removed && doc.Removal.Intact() && d.selects(doc.Sender) {
				d.owners[doc.SessionKey] = owner
			}
		}
	}
	return nil
}

// namers is what heads say of sessions.
type namers struct {
	// lowest is the lowest readable conversation that names a session: for each
	// sender, and under an empty instance for its whole service.
	lowest map[store.SessionKey]string
	// marked holds the sessions that a head under removal names.
	marked map[store.SessionKey]bool
}

func (d *derived) namers(ctx context.Context, ids []string) (namers, error) {
	n := namers{map[store.SessionKey]string{}, map[store.SessionKey]bool{}}
	for h, err := range d.store.Heads(ctx, store.HeadQuery{Service: d.asked.Service, Sessions: ids}) {
		if err != nil {
			return n, fmt.Errorf("read heads: %w", err)
		}
		for _, session := range h.Sessions {
			for _, sender := range []store.Sender{h.Sender, {Service: h.Service}} {
				key := store.SessionKey{Sender: sender, Session: session}
				if lowest := n.lowest[key]; visible(d.grant, &h) && (lowest == "" || h.Conversation < lowest) {
					n.lowest[key] = h.Conversation
				}
				n.marked[key] = n.marked[key] || !h.Removal.Intact()
			}
		}
	}
	return n, nil
}

// owner prefers the sender's own conversations to those of its service's other
// instances, whose view takes in its files too. A session that its sender names
// only in conversations under removal goes with them.
func (n namers) owner(key store.SessionKey) (conversation string, removed bool) {
	if own := n.lowest[key]; own != "" {
		return own, false
	}
	marked := n.marked[key]
	key.Instance = ""
	return n.lowest[key], marked && n.lowest[key] == ""
}
