package auth

import (
	"errors"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"parley/shared/config/yamlfile"
)

// rule gives a right to those who sign in.
type rule struct {
	group string
	// person matches names in the form of NameKey. It is nil in a group's rule.
	person *globs
	Right
}

func (r *rule) matches(id *Identity) bool {
	if r.person != nil {
		return r.person.match(NameKey(id.Name))
	}
	return slices.Contains(id.Groups, r.group)
}

// NameKey is equal for two spellings of one person's name. It folds only ASCII's case,
// since Unicode's would take the Kelvin sign for another person's k.
func NameKey(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

var reaches = map[string]Reach{"own": Own, "team": Team, "all": All}

func parseRule(node *yaml.Node, e *entry) error {
	var (
		r                   rule
		person, reach       string
		services, instances []string
		known               bool
	)
	err := yamlfile.Fields(node, map[string]any{
		"group": &r.group, "person": &person, "can": &r.Can, "reach": &reach, "services": &services, "instances": &instances,
	})
	r.group, person = strings.TrimSpace(r.group), strings.TrimSpace(person)
	switch r.Reach, known = reaches[reach]; {
	case hasKey(node, "secret", "sha256"):
		return errors.New("it is a token; move it into the list under tokens")
	case err != nil:
		return err
	case (r.group == "") == (person == ""):
		return errors.New("give either group or person")
	case r.group == "*":
		return errors.New(`group is a name and no glob; for everyone of a domain, write person: "*@example.com"`)
	case len(r.Can) == 0 || !among(r.Can, Usage, Read, Reveal):
		return errors.New("can must list some of usage, read and reveal")
	case !known:
		return errors.New("reach must be own, team or all")
	}
	if person != "" {
		r.person = newGlobs([]string{NameKey(person)})
	}
	r.Globs = NewGrant("", services, instances)
	e.rule = &r
	return nil
}
