package access

import (
	"context"
	"slices"

	"parley/query/api"
	"parley/shared/store"
)

// Hint is Reader.Hint, which knows only what is stored. So it doubts no name that has usage at another time.
func (l *Ledger) Hint(ctx context.Context) (string, error) {
	asked := l.asked
	if len(asked.Conversations) > 0 || asked.SenderFilter != (api.SenderFilter{}) || asked.PeopleFilter != (api.PeopleFilter{}) || asked.Project != "" {
		ever, err := l.Sums(ctx, []store.Span{store.Always}, nil, func(string) []int64 { return nil })
		if err != nil {
			return "", err
		}
		if len(ever) > 0 {
			asked = api.Selection{}
		}
	}
	return l.all.Hint(ctx, asked, func() (string, error) { return l.copiesHint(ctx, asked) })
}

// copiesHint speaks if the selected conversations, or the first sessions of the selected
// instance, hold a call, although none is charged to them.
func (l *Ledger) copiesHint(ctx context.Context, asked api.Selection) (string, error) {
	if l.in == nil || l.scope == nil || asked.Project != "" || asked.Instance == "" && len(asked.Conversations) == 0 {
		return "", nil
	}
	var tags []store.Tag
	held := map[store.SessionKey]bool{}
	for d, err := range l.reader.Sessions(ctx, store.SessionQuery{Service: asked.Service, Instance: asked.Instance, Sessions: l.scope.Sessions}) {
		if err != nil {
			return "", err
		}
		if tags, held[d.SessionKey] = append(tags, store.HeldBy(d.Session)), true; len(tags) == namesPerRead {
			break
		}
	}
	for c, err := range l.all.gate.store.Calls(ctx, asked.Service, tags...) {
		isHeld := func(f store.Fragment) bool { return held[c.KeyOf(f.Holder)] }
		if err != nil || !slices.ContainsFunc(c.Fragments, isHeld) || isHeld(*c.Owner()) {
			return "", err
		}
		return "its calls are copies, as a fork's or a renamed laptop's are, and count for the session and sender that pushed them first", nil
	}
	return "", nil
}
