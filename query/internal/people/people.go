// Package people says whose each sender is, and what each project is called, by the people file.
package people

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"gopkg.in/yaml.v3"

	"parley/query/api"
	"parley/shared/auth"
	"parley/shared/config/yamlfile"
	"parley/shared/store"
)

// Person is an entry of the file.
type Person struct {
	Name string
	// Team is empty for none. It is spelled as where the file first names it.
	Team string
	// Left is true for someone who may no longer sign in.
	Left bool
}

// Directory is one reading of the file. The zero value knows nobody.
type Directory struct {
	id     string
	byName map[string]*Person
	left   int
	// claims is sorted, the most exact first.
	claims []claim
	// owners remembers the result of Of for senders of up to maxRemembered bytes in all.
	owners     sync.Map
	remembered atomic.Int64
	projects   projectRules
}

const maxRemembered = 8 << 20

// claim is one pair of a person's globs.
type claim struct {
	person  *Person
	senders *auth.Grant
	// exactness is that of the instance's glob, and then of the service's.
	exactness [2]int
}

// ID is equal for two directories only if they say the same.
func (d *Directory) ID() string { return d.id }

// Count returns how many people the file names, and how many of them have left.
func (d *Directory) Count() (all, left int) { return len(d.byName), d.left }

// Named returns the person who signs in under a name, or nil.
func (d *Directory) Named(name string) *Person { return d.byName[auth.NameKey(name)] }

// Of returns the person whose glob matches the sender most exactly. It is nil if there is
// none, or if two people tie: a guess would show one of them the other's conversations.
func (d *Directory) Of(sender store.Sender) *Person {
	if len(d.claims) == 0 {
		return nil
	}
	if known, ok := d.owners.Load(sender); ok {
		return known.(*Person)
	}
	owner := d.match(sender)
	if d.remembered.Add(int64(len(sender.Service)+len(sender.Instance))) <= maxRemembered {
		d.owners.Store(sender, owner)
	}
	return owner
}

func (d *Directory) match(sender store.Sender) *Person {
	var best claim
	for _, c := range d.claims {
		switch {
		case best.person != nil && c.exactness != best.exactness:
			return best.person
		case !c.senders.Allows(sender):
		case best.person == nil:
			best = c
		case best.person != c.person:
			return nil
		}
	}
	return best.person
}

// Same reports whether two names that people typed differ at most in case and in the encoding of accents.
func Same(a, b string) bool {
	return strings.EqualFold(norm.NFC.String(strings.TrimSpace(a)), norm.NFC.String(strings.TrimSpace(b)))
}

// Parse reads a people file.
func Parse(data []byte) (*Directory, error) {
	file, err := yamlfile.Parse(yamlfile.Lines(data))
	if err != nil {
		return nil, err
	}
	lists, err := file.Lists("people", "projects")
	if err != nil {
		return nil, err
	}
	p := parser{
		Directory: &Directory{id: fmt.Sprintf("%x", sha256.Sum256(data))[:32], byName: map[string]*Person{}},
		claimed:   map[store.Sender]*Person{},
	}
	for _, node := range lists["people"] {
		if err := file.Check(node); err != nil {
			return nil, err
		}
		if err := p.add(node); err != nil {
			return nil, fmt.Errorf("the person at line %d: %w", node.Line, err)
		}
	}
	if p.projects, err = parseProjects(file, lists["projects"]); err != nil {
		return nil, err
	}
	slices.SortFunc(p.claims, func(a, b claim) int { return slices.Compare(b.exactness[:], a.exactness[:]) })
	return p.Directory, nil
}

type parser struct {
	*Directory
	teams []string
	// claimed has the person of each pair of globs.
	claimed map[store.Sender]*Person
}

func (p *parser) add(node *yaml.Node) error {
	var (
		person              Person
		services, instances []string
	)
	err := yamlfile.Fields(node, map[string]any{
		"name": &person.Name, "team": &person.Team, "left": &person.Left, "services": &services, "instances": &instances,
	})
	person.Name, person.Team = strings.TrimSpace(person.Name), strings.TrimSpace(person.Team)
	switch {
	case err != nil:
		return err
	case person.Name == "":
		return errors.New("name is missing")
	case isReserved(person.Name), isReserved(person.Team):
		return fmt.Errorf("%s and %s have a meaning in usage, and cannot name a person or a team", api.None, api.Deleted)
	case p.Named(person.Name) != nil:
		return fmt.Errorf("%q is given twice; list all their instances in one entry", person.Name)
	}
	p.byName[auth.NameKey(person.Name)] = &person
	if person.Left {
		p.left++
	}
	if i := slices.IndexFunc(p.teams, func(team string) bool { return Same(team, person.Team) }); i >= 0 {
		person.Team = p.teams[i]
	} else {
		p.teams = append(p.teams, person.Team)
	}
	if services == nil && instances == nil {
		return nil
	}
	for _, instance := range orAny(instances) {
		for _, service := range orAny(services) {
			instance, service = strings.TrimSpace(instance), strings.TrimSpace(service)
			if strings.Contains(instance, ", ") {
				return fmt.Errorf("%q reads as one instance; give each its own quotes, or write ? for the comma", instance)
			}
			globs := store.Sender{Service: service, Instance: instance}
			if other := cmp.Or(p.claimed[globs], &person); other != &person {
				return fmt.Errorf("the instances %q of the services %q are already those of %q", instance, service, other.Name)
			}
			p.claimed[globs] = &person
			p.claims = append(p.claims, claim{&person, auth.NewGrant("", []string{service}, []string{instance}), [2]int{exactness(instance), exactness(service)}})
		}
	}
	return nil
}

func isReserved(name string) bool { return Same(name, api.None) || Same(name, api.Deleted) }

func orAny(globs []string) []string {
	if globs == nil {
		return []string{"*"}
	}
	return globs
}

// exactness grows with the characters that a glob fixes. A plain name outranks any glob that matches it.
func exactness(glob string) int {
	wild := strings.Count(glob, "*") + strings.Count(glob, "?")
	return 2*(utf8.RuneCountInString(glob)-wild) - min(wild, 1)
}
