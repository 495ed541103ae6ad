package catalog

import (
	"context"
	"slices"

	"parley/query/internal/access"
	"parley/shared/store"
)

// keepStage gives each head the stage of its whole conversation, and keeps those in the
// wanted stage, or all if that is empty. A conversation is cold only while every sender's
// part is, so a new round from any instance makes all of it hot again.
func keepStage(ctx context.Context, r *access.Reader, heads []store.Head, wanted store.Stage) ([]store.Head, error) {
	var cold []string
	for i := range heads {
		if heads[i].Stage == store.Cold {
			cold = append(cold, heads[i].Conversation)
		}
	}
	type conversation struct{ service, id string }
	hot := map[conversation]bool{}
	for ids := range slices.Chunk(cold, store.MaxTerms) {
		for h, err := range r.Heads(ctx, store.HeadQuery{Conversations: ids, Stage: store.Hot}) {
			if err != nil {
				return nil, err
			}
			hot[conversation{h.Service, h.Conversation}] = true
		}
	}
	for i := range heads {
		if h := &heads[i]; h.Stage != store.Cold || hot[conversation{h.Service, h.Conversation}] {
			h.Stage = store.Hot
		}
	}
	return slices.DeleteFunc(heads, func(h store.Head) bool { return wanted != "" && h.Stage != wanted }), nil
}
