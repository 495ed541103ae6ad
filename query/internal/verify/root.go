package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"parley/query/api"
	"parley/query/internal/providerbody"
	"parley/query/internal/view"
	"parley/shared/format/sessiondata"
	"parley/shared/storageroot"
)

// Root is a storage root on disk, with its files by owner.
type Root struct {
	root         *storageroot.Root
	rounds, data map[string][]storageroot.Entry
}

// NewRoot reads no file.
func NewRoot(root *storageroot.Root) *Root {
	r := &Root{root: root, rounds: map[string][]storageroot.Entry{}, data: map[string][]storageroot.Entry{}}
	for _, e := range slices.SortedStableFunc(slices.Values(root.Entries), func(a, b storageroot.Entry) int { return cmp.Compare(a.Number, b.Number) }) {
		if e.Round {
			r.rounds[e.Conversation] = append(r.rounds[e.Conversation], e)
		} else {
			r.data[e.Session] = append(r.data[e.Session], e)
		}
	}
	return r
}

// Conversations returns their ids, sorted.
func (r *Root) Conversations() []string { return slices.Sorted(maps.Keys(r.rounds)) }

// LoneSessions returns the sessions that no round names, sorted.
func (r *Root) LoneSessions() []string {
	lone := maps.Clone(r.data)
	for _, e := range r.root.Entries {
		if e.Round {
			delete(lone, e.Session)
		}
	}
	return slices.Sorted(maps.Keys(lone))
}

// Conversation checks one of Conversations.
func (r *Root) Conversation(ctx context.Context, id string) (api.Verification, error) {
	dataOf := func(session string) Files { return r.files(ctx, session, r.data[session]) }
	return Conversation(ctx, r.files(ctx, id, r.rounds[id]), dataOf, providerbody.DefaultBudget)
}

// Session checks one of LoneSessions.
func (r *Root) Session(ctx context.Context, id string) (api.Verification, error) {
	return Session(ctx, r.files(ctx, id, r.data[id]), providerbody.DefaultBudget)
}

func (r *Root) files(ctx context.Context, owner string, entries []storageroot.Entry) Files {
	return func(use func(view.Source, error)) error {
		var first storageroot.Entry
		var firstDigest string
		for _, e := range entries {
			if err := ctx.Err(); err != nil {
				return err
			}
			body, err := r.root.Read(e)
			file := view.Source{Owner: owner, Number: e.Number, Digest: sessiondata.Digest(body), Body: body}
			switch {
			case err != nil:
				use(file, err)
			case owner == "" || e.Number < 1:
				use(file, fmt.Errorf("neither the first line nor the name of %s says where it belongs", e.Name))
			case e.Number != first.Number:
				first, firstDigest = e, file.Digest
				use(file, nil)
			case file.Digest != firstDigest:
				use(file, fmt.Errorf("%s has the number of %s, and other bytes", e.Name, first.Name))
			}
		}
		return nil
	}
}
