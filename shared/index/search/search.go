package search

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"parley/shared/controls"
	"parley/shared/letters"
)

// A search has at most MaxPhrases words and phrases, and MaxTokens tokens in all.
const (
	MaxPhrases = 64
	MaxTokens  = 4096
)

// Search is what a person asked for. Without words, its filters alone decide.
type Search struct {
	// matchers has one for each word and each quoted phrase. All must occur.
	matchers []matcher
	// Kind, Tool and Failed, if set, keep the search to the parts of a record that have them.
	// A call and its changes have failed if its result says so.
	Kind   Kind
	Tool   string
	Failed bool
}

// ParseSearch splits a text at white space. A quote that starts a word opens a
// phrase if another ends a word. All else is text, so only a limit is an error.
func ParseSearch(q string) (Search, error) {
	var s Search
	total, mayClose := 0, true
	for q = strings.TrimSpace(controls.Uncoloured(q)); q != ""; q = strings.TrimSpace(q) {
		word, rest, quoted := cutWord(q, mayClose)
		// Once a quote has found no other, no later one need look.
		q, mayClose = rest, mayClose && (quoted || strings.IndexFunc(word, isQuote) != 0)
		var terms [][]byte
		for t := range tokens(word) {
			terms = append(terms, bytes.Clone(t.term))
		}
		if total += len(terms); total > MaxTokens {
			return s, fmt.Errorf("it has more than %d tokens, counting each punctuation mark and CJK character as one", MaxTokens)
		}
		if len(terms) == 0 {
			continue
		}
		m := newMatcher(terms, quoted)
		if !slices.ContainsFunc(s.matchers, func(o matcher) bool { return o.fit == m.fit && slices.EqualFunc(o.terms, terms, bytes.Equal) }) {
			s.matchers = append(s.matchers, m)
		}
		if len(s.matchers) > MaxPhrases {
			return s, fmt.Errorf("it has more than %d words; quotes make one of many", MaxPhrases)
		}
	}
	return s, nil
}

func isQuote(r rune) bool { return letters.Plain(r) == '"' }

func cutWord(q string, mayClose bool) (word, rest string, quoted bool) {
	if first, size := utf8.DecodeRuneInString(q); mayClose && isQuote(first) {
		inner := q[size:]
		for at, r := range inner {
			if !isQuote(r) {
				continue
			}
			if after := inner[at+utf8.RuneLen(r):]; (after == "" || strings.TrimLeftFunc(after, unicode.IsSpace) != after) && strings.TrimSpace(inner[:at]) != "" {
				return inner[:at], after, true
			}
		}
	}
	if i := strings.IndexFunc(q, unicode.IsSpace); i >= 0 {
		return q[:i], q[i:], false
	}
	return q, "", false
}

// HasWords reports whether the search asks for any text.
func (s *Search) HasWords() bool { return len(s.matchers) > 0 }

// Keeps reports whether the filters by tool and by failure keep the parts of a tool use.
func (s *Search) Keeps(u Use) bool {
	return (s.Tool == "" || SameTool(s.Tool, u.Tool)) && (!s.Failed || u.Failed)
}

func (s *Search) keeps(kind Kind, u Use) bool { return (s.Kind == "" || kind == s.Kind) && s.Keeps(u) }

// TitleLetters returns the longest run of [letters.Plain] characters that every matching title holds.
func (s *Search) TitleLetters() (longest string) {
	for _, m := range s.matchers {
		for _, term := range m.terms {
			// A title may spell these as one character.
			for run := range strings.FieldsSeq(strings.NewReplacer("ss", " ", "ae", " ", "oe", " ").Replace(string(term))) {
				if run = strings.Trim(run, "s"); len(run) > len(longest) {
					longest = run
				}
			}
		}
	}
	return longest
}
