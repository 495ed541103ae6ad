package secrets

import (
	"bytes"
	"iter"
	"regexp"
	"unicode"
)

// privateKeyRule matches only the line that begins a key. The rest is found by keyMaterial,
// since its lines may stand in a diff, behind line numbers, or in a JSON string each.
const privateKeyRule = "private-key"

const (
	// fullLine is less than any line of a key but the last.
	fullLine = 40
	// shortLine is the least that is masked of a line at which a key is cut.
	shortLine = 8
	// maxAfter is how far past a run the end of its line is sought.
	maxAfter = 32
	// maxGap is more than the headers of a key, or than a path and a number before each line.
	maxGap = 400
)

// keyMaterial returns the lines of the key that begins at a place, and their letters but
// for +, which may as well be the mark of a diff. The key may have been cut short.
func keyMaterial(text []byte, at int) (spans []span, letters []byte) {
	// follows reports whether only white space and + lie between the last line and a run.
	follows := func(r *run) bool { return len(bytes.Trim(decode(text[at:r.start], true), " \t\r\n+")) == 0 }
	keep := func(r *run) {
		if spans != nil && follows(r) {
			spans[len(spans)-1].end = r.end
		} else {
			spans = append(spans, span{start: r.start, end: r.end})
		}
		letters = append(letters, bytes.ReplaceAll(r.letters, []byte("+"), nil)...)
		at = r.end
	}
	// short is the first run after the last full line that could be a last line.
	var short *run
	ended := false
	for r := range base64Runs(text, at, func() int { return at + maxGap }) {
		after := decode(text[r.end:min(r.end+maxAfter, len(text))], true)
		// In a URL, + is a space.
		word, _, _ := bytes.Cut(r.letters, []byte("+"))
		if ended = string(word) == "END"; (ended || string(word) == "BEGIN") && len(r.letters) < fullLine {
			break
		}
		switch {
		case memberName.Match(after):
		case len(r.letters) >= fullLine && (looksEncoded(r.letters) || follows(&r) && lineEnd.Match(after)):
			keep(&r)
			short = nil
		case short == nil && spans != nil && lineEnd.Match(after) && bytes.ContainsFunc(r.letters, unicode.IsLetter):
			short = &r
		}
	}
	if short != nil && (ended || bytes.HasSuffix(short.letters, []byte("=")) || len(short.letters) >= shortLine && follows(short)) {
		keep(short)
	}
	return spans, letters
}

// These match what follows a run. A line may end as a string of a program does.
var (
	memberName = regexp.MustCompile(`^" *:`)
	lineEnd    = regexp.MustCompile("^[ '`,;+\\\\]*(?:[\"\r\n]|-{5}|$)")
)

// looksEncoded tells a key's line from a path or a long name. One that is not random begins
// a DER sequence, or has zeros as OpenSSH's do.
func looksEncoded(line []byte) bool {
	return entropy(line) > 4.5 || line[0] == 'M' && 'A' <= line[1] && line[1] <= 'I' || bytes.Contains(line, []byte("AAAA"))
}

// run is letters of base64 that stand side by side, without a leading +.
type run struct {
	start, end int
	letters    []byte
}

// base64Runs yields the runs from a place on, as long as they begin before limit and in the same record.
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
				if current.end = at; !yield(current) {
					return
				}
				current = run{}
			}
			if err != nil || bytes.HasPrefix(text[at:], []byte("}\n")) {
				return
			}
			at += size
		}
	}
}
