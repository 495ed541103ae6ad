package secrets

import (
	"errors"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// gramBytes is the shortest keyword, and wordBytes the longest.
	gramBytes = 4
	wordBytes = 12
	maxWords  = 512
	maxLead   = 64
)

// anchor says where a pattern can match, so that it need not be tried elsewhere.
type anchor struct {
	// words are folded. One of them begins within lead characters of the start of each match.
	// They are nil if the pattern has no such words.
	words []string
	lead  int
	// boundary is true if a match begins a word.
	boundary bool
}

func anchorOf(pattern string) (anchor, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		// The library's text quotes the pattern, which may spell a secret.
		return anchor{}, errors.New("the pattern is not a regular expression of Go: " + string(fault.Code))
	}
	items, lead := flatten(tree), 0
	for i := 0; i < len(items) && lead <= maxLead; i++ {
		if words, ok := beginnings([]string{""}, items[i:]); ok {
			words = slices.Compact(slices.Sorted(slices.Values(words)))
			return anchor{words, lead, lead == 0 && items[0].Op == syntax.OpWordBoundary && !slices.ContainsFunc(words, func(w string) bool { return !isWord(w[0]) })}, nil
		}
		lead += widest(items[i])
	}
	return anchor{}, nil
}

// flatten returns the items that a pattern matches one after another.
func flatten(re *syntax.Regexp) (items []*syntax.Regexp) {
	if re.Op == syntax.OpLiteral {
		for _, r := range re.Rune {
			items = append(items, &syntax.Regexp{Op: syntax.OpLiteral, Rune: []rune{r}})
		}
		return items
	}
	if re.Op != syntax.OpConcat && re.Op != syntax.OpCapture {
		return []*syntax.Regexp{re}
	}
	for _, sub := range re.Sub {
		items = append(items, flatten(sub)...)
	}
	return items
}

// beginnings extends words, which are of one length, by what the items must match first. It
// fails if some would stay shorter than gramBytes, or if they would be too many.
func beginnings(words []string, items []*syntax.Regexp) ([]string, bool) {
	enough := len(words[0]) >= gramBytes
	if len(items) == 0 || len(words[0]) >= wordBytes {
		return words, enough
	}
	item, rest := items[0], items[1:]
	switch item.Op {
	case syntax.OpWordBoundary, syntax.OpNoWordBoundary, syntax.OpEmptyMatch:
		return beginnings(words, rest)
	case syntax.OpLiteral:
		// Some of these have short escapes, at which the scanner does not look but in a URL.
		r := item.Rune[0]
		if r < ' ' || r >= utf8.RuneSelf || r == '"' || r == '\\' || r == '/' && !strings.HasPrefix(words[0], ":") {
			return words, enough
		}
		return beginnings(extend(words, []byte{fold(byte(r))}), rest)
	}
	// A word that is long enough goes on only through a few choices, as in message[_-]?bird.
	letters, isClass := foldedClass(item)
	if enough && item.Op != syntax.OpQuest && (!isClass || len(letters) > 2) {
		return words, true
	}
	var choices [][]*syntax.Regexp
	switch item.Op {
	case syntax.OpCharClass:
		if !isClass || len(words)*len(letters) > maxWords {
			return nil, false
		}
		return beginnings(extend(words, letters), rest)
	case syntax.OpAlternate:
		for _, sub := range item.Sub {
			choices = append(choices, slices.Concat(flatten(sub), rest))
		}
	case syntax.OpQuest:
		choices = append(choices, rest, slices.Concat(flatten(item.Sub[0]), rest))
	case syntax.OpPlus:
		choices = append(choices, flatten(item.Sub[0]))
	case syntax.OpRepeat:
		least := slices.Repeat(flatten(item.Sub[0]), min(item.Min, gramBytes))
		if item.Min == item.Max && item.Min <= gramBytes {
			least = append(least, rest...)
		}
		choices = append(choices, least)
	}
	var all []string
	for _, choice := range choices {
		some, ok := beginnings(words, choice)
		if all = append(all, some...); !ok || len(all) > maxWords {
			return nil, false
		}
	}
	return all, all != nil
}

func extend(words []string, letters []byte) (longer []string) {
	for _, word := range words {
		for _, letter := range letters {
			longer = append(longer, word+string(rune(letter)))
		}
	}
	return longer
}

// foldedClass returns the letters of a class, if they are ASCII. It passes over the two
// other letters that ignoring case adds to k and s.
func foldedClass(re *syntax.Regexp) (letters []byte, ok bool) {
	if re.Op != syntax.OpCharClass {
		return nil, false
	}
	for pair := range slices.Chunk(re.Rune, 2) {
		for r := pair[0]; r <= pair[1] && r != '\u212a' && r != '\u017f'; r++ {
			if r >= utf8.RuneSelf {
				return nil, false
			}
			letters = append(letters, fold(byte(r)))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(letters))), len(letters) > 0
}

// widest returns the most characters that a pattern matches, or more than maxLead.
func widest(re *syntax.Regexp) (width int) {
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 1
	case syntax.OpStar, syntax.OpPlus:
		return maxLead + 1
	case syntax.OpRepeat:
		if re.Max < 0 {
			return maxLead + 1
		}
		return re.Max * widest(re.Sub[0])
	}
	for _, sub := range re.Sub {
		if re.Op == syntax.OpConcat {
			width += widest(sub)
		} else {
			width = max(width, widest(sub))
		}
	}
	return width
}
