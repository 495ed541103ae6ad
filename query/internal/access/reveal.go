package access

import (
	"fmt"

	"parley/query/api"
	"parley/shared/auth"
	"parley/shared/index/names"
	"parley/shared/secrets"
	"parley/shared/store"
)

// Secrets returns the rules that are in force, also for a reader to whom secrets are
// revealed. They are nil if secrets is off.
func (r *Reader) Secrets() *secrets.Rules {
	return r.rules
}

// CanReveal reports whether the caller may have the text of some sender with its secrets.
func (r *Reader) CanReveal() bool {
	return r.rules == nil || r.caller.Can(auth.Reveal)
}

// Reveal returns a reader for whom no secret is masked, or a WithheldError. A caller who may
// read more than they may reveal must ask for one sender.
func (r *Reader) Reveal(asked api.SenderFilter) (*Reader, error) {
	if r.mask == nil {
		return r, nil
	}
	if !r.caller.Can(auth.Reveal) {
		return nil, staysMasked("secrets are masked for %s; only one with can: [reveal] may see them", r.caller)
	}
	exact := *r
	exact.mask, exact.grant = nil, r.grantFor(auth.Reveal)
	switch {
	case exact.grant.Scope() == r.grant.Scope():
	case asked.Service == "" || asked.Instance == "":
		return nil, staysMasked("secrets are masked: %s, and must name the service and the instance", r.limit(auth.Reveal))
	case !exact.grant.Allows(store.Sender(asked)):
		return nil, staysMasked("secrets are masked: %s", r.limit(auth.Reveal))
	}
	return &exact, nil
}

func staysMasked(format string, args ...any) error {
	return reasoned{WithheldError(fmt.Sprintf(format, args...)), api.Masked}
}

// ForFiles returns the reader for whole files, which are revealed to whoever may see them
// so, since SkyWalking's clients have no way to ask.
func (r *Reader) ForFiles(ref Ref) *Reader {
	if exact, err := r.Reveal(api.SenderFilter{Service: ref.Service, Instance: ref.Instance}); err == nil {
		return exact
	}
	return r
}

// maskAll masks texts that ingest took from a file or a push, in place.
func (r *Reader) maskAll(texts ...*string) {
	if r.mask == nil {
		return
	}
	for _, text := range texts {
		// Ingest may have cut a long title or name inside a key.
		if len(*text) == store.MaxTitleBytes {
			*text = secrets.TrimCut(*text)
		} else if beginning, hash, ok := names.Cut(*text); ok {
			*text = secrets.TrimCut(beginning) + hash
		}
		*text = r.mask.MaskText(*text)
	}
}

// masking returns a test for [filter] that also masks the texts of each row that it keeps.
func masking[T any](r *Reader, keep func(*T) bool, texts func(*T) []*string) func(*T) bool {
	return func(row *T) bool {
		if !keep(row) {
			return false
		}
		r.maskAll(texts(row)...)
		return true
	}
}
