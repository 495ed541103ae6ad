package terminal

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Width is how wide a terminal shows a safe line.
func Width(text string) (n int) {
	for _, r := range text {
		n += runeColumns(r)
	}
	return n
}

func runeColumns(r rune) int {
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// split divides a safe line after at most limit columns, and at least one character.
func split(text string, limit int) (head, rest string) {
	for i, r := range text {
		if limit -= runeColumns(r); limit < 0 && i > 0 {
			return text[:i], text[i:]
		}
	}
	return text, ""
}

// Shorten fits a safe line into limit columns.
func Shorten(text string, limit int) string {
	if _, rest := split(text, limit); rest == "" {
		return text
	}
	head, _ := split(text, limit-1)
	return head + "…"
}

// Wrap breaks a safe line into lines of at most limit columns, at spaces where it can.
func Wrap(text string, limit int) (lines []string) {
	for {
		head, rest := split(text, limit)
		if rest == "" {
			return append(lines, head)
		}
		if space := strings.LastIndexByte(head, ' '); rest[0] != ' ' && space > len(head)/2 {
			head, rest = head[:space], text[space:]
		}
		lines, text = append(lines, head), strings.TrimPrefix(rest, " ")
	}
}
