package access

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"parley/query/api"
	"parley/query/internal/people"
	"parley/shared/auth"
	"parley/shared/index/usage"
	"parley/shared/store"
)

// Ledger reads the usage ledger, whose rows outlive the sessions that they name.
type Ledger struct {
	*Index
	// in holds every row that was selected, and perhaps more. It is nil if there can be none.
	in    *store.UsageQuery
	asked api.Selection
	// withProjects is false if nobody will look at them.
	withProjects bool
}

// Spending is a sum of calls, and who and what they are charged to. Each name is api.Deleted
// for a deleted owner, whose SessionKey has only that and a service.
type Spending struct {
	store.UsageSum
	// From is a time at which the calls' prices were in force.
	From int64
	api.Whose
	Conversation, Project string
	// Gone is true if retention has removed the conversation.
	Gone bool
}

// Ledger opens the selected rows of the usage ledger.
func (r *Reader) Ledger(ctx context.Context, asked api.Selection, byProject bool) (*Ledger, error) {
	waiting := asked
	if waiting.Project = ""; slices.Contains(asked.Conversations, api.None) {
		waiting.Conversations = nil
	}
	if asked.Team == api.None {
		waiting.Team = ""
	}
	x, err := r.Index(ctx, store.PartUsage, waiting)
	if err != nil {
		return nil, err
	}
	l := &Ledger{Index: x, asked: asked, withProjects: byProject || asked.Project != ""}
	if ready, err := x.ledgerReady(ctx); !ready || !r.CanMatch(asked.Service, asked.Instance) {
		return l, err
	}
	l.in, err = l.narrow(ctx)
	return l, err
}

// ledgerReady is false, and sets Behind, until an upgrade has put the ledger in place.
func (x *Index) ledgerReady(ctx context.Context) (bool, error) {
	s := x.reader.gate.store
	if ready, err := s.HasLedger(ctx); !ready || err != nil {
		x.Behind = true
		return false, err
	}
	if x.scope != nil {
		return true, nil
	}
	// No stored session is selected, so the backlog was not read.
	status, err := s.Status(ctx)
	x.Behind = x.Behind || status.Lacks(store.PartUsage)
	return err == nil, err
}

// narrow lets the store skip what the selection or the grant rules out.
func (l *Ledger) narrow(ctx context.Context) (*store.UsageQuery, error) {
	r, asked := l.all, l.asked
	if asked.Instance == api.Deleted {
		asked.Instance = ""
	}
	in, _ := r.namedScope(store.Sender(asked.SenderFilter))
	q := &store.UsageQuery{Scope: in}
	if len(asked.Conversations) > 0 && !slices.Contains(asked.Conversations, api.None) && !slices.Contains(asked.Conversations, api.Deleted) {
		q.Conversations = slices.DeleteFunc(slices.Clone(asked.Conversations), func(id string) bool { return id == "" || !storable(id) })
		if len(q.Conversations) == 0 {
			return nil, nil
		}
		sessions := slices.Clone(q.Conversations)
		for h, err := range r.Heads(ctx, store.HeadQuery{Service: asked.Service, Conversations: q.Conversations}) {
			if err != nil {
				return nil, err
			}
			sessions = append(sessions, h.Sessions...)
		}
		if q.Sessions = terms(sessions); q.Sessions == nil {
			q.Conversations = nil
		}
		return q, nil
	}
	if r.grant.Scope() == "" && asked.PeopleFilter == (api.PeopleFilter{}) {
		return q, nil
	}
	var instances []string
	for sender, err := range r.gate.store.Spenders(ctx, in) {
		if err != nil {
			return nil, fmt.Errorf("list who has usage: %w", err)
		}
		if r.grant.Allows(sender) && l.selectsWhose(l.whose(sender)) {
			instances = append(instances, sender.Instance)
		}
	}
	if len(instances) == 0 {
		return nil, nil
	}
	if !slices.Contains(instances, "") {
		q.Instances = terms(instances)
	}
	return q, nil
}

func (l *Ledger) whose(sender store.Sender) api.Whose {
	if sender.Instance == "" {
		return api.Whose{Person: api.Deleted, Team: api.Deleted}
	}
	return l.all.Whose(sender)
}

// Selects reports whether a filter's value, which may be empty, keeps a name.
func Selects(filter, name string) bool {
	return filter == "" || filter == api.None && name == "" || name != "" && people.Same(filter, name)
}

func (l *Ledger) selectsWhose(w api.Whose) bool {
	return Selects(l.asked.Person, w.Person) && Selects(l.asked.Team, w.Team)
}

// Sums adds up the calls in each period, by day too unless days is nil. The calls of one
// sum all lie on the same side of each prompt size that tiers gives for their model.
func (l *Ledger) Sums(ctx context.Context, periods []store.Span, days *time.Location, tiers func(model string) []int64) ([]Spending, error) {
	if l.in == nil {
		return nil, nil
	}
	var all []Spending
	for _, period := range periods {
		q := *l.in
		q.Span, q.Days = period, days
		sums, err := usage.Sums(ctx, l.all.gate.store, q, tiers)
		if err != nil {
			return nil, fmt.Errorf("sum up usage: %w", err)
		}
		for _, sum := range sums {
			// The indexer's probe has no service.
			if sum.Service != "" && l.all.grant.Allows(sum.Sender) {
				all = append(all, Spending{UsageSum: sum, From: period.From})
			}
		}
	}
	if err := l.name(ctx, all); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(s Spending) bool { return !l.keeps(&s) }), nil
}

func (l *Ledger) keeps(s *Spending) bool {
	asked, sender := &l.asked, s.Sender
	if s.Session == "" {
		sender.Instance = ""
	}
	named := func(id string) bool {
		return id != "" && id == s.Conversation || id == api.None && s.Conversation == ""
	}
	return l.all.grant.Allows(sender) && (asked.Instance == "" || asked.Instance == s.Instance) && l.selectsWhose(s.Whose) &&
		IsProject(asked.Project, s.Project) && (len(asked.Conversations) == 0 || slices.ContainsFunc(asked.Conversations, named))
}

// name takes the names that a session has now, and else those that it expired with.
func (l *Ledger) name(ctx context.Context, all []Spending) error {
	r, owners := l.all, map[store.SessionKey]bool{}
	var ids []string
	for i := range all {
		if key := all[i].SessionKey; key.Session != "" && !owners[key] {
			owners[key], ids = true, append(ids, key.Session)
		}
	}
	sessions, err := r.ledgerSessions(ctx, l.asked.Service, ids)
	if err != nil {
		return err
	}
	var projects map[store.SessionKey]string
	if l.withProjects {
		if projects, err = r.Projects(ctx, slices.Collect(maps.Keys(owners))); err != nil {
			return err
		}
	}
	for i := range all {
		s := &all[i]
		expired := s.Expired
		r.maskAll(&s.Model)
		if s.Expired = (store.Names{}); s.Session == "" || sessions.deleted(s.SessionKey) {
			s.Whose = l.whose(store.Sender{})
			s.Instance, s.Session, s.Conversation, s.Project = api.Deleted, "", api.Deleted, api.Deleted
			continue
		}
		s.Whose, s.Conversation, s.Project = l.whose(s.Sender), sessions.Of(s.SessionKey), projects[s.SessionKey]
		if s.Conversation == "" && expired.Conversation != "" {
			s.Conversation, s.Gone = expired.Conversation, true
		}
		if s.Project == "" && expired.Project != "" {
			s.Project = r.ProjectName(expired.Project)
		}
	}
	return nil
}

// namesPerRead fits one page, since the store is sent the whole list again for each.
const namesPerRead = 900

// ledgerSessions is what heads and tombstones say of the sessions that the ledger names.
type ledgerSessions struct {
	*Owners
	tombstones map[store.SessionKey]bool
}

func (r *Reader) ledgerSessions(ctx context.Context, service string, ids []string) (ledgerSessions, error) {
	found := ledgerSessions{newOwners(), map[store.SessionKey]bool{}}
	slices.Sort(ids)
	for ids := range slices.Chunk(slices.Compact(ids), namesPerRead) {
		if err := r.addOwners(ctx, found.Owners, store.HeadQuery{Service: service, Sessions: ids}); err != nil {
			return found, err
		}
		for d, err := range r.gate.store.Sessions(ctx, store.SessionQuery{Service: service, Sessions: ids}) {
			if err != nil {
				return found, fmt.Errorf("read sessions: %w", err)
			}
			if d.Removal == store.Deleted {
				found.tombstones[d.SessionKey] = true
			}
		}
	}
	return found, nil
}

// deleted holds from the first mark of a deletion, which takes the names off the ledger last.
func (s ledgerSessions) deleted(key store.SessionKey) bool {
	return s.tombstones[key] || s.tombstones[key.ForEveryInstance()] || s.removed(key) && s.marked[key] == store.Deleted
}

// Titles returns a function that gives the title of a sender's conversation, and whether the
// caller may read it. Two senders may have different conversations under one id.
func (r *Reader) Titles(ctx context.Context, service string, conversations []string) (func(store.Sender, string) (string, bool), error) {
	titles, readable := map[store.HeadKey]string{}, r.grantFor(auth.Read)
	// A sender that pushed no round has the conversation of its service.
	keys := func(sender store.Sender, id string) []store.HeadKey {
		return []store.HeadKey{{Sender: sender, Conversation: id}, {Sender: store.Sender{Service: sender.Service}, Conversation: id}}
	}
	if !r.caller.Can(auth.Read) {
		conversations = nil
	}
	for ids := range slices.Chunk(conversations, namesPerRead) {
		for h, err := range r.Heads(ctx, store.HeadQuery{Service: service, Conversations: ids}) {
			if err != nil {
				return nil, err
			}
			// The latest head comes first.
			for _, key := range keys(h.Sender, h.Conversation) {
				if readable.Allows(h.Sender) && titles[key] == "" {
					titles[key] = h.Summary.Title
				}
			}
		}
	}
	return func(sender store.Sender, id string) (string, bool) {
		for _, key := range keys(sender, id) {
			if title, ok := titles[key]; ok && readable.Allows(sender) {
				return title, true
			}
		}
		return "", false
	}, nil
}
