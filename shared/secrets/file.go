package secrets

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"parley/shared/config/yamlfile"
)

// namePattern keeps a marker plain text in JSON, YAML and Markdown.
const namePattern = `[\w.-]{1,60}`

var (
	validName        = regexp.MustCompile(`^` + namePattern + `$`)
	validFingerprint = regexp.MustCompile(fmt.Sprintf(`^[0-9a-f]{%d}$`, FingerprintDigits))
)

// Parse returns the built-in rules with the rules and exceptions of a file.
func Parse(text []byte) (*Rules, error) {
	file, err := yamlfile.Parse(yamlfile.Lines(text))
	switch {
	case err != nil && strings.Contains(err.Error(), "escape"):
		return nil, fmt.Errorf("%w; put a pattern in single quotes", err)
	case err != nil:
		return nil, err
	case len(file.Roots) == 0:
		// It may be half written, and would then unmask what its rules mask.
		return nil, errors.New("the file is empty; for no rules, write rules: []")
	case len(file.Roots) > 1:
		return nil, fmt.Errorf("line %d: want one YAML document", file.Roots[1].Line)
	}
	root := file.Roots[0]
	if err := file.Check(root); err != nil {
		return nil, err
	}
	lists, err := fieldsOf[[]yaml.Node](root, "a list", "rules", "exceptions")
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", root.Line, err)
	}
	list := slices.Clone(builtin())
	for _, node := range lists["rules"] {
		one, err := parseRule(&node, list)
		if err != nil {
			return nil, fmt.Errorf("the rule at line %d: %w", node.Line, err)
		}
		list = append(list, one)
	}
	var except exceptions
	for _, node := range lists["exceptions"] {
		if err := except.add(&node, list); err != nil {
			return nil, fmt.Errorf("the exception at line %d: %w", node.Line, err)
		}
	}
	rules, err := newRules(list, except)
	if err != nil {
		return nil, err
	}
	rules.source = text
	return rules, nil
}

func fieldsOf[V any](node *yaml.Node, each string, keys ...string) (map[string]V, error) {
	var fields map[string]V
	want := fmt.Sprintf("want the keys %s, each at most once and with %s", strings.Join(keys, ", "), each)
	var names map[string]yaml.Node
	_ = node.Decode(&names) // The second decoding reports what fails here.
	for key := range names {
		if !slices.Contains(keys, key) {
			return nil, fmt.Errorf("%s; %s", yamlfile.UnknownKey(key, keys...), want)
		}
	}
	if node.Decode(&fields) != nil {
		return nil, errors.New(want)
	}
	return fields, nil
}

const quotedValue = "one value; put a pattern in single quotes"

func parseRule(node *yaml.Node, earlier []rule) (rule, error) {
	fields, err := fieldsOf[string](node, quotedValue, "name", "pattern")
	one := rule{name: fields["name"], pattern: patternOf(fields)}
	switch {
	case err != nil:
	case !validName.MatchString(one.name):
		err = errors.New("name must be 1 to 60 letters, digits, dots, hyphens and underscores")
	case hasRule(earlier, one.name):
		err = fmt.Errorf("there is a rule named %s already", one.name)
	}
	if err != nil {
		return one, err
	}
	pattern, err := compile(one.pattern)
	if err != nil {
		return one, err
	}
	one.group = max(0, pattern.SubexpIndex("secret"))
	tree, _ := syntax.Parse(one.pattern, syntax.Perl)
	ends := []syntax.Op{syntax.OpBeginText, syntax.OpEndText, syntax.OpBeginLine, syntax.OpEndLine}
	if slices.ContainsFunc(flatten(tree), func(item *syntax.Regexp) bool { return slices.Contains(ends, item.Op) }) {
		return one, errors.New(`a secret stands amid other text, where ^ and $ do not match; write \b for the edge of a word`)
	}
	return one, nil
}

// patternOf drops the line break that ends a block of YAML.
func patternOf(fields map[string]string) string { return strings.TrimRight(fields["pattern"], "\n") }

var inSlashes = regexp.MustCompile(`^/.+/[gim]*$`)

func hasRule(list []rule, name string) bool {
	return slices.ContainsFunc(list, func(r rule) bool { return r.name == name })
}

func compile(pattern string) (*regexp.Regexp, error) {
	if strings.ContainsRune(pattern, '\b') {
		return nil, errors.New(`in double quotes, \b is a backspace; put the pattern in single quotes`)
	}
	if inSlashes.MatchString(pattern) {
		return nil, errors.New("leave out the slashes around the pattern, or write [/] for one that is part of it")
	}
	// The scanner puts a pattern in a group, which a \Q without its \E would run past.
	for _, spelled := range [...]string{pattern, "(" + pattern + ")"} {
		if _, err := anchorOf(spelled); err != nil {
			return nil, err
		}
	}
	compiled := regexp.MustCompile(pattern)
	if compiled.MatchString("") {
		return nil, errors.New("the pattern is missing, or matches an empty text")
	}
	return compiled, nil
}

func (e *exceptions) add(node *yaml.Node, list []rule) error {
	fields, err := fieldsOf[string](node, quotedValue, "fingerprint", "pattern", "rule")
	if err != nil {
		return err
	}
	if len(fields) != 1 {
		return errors.New("want just one of fingerprint, pattern and rule")
	}
	if digits, ok := fields["fingerprint"]; ok {
		if digits = strings.ToLower(digits); !validFingerprint.MatchString(digits) {
			return fmt.Errorf("want all %d digits of the fingerprint, as parley secrets prints it", FingerprintDigits)
		}
		e.fingerprints = append(e.fingerprints, digits)
		return nil
	}
	if name, ok := fields["rule"]; ok {
		if !hasRule(list, name) {
			return errors.New("no rule has that name; give it as a marker does")
		}
		e.rules = append(e.rules, name)
		return nil
	}
	pattern, err := compile(patternOf(fields))
	e.values = append(e.values, pattern)
	return err
}
