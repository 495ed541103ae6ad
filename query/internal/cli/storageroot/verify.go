package storageroot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"parley/query/api"
	"parley/query/internal/verify"
	"parley/query/internal/view"
	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
)

// Verifier checks the files of a Root, as the query service checks stored ones.
type Verifier struct {
	root         *Root
	rounds, data map[string][]Entry
}

// NewVerifier groups the entries by conversation and by session. It reads no file.
func NewVerifier(root *Root) *Verifier {
	v := &Verifier{root: root, rounds: map[string][]Entry{}, data: map[string][]Entry{}}
	trimmed := map[string]bool{}
	for _, session := range root.LeftOut[Trimmed] {
		trimmed[session] = true
	}
	for _, e := range slices.SortedStableFunc(slices.Values(root.Entries), func(a, b Entry) int { return cmp.Compare(a.Number, b.Number) }) {
		// A chain cannot be checked against skeletons, so the files beside them are checked alone.
		if e.Round && !trimmed[e.Session] {
			v.rounds[e.Conversation] = append(v.rounds[e.Conversation], e)
		} else if e.IsData() {
			v.data[e.Session] = append(v.data[e.Session], e)
		}
	}
	return v
}

// Conversations returns their ids, sorted.
func (v *Verifier) Conversations() []string { return slices.Sorted(maps.Keys(v.rounds)) }

// LoneSessions returns the sessions that no round names, sorted.
func (v *Verifier) LoneSessions() []string {
	lone := maps.Clone(v.data)
	for _, rounds := range v.rounds {
		for _, e := range rounds {
			delete(lone, e.Session)
		}
	}
	return slices.Sorted(maps.Keys(lone))
}

// Conversation checks one of Conversations.
func (v *Verifier) Conversation(ctx context.Context, id string) (api.Verification, error) {
	dataOf := func(session string) verify.Files { return v.files(ctx, session, v.data[session]) }
	return verify.Conversation(ctx, new(view.Builder), v.files(ctx, id, v.rounds[id]), dataOf, nil, providerbody.DefaultBudget)
}

// Session checks one of LoneSessions.
func (v *Verifier) Session(ctx context.Context, id string) (api.Verification, error) {
	return verify.Session(ctx, v.files(ctx, id, v.data[id]), providerbody.DefaultBudget)
}

func (v *Verifier) files(ctx context.Context, owner string, entries []Entry) verify.Files {
	return func(use func(view.Source)) error {
		var first Entry
		var firstDigest string
		for _, e := range entries {
			if err := ctx.Err(); err != nil {
				return err
			}
			body, err := v.root.Read(e)
			file := view.Source{Owner: owner, Number: e.Number, Digest: sessiondata.Digest(body), Body: body, Err: err}
			switch {
			case err != nil:
				use(file)
			case owner == "" || e.Number < 1:
				file.Err = fmt.Errorf("neither the first line nor the name of %s says where it belongs", e.Name)
				use(file)
			case e.Number != first.Number:
				first = e
				firstDigest = file.Digest
				use(file)
			case file.Digest != firstDigest:
				file.Err = fmt.Errorf("%s has the number of %s, and other bytes", e.Name, first.Name)
				use(file)
			}
		}
		return nil
	}
}
