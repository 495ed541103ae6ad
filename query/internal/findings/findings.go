// Package findings lists the keys that the indexer has found, and those in titles.
package findings

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/near"
	"parley/shared/index/findings"
	"parley/shared/secrets"
	"parley/shared/store"
)

const (
	// entryBatch is how many entries have their sessions looked up at once.
	entryBatch = 1000
	// maxTitles bounds the conversations whose titles one answer scans.
	maxTitles = 200_000
)

// List returns one entry for each distinct key. It reads no file.
func List(ctx context.Context, r *access.Reader, req api.SecretsRequest) (api.SecretList, error) {
	answer, err := list(ctx, r, req)
	var given []access.Disclosure
	for _, secret := range answer.Secrets {
		for i := range secret.Places {
			p := &secret.Places[i]
			p.Whose = r.Whose(store.Sender{Service: p.Service, Instance: p.Instance})
			given = append(given, access.Placed(p.Service, p.Instance, p.Conversation, p.Session))
		}
	}
	r.Disclose("secrets", given...)
	return answer, err
}

func list(ctx context.Context, r *access.Reader, req api.SecretsRequest) (api.SecretList, error) {
	req.Fingerprint = strings.ToLower(req.Fingerprint)
	if len(req.Fingerprint) > secrets.FingerprintDigits || strings.Trim(req.Fingerprint, "0123456789abcdef") != "" {
		// It is not quoted, since it may be a key that was pasted in the wrong place.
		return api.SecretList{}, access.Invalid("fingerprint must be 1 to %d hex digits", secrets.FingerprintDigits)
	}
	rules := r.Secrets()
	if rules == nil {
		return api.SecretList{Secrets: []api.Secret{}, Problems: []string{"parley-query runs with --secrets off, so no findings are listed"}}, nil
	}
	// The rules are read before the backlog, which has its tasks by the time that they say so.
	scanned, err := r.ScannedBy(ctx)
	if err != nil {
		return api.SecretList{}, err
	}
	index, err := r.Index(ctx, store.PartSecrets, req.Selection)
	if err != nil {
		return api.SecretList{}, err
	}
	t := newTally(limits{keys: 10_000, read: 1_000_000, kept: 100_000}, func(key findings.Key) bool {
		return (req.Rule == "" || req.Rule == key.Rule) && strings.HasPrefix(key.Fingerprint, req.Fingerprint) && !rules.Excepts(key.Rule, key.Fingerprint)
	})
	q := findings.Query(req.Rule, req.Fingerprint)
	q.Span.From, q.Span.To = req.Bounds()
	q.PageSize = entryBatch
	// Until ingest has stored rules, there may be no table.
	if scanned.ID != "" {
		if err := addEntries(ctx, index, q, t); err != nil {
			return api.SecretList{}, err
		}
	}
	if err := addTitles(ctx, index, q.Span, t); err != nil {
		return api.SecretList{}, err
	}
	problems := slices.Concat(disagreement(scanned.ID, rules), t.problems, index.Problems())
	answer := api.SecretList{Secrets: t.secrets(), Behind: index.Behind || !scanned.Queued, Problems: problems[:min(len(problems), api.MaxProblems)]}
	if len(answer.Secrets) == 0 {
		answer.Hint, err = r.Hint(ctx, req.Selection, func() (string, error) {
			if names := rules.Names(); req.Rule != "" && !slices.Contains(names, req.Rule) {
				return "no rule has that name" + near.Hint(req.Rule, names), nil
			}
			return "", nil
		})
	}
	return answer, err
}

func disagreement(scannedBy string, own *secrets.Rules) []string {
	switch scannedBy {
	case "", own.ID():
		return nil
	case secrets.OffID:
		return []string{"parley-ingest runs with --secrets off, so files are not scanned"}
	}
	return []string{fmt.Sprintf("files are scanned by the rules %s, and parley-query has the rules %s, so a listed key may not be masked, and a masked one not listed; "+
		"give both services the same release and --secret-rules, and restart parley-ingest if they have", scannedBy, own.ID())}
}

func addEntries(ctx context.Context, index *access.Index, q store.EntryQuery, t *tally) error {
	return index.Entries(ctx, q, func(entries []store.Entry) (int, error) {
		for i := range entries {
			e := &entries[i]
			if why := findings.LeftOut(e); why != "" {
				index.AddProblem(e.SessionKey, fmt.Sprintf("seq %d of session %s has a record with keys that may not be listed, because %s", e.Seq, e.Session, why))
			}
			place := api.Place{Service: e.Service, Instance: e.Instance, Session: e.Session, Seq: e.Seq, Row: e.Row, Time: e.Time}
			if owner := index.Owner(e.SessionKey); owner != "" {
				place.Conversation = &owner
			}
			for key := range findings.Keys(e) {
				if !t.add(key, place) {
					return 0, nil
				}
			}
		}
		return entryBatch, nil
	})
}

// addTitles gives a key a place in a title only if the conversation has no other.
func addTitles(ctx context.Context, index *access.Index, span store.Span, t *tally) error {
	read := 0
	return index.TitleKeys(ctx, func(h *store.Head, matches []secrets.Match) bool {
		if read++; read > maxTitles {
			t.leaveOut("only the titles of the newest %d conversations were scanned", maxTitles)
			return false
		}
		for _, m := range matches {
			place := api.Place{Service: h.Service, Instance: h.Instance, Conversation: new(h.Conversation), Time: h.Time}
			if span.Contains(h.Time) && !t.has(m.Fingerprint, &place) && !t.add(findings.Key{Rule: m.Rule, Fingerprint: m.Fingerprint, In: api.InTitle}, place) {
				return false
			}
		}
		return true
	})
}
