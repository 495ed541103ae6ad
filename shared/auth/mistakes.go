package auth

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"parley/shared/config/yamlfile"
)

// This file keeps a mistake in the tokens file to the entries that it could widen.

var (
	scopeKey = regexp.MustCompile(`(?i)\b(service|instance|expire|reach)s?["']?\s*:`)
	ownKey   = regexp.MustCompile(`\b(name|secret|sha256|group|person)["']?\s*:`)
)

func isStray(text string) bool { return scopeKey.MatchString(text) && !ownKey.MatchString(text) }

// disableAroundStrays covers a dash too many, which leaves a valid entry without its scope.
func disableAroundStrays(entries []entry) {
	for i, stray := range entries {
		if !stray.stray {
			continue
		}
		for j := max(i-1, 0); j < min(i+2, len(entries)); j++ {
			entries[j].fault = cmp.Or(entries[j].fault, fmt.Errorf("the scope at line %d may be meant for it", stray.line))
		}
	}
}

// disableRepeats disables every entry of a secret that has several, since the one that
// is meant may be the narrowest.
func disableRepeats(entries []entry) {
	first := map[digest]*entry{}
	for i := range entries {
		e := &entries[i]
		if earlier := first[e.digest]; earlier != nil && e.digest != (digest{}) {
			e.fault = cmp.Or(e.fault, fmt.Errorf("it has the secret of an earlier one, at line %d", earlier.line))
			earlier.fault = cmp.Or(earlier.fault, fmt.Errorf("its secret is given again at line %d", e.line))
		} else {
			first[e.digest] = e
		}
	}
}

var (
	heading    = regexp.MustCompile(`^(?:\{\s*)?["']?([\w-]+)["']?\s*:\s*(\[\s*)?(#.*)?$`)
	entryStart = regexp.MustCompile(`^-[\s` + yamlfile.NoBreakSpaces + `]*(\{\s*)?(name|secret|sha256|group|person|can)\s*:`)
	otherText  = regexp.MustCompile(`^(---|<<<<<<<|/\*)`)
	listEnd    = regexp.MustCompile(`\}\s*\]\s*\}?\s*$`)
)

var entryKeys = []string{"name", "secret", "sha256", "can", "expires", "services", "instances", "group", "person", "reach"}

// errNotAlone stands for any fault in a part of the file, whose lines have other numbers.
var errNotAlone = errors.New("it cannot be read on its own")

// salvage reads each entry on its own, from a file that is not valid as a whole. A line
// that begins no entry belongs to the one before, so that none is parted from its scope.
// It stops at another heading, document or side of a merge, whose entries may be revoked ones.
func (s section) salvage(lines []string) (entries []entry) {
	var starts []int
	// top is the indent of the first line that says anything.
	begun, top, listIndent, end := false, -1, 0, len(lines)
	for i, line := range lines {
		text := strings.TrimSpace(line)
		indent, key := strings.Index(line, text), ""
		if found := heading.FindStringSubmatch(text); found != nil {
			key = found[1]
		}
		outer := len(starts) == 0 || indent <= listIndent
		if !begun {
			switch {
			case text == "" || text[0] == '#' || top < 0 && text == "---":
			case otherText.MatchString(text):
				return nil
			case top < 0:
				top = indent
			}
			begun = key == s.key && indent <= top
			continue
		}
		if indent <= top && key != s.key && slices.ContainsFunc(sections, func(other section) bool { return other.key == key }) {
			end = i
			break
		}
		if otherText.MatchString(text) || outer && key != "" && !slices.Contains(entryKeys, key) {
			end = i + 1
			break
		}
		if entryStart.MatchString(text) || outer && strings.IndexAny(text, "-{") == 0 {
			if starts = append(starts, i); len(starts) == 1 {
				listIndent = indent
			}
		}
	}
	for n, start := range starts {
		next := end
		if n+1 < len(starts) {
			next = starts[n+1]
		}
		for _, e := range s.readAlone(strings.Join(lines[start:next], "")) {
			if e.line = start + 1; e.fault != nil {
				e.fault = errNotAlone
			}
			entries = append(entries, e)
		}
	}
	return entries
}

func (s section) readAlone(text string) (entries []entry) {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		text = "[" + listEnd.ReplaceAllString(text, "}") + "\n]"
	}
	file, err := yamlfile.Parse(yamlfile.Lines([]byte(text)))
	if err != nil || len(file.Roots) != 1 || file.Roots[0].Kind != yaml.SequenceNode {
		return []entry{{noun: s.noun, fault: errNotAlone, stray: isStray(text)}}
	}
	for _, node := range file.Roots[0].Content {
		entries = append(entries, s.read(file, node))
	}
	return entries
}
