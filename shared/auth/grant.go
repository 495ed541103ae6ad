package auth

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"parley/shared/store"
)

// Grant is the part of the store that a caller may reach. The zero value reaches all of it.
type Grant struct {
	// Name is that of the token that gives it, if one does.
	Name string

	services, instances *globs
	// test, if set, narrows the globs. Two tests with one testKey agree on every sender.
	test    func(store.Sender) bool
	testKey string
}

// NewGrant returns a grant limited by globs, in which * matches any run of
// characters and ? any one. A nil list allows every name, and an empty one none.
func NewGrant(name string, services, instances []string) *Grant {
	return &Grant{Name: name, services: compile(services), instances: compile(instances)}
}

// Where returns the part of the grant that passes a test. Tests that may disagree need different keys.
func (g *Grant) Where(key string, test func(store.Sender) bool) *Grant {
	narrow := *g
	narrow.testKey += fmt.Sprintf("where%q", key)
	narrow.test = func(s store.Sender) bool { return test(s) && (g.test == nil || g.test(s)) }
	return &narrow
}

func union(grants []*Grant) *Grant {
	if len(grants) == 1 {
		return grants[0]
	}
	scopes := make([]string, len(grants))
	for i, g := range grants {
		scopes[i] = g.Scope()
	}
	slices.Sort(scopes)
	return new(Grant).Where(fmt.Sprintf("any%q", scopes), func(s store.Sender) bool {
		return slices.ContainsFunc(grants, func(g *Grant) bool { return g.Allows(s) })
	})
}

// Allows reports whether the sender is in scope.
func (g *Grant) Allows(s store.Sender) bool {
	return g.services.match(s.Service) && g.instances.match(s.Instance) && (g.test == nil || g.test(s))
}

// AllowsService reports whether senders of the service may be in scope. Each must still pass Allows.
func (g *Grant) AllowsService(name string) bool {
	return g.services.match(name)
}

// Services returns the only services in scope, or nil if there may be others. Globbed
// is true if some senders under those names are out of scope.
func (g *Grant) Services() (names []string, globbed bool) {
	return g.services.names()
}

// Instances is Services for instances.
func (g *Grant) Instances() (names []string, globbed bool) {
	names, globbed = g.instances.names()
	return names, globbed || g.test != nil
}

// Scope returns a key that equal grants share. It is empty for an unrestricted grant.
func (g *Grant) Scope() string {
	scope := g.testKey
	if g.services != nil {
		scope += fmt.Sprintf("services%q", g.services.patterns)
	}
	if g.instances != nil {
		scope += fmt.Sprintf("instances%q", g.instances.patterns)
	}
	return scope
}

// Globs puts the grant's globs in words, such as `the services ["a-*"]`. It is empty if there are none.
func (g *Grant) Globs() string {
	var limits []string
	for kind, list := range map[string]*globs{"services": g.services, "instances": g.instances} {
		if list != nil {
			limits = append(limits, fmt.Sprintf("the %s %.300s", kind, fmt.Sprintf("%q", list.patterns)))
		}
	}
	slices.Sort(limits)
	return strings.Join(limits, " in ")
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
	return newGlobs(patterns)
}

func newGlobs(patterns []string) *globs {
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
