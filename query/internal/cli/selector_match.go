package cli

import (
	"context"
	"fmt"
	"strings"

	"parley/query/internal/cli/terminal"
	"parley/query/internal/near"
	"parley/shared/store"
)

// wholeConversation is wholeID among the selected heads that count. An id that any head
// or session of the service has is whole.
func (f *selectorFlags) wholeConversation(ctx context.Context, r store.HeadReader, counts func(*store.Head) bool) (string, error) {
	if f.conversation == "" {
		return "", nil
	}
	for _, err := range r.Sessions(ctx, store.SessionQuery{Service: f.service, Sessions: []string{f.conversation}}) {
		return f.conversation, err
	}
	// A cluster may forbid the query by prefix, so a whole id must do without it.
	for _, err := range r.Heads(ctx, store.HeadQuery{Service: f.service, Conversations: []string{f.conversation}}) {
		return f.conversation, err
	}
	var ids []string
	for h, err := range r.Heads(ctx, store.HeadQuery{Service: f.service, Prefix: strings.ToValidUTF8(f.conversation, "\ufffd")}) {
		if err != nil {
			return "", err
		}
		selected := f.instance == "" || h.Instance == f.instance || h.Instance == store.EveryInstance
		if selected && counts(&h) {
			ids = append(ids, h.Conversation)
		}
	}
	return wholeID(f.conversation, ids)
}

// takeWhole puts the whole id in the place of its beginning, and says so.
func (f *selectorFlags) takeWhole(out *terminal.Console, id string) {
	printWholeID(out, f.conversation, id)
	f.conversation = id
}

// unknownSender fails, with the near name, unless the store has files or tombstones of the selected sender.
func (f *selectorFlags) unknownSender(ctx context.Context, r store.HeadReader) error {
	cause, err := near.Sender(store.Sender{Service: f.service, Instance: f.instance}, func(yield func(store.SenderActivity, error) bool) {
		var last store.Sender
		for d, err := range r.Sessions(ctx, store.SessionQuery{}) {
			if (err != nil || d.Sender != last) && !yield(store.SenderActivity{Sender: d.Sender}, err) {
				return
			}
			last = d.Sender
		}
	})
	if cause != "" {
		return fmt.Errorf("nothing is stored for %s: %s", f, cause)
	}
	return err
}
