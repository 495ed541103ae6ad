// Package controls takes a terminal's codes out of a text, and escapes its control characters.
package controls

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// colours may stand within a word, as grep's do. Search's stored terms depend on this rule.
var colours = regexp.MustCompile(`\x1b\[[0-9;:]*[mK]`)

// Uncoloured is a text without its colour codes. Other codes stay, since they part words.
func Uncoloured(text string) string {
	if !strings.Contains(text, "\x1b[") {
		return text
	}
	return colours.ReplaceAllLiteralString(text, "")
}

// movements erase or move the cursor, or are the stump that a clip left of a code.
// ansi.Strip would also take the text inside other sequences, and all that follows an unfinished one.
var movements = regexp.MustCompile(`\x1b(\[[0-9;:?]*([A-HJSTfhl]|$)|\(B|$)`)

// Readable is a program's output for a reader: Uncoloured, and without the cursor's movements.
func Readable(text string) string { return movements.ReplaceAllLiteralString(Uncoloured(text), "") }

// SafeRune escapes a character that would control a terminal or reorder a line.
func SafeRune(r rune) string {
	if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
		return fmt.Sprintf(`\u%04x`, r)
	}
	return string(r)
}

// SafeText escapes every control character but line breaks and tabs.
func SafeText(text string) string {
	var safe strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		safe.WriteString(SafeRune(r))
	}
	return safe.String()
}

// SafeLine is SafeText on one line.
func SafeLine(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, SafeText(text))
}
