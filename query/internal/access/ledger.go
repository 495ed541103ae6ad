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
	l := &Ledger{asked: asked, withProjects: byProject || asked.Project != ""}
	// This comes before the backlog is read, since a gap closes only once that has its tasks.
	lacking, err := r.lacksUsage(ctx, l.withProjects)
	if err != nil {
		return nil, err
	}
	// The ledger also has the names of removed sessions, so the index only says what is waiting.
	waiting := asked
	if waiting.Project = ""; slices.Contains(asked.Conversations, api.None) {
		waiting.Conversations = nil
	}
	if asked.Team == api.None {
		waiting.Team = ""
	}
	if l.Index, err = r.Index(ctx, store.PartUsage, waiting); err != nil {
		return nil, err
	}
	l.Behind = l.Behind || lacking
	if ready, err := l.ledgerReady(ctx); !ready || !r.CanMatch(asked.Service, asked.Instance) {
		return l, err
	}
	l.in, err = l.narrow(ctx)
	return l, err
}

// lacksUsage reports whether a table has yet to be filled, which matters even if no stored session is selected.
func (r *Reader) lacksUsage(ctx context.Context, withProjects bool) (bool, error) {
	status, err := r.gate.store.Status(ctx)
	if err != nil || !withProjects {
		return status.Lacks(store.PartUsage), err
	}
	// No session has this service, so the answer only tells whether the table is there.
	projects, err := r.projectsIn(ctx, store.Scope{Services: []string{""}})
	return projects == nil || status.Lacks(store.PartUsage) || status.Lacks(store.PartProjects), err
}

// ledgerReady is false, and sets Behind, until an upgrade has put the ledger in place.
func (x *Index) ledgerReady(ctx context.Context) (bool, error) {
	ready, err := x.reader.gate.store.HasLedger(ctx)
	x.Behind = x.Behind || !ready
	return ready && err == nil, err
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

// name gives each sum the conversation that its session has now, or else had when it expired.
// An expired call keeps its project, since what comes later may tell less.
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
		if expired.Project != "" {
			s.Project = r.ProjectName(expired.Project)
		}
	}
	return nil
}

// ledgerSessions is what heads and tombstones say of the sessions that the ledger names.
type ledgerSessions struct {
	*Owners
	marks map[store.SessionKey]store.Removal
}

func (r *Reader) ledgerSessions(ctx context.Context, service string, ids []string) (ledgerSessions, error) {
	found := ledgerSessions{newOwners(), map[store.SessionKey]store.Removal{}}
	slices.Sort(ids)
	for ids := range slices.Chunk(slices.Compact(ids), namesPerRead) {
		if err := r.addOwners(ctx, found.Owners, store.HeadQuery{Service: service, Sessions: ids}); err != nil {
			return found, err
		}
		for d, err := range r.gate.store.Sessions(ctx, store.SessionQuery{Service: service, Sessions: ids}) {
			if err != nil {
				return found, fmt.Errorf("read sessions: %w", err)
			}
			if d.Removal != store.Live {
				found.marks[d.SessionKey] = d.Removal
			}
		}
	}
	return found, nil
}

// deleted holds from the first mark of a deletion, which takes the names off the ledger last.
func (s ledgerSessions) deleted(key store.SessionKey) bool {
	return s.marks[key] == store.Deleted || s.marks[key.ForEveryInstance()] == store.Deleted ||
		s.marks[key] == store.Claimed && s.removed(key) && s.marked[key] == store.Deleted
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
