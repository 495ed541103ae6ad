package access

import (
	"context"
	"fmt"

	"parley/query/api"
	"parley/query/internal/near"
	"parley/shared/store"
)

// Hint explains an empty answer: it says which of the names asked for matches nothing, and
// which is near. It is "" if all match. It knows only what the reader may see.
func (r *Reader) Hint(ctx context.Context, asked api.SenderFilter, conversations ...string) (string, error) {
	// The usual empty answer is about a sender that exists, and need not list every service.
	hint, err := near.Sender(store.Sender(asked), r.Senders(ctx, asked.Service))
	if hint != "" && asked.Service != "" {
		hint, err = near.Sender(store.Sender(asked), r.Senders(ctx, ""))
	}
	if hint != "" || err != nil || len(conversations) != 1 || conversations[0] == "" {
		return hint, err
	}
	for _, err := range r.Heads(ctx, store.HeadQuery{Service: asked.Service, Conversations: conversations, PageSize: 1}) {
		return "", err
	}
	return fmt.Sprintf("no conversation has %.200q as its whole id", conversations[0]), nil
}
