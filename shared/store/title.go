package store

import (
	"strings"
	"unicode"

	"parley/shared/letters"
)

// TitleFilter is a plain substring of titles, matched without regard to case. The empty one matches all.
type TitleFilter string

// NewTitleFilter returns the filter for what someone typed. It is valid UTF-8, in lower case.
func NewTitleFilter(text string) TitleFilter {
	return TitleFilter(strings.Map(LowerCase, strings.TrimSpace(text)))
}

// Matches reports whether the title holds the filter.
func (f TitleFilter) Matches(title string) bool {
	return f == "" || strings.Contains(strings.Map(LowerCase, title), string(f))
}

// MatchesPlain is Matches for a filter of [letters.Plain] characters, without regard to accents.
func (f TitleFilter) MatchesPlain(title string) bool {
	return strings.Contains(letters.PlainText(title), string(f))
}

// LowerCase is a letter as a filter has it. A capital sigma has two small forms, which count as one.
func LowerCase(r rune) rune {
	if r == 'ς' {
		return 'σ'
	}
	return unicode.ToLower(r)
}
