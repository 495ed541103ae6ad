package auth

import (
	"cmp"
	"slices"

	"gopkg.in/yaml.v3"

	"parley/shared/config/yamlfile"
)

// section is one of the two lists of the tokens file.
type section struct {
	key, noun string
	parse     func(*yaml.Node, *entry) error
}

var sections = []section{{"tokens", "token", parseToken}, {"rules", "rule", parseRule}}

// entry is an item of a list: a token, unless it has a rule.
type entry struct {
	token
	rule  *rule
	noun  string
	fault error
	// stray is set for a scope that belongs to no entry.
	stray bool
}

func readEntries(lines []string) (entries []entry, broken error) {
	var lists map[string][]*yaml.Node
	file, broken := yamlfile.Parse(lines)
	if broken == nil {
		lists, broken = file.Lists(sections[0].key, sections[1].key)
	}
	for _, s := range sections {
		var own []entry
		for _, node := range lists[s.key] {
			own = append(own, s.read(file, node))
		}
		if broken != nil {
			own = s.salvage(lines)
		}
		disableAroundStrays(own)
		entries = append(entries, own...)
	}
	return entries, broken
}

func (s section) read(file *yamlfile.File, node *yaml.Node) entry {
	e := entry{token: token{line: node.Line}, noun: s.noun}
	// Check comes first, since it trims the values.
	slip := file.Check(node)
	fault := s.parse(node, &e)
	if e.fault = cmp.Or(slip, fault); e.fault != nil {
		text, _ := yaml.Marshal(node)
		e.stray = isStray(string(text))
	}
	return e
}

func among(can []Permission, known ...Permission) bool {
	return !slices.ContainsFunc(can, func(p Permission) bool { return !slices.Contains(known, p) })
}

func hasKey(node *yaml.Node, keys ...string) bool {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if slices.Contains(keys, node.Content[i].Value) {
			return true
		}
	}
	return false
}
