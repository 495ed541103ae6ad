package secrets

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"unicode/utf8"

	"parley/shared/format/strictjson"
)

// span is a part of a text that is to be replaced.
type span struct {
	start, end int
	Match
	// with takes its place if it is not nil, and else the match's marker does.
	with []byte
}

// Find returns the secrets in JSON or plain text, in order. One may be given more than once.
func (r *Rules) Find(text []byte) []Match {
	return matchesOf(r.scan(text, 0))
}

func matchesOf(spans []span, encoded []Match) (found []Match) {
	for i := range spans {
		if spans[i].with == nil {
			found = append(found, spans[i].Match)
		}
	}
	return slices.Compact(append(found, encoded...))
}

// scan returns spans that do not overlap, in order, and the matches within encoded parts.
// depth is how many such parts hold the text.
func (r *Rules) scan(text []byte, depth int) (spans []span, encoded []Match) {
	if r == nil {
		return nil, nil
	}
	s := scanner{Rules: r, text: text}
	for at := range r.keywords.places(text) {
		switch g := gramAt(text[at:]); g {
		case unicodeEscape:
			s.tryEscape(len(bytes.TrimRight(text[:at], `\`)))
		case escapedSlash, twiceEscaped:
			s.tryEscape(at + 1)
		case base64Part, mediaPart:
			s.tryParts(at, depth)
			fallthrough
		default:
			s.tryGram(at, g)
		}
	}
	for _, mark := range [...]byte{'%', escape} {
		for at := 0; ; at++ {
			i := bytes.IndexByte(text[at:], mark)
			if at += i; i < 0 {
				break
			}
			s.tryEscape(at)
		}
	}
	for _, one := range r.unanchored {
		for at := 0; at < len(text); {
			at = s.try(one, at, len(text))
		}
	}
	return merge(s.spans), s.encoded
}

// merge lets the first and longest of spans that overlap cover them all.
func merge(spans []span) []span {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end, isOwn(a)-isOwn(b)) })
	merged := spans[:0]
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.start < merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// isOwn puts the rules that know a value only by its place after those that know its kind.
func isOwn(s span) int {
	return slices.IndexFunc(own, func(r rule) bool { return r.name == s.Rule })
}

type scanner struct {
	*Rules
	text    []byte
	spans   []span
	encoded []Match
	// tried has each rule's last match, within which it is not tried again.
	tried map[*rule][2]int
	// partsFrom is the end of the last line whose parts were decoded.
	partsFrom int
	decoder   decoder
}

func (s *scanner) tryGram(at int, g gram) {
	for _, k := range s.keywords.byGram[g] {
		if !mayBegin(s.text[at:], k.word) || k.rule.boundary && before(s.text, at) != '\n' {
			continue
		}
		from := max(0, at-k.rule.lead*spelledBytes)
		if last := s.tried[k.rule]; last[0] <= at && from < last[1] {
			from = last[1]
		}
		for from <= at {
			from = s.try(k.rule, from, min(at+MaxBytes, len(s.text)))
		}
	}
}

// spelledBytes is the most that escapes make of a letter.
const spelledBytes = 8

// tryEscape tries the keywords that an escape may hide from the filter.
func (s *scanner) tryEscape(at int) {
	// This is room for a gram with colour codes between its letters.
	const reach = 96
	d := decoder{text: s.text[at:min(at+reach, len(s.text))], percent: true}
	if r, size, _ := d.ReadRune(); size <= 1 || r >= utf8.RuneSelf || !s.keywords.letters[fold(byte(r))] {
		return
	}
	for start := max(0, at-windowBytes+1); start <= at; start++ {
		var letters [gramBytes]byte
		d.text = s.text[start:min(start+reach, len(s.text))]
		for i := range letters {
			r, _, _ := d.ReadRune()
			letters[i] = byte(r)
		}
		if g := gramAt(letters[:]); s.keywords.slots[g.slot()] {
			s.tryGram(start, g)
		}
	}
}

// try notes the first match of a rule between two places, and returns where it ends. A
// password in a URL may hold %2F, so a text is read both with URL encoding and without.
func (s *scanner) try(r *rule, from, to int) (end int) {
	end = s.tryAs(r, from, to, true)
	if s.decoder.metPercent && r.words != nil {
		s.tryAs(r, from, to, false)
	}
	return end
}

func (s *scanner) tryAs(r *rule, from, to int, percent bool) (next int) {
	s.decoder = decoder{text: s.text[from:to], first: before(s.text, from), percent: percent}
	groups := r.compiled().FindReaderSubmatchIndex(&s.decoder)
	if groups == nil {
		return to
	}
	value := groups[2:4]
	for group := range slices.Chunk(groups[2+2*r.group:], 2) {
		if group[0] >= 0 {
			value = group
			break
		}
	}
	offset := from - 1
	matched, start := offset+groups[2], offset+value[0]
	end := start + unquoted(s.text[start:offset+value[1]], percent)
	spans, plain := []span{{start: start, end: end}}, decode(s.text[start:end], percent)
	if r.name == privateKeyRule {
		if spans, plain = keyMaterial(s.text, end); spans != nil {
			end = spans[len(spans)-1].end
		}
	}
	if s.tried == nil {
		s.tried = map[*rule][2]int{}
	}
	s.tried[r] = [2]int{matched, end}
	if len(plain) > 0 && r.accepts(s.text[matched:start], plain) && !matchesAny(s.except.values, plain) && !inMarker(s.text, start) {
		if m := (Match{r.name, fingerprint(plain)}); !s.Excepts(m.Rule, m.Fingerprint) {
			for _, part := range spans {
				part.Match = m
				s.spans = append(s.spans, part)
			}
		}
	}
	return max(end, from+1)
}

// unquoted returns the length of text up to its first quote, which may end a JSON string.
func unquoted(text []byte, percent bool) (length int) {
	for d := (decoder{text: text, percent: percent}); ; {
		r, size, err := d.ReadRune()
		if err != nil || r == '"' && text[length+size-1] == '"' {
			return length
		}
		length += size
	}
}

var markerShape = regexp.MustCompile(`^\[secret: ` + namePattern + ` [0-9a-f]{4}\]`)

// inMarker keeps a wide pattern from masking again what is masked.
func inMarker(text []byte, at int) bool {
	const longest = 80
	from := max(0, at-longest)
	open := bytes.LastIndexByte(text[from:min(at+1, len(text))], '[')
	return open >= 0 && from+open+len(markerShape.Find(text[from+open:min(at+longest, len(text))])) > at
}

// tryParts looks into the base64 parts of the record whose line holds a place.
func (s *scanner) tryParts(at, depth int) {
	// A provider body's part may hold a record, and no deeper part is a record's.
	if at < s.partsFrom || depth == 2 {
		return
	}
	start := bytes.LastIndexByte(s.text[:at], '\n') + 1
	line, _, _ := bytes.Cut(s.text[start:], []byte{'\n'})
	s.partsFrom = start + len(line)
	for part := range strictjson.Parse(line).Get("parts").Elements() {
		isText := part.Get("k").Is("media") && !bytes.HasPrefix(part.Get("media"), []byte(`"image`))
		data := part.Get("data")
		if !isText && !part.Get("encoding").Is("base64") || !data.HasText() {
			continue
		}
		start += bytes.Index(s.text[start:s.partsFrom], data)
		// What decodes before a fault is looked at too.
		content, _ := base64.StdEncoding.AppendDecode(nil, data.AppendText(nil))
		if spans, encoded := s.scan(content, depth+1); len(spans) > 0 {
			s.encoded = append(s.encoded, matchesOf(spans, encoded)...)
			masked := base64.StdEncoding.AppendEncode(nil, replace(content, spans))
			s.spans = append(s.spans, span{start: start + 1, end: start + len(data) - 1, with: masked})
		}
		start += len(data)
	}
}
