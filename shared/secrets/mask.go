package secrets

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"
)

// MaskText replaces each secret in plain text by a marker.
func (r *Rules) MaskText(text string) string {
	if r == nil {
		return text
	}
	raw := []byte(text)
	spans, _ := r.scan(raw, 0)
	if len(spans) == 0 {
		return text
	}
	return string(replace(raw, spans))
}

func replace(text []byte, spans []span) (masked []byte) {
	at := 0
	for i := range spans {
		masked = spans[i].appendTo(append(masked, text[at:spans[i].start]...))
		at = spans[i].end
	}
	return append(masked, text[at:]...)
}

// MaskJSON is MaskText for JSON, or lines of it. What was valid stays so, and all else keeps
// its spelling. It returns text itself if that holds no secret.
func (r *Rules) MaskJSON(text []byte) []byte {
	spans, _ := r.scan(text, 0)
	if len(spans) == 0 {
		return text
	}
	masked := make([]byte, 0, len(text)+len(text)/32)
	at, inString := 0, false
	for i := range spans {
		s := &spans[i]
		if s.end <= at {
			continue
		}
		var start int
		start, inString = walk(text, at, max(at, s.start), inString)
		if inString {
			masked = s.appendTo(append(masked, text[at:start]...))
			at = s.end
			continue
		}
		// A pattern has matched a number, which becomes a string.
		const number = "0123456789+-.eE"
		masked = append(append(masked, bytes.TrimRight(text[at:start], number)...), '"')
		masked = append(s.appendTo(masked), '"')
		at = len(text) - len(bytes.TrimLeft(text[s.end:], number))
	}
	return append(masked, text[at:]...)
}

// walk goes from one place to another, or to the beginning of the escape that holds it, and
// reports whether that is within a string.
func walk(text []byte, from, to int, inString bool) (int, bool) {
	if i := bytes.LastIndexByte(text[from:to], '\n'); i >= 0 {
		from, inString = from+i, false
	}
	for from < to {
		size := 1
		switch {
		case text[from] == '"':
			inString = !inString
		case text[from] == '\\' && text[from+1] == 'u':
			size = len(`\u0000`)
		case text[from] == '\\':
			size = len(`\n`)
		}
		if from+size > to {
			break
		}
		from += size
	}
	return from, inString
}

func (s *span) appendTo(dst []byte) []byte {
	if s.with != nil {
		return append(dst, s.with...)
	}
	return append(dst, MarkerStart+s.Rule+" "+s.Fingerprint[:MarkerDigits]+"]"...)
}

// TrimCut drops the last word of a text that was cut before it could be masked, since no
// rule knows half of a key. A text of one word stays.
func TrimCut(text string) string {
	inKey := func(r rune) bool { return r < utf8.RuneSelf && isWord(byte(r)) || strings.ContainsRune("-+/=.%", r) }
	return cmp.Or(strings.TrimRightFunc(text, inKey), text)
}
