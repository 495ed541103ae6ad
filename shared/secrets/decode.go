package secrets

import (
	"bytes"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const escape = 0x1b

// decoder reads text as a person would see it in the end: without JSON's escapes, however
// deeply JSON is nested in strings, without colour codes, and with percent without URL
// encoding. It gives the size of each character as spelled, so a pattern's offsets hold in the text.
type decoder struct {
	text    []byte
	percent bool
	// first, if not 0, is read before the text, with a size of 1.
	first rune
	// metPercent is set once percent has made a difference.
	metPercent bool
}

// ReadRune implements [io.RuneReader].
func (d *decoder) ReadRune() (r rune, size int, err error) {
	if d.first != 0 {
		r, d.first = d.first, 0
		return r, 1, nil
	}
	for len(d.text) > 0 {
		r, n := d.unescape(d.text)
		if utf16.IsSurrogate(r) && n < len(d.text) {
			if low, more := d.unescape(d.text[n:]); utf16.DecodeRune(r, low) != utf8.RuneError {
				r, n = utf16.DecodeRune(r, low), n+more
			}
		}
		code := 0
		if r == escape {
			code = colourCode(d.text[n:])
		}
		d.text, size = d.text[n+code:], size+n+code
		if code == 0 {
			return r, size, nil
		}
	}
	return 0, 0, io.EOF
}

func (d *decoder) unescape(text []byte) (r rune, size int) {
	switch text[0] {
	case '\\':
		rest := bytes.TrimLeft(text, `\`)
		size = len(text) - len(rest)
		if len(rest) == 0 {
			return '\\', size
		}
		if i := strings.IndexByte(`"/nrtbf`, rest[0]); i >= 0 {
			return rune("\"/\n\r\t\b\f"[i]), size + 1
		}
		if r, ok := hexAt(rest[1:], 4); ok && rest[0] == 'u' {
			return r, size + 5
		}
		return '\\', size
	case '%':
		r, size = '%', 1
		// A URL within a URL is encoded twice.
		for range 2 {
			if next, ok := hexAt(text[size:], 2); ok && r == '%' && d.percent {
				r, size, d.metPercent = next, size+2, true
			}
		}
		return r, size
	default:
		return utf8.DecodeRune(text)
	}
}

func hexAt(text []byte, digits int) (rune, bool) {
	if len(text) < digits || !isHex(text[0]) || !isHex(text[1]) {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text[:digits]), 16, 16)
	return rune(n), err == nil
}

func isHex(b byte) bool { return '0' <= b && b <= '9' || 'a' <= fold(b) && fold(b) <= 'f' }

func isWord(b byte) bool { return '0' <= b && b <= '9' || 'a' <= fold(b) && fold(b) <= 'z' || b == '_' }

// colourCode returns the length of the code that follows an escape character, or 0.
func colourCode(text []byte) int {
	if len(text) == 0 || text[0] != '[' {
		return 0
	}
	if rest := bytes.TrimLeft(text[1:], "0123456789;"); len(rest) > 0 && (rest[0] == 'm' || rest[0] == 'K') {
		return len(text) - len(rest) + 1
	}
	return 0
}

func decode(text []byte, percent bool) []byte {
	plain := make([]byte, 0, len(text))
	for d := (decoder{text: text, percent: percent}); ; {
		r, _, err := d.ReadRune()
		if err != nil {
			return plain
		}
		plain = utf8.AppendRune(plain, r)
	}
}

var endsInEscape = regexp.MustCompile(`(?:\\[nrtbf]|\\(?:u00|x)[[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|%(?:25)?[[:xdigit:]]{2}|\[[0-9;]*[mK])$`)

// before returns the character that a pattern is told stands before a place. The last letter
// of an escape is no part of a word.
func before(text []byte, at int) rune {
	if at == 0 {
		return '\n'
	}
	near := text[max(0, at-16):at]
	if b := text[at-1]; isWord(b) && (!bytes.ContainsAny(near, `\%[`) || !endsInEscape.Match(near)) {
		return rune(b)
	}
	return '\n'
}
