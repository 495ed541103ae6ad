package view

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"parley/shared/format/sessiondata"
	"parley/shared/format/strictjson"
)

const (
	// clipBytes is the most text that a node shows.
	clipBytes = 2000
	// nameBytes is the longest name that a journal gives a stream.
	nameBytes = 160

	stateOmitted = "omitted"
)

func clipRaw(data []byte) string {
	head := data[:min(len(data), clipBytes+utf8.UTFMax)]
	return string(strictjson.Clip(strictjson.ToValidUTF8(head), clipBytes))
}

// readText returns what nodes show of a record.
func (r *dataReader) readText(src *sessiondata.Record, hidden bool) *recordText {
	t := recordText{hidden: hidden, partCount: int32(src.PartCount)}
	rare := rareFields{dropped: r.dropped(src.Dropped)}
	for flag := range src.Flags.Elements() {
		word := r.word(flag)
		push(r, &t.flags, word)
		if word == sessiondata.FlagSystemPrompt || word == sessiondata.FlagToolSchemas {
			push(r, &rare.promptFlags, word)
		}
	}
	if tokens, ok := src.Tokens(); ok {
		t.usage = new(tokens)
		r.retain(sizeOf[sessiondata.Tokens](1))
	}
	var found hints
	r.joined = r.joined[:0]
	for i, from := range src.Parts() {
		p := r.part(from, hidden)
		rare.bytes += p.bytes
		if t.result == 0 && from.Kind.Is("result") {
			t.result = int32(i) + 1
		}
		if !hidden {
			r.scan(&found, from, p.text)
		}
		if p != t.emptyPart() {
			p.block = int32(i)
			push(r, &t.parts, p)
		}
	}
	t.readable = r.share(strictjson.Clip(r.endScan(&found), clipBytes), t.parts)
	rare.duration = found.duration
	if hidden || rare.dropped != nil || rare.promptFlags != nil || rare.duration != 0 {
		t.rare = new(rare)
		r.retain(sizeOf[rareFields](1))
	}
	if t.partCount == 0 && t.flags == nil && t.usage == nil && t.rare == nil {
		return &emptyText
	}
	r.retain(sizeOf[recordText](1))
	return new(t)
}

func (r *dataReader) part(src *sessiondata.Part, hidden bool) part {
	p := part{state: r.word(src.State), name: r.word(src.Name), bytes: src.Bytes.Int()}
	if src.Failed.True() {
		p.failed = yes
	} else if src.Failed.Kind() == strictjson.Bool {
		p.failed = no
	}
	switch {
	case hidden:
		p.state = stateOmitted
	case src.Text.HasText():
		r.scratch = src.Text.AppendClipped(r.scratch[:0], clipBytes)
		p.text = string(r.scratch)
	case src.Data != nil:
		p.text = clipRaw(src.Data)
		p.yields = !src.Kind.Is("call")
	}
	r.retain(textSize(p.text))
	return p
}

// scan joins a part's text to the record's, and takes hints from a JSON object that the
// part holds as data or as text. The clip of its text is "" if it is not at hand.
func (r *dataReader) scan(found *hints, p *sessiondata.Part, clip string) {
	if p.Data.Kind() == strictjson.Object {
		found.consider(embeddedJSON{p.Field("type"), p.Field("prompt"), p.Field("durationMs"), p.Field("result")})
	}
	if !p.Text.HasText() {
		return
	}
	if start := strings.TrimLeft(clip, " \t\r\n"); start == "" || start[0] == '{' {
		r.scratch = p.Text.AppendText(r.scratch[:0])
		found.consider(parseEmbedded(r.scratch))
	}
	if p.Kind.Is("text") {
		found.texts++
		if found.texts > 1 {
			r.joined = append(r.joined, '\n')
		}
		r.joined = appendWhole(r.joined, p.Text, clip)
	}
}

// endScan takes the hints of the joined text, and returns the record's readable text.
func (r *dataReader) endScan(found *hints) []byte {
	if found.texts > 1 {
		found.consider(parseEmbedded(r.joined))
	}
	if readable := bytes.TrimSpace(r.joined); len(readable) > 0 {
		return readable
	}
	return bytes.TrimSpace(found.command)
}

// appendWhole appends a text, decoding it again only if clip may have been cut short.
func appendWhole(dst []byte, text strictjson.Value, clip string) []byte {
	if clip != "" && len(clip) <= clipBytes-utf8.UTFMax {
		return append(dst, clip...)
	}
	return text.AppendText(dst)
}

// share returns text as a string, without a copy if the first part has it already.
func (r *dataReader) share(text []byte, parts []part) string {
	if len(parts) > 0 && len(text) <= len(parts[0].text) && parts[0].text[:len(text)] == string(text) {
		return parts[0].text[:len(text)]
	}
	s := string(text)
	r.retain(textSize(s))
	return s
}

// embeddedJSON holds the values that the view looks for in a JSON object inside a part.
type embeddedJSON struct{ typ, prompt, duration, result strictjson.Value }

func parseEmbedded(text []byte) (c embeddedJSON) {
	s := strictjson.Scan(text)
	for ok := s.Object(); ok && s.Member(); {
		switch key, v := s.Key(), s.Value(); string(key) {
		case "type":
			c.typ = v
		case "prompt":
			c.prompt = v
		case "durationMs":
			c.duration = v
		case "result":
			c.result = v
		}
	}
	if !s.End() {
		return embeddedJSON{}
	}
	return c
}

// hints keeps the first duration, queued command and stream name that a record's objects give.
type hints struct {
	duration int64
	command  []byte
	name     string
	wantName bool
	texts    int // the parts of kind text
}

func (f *hints) consider(c embeddedJSON) {
	if f.duration == 0 {
		f.duration = c.duration.Int()
	}
	if len(f.command) == 0 && c.typ.Is("queued_command") {
		f.command = queuedCommand(c.prompt)
	}
	if f.wantName && c.typ.Is("result") {
		name, fits := resultName(c.result)
		f.name = name
		f.wantName = !fits
	}
}

// queuedCommand joins the texts of a prompt that waited while the agent worked.
func queuedCommand(prompt strictjson.Value) (command []byte) {
	if !allHoldStrings(prompt, "text") {
		return nil
	}
	for element := range prompt.Elements() {
		text := element.Get("text")
		if text.HasText() && len(command) > 0 {
			command = append(command, '\n')
		}
		command = text.AppendText(command)
	}
	return command
}

// resultName names a stream after the result that a workflow journal gives it.
func resultName(result strictjson.Value) (name string, fits bool) {
	surface, summary, verdict := result.Get("surface"), result.Get("summary"), result.Get("verdict")
	claims := result.Get("refuted_claims")
	var refuted strictjson.Value
	for first := range claims.Elements() {
		refuted = first.Get("claim")
		break
	}
	switch {
	case !allHoldStrings(claims, "claim") || !result.Fits(strictjson.Object) || !strictjson.AllFit(strictjson.String, surface, summary, verdict):
		return "", false
	case surface.HasText():
		name = surface.Text()
	case summary.HasText():
		name = summary.Text()
	case verdict.HasText() && refuted.HasText():
		name = verdict.Text() + " · " + refuted.Text()
	default:
		name = verdict.Text()
	}
	var words []byte
	for word := range strings.FieldsSeq(name) {
		if len(words) > 0 {
			words = append(words, ' ')
		}
		if words = append(words, word...); len(words) > nameBytes {
			return string(strictjson.Clip(words, nameBytes)) + "…", true
		}
	}
	return string(words), true
}

// allHoldStrings reports whether list is a list of objects in which key is a string or is absent.
func allHoldStrings(list strictjson.Value, key string) bool {
	for element := range list.Elements() {
		if element.Kind() != strictjson.Object || !element.Get(key).Fits(strictjson.String) {
			return false
		}
	}
	return list.Fits(strictjson.List)
}
