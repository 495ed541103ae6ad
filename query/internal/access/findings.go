package access

import (
	"context"
	"fmt"
	"iter"

	"parley/shared/secrets"
	"parley/shared/store"
)

// ScannedBy returns the rules by which the indexer finds secrets, without their file.
func (r *Reader) ScannedBy(ctx context.Context) (store.SecretRules, error) {
	rules, err := r.gate.store.SecretRules(ctx)
	rules.File = nil
	return rules, err
}

// TitleKeys gives use each selected head, newest first and without its title, and the keys in
// that title. It stops when use returns false.
func (x *Index) TitleKeys(ctx context.Context, use func(*store.Head, []secrets.Match) bool) error {
	r := x.reader
	q := store.HeadQuery{Service: x.asked.Service, Instance: x.asked.Instance, Conversations: x.asked.Conversations}
	unmasked := func(ctx context.Context, q store.HeadQuery) iter.Seq2[store.Head, error] {
		return granted(ctx, r, q, r.gate.store.Heads)
	}
	for h, err := range x.headsOfProject(ctx, q, unmasked) {
		if err != nil {
			return fmt.Errorf("read heads: %w", err)
		}
		keys := r.Secrets().Find([]byte(h.Summary.Title))
		h.Summary.Title = ""
		if r.seesHead(&h) && !use(&h, keys) {
			break
		}
	}
	return nil
}
