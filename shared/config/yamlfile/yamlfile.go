// Package yamlfile reads the YAML files that people write: settings, tokens, people and prices.
//
// Its errors give the line and the cause, and never the file's text, since a typo can
// put a secret anywhere. The errors of yaml.Node.Decode do quote it: never pass them on.
package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"sort"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
)

// NoBreakSpaces look like a space, and to YAML are letters.
const NoBreakSpaces = "\u00a0\u2007\u202f"

const (
	causeNoBreak     = "it holds a no-break space (U+00A0); type a plain space in its place"
	causeCurly       = "it holds curly quotes; type straight ones"
	causePlaceholder = "it holds a placeholder that nothing has filled in; write the value itself"
)

// File is a file whose syntax is sound.
type File struct {
	// Roots has the top node of each document that is not empty.
	Roots []*yaml.Node
	lines []string
}

// Lines returns a file's lines, with their ends, as UTF-8 without a byte order mark.
func Lines(data []byte) []string {
	// This cannot fail: the decoders replace what is invalid.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return strings.SplitAfter(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n")
}

// Parse checks the syntax. Call Check on whatever is used of the result.
func Parse(lines []string) (*File, error) {
	roots, err := decode(lines)
	if err != nil {
		return nil, explain(lines, err)
	}
	return &File{roots, lines}, nil
}

func decode(lines []string) (roots []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines, "")))
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if root := doc.Content[0]; root.ShortTag() != "!!null" {
			roots = append(roots, root)
		}
	}
}

var (
	libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	tabIndent     = regexp.MustCompile(`^[ -]*\t`)
	placeholder   = regexp.MustCompile(`\$\{|\{\{`)
	// The library takes *word for an alias, and !word, &word, |word and >word for other syntax.
	reserved = regexp.MustCompile("[:,\\[-]\\s+(?:([*@`%!])|([&|>])\\S)")
)

// explain finds the line by itself: the library gives none, or the one where the
// enclosing block began. It is the first line with which the file fails as the whole does.
func explain(lines []string, err error) error {
	failure := func(n int) string {
		// The library reports a block on its first line in another way than all others.
		_, err := decode(append([]string{"\n"}, lines[:n]...))
		return fmt.Sprint(err)
	}
	whole := failure(len(lines))
	i := sort.Search(len(lines)-1, func(i int) bool { return failure(i+1) == whole })
	line, cause := lines[i], libraryPrefix.ReplaceAllString(err.Error(), "")
	// A line that YAML takes for the start of a long value or key fails only with the next.
	if i > 0 && strings.ContainsAny(lines[i-1], NoBreakSpaces) && !isComment(lines[i-1]) {
		i, line = i-1, lines[i-1]
	}
	switch first := reserved.FindStringSubmatch(line); {
	case strings.HasPrefix(cause, "unknown anchor"):
		// Of the library's syntax errors, only this one quotes the file.
		cause = needsQuotes("*")
	case strings.HasPrefix(line, "```"):
		cause = "it is the fence of a Markdown block; delete it"
	case tabIndent.MatchString(line):
		cause = "it is indented with a tab; YAML takes only spaces there"
	case strings.ContainsAny(line, NoBreakSpaces):
		cause = causeNoBreak
	case strings.ContainsAny(line, "“”‘’"):
		cause = causeCurly
	case placeholder.MatchString(line):
		cause = causePlaceholder
	case first != nil:
		cause = needsQuotes(first[1] + first[2])
	}
	return fmt.Errorf("line %d: %s", i+1, cause)
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

func needsQuotes(first string) string {
	return "a value that begins with " + first + " must be in quotes"
}

var curlyQuoted = regexp.MustCompile(`^[“”‘’„]`)

// Check refuses what is valid YAML, but does not mean what it seems to, in a node and
// all below it. It takes no-break spaces off the ends of values, as YAML does spaces.
func (f *File) Check(node *yaml.Node) error {
	plain := node.Kind == yaml.ScalarNode && node.Style == 0
	if plain {
		node.Value = strings.TrimRight(node.Value, " \n"+NoBreakSpaces)
	}
	var cause string
	switch {
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!"):
		cause = needsQuotes("!")
	case node.Anchor != "" && node.ShortTag() == "!!null":
		cause = needsQuotes("&")
	case node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode:
		cause = causePlaceholder
	case !plain:
	case strings.ContainsAny(node.Value, NoBreakSpaces):
		cause = causeNoBreak
	case curlyQuoted.MatchString(node.Value):
		cause = causeCurly
	case !strings.Contains(f.lines[min(node.Line, len(f.lines))-1], node.Value):
		cause = "its value runs on into a later line; indent that less, and put a colon and a space after its key"
	}
	if cause != "" {
		return fmt.Errorf("line %d: %s", node.Line, cause)
	}
	for _, child := range node.Content {
		if err := f.Check(child); err != nil {
			return err
		}
	}
	return nil
}

// List returns the items of a file that is one key with a list. It does not Check them.
func (f *File) List(key string) ([]*yaml.Node, error) {
	lists, err := f.Lists(key)
	return lists[key], err
}

// Lists is List for a file that has some of several keys. Beside a list, a key may have nothing.
func (f *File) Lists(keys ...string) (map[string][]*yaml.Node, error) {
	want := fmt.Sprintf(`want the key "%s", with a list`, strings.Join(keys, `" or "`))
	switch {
	case len(f.Roots) == 0:
		return nil, errors.New("the file is empty; " + want)
	case len(f.Roots) > 1:
		return nil, fmt.Errorf("line %d: want one YAML document", f.Roots[1].Line)
	}
	root := f.Roots[0]
	lists, listed := map[string][]*yaml.Node{}, false
	var fault error
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		name, value := root.Content[i], root.Content[i+1]
		switch _, again := lists[name.Value]; {
		case !slices.Contains(keys, name.Value):
			return nil, cmp.Or(f.Check(root), fmt.Errorf("line %d: %s; %s, and no other", name.Line, UnknownKey(name.Value, keys...), want))
		case again:
			fault = fmt.Errorf("line %d: %s is given twice", name.Line, name.Value)
		case value.Kind == yaml.SequenceNode:
			listed = true
		case value.ShortTag() != "!!null":
			fault = fmt.Errorf("line %d: %s", name.Line, want)
		}
		lists[name.Value] = value.Content
	}
	if fault != nil || !listed {
		return nil, cmp.Or(f.Check(root), fault, fmt.Errorf("line %d: %s", root.Line, want))
	}
	return lists, nil
}

// Fields decodes a mapping into a target for each key: a pointer to text, a list or a bool.
// It fills what it can, and returns the first fault.
func Fields(node *yaml.Node, targets map[string]any) (err error) {
	keys := slices.Sorted(maps.Keys(targets))
	var fields map[string]yaml.Node
	if node.Decode(&fields) != nil {
		return fmt.Errorf("want some of the keys %s, each once", strings.Join(keys, ", "))
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch value, target := fields[key], targets[key]; {
		case target == nil && value.ShortTag() == "!!null":
			err = cmp.Or(err, errors.New("a key has no value; put a space after each colon, and quotes around a value with a comma"))
		case target == nil:
			err = cmp.Or(err, fmt.Errorf("%s; the keys are %s", UnknownKey(key, keys...), strings.Join(keys, ", ")))
		case value.ShortTag() == "!!null":
			err = cmp.Or(err, fmt.Errorf("%s has no value", key))
		case value.Decode(target) != nil:
			form := map[reflect.Kind]string{reflect.Slice: "a list, in [brackets]", reflect.Bool: "true or false"}[reflect.TypeOf(target).Elem().Kind()]
			err = cmp.Or(err, fmt.Errorf("%s has the wrong form; want %s", key, cmp.Or(form, "text")))
		}
	}
	return err
}

// UnknownKey describes a key that is none of the known ones. It quotes the key only
// if that is a misspelling of one, since anything else may be a secret.
func UnknownKey(key string, known ...string) string {
	if _, ok := Nearest(key, known...); ok {
		return fmt.Sprintf("unknown key %q", key)
	}
	return "unknown key (not shown, since it may be a secret)"
}

// Nearest returns the known key that has the letters of this one, in any case and
// order, but for two at most.
func Nearest(key string, known ...string) (nearest string, ok bool) {
	least := 3
	for _, name := range known {
		surplus := map[rune]int{}
		for _, r := range strings.ToLower(key) {
			surplus[r]++
		}
		for _, r := range strings.ToLower(name) {
			surplus[r]--
		}
		distance := 0
		for r, n := range surplus {
			if r != '-' && r != '_' {
				distance += max(n, -n)
			}
		}
		if distance < least {
			least, nearest, ok = distance, name, true
		}
	}
	return nearest, ok
}
