package audit

import (
	"cmp"
	"maps"
	"slices"

	"parley/shared/store"
)

// Set holds conversations and sessions, by their sender and by what was done with them.
// The zero value is empty.
type Set struct {
	groups map[groupKey]*members
}

type groupKey struct {
	as string
	store.Sender
}

type members struct{ conversations, sessions map[string]bool }

// Add reports whether the set has grown. The conversation or the session may be empty.
func (s *Set) Add(as string, sender store.Sender, conversation, session string) (grown bool) {
	if conversation == "" && session == "" {
		return false
	}
	if s.groups == nil {
		s.groups = map[groupKey]*members{}
	}
	group := s.groups[groupKey{as, sender}]
	if group == nil {
		group = &members{map[string]bool{}, map[string]bool{}}
		s.groups[groupKey{as, sender}] = group
	}
	before := len(group.conversations) + len(group.sessions)
	if conversation != "" {
		group.conversations[conversation] = true
	}
	if session != "" {
		group.sessions[session] = true
	}
	return len(group.conversations)+len(group.sessions) > before
}

// AddAll adds what another set holds.
func (s *Set) AddAll(other Set) {
	for key, group := range other.groups {
		for id := range group.conversations {
			s.Add(key.as, key.Sender, id, "")
		}
		for id := range group.sessions {
			s.Add(key.as, key.Sender, "", id)
		}
	}
}

// Empty reports whether nothing has been added.
func (s *Set) Empty() bool { return len(s.groups) == 0 }

type groupFields struct {
	As            string   `json:"as"`
	Service       string   `json:"service"`
	Instance      string   `json:"instance"`
	Conversations []string `json:"conversations,omitempty"`
	Sessions      []string `json:"sessions,omitempty"`
}

func (s *Set) fields() (groups []groupFields) {
	for key, group := range s.groups {
		groups = append(groups, groupFields{
			key.as, key.Service, key.Instance, slices.Sorted(maps.Keys(group.conversations)), slices.Sorted(maps.Keys(group.sessions)),
		})
	}
	slices.SortFunc(groups, func(a, b groupFields) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Instance, b.Instance), cmp.Compare(a.As, b.As))
	})
	return groups
}
