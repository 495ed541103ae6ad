package store

import "strings"

// TitleFilter is a plain substring of titles, matched without regard to case. The empty one matches all.
type TitleFilter string

// NewTitleFilter returns the filter for what someone typed. It is valid UTF-8, in lower case.
func NewTitleFilter(text string) TitleFilter {
	return TitleFilter(strings.ToLower(strings.TrimSpace(text)))
}

// Matches reports whether the title holds the filter.
func (f TitleFilter) Matches(title string) bool {
	return f == "" || strings.Contains(strings.ToLower(title), string(f))
}
