package access

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"parley/query/api"
	"parley/query/internal/near"
	"parley/query/internal/people"
	"parley/shared/store"
)

// Hint explains an empty answer: it says which of the names asked for matches nothing, and
// which is near. If all match, it gives what the read itself can say, if it has more. It knows
// only what the reader may see, and so ends with the reader's scope, if that is limited.
func (r *Reader) Hint(ctx context.Context, asked api.Selection, more ...func() (string, error)) (hint string, err error) {
	for _, explain := range append([]func() (string, error){
		func() (string, error) { return r.senderHint(ctx, asked.SenderFilter) },
		func() (string, error) { return r.peopleHint(ctx, asked.PeopleFilter) },
		func() (string, error) { return r.projectHint(ctx, asked.Project) },
		func() (string, error) { return r.conversationHint(ctx, asked) },
	}, more...) {
		if hint, err = explain(); hint != "" || err != nil {
			break
		}
	}
	limit := r.limit(r.need)
	switch {
	case hint == "" || limit == "":
	case strings.HasSuffix(hint, "?"):
		hint += " "
	default:
		hint += "; "
	}
	return hint + limit, err
}

func (r *Reader) senderHint(ctx context.Context, asked api.SenderFilter) (string, error) {
	// The usual empty answer is about a sender that exists, and need not list every service.
	hint, err := near.Sender(store.Sender(asked), r.Senders(ctx, asked.Service))
	if hint != "" && asked.Service != "" {
		return near.Sender(store.Sender(asked), r.Senders(ctx, ""))
	}
	return hint, err
}

func (r *Reader) peopleHint(ctx context.Context, asked api.PeopleFilter) (string, error) {
	if asked == (api.PeopleFilter{}) {
		return "", nil
	}
	var persons, teams []string
	for sender, err := range r.Senders(ctx, "") {
		if err != nil {
			return "", err
		}
		whose := r.Whose(sender.Sender)
		persons, teams = append(persons, whose.Person), append(teams, whose.Team)
	}
	lacks := func(known []string, name string) bool {
		return name != "" && !slices.ContainsFunc(known, func(other string) bool { return people.Same(other, name) })
	}
	switch {
	case lacks(persons, asked.Person):
		return fmt.Sprintf("no sender is of the person %.200q%s", asked.Person, near.Hint(asked.Person, persons)), nil
	case lacks(teams, asked.Team):
		return fmt.Sprintf("no sender is of the team %.200q%s", asked.Team, near.Hint(asked.Team, teams)), nil
	}
	return "", nil
}

func (r *Reader) conversationHint(ctx context.Context, asked api.Selection) (string, error) {
	if len(asked.Conversations) != 1 || asked.Conversations[0] == "" {
		return "", nil
	}
	for _, err := range r.Heads(ctx, store.HeadQuery{Service: asked.Service, Conversations: asked.Conversations, PageSize: 1}) {
		return "", err
	}
	return fmt.Sprintf("no conversation has %.200q as its whole id", asked.Conversations[0]), nil
}
