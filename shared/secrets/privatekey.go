package secrets

import (
	"bytes"
	"iter"
	"unicode"
)

// privateKeyRule matches only the line that begins a key. The rest is found by keyMaterial,
// since its lines may stand in a diff, behind line numbers, or in a JSON string each.
const privateKeyRule = "private-key"

const (
	// fullLine is less than any line of a key but the last.
	fullLine = 40
	// maxGap is more than the headers of a key, or than a path and a number before each line.
	maxGap = 400
)

// keyMaterial returns the lines of the key that begins at a place, and their letters but
// for +, which may as well be the mark of a diff. The key may have been cut short.
func keyMaterial(text []byte, at int) (spans []span, letters []byte) {
	keep := func(r run) {
		if last := len(spans) - 1; last >= 0 && len(bytes.TrimSpace(decode(text[spans[last].end:r.start], true))) == 0 {
			spans[last].end = r.end
		} else {
			spans = append(spans, span{start: r.start, end: r.end})
		}
		letters = append(letters, bytes.ReplaceAll(r.letters, []byte("+"), nil)...)
		at = r.end
	}
	// short is the first run after the last full line that could be a last line.
	var short *run
	for r := range base64Runs(text, at, func() int { return at + maxGap }) {
		mixed := bytes.ContainsFunc(r.letters, unicode.IsUpper) && bytes.ContainsFunc(r.letters, unicode.IsLower)
		// In a URL, + is a space.
		switch word, _, _ := bytes.Cut(r.letters, []byte("+")); {
		case (string(word) == "END" || string(word) == "BEGIN") && !mixed:
			if short != nil {
				keep(*short)
			}
			return spans, letters
		case mixed && len(r.letters) >= fullLine:
			keep(r)
			short = nil
		case short == nil && spans != nil && r.endsLine && bytes.ContainsFunc(r.letters, unicode.IsLetter):
			short = &r
		}
	}
	return spans, letters
}

// run is letters of base64 that stand side by side, without a leading +.
type run struct {
	start, end int
	letters    []byte
	endsLine   bool
}

// base64Runs yields the runs from a place on, as long as they begin before limit.
func base64Runs(text []byte, at int, limit func() int) iter.Seq[run] {
	return func(yield func(run) bool) {
		var current run
		for d := (decoder{text: text[at:], percent: true}); at < limit() || current.letters != nil; {
			r, size, err := d.ReadRune()
			switch {
			case r < unicode.MaxASCII && r != '_' && isWord(byte(r)), r == '/', r == '=', r == '+' && current.letters != nil:
				if current.letters == nil {
					current.start = at
				}
				current.letters = append(current.letters, byte(r))
			case current.letters != nil:
				current.end, current.endsLine = at, unicode.IsSpace(r) || r == '"'
				if !yield(current) {
					return
				}
				current = run{}
			}
			if at += size; err != nil {
				return
			}
		}
	}
}
