package access

import (
	"fmt"

	"parley/shared/index/names"
	"parley/shared/secrets"
	"parley/shared/store"
)

// Secrets returns the rules that are in force, also for a reader to whom secrets are
// revealed. They are nil if secrets is off.
func (r *Reader) Secrets() *secrets.Rules {
	return r.rules
}

// CanReveal reports whether the caller may have text as it is stored, but for what is hidden.
func (r *Reader) CanReveal() bool {
	return r.grant.CanReveal || r.rules == nil
}

// Reveal returns a reader for whom no secret is masked, or a WithheldError.
func (r *Reader) Reveal() (*Reader, error) {
	if !r.CanReveal() {
		return nil, WithheldError(fmt.Sprintf("secrets are masked for the token %q; only one with can: [reveal] may see them", r.grant.Name))
	}
	return r.ForFiles(), nil
}

// ForFiles returns the reader for whole files, which are revealed to whoever may see them
// so, since SkyWalking's clients have no way to ask.
func (r *Reader) ForFiles() *Reader {
	exact := *r
	if r.CanReveal() {
		exact.mask = nil
	}
	return &exact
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
