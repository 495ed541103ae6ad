package withhold

import (
	"bytes"
	"context"
	"slices"

	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/format/strictjson"
	"parley/shared/secrets"
)

// keyed tells which provider bodies hold a secret, or take bytes from one that does. Such a
// body cannot be served as its recipe. It looks at each stored byte about once, since to
// rebuild every request of a session would take the square of that.
type keyed struct {
	// waiting are the held files that it has yet to look at, by ascending seq.
	waiting []heldFile
	rows    map[position]bool
	files   map[int64]bool
}

type heldFile struct {
	seq  int64
	body []byte
}

type position struct{ seq, row int64 }

// findKeys looks at the held files up to a seq.
func (f *Filter) findKeys(ctx context.Context, through int64) error {
	k := &f.keyed
	for ; len(k.waiting) > 0 && k.waiting[0].seq <= through; k.waiting = k.waiting[1:] {
		seq := k.waiting[0].seq
		file, err := sessiondata.NewReader(k.waiting[0].body)
		if err != nil || file.Header.Kind != sessiondata.KindProviderBody {
			continue
		}
		for r := range file.Records() {
			if err := ctx.Err(); err != nil {
				return err
			}
			if f.isKeyed(seq, r) {
				k.rows[position{seq, r.Row}], k.files[seq] = true, true
			}
		}
	}
	return nil
}

func (f *Filter) isKeyed(seq int64, r *sessiondata.Record) bool {
	holdsKey := func(text []byte) bool { return f.rules.Find(text) != nil }
	b, err := f.bodies.At(seq, r.Row)
	if err == nil && (slices.ContainsFunc(b.Bases, f.keyed.has) || slices.ContainsFunc(b.Holders, f.keyed.has)) || holdsKey(r.Line) {
		return true
	}
	if err == nil && b.Bytes() <= f.budget {
		if novel, err := b.Novel(secrets.MaxBytes); err == nil {
			return holdsKey(novel)
		}
	}
	own, _ := providerbody.Own(r)
	return holdsKey(own)
}

func (k *keyed) has(b *providerbody.Body) bool { return k.rows[position{b.Seq, b.Row}] }

// maskKeys masks the secrets of a body after the masker's rules.
func (f *Filter) maskKeys(m *masker, content []byte) {
	if m.masked {
		content = m.body
	}
	masked := f.rules.MaskJSON(content)
	if bytes.Equal(masked, content) {
		return
	}
	if strictjson.Parse(content) == nil {
		masked = []byte(f.rules.MaskText(string(content)))
	}
	m.body, m.masked, m.keyed = masked, true, true
}

// withheld lists what something that was changed may lack.
func (f *Filter) withheld(keyed bool) []string {
	if keyed {
		return append([]string{secrets.Withheld}, f.names.List()...)
	}
	return f.names.List()
}

// Round returns a round as it is served. Its commit frame stays as it is, because the next
// round names that digest.
func Round(rules *secrets.Rules, body []byte) *File {
	served := Unchanged(rules.MaskJSON(body))
	if !bytes.Equal(served.body, body) {
		served.Withheld, served.Digest = []string{secrets.Withheld}, sessiondata.Digest(served.body)
	}
	return served
}
