package elastic

import (
	"context"

	"parley/shared/store"
)

// rulesID is the document in the meta index that holds the store.SecretRules.
const rulesID = "secret-rules"

type rulesDoc struct {
	signature
	Rules struct {
		ID     string `json:"id"`
		File   []byte `json:"file,omitempty"`
		Queued bool   `json:"queued"`
	} `json:"rules"`
}

// SecretRules implements [store.RulesReader].
func (s *Store) SecretRules(ctx context.Context) (store.SecretRules, error) {
	docs, err := get[rulesDoc](ctx, s, []ref{s.metaRef(rulesID)})
	if err != nil || !docs[0].found() {
		return store.SecretRules{}, wrap("read the secret rules", err)
	}
	r := docs[0].Source.Rules
	return store.SecretRules{ID: r.ID, File: r.File, Queued: r.Queued, Version: docs[0].version()}, nil
}

// PutSecretRules implements [store.RulesWriter].
func (s *Store) PutSecretRules(ctx context.Context, r store.SecretRules) (store.Version, error) {
	versions, err := putVersioned(ctx, s, []store.SecretRules{r}, func(r *store.SecretRules, ours signature) swap {
		d := rulesDoc{signature: ours}
		d.Rules.ID, d.Rules.File, d.Rules.Queued = r.ID, r.File, r.Queued
		return swap{s.metaRef(rulesID), r.Version, d}
	})
	if err != nil {
		return "", wrap("write the secret rules", err)
	}
	return versions[0], nil
}
