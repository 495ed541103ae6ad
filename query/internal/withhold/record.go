package withhold

import (
	"bytes"
	"encoding/base64"
	"slices"

	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/format/strictjson"
)

// What a runtime calls the objects that hold a prompt or schemas.
const (
	typeRequestShape = "api-request-shape"
	typeSnapshot     = "prompt_snapshot"
	typeToolsRecord  = "deferred_tools_record"
	typeToolAddition = "tool_addition"
	keySurfaced      = "surfacedDefinitions"
)

// cues are words of which a record that is hidden without a flag spells at least one,
// unless it spells it with \u.
var cues = []string{
	typeRequestShape, typeSnapshot, typeToolsRecord, typeToolAddition, keySurfaced, `"runtime"`, `"base64"`, `"provider_body`,
}

var (
	onlyPrompt = Names{systemPrompt: true}
	onlyTools  = Names{toolSchemas: true}
	bothNames  = Names{systemPrompt: true, toolSchemas: true}
)

// Hides reports whether a record's parts must not be shown as they are stored. Those of
// a provider body never are, since only the rebuilt body tells what they hold.
func (n Names) Hides(h *sessiondata.Header, r *sessiondata.Record) bool {
	return n.Any() && (h.Kind == sessiondata.KindProviderBody || n.In(h, r).Any())
}

// In returns the hidden names whose content a record holds, by its flags or by its shape.
func (n Names) In(h *sessiondata.Header, r *sessiondata.Record) Names {
	switch {
	case !n.Any() || isRequestBlob(h, r):
		return n
	case h.Kind == sessiondata.KindProviderBody:
		return n.and(flagged(r))
	}
	held := flagged(r)
	for _, p := range r.Parts() {
		held = held.or(heldByPart(r, p))
	}
	return n.and(held)
}

func flagged(r *sessiondata.Record) Names {
	return Names{systemPrompt: r.HasFlag(sessiondata.FlagSystemPrompt), toolSchemas: r.HasFlag(sessiondata.FlagToolSchemas)}
}

// isRequestBlob reports whether a record is one message of a request. Its role is lost,
// so it may hold anything.
func isRequestBlob(h *sessiondata.Header, r *sessiondata.Record) bool {
	if h.Kind != sessiondata.KindTranscript || !r.From.Is("runtime") || r.ID.HasText() || r.Time.HasText() {
		return false
	}
	for range r.Flags.Elements() {
		return false
	}
	for _, p := range r.Parts() {
		if p.Kind.Is("text") || p.Kind.Is("unknown") {
			return true
		}
	}
	return false
}

// heldByPart leaves calls and results alone: what a tool is given or prints is the agent's own.
func heldByPart(r *sessiondata.Record, p *sessiondata.Part) Names {
	if !p.Kind.Is("data") {
		s := strictjson.Scan(embeddedJSON(r, p))
		return heldWithin(&s)
	}
	if p.Field("schema").Is(providerbody.Schema) {
		return bothNames
	}
	return shape{p.Field("type"), hasElements(p.Field("tools")), hasElements(p.Field(keySurfaced))}.holds()
}

// embeddedJSON returns the bytes of a part in which the runtime's JSON may stand undecoded.
func embeddedJSON(r *sessiondata.Record, p *sessiondata.Part) []byte {
	switch {
	case p.Kind.Is("text") && r.From.Is("runtime") && bytes.HasPrefix(p.Text, []byte(`"{`)):
		return p.Text.AppendText(nil)
	case !p.Kind.Is("unknown"):
		return nil
	case p.Data.Kind() != strictjson.String:
		return p.Data
	case p.Encoding.Is("base64"):
		decoded, _ := base64.StdEncoding.AppendDecode(nil, p.Data.AppendText(nil)) // What precedes a fault still counts.
		return decoded
	}
	return p.Data.AppendText(nil)
}

// shape is what tells the content of one of the runtime's objects.
type shape struct {
	typ             strictjson.Value
	tools, surfaced bool
}

func (s shape) holds() Names {
	switch {
	case s.typ.Is(typeRequestShape), s.typ.Is(typeSnapshot) && s.tools:
		return bothNames
	case s.typ.Is(typeSnapshot):
		return onlyPrompt
	case s.typ.Is(typeToolsRecord), s.typ.Is(typeToolAddition), s.surfaced:
		return onlyTools
	}
	return Names{}
}

// heldWithin consumes a value, and returns what its objects hold at any depth. It
// judges a text that was cut short by what is left of it.
func heldWithin(s *strictjson.Scanner) (held Names) {
	switch {
	case s.List():
		for s.Element() {
			held = held.or(heldWithin(s))
		}
	case s.Object():
		var own shape
		for s.Member() {
			key, mark := string(s.Key()), s.Mark()
			held = held.or(heldWithin(s))
			switch v := s.Since(mark); key {
			case "type":
				own.typ = v
			case "tools":
				own.tools = v == nil || hasElements(v)
			case keySurfaced:
				own.surfaced = v == nil || hasElements(v)
			}
		}
		held = held.or(own.holds())
	default:
		s.Value()
	}
	return held
}

// hasElements reports whether v is a list or an object that is not empty.
func hasElements(v strictjson.Value) bool {
	s := strictjson.Scan(v)
	return s.List() && s.Element() || s.Object() && s.Member()
}

// mayHide reports whether a file that holds no provider bodies could hold anything hidden,
// also in the lines after any damage.
func (n Names) mayHide(body []byte) bool {
	if bytes.Contains(body, []byte(`\u`)) || slices.ContainsFunc(n.List(), func(name string) bool { return spells(body, `"`+name+`"`) }) {
		return true
	}
	file, err := sessiondata.NewReader(body)
	if err != nil {
		return true
	}
	read := len(file.HeaderLine())
	for r := range file.Records() {
		if n.Hides(&file.Header, r) {
			return true
		}
		read += len("\n") + len(r.Line)
	}
	return slices.ContainsFunc(cues, func(cue string) bool { return spells(body[read:], cue) })
}

func spells(text []byte, word string) bool { return bytes.Contains(text, []byte(word)) }
