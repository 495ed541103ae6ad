package access

import (
	"fmt"
	"slices"
	"strings"

	"parley/query/api"
	"parley/query/internal/people"
	"parley/shared/auth"
	"parley/shared/store"
)

// person returns the caller's entry in the people file, or nil. A token has none, whatever its name.
func (r *Reader) person() *people.Person {
	if r.caller.Person == nil {
		return nil
	}
	return r.people.Named(r.caller.Person.Name)
}

// grantFor returns the senders that the caller reaches with a permission.
func (r *Reader) grantFor(p auth.Permission) *auth.Grant {
	me, directory := r.person(), r.people
	personOf := func(s store.Sender) *people.Person {
		if s.Instance == "" {
			return nil // Deleted usage is nobody's, whatever the globs match.
		}
		return directory.Of(s)
	}
	return r.caller.Grant(p, func(g *auth.Grant, reach auth.Reach) *auth.Grant {
		switch {
		case me == nil:
			return g.Where("nobody", func(store.Sender) bool { return false })
		case reach == auth.Team && me.Team != "":
			return g.Where(directory.ID()+" team "+me.Team, func(s store.Sender) bool {
				owner := personOf(s)
				return owner != nil && owner.Team == me.Team
			})
		}
		return g.Where(directory.ID()+" person "+me.Name, func(s store.Sender) bool { return personOf(s) == me })
	})
}

// limit puts in words what grantFor leaves out. It is empty if that is nothing.
func (r *Reader) limit(p auth.Permission) string {
	me, note := r.person(), ""
	var parts []string
	for _, right := range r.caller.Rights(p) {
		part := "their own conversations"
		switch {
		case right.Reach == auth.All:
			part = "the conversations"
		case me == nil:
			note = ", and is not in the people file"
		case right.Reach == auth.Team && me.Team == "":
			note = ", and has no team in the people file"
		case right.Reach == auth.Team:
			part = fmt.Sprintf("the conversations of the team %q", me.Team)
		}
		if globs := right.Globs.Globs(); globs != "" {
			part += " of " + globs
		} else if right.Reach == auth.All {
			return ""
		}
		parts = append(parts, part)
	}
	verb := map[auth.Permission]string{auth.Usage: "see the usage of only", auth.Read: "read only", auth.Reveal: "reveal secrets only in"}[p]
	return fmt.Sprintf("%s can %s %s%s", r.caller, verb, strings.Join(slices.Compact(parts), ", and "), note)
}

// Me says who the caller is, and what they may do.
func (r *Reader) Me() api.Me {
	known, _ := r.people.Count()
	me := api.Me{
		Name: r.caller.Name, SignedIn: r.caller.Credential == auth.Cookie, CanRead: r.caller.Can(auth.Read), Scope: r.limit(auth.Usage),
		HasPeople: known > 0, Masking: r.rules != nil, CanReveal: r.CanReveal(),
	}
	if me.CanRead {
		me.Scope = r.limit(auth.Read)
	}
	return me
}

// PeopleRejected reports whether the last edit of the people file is not in force.
func (r *Reader) PeopleRejected() bool {
	return r.gate.settings.PeopleRejected != nil && r.gate.settings.PeopleRejected()
}

// PersonOf returns a sender's entry in the people file, or nil.
func (r *Reader) PersonOf(sender store.Sender) *people.Person {
	return r.people.Of(sender)
}

// Whose names a sender's person, or else its instance.
func (r *Reader) Whose(sender store.Sender) api.Whose {
	if owner := r.people.Of(sender); owner != nil {
		return api.Whose{Person: owner.Name, Team: owner.Team}
	}
	return api.Whose{Person: sender.Instance}
}

// Among returns a reader that sees only the senders that a filter selects.
func (r *Reader) Among(f api.PeopleFilter) *Reader {
	if f == (api.PeopleFilter{}) {
		return r
	}
	among := *r
	among.grant = r.grant.Where(fmt.Sprintf("%s among %q", r.people.ID(), f), func(s store.Sender) bool {
		whose := r.Whose(s)
		return (f.Person == "" || people.Same(whose.Person, f.Person)) && (f.Team == "" || whose.Team != "" && people.Same(whose.Team, f.Team))
	})
	return &among
}
