package findings

import (
	"cmp"
	"fmt"
	"slices"

	"parley/query/api"
	"parley/shared/index/findings"
)

// newestPlaces is how many places a key lists, besides one for each further conversation.
const newestPlaces = 20

// limits bound one answer.
type limits struct {
	keys int
	// read bounds the places that are looked at, and kept those that are listed.
	read, kept int
}

// tally gathers places, newest first, under their keys.
type tally struct {
	most       limits
	wants      func(findings.Key) bool
	byKey      map[string]*api.Secret
	listed     map[holder]bool
	read, kept int
	problems   []string
}

// holder is one sender's conversation that holds a key, or else its session that no round names.
type holder struct{ fingerprint, service, instance, conversation, session string }

func holderOf(fingerprint string, p *api.Place) holder {
	if p.Conversation == nil {
		return holder{fingerprint, p.Service, p.Instance, "", p.Session}
	}
	return holder{fingerprint, p.Service, p.Instance, *p.Conversation, ""}
}

func newTally(most limits, wants func(findings.Key) bool) *tally {
	return &tally{most: most, wants: wants, byKey: map[string]*api.Secret{}, listed: map[holder]bool{}}
}

func (t *tally) has(fingerprint string, p *api.Place) bool { return t.listed[holderOf(fingerprint, p)] }

// add reports false once the tally takes no more.
func (t *tally) add(key findings.Key, p api.Place) bool {
	if t.read++; t.read > t.most.read {
		t.leaveOut("only the newest %d places were read", t.most.read)
		return false
	}
	if !t.wants(key) {
		return true
	}
	first := !t.has(key.Fingerprint, &p)
	s := t.byKey[key.Fingerprint]
	switch {
	case s == nil && len(t.byKey) == t.most.keys:
		t.leaveOut("only the newest %d keys are listed", t.most.keys)
		return true
	case first && t.kept == t.most.kept:
		t.leaveOut("only the newest %d places are listed, and older ones are not counted", t.most.kept)
		return false
	case s == nil:
		s = &api.Secret{Rule: key.Rule, Fingerprint: key.Fingerprint, FirstTime: p.Time, LastTime: p.Time, Conversations: []string{}}
		t.byKey[key.Fingerprint] = s
	}
	s.PlaceCount++
	s.FirstTime, s.LastTime = min(s.FirstTime, p.Time), max(s.LastTime, p.Time)
	// Half of the room is kept for the first place of each conversation.
	if first || len(s.Places) < newestPlaces && t.kept < t.most.kept/2 {
		p.In = key.In
		s.Places = append(s.Places, p)
		t.listed[holderOf(key.Fingerprint, &p)] = true
		t.kept++
	}
	return true
}

func (t *tally) leaveOut(format string, limit int) {
	if problem := fmt.Sprintf(format, limit) + "; narrow the request by sender, time, rule or fingerprint"; !slices.Contains(t.problems, problem) {
		t.problems = append(t.problems, problem)
	}
}

func (t *tally) secrets() []api.Secret {
	all := make([]api.Secret, 0, len(t.byKey))
	for _, s := range t.byKey {
		slices.SortStableFunc(s.Places, func(a, b api.Place) int { return cmp.Compare(b.Time, a.Time) })
		for _, p := range s.Places {
			if p.Conversation != nil {
				s.Conversations = append(s.Conversations, *p.Conversation)
			}
		}
		slices.Sort(s.Conversations)
		s.Conversations = slices.Compact(s.Conversations)
		all = append(all, *s)
	}
	slices.SortFunc(all, func(a, b api.Secret) int {
		return cmp.Or(cmp.Compare(b.LastTime, a.LastTime), cmp.Compare(a.Fingerprint, b.Fingerprint))
	})
	return all
}
