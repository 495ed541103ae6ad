package findings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/index/names"
	"parley/shared/secrets"
	"parley/shared/store"
)

// maxKeys bounds the distinct keys of one entry.
const maxKeys = 500

// The kinds of place, besides those of inPart and the roles of bodies.
const (
	inRecord = "record"
	inFile   = "file"
)

// finding is an entry in the making.
type finding struct {
	store.Entry
	// role is that of a provider body.
	role string
	// lacking is as lackingTerm.
	lacking bool
}

// add keeps the first place of each key.
func (f *finding) add(matches []secrets.Match, in string) {
	for _, m := range matches {
		switch {
		case f.Values[m.Fingerprint] != "":
		case len(f.Values) >= maxKeys:
			f.set(leftOutKey, fmt.Sprintf("it holds over %d keys", maxKeys))
		default:
			f.set(m.Fingerprint, in+" "+m.Rule)
		}
	}
}

func (f *finding) set(key, value string) {
	if f.Values == nil {
		f.Values = map[string]string{}
	}
	f.Values[key] = value
}

func (f *finding) empty() bool { return len(f.Values) == 0 && !f.lacking }

func (f *finding) entry() store.Entry {
	terms := map[string]bool{fileTerm(f.SeqKey): true, bodyTerm: f.role != "", lackingTerm: f.lacking, leftOutTerm: LeftOut(&f.Entry) != ""}
	for key := range Keys(&f.Entry) {
		for _, term := range [...]string{anyKeyTerm, ruleTerm(key.Rule), keyTerm(key.Fingerprint), keyTerm(key.Fingerprint[:secrets.MarkerDigits])} {
			terms[term] = true
		}
	}
	maps.DeleteFunc(terms, func(_ string, has bool) bool { return !has })
	e := f.Entry
	e.Terms = strings.Join(slices.Sorted(maps.Keys(terms)), " ")
	return e
}

func fileTerm(key store.SeqKey) string {
	return names.Tag("file", fmt.Sprintf("%q %q %q %d", key.Service, key.Instance, key.Session, key.Seq))
}

// scanRecord adds a record's keys. It reports whether it is a body that may have more
// where its own bytes meet those of others.
func (f *finding) scanRecord(rules *secrets.Rules, h *sessiondata.Header, r *sessiondata.Record) (open bool) {
	matches := rules.Find(r.Line)
	if h.Kind == sessiondata.KindProviderBody {
		if m, _ := providerbody.ReadManifest(r); m.Role == sessionflow.RoleRequest || m.Role == sessionflow.RoleResponse {
			f.role = m.Role
			own, open := providerbody.Own(r)
			f.add(matches, f.role)
			f.add(rules.Find(own), f.role)
			return open
		}
	}
	if len(matches) == 0 {
		return false
	}
	if !r.HasFlag(sessiondata.FlagSystemPrompt) && !r.HasFlag(sessiondata.FlagToolSchemas) {
		for _, p := range r.Parts() {
			// A part alone may match what its record does not, for want of the words around it.
			in := inPart(p)
			for _, m := range slices.Concat(rules.Find(p.Text), rules.Find(p.Data)) {
				if slices.Contains(matches[:min(len(matches), maxKeys)], m) {
					f.add([]secrets.Match{m}, in)
				}
			}
		}
	}
	f.add(matches, inRecord)
	return false
}

// dropRepeats leaves a request only the keys that no earlier request of its file has, since
// each repeats the conversation so far. It adds those to the set.
func (f *finding) dropRepeats(requested map[string]bool) {
	if f.role != sessionflow.RoleRequest {
		return
	}
	for key := range Keys(&f.Entry) {
		if requested[key.Fingerprint] {
			delete(f.Values, key.Fingerprint)
		}
		requested[key.Fingerprint] = true
	}
}

func inPart(p *sessiondata.Part) string {
	switch {
	case p.Kind.Is("text"):
		return "message"
	case p.Kind.Is("reasoning"), p.Kind.Is("call"), p.Kind.Is("result"):
		return p.Kind.Text()
	case p.Kind.Is("data") && p.Field("schema").Is(sessiondata.SchemaChanges):
		return "change"
	}
	return inRecord
}
