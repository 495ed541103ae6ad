package people

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
	"gopkg.in/yaml.v3"

	"parley/shared/auth"
	"parley/shared/config/yamlfile"
)

// projectRules rename derived projects. Their globs and the keys of named are each a [Key].
type projectRules struct {
	count int
	// named has the project of each name and glob in the file.
	named map[string]string
	// globs is sorted, the most exact first.
	globs []projectGlob
}

type projectGlob struct {
	project   string
	exactness int
	matches   func(string) bool
}

// Key is equal for two projects that differ at most in case and in the encoding of accents.
func Key(name string) string {
	return strings.ToLower(strings.ToUpper(norm.NFC.String(strings.TrimSpace(name))))
}

// Projects returns how many projects the file names.
func (d *Directory) Projects() int { return d.projects.count }

// Project returns what the rules make of a derived name. No rule gives a project to what has none.
func (d *Directory) Project(derived string) string {
	key := Key(derived)
	if name, ok := d.projects.named[key]; ok || derived == "" {
		return name
	}
	for _, g := range d.projects.globs {
		if g.matches(key) {
			return g.project
		}
	}
	return derived
}

func parseProjects(file *yamlfile.File, nodes []*yaml.Node) (projectRules, error) {
	rules := projectRules{count: len(nodes), named: map[string]string{}}
	for _, node := range nodes {
		if err := file.Check(node); err != nil {
			return rules, err
		}
		if err := rules.add(node); err != nil {
			return rules, fmt.Errorf("the project at line %d: %w", node.Line, err)
		}
	}
	slices.SortFunc(rules.globs, func(a, b projectGlob) int {
		return cmp.Or(cmp.Compare(b.exactness, a.exactness), cmp.Compare(a.project, b.project))
	})
	return rules, nil
}

func (rules *projectRules) add(node *yaml.Node) error {
	var name string
	// A list of strings would silently lose a bare ~, which is null to YAML.
	var from []yaml.Node
	err := yamlfile.Fields(node, map[string]any{"name": &name, "from": &from})
	switch name = strings.TrimSpace(name); {
	case err != nil:
		return err
	case name == "":
		return errors.New("name is missing")
	case isReserved(name):
		return fmt.Errorf("%s has a meaning of its own in filters; choose another name", name)
	case Same(rules.named[Key(name)], name):
		return fmt.Errorf("%q is given twice; list all that it is made from in one entry", name)
	}
	for i, value := range append([]yaml.Node{{Value: name}}, from...) {
		glob, key := value.Value, Key(value.Value)
		switch other := cmp.Or(rules.named[key], name); {
		case key == "":
			return errors.New("from takes a list of names or globs, none of them empty")
		case strings.Contains(glob, ", ") && i > 0:
			return fmt.Errorf("%q reads as one project; give each its own quotes, or write ? for the comma", glob)
		case len(key) > 1 && strings.ContainsAny(key, `/\`) && i > 0:
			return fmt.Errorf("%q is a path; from takes projects as they are listed, which is a directory's last name", glob)
		case other != name:
			return fmt.Errorf("%q already belongs to the project %q", glob, other)
		case i > 0 && strings.ContainsAny(key, "*?"):
			rules.globs = append(rules.globs, projectGlob{name, exactness(key), auth.NewGrant("", []string{key}, nil).AllowsService})
		}
		rules.named[key] = name
	}
	return nil
}
