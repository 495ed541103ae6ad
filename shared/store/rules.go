package store

import "context"

// RulesReader tells by which rules the table of secrets is filled.
type RulesReader interface {
	// SecretRules bypasses any search index. It returns the zero value if none are stored.
	SecretRules(ctx context.Context) (SecretRules, error)
}

// RulesWriter sets those rules by compare-and-swap.
type RulesWriter interface {
	// PutSecretRules is PutHeads for the rules.
	PutSecretRules(ctx context.Context, r SecretRules) (Version, error)
}

// SecretRules are what every indexer scans by, whatever its own settings.
type SecretRules struct {
	// ID stands for the built-in rules together with the File, which may be empty.
	ID   string
	File []byte
	// Queued is false while files that were scanned by other rules may have no task.
	Queued  bool
	Version Version
}
