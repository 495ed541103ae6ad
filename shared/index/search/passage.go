package search

import (
	"iter"
	"slices"
	"strings"

	"parley/shared/controls"
	"parley/shared/format/sessiondata"
	"parley/shared/format/strictjson"
	"parley/shared/index/names"
)

// Kind says what a piece of a record's text is.
type Kind string

// The kinds.
const (
	Message   Kind = "message"
	Reasoning Kind = "reasoning"
	Call      Kind = "call"
	Result    Kind = "result"
	Change    Kind = "change"
	// Title is a conversation's title, or a name that its owner gave it.
	Title Kind = "title"
)

// Kinds lists them all.
func Kinds() []Kind {
	return []Kind{Message, Reasoning, Call, Result, Change, Title}
}

// passage is the decoded text of one part.
type passage struct {
	kind Kind
	// use is the tool-use id that the part belongs to, and Use what the part itself tells of it.
	use string
	Use
	text string
}

// passages yields all that can be searched in a record of a file.
func passages(h *sessiondata.Header, r *sessiondata.Record) iter.Seq[passage] {
	return func(yield func(passage) bool) {
		if h.Kind == sessiondata.KindProviderBody || r.HasFlag(sessiondata.FlagSystemPrompt) || r.HasFlag(sessiondata.FlagToolSchemas) {
			return
		}
		// The runtime's other data is its own bookkeeping.
		dataIsMessage := h.Kind == sessiondata.KindTranscript && (!r.From.Is("runtime") || r.HasFlag("injected"))
		for _, part := range r.Parts() {
			p := passageOf(part, dataIsMessage)
			// A record with a label gives the title, which is searched as the rounds have it.
			if name := part.Field("customTitle"); p.kind == "" && part.Kind.Is("data") && r.Label.Text() != name.Text() {
				p = passage{kind: Title, text: name.Text()}
			}
			if p.text = controls.Uncoloured(p.text); (p.text != "" || p.use != "" || p.Tool != "" || p.Failed) && !yield(p) {
				return
			}
		}
	}
}

// passageOf returns the zero passage for a part that is not searched.
func passageOf(part *sessiondata.Part, dataIsMessage bool) (p passage) {
	var t text
	switch kind := part.Kind; {
	case kind.Is("text"):
		return passage{kind: Message, text: part.Text.Text()}
	case kind.Is("reasoning"):
		return passage{kind: Reasoning, text: part.Text.Text()}
	case kind.Is("call"):
		p = passage{kind: Call, use: part.ID.Text(), Use: Use{Tool: part.Name.Text()}}
		t.addPart(part)
	case kind.Is("result"):
		p = passage{kind: Result, use: part.Of.Text(), Use: Use{Failed: string(part.Failed) == "true"}}
		t.addPart(part)
	case kind.Is("data") && part.Field("schema").Is(sessiondata.SchemaChanges):
		p = passage{kind: Change, use: part.Field("tool").Text(), Use: Use{Tool: part.Field("tool_name").Text()}}
		t.addChanges(part)
	case kind.Is("data") && dataIsMessage:
		p.kind = Message
		t.addPart(part)
	}
	p.use, p.Tool, p.text = names.Bounded(p.use), names.Bounded(p.Tool), t.lines.String()
	return p
}

// text gathers the strings of a part, one a line, each member's after its key.
type text struct {
	lines strings.Builder
	// said is the part's own text, which its data often repeats.
	said string
}

func (t *text) add(s string) {
	t.lines.Grow(1 + len(s)) // which doubles it, where a write would add a quarter
	if s != "" && t.lines.Len() > 0 && !strings.HasSuffix(t.lines.String(), " ") {
		t.lines.WriteByte('\n')
	}
	t.lines.WriteString(s)
}

func (t *text) addLine(s string) {
	if t.lines.Grow(1 + len(s)); t.lines.Len() > 0 {
		t.lines.WriteByte('\n')
	}
	t.lines.WriteString(s)
}

func (t *text) addPart(part *sessiondata.Part) {
	said := part.Text.Text()
	t.addString(said, false)
	t.said = said
	if part.Data != nil {
		s := strictjson.Scan(part.Data)
		t.addValue(&s, false)
	}
}

func (t *text) addValue(s *strictjson.Scanner, nested bool) {
	switch {
	case s.Object():
		for s.Member() {
			t.add(string(strictjson.ToValidUTF8(s.Key())) + ": ")
			t.addValue(s, nested)
		}
	case s.List():
		for s.Element() {
			t.addValue(s, nested)
		}
	default:
		if v := s.Value(); v.Kind() == strictjson.String {
			t.addString(v.Text(), nested)
		} else {
			t.add(string(v))
		}
	}
}

// addString also decodes a string that is itself JSON with escapes in it, as the
// arguments and results of many tools are.
func (t *text) addString(s string, nested bool) {
	if s == t.said || isMedia(s) {
		return
	}
	t.add(s)
	if nested || !strings.HasPrefix(s, "{") && !strings.HasPrefix(s, "[") || !strings.Contains(s, `\`) {
		return
	}
	if inner := strictjson.Parse([]byte(s)); inner != nil {
		scanner := strictjson.Scan(inner)
		t.addValue(&scanner, true)
	}
}

// addChanges adds each changed path under its root, so that either spelling is found, and
// the lines of its diff. It stops repeating the root once the text is maxPathsGrowth times the part's size.
func (t *text) addChanges(part *sessiondata.Part) {
	root, separator := part.Field("root").Get("path").Text(), "/"
	if strings.Contains(root, `\`) {
		separator = `\`
	}
	for change := range part.Field("changes").Elements() {
		path := change.Get("path").Text()
		if root != "" && t.lines.Len() < maxPathsGrowth*len(part.Data) && !strings.HasPrefix(path, "/") && !strings.HasPrefix(path, root+separator) {
			path = strings.TrimSuffix(root, separator) + separator + path
		}
		t.addLine(path)
		for hunk := range change.Get("hunks").Elements() {
			for line := range hunk.Get("lines").Elements() {
				if line := line.Text(); !isMedia(line[min(1, len(line)):]) {
					t.addLine(line)
				}
			}
		}
	}
}

// maxPathsGrowth is far above real use, in which a change is longer than its root.
const maxPathsGrowth = 4

// minMediaBytes is above the length of any key or token that a person might look for.
const minMediaBytes = 4096

// isMedia reports whether a string is nothing but a long run of base64, bare or as a data URL.
func isMedia(s string) bool {
	if len(s) < minMediaBytes {
		return false
	}
	if _, payload, ok := strings.Cut(s[:100], ";base64,"); ok && strings.HasPrefix(s, "data:") {
		s = s[100-len(payload):]
	}
	// Encoded bytes use the whole alphabet, as a long word or path does not.
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	var seen [len(alphabet)]bool
	for _, b := range []byte(strings.TrimRight(s, "=")) {
		i := strings.IndexByte(alphabet, b)
		if i < 0 {
			return false
		}
		seen[i] = true
	}
	return !slices.Contains(seen[:], false)
}
