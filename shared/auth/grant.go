package auth

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"parley/shared/store"
)

// Permission is something that a token can do.
type Permission string

// The values of a token's "can".
const (
	Push Permission = "push"
	Read Permission = "read"
	// Reveal is Read, with the right to see secrets as they are stored.
	Reveal Permission = "reveal"
)

// Grant is the part of the store that a caller may reach. The zero value reaches all of it.
type Grant struct {
	// Name is the token's, for logs, or "anonymous".
	Name      string
	CanReveal bool

	services, instances *globs
}

// NewGrant returns a grant limited by globs, in which * matches any run of
// characters and ? any one. A nil list allows every name, and an empty one none.
func NewGrant(name string, services, instances []string) *Grant {
	return &Grant{Name: name, services: compile(services), instances: compile(instances)}
}

// Allows reports whether the sender is in scope.
func (g *Grant) Allows(s store.Sender) bool {
	return g.services.match(s.Service) && g.instances.match(s.Instance)
}

// AllowsService reports whether the service's name is in scope. Each of its
// instances must still pass Allows.
func (g *Grant) AllowsService(name string) bool {
	return g.services.match(name)
}

// Services returns the only services in scope, or nil if there may be others. Globbed
// is true if nil does not mean every name.
func (g *Grant) Services() (names []string, globbed bool) {
	return g.services.names()
}

// Instances is Services for instances.
func (g *Grant) Instances() (names []string, globbed bool) {
	return g.instances.names()
}

// Scope returns a key that grants with the same globs share. It is empty for an unrestricted grant.
func (g *Grant) Scope() string {
	var scope string
	if g.services != nil {
		scope += fmt.Sprintf("services%q", g.services.patterns)
	}
	if g.instances != nil {
		scope += fmt.Sprintf("instances%q", g.instances.patterns)
	}
	return scope
}

// globs matches everything when nil.
type globs struct {
	patterns []string
	any      *regexp.Regexp
}

func compile(patterns []string) *globs {
	if patterns == nil || slices.Contains(patterns, "*") {
		return nil
	}
	patterns = slices.Compact(slices.Sorted(slices.Values(patterns)))
	choices := make([]string, len(patterns))
	for i, pattern := range patterns {
		for _, r := range pattern {
			switch r {
			case '*':
				choices[i] += ".*"
			case '?':
				choices[i] += "."
			default:
				choices[i] += regexp.QuoteMeta(string(r))
			}
		}
	}
	return &globs{patterns, regexp.MustCompile(`(?s)^(?:` + strings.Join(choices, "|") + `)$`)}
}

func (g *globs) match(name string) bool {
	return g == nil || len(g.patterns) > 0 && g.any.MatchString(name)
}

func (g *globs) names() (names []string, globbed bool) {
	if g == nil {
		return nil, false
	}
	if len(g.patterns) == 0 || slices.ContainsFunc(g.patterns, func(p string) bool { return strings.ContainsAny(p, "*?") }) {
		return nil, true
	}
	return g.patterns, false
}
