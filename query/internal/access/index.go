package access

import (
	"context"
	"slices"
	"sync"

	"parley/query/api"
	"parley/shared/store"
)

// Index reads the rows of one derived table. Those rows name a sender and a session, so
// Index looks up the conversation and the removal marks of each session that it meets.
type Index struct {
	// Behind is true if, before any row was read, selected files were waiting for the
	// indexer or the table was about to be filled again.
	Behind bool

	// reader sees only the senders of the people who were selected. All sees the others too,
	// one of whose conversations may own a session.
	reader, all *Reader
	table       store.Part
	asked       api.Selection
	// scope holds every row that the reader selected and may see, and perhaps more.
	// It is nil if there can be none.
	scope *store.Scope

	// visible has the owner, or "", of each selected session that the reader may see,
	// among those with an id in resolved.
	visible  map[store.SessionKey]string
	resolved map[string]bool
	// problems has the SessionKey of each, by its text.
	problems sync.Map
}

// Index opens the selected rows of a table.
func (r *Reader) Index(ctx context.Context, table store.Part, asked api.Selection) (*Index, error) {
	x := r.newIndex(table, asked)
	if !storable(asked.Service, asked.Instance) {
		return x, nil
	}
	scope, err := x.reader.senderScope(ctx, asked.SenderFilter)
	if scope == nil {
		return x, err
	}
	x.scope = scope
	if len(asked.Conversations) > 0 {
		var sessions []string
		for h, err := range r.Heads(ctx, store.HeadQuery{Service: asked.Service, Conversations: asked.Conversations}) {
			if err != nil {
				return nil, err
			}
			sessions = append(sessions, h.Sessions...)
		}
		x.keepSessions(sessions)
	}
	x.Behind, err = x.readBacklog(ctx, *scope)
	if err == nil && asked.Project != "" && x.scope != nil {
		err = x.narrowToProject(ctx)
	}
	return x, err
}

// Index opens the rows of the conversation's sessions. As in its document, they are this
// conversation's even if another one owns the session.
func (l *Listing) Index(ctx context.Context, table store.Part) (*Index, error) {
	r := l.c.reader
	senders := api.SenderFilter{Service: l.c.ref.Service, Instance: l.c.ref.Instance}
	x := r.newIndex(table, api.Selection{SenderFilter: senders})
	scope, err := r.senderScope(ctx, senders)
	if scope == nil {
		return x, err
	}
	x.scope = scope
	x.keepSessions(l.Sessions())
	x.Behind, err = x.readBacklog(ctx, *scope)
	return x, err
}

func (r *Reader) newIndex(table store.Part, asked api.Selection) *Index {
	return &Index{reader: r.Among(asked.PeopleFilter), all: r, table: table, asked: asked, visible: map[store.SessionKey]string{}, resolved: map[string]bool{}}
}

// keepSessions narrows the scope to the sessions with these ids.
func (x *Index) keepSessions(ids []string) {
	x.scope.Sessions = terms(ids)
	if len(ids) == 0 {
		x.scope = nil
	}
}

// senderScope turns the grant's globs into names, so that the store skips other senders.
// It returns nil if no sender is selected.
func (r *Reader) senderScope(ctx context.Context, asked api.SenderFilter) (*store.Scope, error) {
	if !r.CanMatch(asked.Service, asked.Instance) {
		return nil, nil
	}
	if r.grant.Scope() == "" {
		return &store.Scope{Services: terms([]string{asked.Service}), Instances: terms([]string{asked.Instance})}, nil
	}
	var services, instances []string
	for sender, err := range r.Senders(ctx, asked.Service) {
		if err != nil {
			return nil, err
		}
		if asked.Instance == "" || asked.Instance == sender.Instance {
			services = append(services, sender.Service)
			instances = append(instances, sender.Instance)
		}
	}
	if len(services) == 0 {
		return nil, nil
	}
	return &store.Scope{Services: terms(services), Instances: terms(instances)}, nil
}

// terms makes one list of a scope. With too many names the list is empty, which keeps every row.
func terms(names []string) []string {
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
	if len(names) > store.MaxTerms {
		return nil
	}
	return names
}

// namesPerRead fits one page, since the store is sent the whole list again for each.
const namesPerRead = 900

// resolve finds out which of the sessions with these ids the reader may see, and their owners.
func (x *Index) resolve(ctx context.Context, ids []string) error {
	var fresh []string
	for _, id := range ids {
		if !x.resolved[id] {
			x.resolved[id] = true
			fresh = append(fresh, id)
		}
	}
	for ids := range slices.Chunk(fresh, namesPerRead) {
		owners, err := x.all.Owners(ctx, store.HeadQuery{Service: x.asked.Service, Sessions: ids})
		if err != nil {
			return err
		}
		var found []store.SessionKey
		for session, err := range x.reader.Sessions(ctx, store.SessionQuery{Service: x.asked.Service, Instance: x.asked.Instance, Sessions: ids}) {
			if err != nil {
				return err
			}
			owner := owners.Of(session.SessionKey)
			selected := len(x.asked.Conversations) == 0 || owner != "" && slices.Contains(x.asked.Conversations, owner)
			if selected && !owners.removed(session.SessionKey) {
				x.visible[session.SessionKey], found = owner, append(found, session.SessionKey)
			}
		}
		if err := x.keepProject(ctx, found); err != nil {
			return err
		}
	}
	return nil
}

// keepVisible drops the rows of the sessions that the reader may not see or did not select.
func keepVisible[Row any](ctx context.Context, x *Index, rows []Row, session func(*Row) store.SessionKey) ([]Row, error) {
	ids := make([]string, len(rows))
	for i := range rows {
		ids[i] = session(&rows[i]).Session
	}
	if err := x.resolve(ctx, ids); err != nil {
		return nil, err
	}
	kept := rows[:0]
	for i := range rows {
		if x.sees(session(&rows[i])) {
			kept = append(kept, rows[i])
		}
	}
	return kept, nil
}

func (x *Index) sees(key store.SessionKey) bool {
	_, ok := x.visible[key]
	return ok
}

// Owner returns the conversation of a session that a returned row names, or "" if no
// round names that session.
func (x *Index) Owner(key store.SessionKey) string {
	return x.visible[key]
}
