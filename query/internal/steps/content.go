package steps

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"parley/query/api"
	"parley/query/internal/view"
	"parley/shared/controls"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
)

// nameBytes bounds a name from a sender, which a title or a note repeats.
const nameBytes = 300

// filler gives one step its sections.
type filler struct {
	records
	api.Step
	from *view.Step
	// tool is the name in its call part, and changes the change records that it shows.
	tool    string
	changes []api.ChangeRecord
}

func (rs records) step(from *view.Step) api.Step {
	f := filler{records: rs, from: from, Step: api.Step{
		ID: from.ID, Kind: cmp.Or(from.Kind, "record"), Context: from.Context, Talk: from.Talk, Subagent: name(from.Subagent),
		Time: cmp.Or(from.At, rs.at(from.Ref).time), Seq: from.Ref.Seq, Row: from.Ref.Row, Call: from.Call, Prompt: from.Prompt,
		Sections: []api.Section{},
	}}
	switch {
	case f.isTool():
		f.addArguments()
	case from.Ref.IsZero() || from.Kind == "history.change":
		f.addText(api.SectionData, "", fields(from.Attrs), "")
	default:
		f.addOwn()
	}
	f.addResults()
	f.addExecutions()
	f.addChanges()
	if len(f.Sections) == 0 {
		f.addNote(api.SectionText, "", "empty")
	}
	f.Title = f.title()
	return f.Step
}

func (f *filler) isTool() bool { return f.Kind == "tool" || f.Kind == "agent.call" }

func (f *filler) title() string {
	own := f.at(f.from.Ref)
	switch speaker := api.SpeakerOf(f.Kind); {
	case f.from.Kind == "":
		return "Record"
	case f.isTool():
		return strings.TrimSpace("Tool " + name(f.tool))
	case f.Kind == "thinking":
		return "Reasoning"
	case f.Kind == "llm.call":
		return "Model call"
	case speaker == api.User && f.Subagent != "":
		return "Task"
	case speaker != api.Runtime:
		return string(speaker)
	case own.hasFlag(sessiondata.FlagSystemPrompt):
		return "Runtime: system prompt"
	case own.hasFlag(sessiondata.FlagToolSchemas):
		return "Runtime: tool definitions"
	}
	return "Runtime: " + name(api.KindName(f.Kind))
}

// readable returns the record at a ref, or says under a title why it shows nothing and returns nil.
func (f *filler) readable(ref sessionflow.Ref, kind, title string) *record {
	r := f.at(ref)
	if why := cmp.Or(r.lack, r.withheld); why != "" {
		f.addNote(kind, title, why)
		return nil
	}
	return r
}

// addOwn adds the part that the step names, with the images after it, or else the whole record.
func (f *filler) addOwn() {
	r := f.readable(f.from.Ref, api.SectionText, "")
	if r == nil {
		return
	}
	own := r.named(f.from.Ref, "")
	// The runtime's data may have its words beside it.
	whole := own < 0 || f.from.Kind != "" && r.part(own).kind == "data"
	for i := range r.parts {
		if !whole && i < own {
			continue
		}
		p := r.part(i)
		if !whole && i > own && p.kind != "media" {
			break
		}
		f.addPart(p)
	}
	f.addDropped(r)
}

func (f *filler) addArguments() {
	const title = "Arguments"
	if f.from.Ref.IsZero() {
		f.addNote(api.SectionArguments, title, "not recorded")
		return
	}
	r := f.readable(f.from.Ref, api.SectionArguments, title)
	if r == nil {
		return
	}
	if own := r.named(f.from.Ref, "call"); own >= 0 {
		f.addBeside(r, own)
		p := r.part(own)
		f.tool, f.Failed = p.name, p.failed
		f.addContent(api.SectionArguments, title, cmp.Or(fields(p.data), p.text.Text()), p)
	} else {
		f.addNote(api.SectionArguments, title, "not recorded")
	}
	f.addDropped(r)
}

// addBeside adds what the agent wrote since the call before this one in its record, unless a step shows that.
func (f *filler) addBeside(r *record, call int) {
	first := call
	for !f.from.Spoken && first > 0 && !r.parts[first-1].Get("k").Is("call") {
		first--
	}
	for i := first; i < call; i++ {
		if p := r.part(i); p.kind == "text" {
			f.addText(api.SectionText, "Said with the call", f.uncolored(p.text.Text()), "")
		} else {
			f.addPart(p)
		}
	}
}

// addResults adds each result with the parts that follow it, up to another call's result.
func (f *filler) addResults() {
	before := len(f.Sections)
	for _, ref := range f.from.Results {
		r := f.readable(ref, api.SectionResult, "Result")
		if r == nil {
			continue
		}
		own := r.named(ref, "result")
		for i := own; own >= 0 && i < len(r.parts); i++ {
			p := r.part(i)
			if i > own && p.kind == "result" {
				break
			}
			if i == own && p.kind == "text" {
				p.kind = "result"
			}
			// The step's own change records come later, each once.
			if len(f.from.Changes) == 0 || !p.data.Get("schema").Is(sessiondata.SchemaChanges) {
				f.addPart(p)
			}
		}
		f.addDropped(r)
	}
	if f.isTool() && len(f.Sections) == before {
		f.addNote(api.SectionResult, "Result", "no result was recorded")
	}
}

func (f *filler) addPart(p part) {
	switch p.kind {
	case "media":
		f.addNote(api.SectionData, "Attachment", fmt.Sprintf("%s of %s: %s",
			name(cmp.Or(p.media, "media")), size(p.bytes), cmp.Or(name(api.StateNote(p.state)), "stored, and not shown here")))
	case "call":
		f.addContent(api.SectionArguments, strings.TrimSpace("Arguments of "+name(cmp.Or(p.name, "a tool"))), fields(p.data), p)
	case "result":
		title := "Result"
		if p.failed {
			f.Failed, title = true, "Error"
		}
		f.addTextAndData(api.SectionResult, title, title+" data", p)
	case "reasoning":
		title := "Reasoning"
		if f.Kind == "thinking" {
			title = ""
		}
		f.addTextAndData(api.SectionText, title, "Data", p)
	default:
		if change, ok := changeIn(p); ok {
			f.changes = append(f.changes, change)
		} else if p.text.HasText() || p.data == nil {
			f.addTextAndData(api.SectionText, "", "Data", p)
		} else {
			f.addTextAndData(api.SectionData, "Data", "Data", p)
		}
	}
}

func (f *filler) addTextAndData(kind, title, dataTitle string, p part) {
	text, data := f.uncolored(p.text.Text()), f.uncolored(fields(p.data))
	f.addContent(kind, title, cmp.Or(text, data), p)
	if text != "" {
		f.addText(api.SectionData, dataTitle, data, "")
	}
}

// uncolored masks again what it has changed, since a color code may have split a secret.
func (f *filler) uncolored(text string) string {
	plain := controls.Readable(text)
	if len(plain) != len(text) {
		return f.mask(plain)
	}
	return text
}

// addContent adds a part's text, and says if the part is empty or not whole.
func (f *filler) addContent(kind, title, text string, p part) {
	note := name(api.StateNote(p.state))
	if note != "" && p.bytes > 0 {
		note += "; it was " + size(p.bytes)
	} else if note == "" && text == "" {
		note = "empty"
	}
	f.addText(kind, title, text, note)
}

func (f *filler) addDropped(r *record) {
	for entry := range r.dropped.Elements() {
		note := fmt.Sprintf("the sender left out %s (%s)", name(cmp.Or(entry.Get("what").Text(), "something")), size(entry.Get("bytes").Int()))
		if why := entry.Get("why"); why.HasText() {
			note += ": " + name(why.Text())
		}
		f.addNote(api.SectionData, "", note)
	}
}

func (f *filler) addNote(kind, title, note string) { f.addText(kind, title, "", note) }

func (f *filler) addText(kind, title, text, note string) {
	if text != "" || note != "" {
		f.Sections = append(f.Sections, api.Section{Kind: kind, Title: title, Text: text, Bytes: len(text), Note: sentence(note)})
	}
}

func sentence(words string) string {
	if words == "" {
		return ""
	}
	// A media type is no word.
	if first, _, _ := strings.Cut(words, " "); !strings.Contains(first, "/") {
		r, n := utf8.DecodeRuneInString(words)
		words = string(unicode.ToUpper(r)) + words[n:]
	}
	return strings.TrimSuffix(words, ".") + "."
}

func name(text string) string {
	if len(text) > nameBytes {
		return strictjson.Clip(text, nameBytes) + "…"
	}
	return text
}

func size[N int | int64](bytes N) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// image is a PNG, JPEG, GIF or WebP in base64.
var image = regexp.MustCompile(`(iVBORw0KGgo|/9j/|R0lGOD|UklGR)[A-Za-z0-9+/]{200}[A-Za-z0-9+/]*=*`)

// fields writes an object a member to a line, so that a command reads as it was run. A text
// of several lines is indented under its name, and other values stay JSON.
func fields(data strictjson.Value) string {
	text := func(v strictjson.Value) string {
		spelled := v.Text()
		if spelled == "" {
			spelled = string(strictjson.ToValidUTF8(v))
		}
		return image.ReplaceAllStringFunc(spelled, func(found string) string {
			return fmt.Sprintf("[an image of %s, not shown here]", size(len(found)/4*3))
		})
	}
	var lines []string
	for key, value := range data.Members() {
		member := text(value)
		if strings.Contains(member, "\n") {
			member = "\n" + strings.TrimSuffix(member, "\n")
		} else {
			member = " " + member
		}
		lines = append(lines, strings.ReplaceAll(string(key)+":"+member, "\n", "\n  "))
	}
	if lines == nil {
		return text(data)
	}
	return strings.Join(lines, "\n")
}
