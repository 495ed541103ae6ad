package strictjson

import (
	"bytes"
	"math"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// Text returns string v decoded. The result is valid UTF-8: an unpaired
// surrogate escape, and each byte outside a valid sequence, reads as U+FFFD.
func (v Value) Text() string {
	if !v.HasText() {
		return ""
	}
	if inner := v[1 : len(v)-1]; plainPrefix(inner) == len(inner) {
		return string(inner)
	}
	return string(v.AppendText(make([]byte, 0, len(v))))
}

// AppendText appends what Text returns.
func (v Value) AppendText(dst []byte) []byte {
	return v.decode(dst, math.MaxInt, utf8.RuneError)
}

// AppendClipped appends Clip of what Text returns, and decodes no further.
func (v Value) AppendClipped(dst []byte, limit int) []byte {
	start := len(dst)
	dst = v.decode(dst, start+limit+utf8.UTFMax, utf8.RuneError)
	return dst[:start+len(Clip(dst[start:], limit))]
}

// decode appends string v to dst, until dst is stop bytes long.
func (v Value) decode(dst []byte, stop int, unpaired rune) []byte {
	if !v.HasText() {
		return dst
	}
	start := len(dst)
	rest := v[1 : len(v)-1]
	for len(rest) > 0 && len(dst) < stop {
		run := rest[:min(len(rest), stop-len(dst))]
		i := bytes.IndexByte(run, '\\')
		if i < 0 {
			dst = append(dst, run...)
			break
		}
		dst, rest = append(dst, run[:i]...), rest[i:]
		if rest[1] != 'u' {
			dst, rest = append(dst, unescape(rest[1])), rest[2:]
			continue
		}
		r, n := unescapeRune(rest, unpaired)
		dst, rest = utf8.AppendRune(dst, r), rest[n:]
	}
	if !utf8.Valid(dst[start:]) {
		dst = append(dst[:start], ToValidUTF8(dst[start:])...)
	}
	return dst
}

func unescape(c byte) byte {
	switch c {
	case 'n':
		return '\n'
	case 't':
		return '\t'
	case 'r':
		return '\r'
	case 'b':
		return '\b'
	case 'f':
		return '\f'
	}
	return c
}

// unescapeRune reads the \u escape, or pair of them, that b starts with.
func unescapeRune(b []byte, unpaired rune) (r rune, size int) {
	r = hex4(b[2:])
	if !utf16.IsSurrogate(r) {
		return r, 6
	}
	if len(b) >= 12 && b[6] == '\\' && b[7] == 'u' {
		if pair := utf16.DecodeRune(r, hex4(b[8:])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return unpaired, 6
}

// ToValidUTF8 returns b if it is valid, else a copy with one U+FFFD for each
// byte outside a valid sequence.
func ToValidUTF8(b []byte) []byte {
	if utf8.Valid(b) {
		return b
	}
	out := make([]byte, 0, len(b)+2*utf8.UTFMax)
	for _, r := range string(b) {
		out = utf8.AppendRune(out, r)
	}
	return out
}

// Clip returns the longest prefix of whole code points within limit bytes.
// The text must be valid UTF-8.
func Clip[T ~string | ~[]byte](text T, limit int) T {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// AppendString appends text as a JSON string. It escapes the quote, the
// backslash, control characters, U+2028 and U+2029, and nothing else.
func AppendString[T ~string | ~[]byte](dst []byte, text T) []byte {
	dst = append(dst, '"')
	for {
		n := plainPrefix(text)
		dst, text = append(dst, text[:n]...), text[n:]
		if len(text) == 0 {
			return append(dst, '"')
		}
		if c := text[0]; c < utf8.RuneSelf {
			dst, text = AppendEscape(dst, rune(c)), text[1:]
			continue
		}
		for len(text) > 0 && text[0] >= utf8.RuneSelf {
			r, size := utf8.DecodeRuneInString(string(text[:min(len(text), utf8.UTFMax)]))
			text = text[size:]
			if r == '\u2028' || r == '\u2029' {
				dst = AppendEscape(dst, r)
			} else {
				dst = utf8.AppendRune(dst, r)
			}
		}
	}
}

// AppendEscape appends the shortest escape of r, which is below U+10000.
func AppendEscape(dst []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	switch r {
	case '\n':
		return append(dst, `\n`...)
	case '"':
		return append(dst, `\"`...)
	case '\t':
		return append(dst, `\t`...)
	case '\\':
		return append(dst, `\\`...)
	case '\r':
		return append(dst, `\r`...)
	case '\b':
		return append(dst, `\b`...)
	case '\f':
		return append(dst, `\f`...)
	}
	return append(dst, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

// plainPrefix counts the leading bytes that are ASCII and need no escape.
func plainPrefix[T ~string | ~[]byte](text T) int {
	i := 0
	for ; i+8 <= len(text); i += 8 {
		b := text[i : i+8]
		w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		if found := special(w) | w&highBits; found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	for ; i < len(text); i++ {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf {
			break
		}
	}
	return i
}

// Words decodes strings that neighbouring lines tend to repeat, such as kinds
// and parents, so that most repeats share one copy. The zero value is ready to use.
type Words struct {
	recent [64]string
	// Bytes is the size of the copies made so far.
	Bytes int64
}

// Text returns what v.Text does.
func (w *Words) Text(v Value) string {
	if !v.HasText() {
		return ""
	}
	inner := v[1 : len(v)-1]
	slot := &w.recent[(len(inner)+7*int(inner[0]))%len(w.recent)]
	if *slot != string(inner) || bytes.IndexByte(inner, '\\') >= 0 {
		*slot = v.Text()
		w.Bytes += int64(len(*slot))
	}
	return *slot
}
