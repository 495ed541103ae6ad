package auth

import (
	"fmt"
	"slices"

	"parley/shared/audit"
)

// Permission is something that a caller can do.
type Permission string

// The values of "can". Reveal implies Read, which implies Usage.
const (
	Push Permission = "push"
	// Usage is tokens and cost, without titles or text.
	Usage Permission = "usage"
	Read  Permission = "read"
	// Reveal is the right to see secrets as they are stored.
	Reveal Permission = "reveal"
)

// Reach is whose senders a right covers. Each includes the one before.
type Reach int

// The values of a rule's "reach".
const (
	Own Reach = iota
	Team
	All
)

// Right is what one token or one rule gives.
type Right struct {
	Can   []Permission
	Reach Reach
	// Globs narrows the reach.
	Globs *Grant
}

func (r Right) gives(p Permission) bool {
	return slices.Contains(r.Can, p) || p == Read && r.gives(Reveal) || p == Usage && r.gives(Read)
}

func (r Right) covers(other Right) bool {
	return r.Reach >= other.Reach && (r.Globs.Scope() == "" || r.Globs.Scope() == other.Globs.Scope())
}

// Credential is the kind of proof that a caller gave.
type Credential string

// The kinds, as the audit log names them.
const (
	NoCredential Credential = "none"
	Token        Credential = "token"
	Cookie       Credential = "cookie"
	IssuerToken  Credential = "issuer"
)

// Identity is a person for whom the sign-on provider vouches.
type Identity struct {
	Subject, Name string
	Groups        []string
}

// Caller is who sent a request, and all that they may do.
type Caller struct {
	// Name is the token's, the person's or "anonymous".
	Name       string
	Credential Credential
	// Person is set after sign-on. Of the groups, it keeps those that a rule names.
	Person *Identity

	rights []Right
}

// NewCaller returns the caller of a token that is named and limited by a grant.
func NewCaller(grant *Grant, can ...Permission) *Caller {
	return &Caller{Name: grant.Name, Credential: Token, rights: []Right{{can, All, grant}}}
}

// Can reports whether the caller has the permission for any sender.
func (c *Caller) Can(p Permission) bool {
	return slices.ContainsFunc(c.rights, func(r Right) bool { return r.gives(p) })
}

// User names the caller in the audit log. A nil caller is unknown.
func (c *Caller) User() (u audit.User) {
	if c != nil {
		u.Name, u.Credential = c.Name, string(c.Credential)
	}
	if c != nil && c.Person != nil {
		u.Name, u.ID, u.Roles = NameKey(c.Name), c.Person.Subject, c.Person.Groups
	}
	return u
}

// String names the caller in a sentence.
func (c *Caller) String() string {
	if c.Person != nil {
		return c.Name
	}
	return fmt.Sprintf("the token %q", c.Name)
}

func (c *Caller) lacks(p Permission) error {
	switch {
	case p == Usage:
		p = Read
	case p == Read && c.Can(Usage):
		return fmt.Errorf("%w: %s cannot read conversations, and can see only usage", ErrForbidden, c)
	}
	return fmt.Errorf("%w: %s cannot %s", ErrForbidden, c, p)
}

// Rights returns those that give the permission, without any that another one covers.
func (c *Caller) Rights(p Permission) (widest []Right) {
	for _, right := range c.rights {
		if right.gives(p) && !slices.ContainsFunc(widest, func(kept Right) bool { return kept.covers(right) }) {
			widest = append(slices.DeleteFunc(widest, right.covers), right)
		}
	}
	return widest
}

// Grant returns the senders that the caller reaches with the permission. Narrow applies a
// reach other than All, which only a person has.
func (c *Caller) Grant(p Permission, narrow func(*Grant, Reach) *Grant) *Grant {
	var grants []*Grant
	for _, right := range c.Rights(p) {
		grant := right.Globs
		if right.Reach != All {
			grant = narrow(grant, right.Reach)
		}
		grants = append(grants, grant)
	}
	return union(grants)
}
