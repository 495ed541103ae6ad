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

// readText sets the record's readable text, notes the name that it gives a stream, and
// returns the duration that it states. Each of the three may come from a JSON object
// that a part holds as data or as text.
func (r *dataReader) readText(src *sessiondata.Record, rec *record) (duration int64) {
	found := hints{wantName: r.header.Batch != "" && src.Child.HasText() && !rec.prompt}
	texts := 0
	r.joined = r.joined[:0]
	for i, p := range src.Parts() {
		if p.Data.Kind() == strictjson.Object {
			found.consider(embeddedJSON{p.Field("type"), p.Field("prompt"), p.Field("durationMs"), p.Field("result")})
		}
		if !p.Text.HasText() {
			continue
		}
		if start := strings.TrimLeft(rec.parts[i].text, " \t\r\n"); start == "" || start[0] == '{' {
			r.scratch = p.Text.AppendText(r.scratch[:0])
			found.consider(parseEmbedded(r.scratch))
		}
		if p.Kind.Is("text") {
			texts++
			if texts > 1 {
				r.joined = append(r.joined, '\n')
			}
			r.joined = appendWhole(r.joined, p.Text, rec.parts[i].text)
		}
	}
	if texts > 1 {
		found.consider(parseEmbedded(r.joined))
	}

	readable := bytes.TrimSpace(r.joined)
	if len(readable) == 0 {
		readable = bytes.TrimSpace(found.command)
	}
	rec.readable = r.share(strictjson.Clip(readable, clipBytes), rec.parts)
	if found.name != "" {
		r.journal = append(r.journal, journalName{src.Child.Text(), found.name})
		r.size += textSize(found.name) + 64
	}
	return found.duration
}

// appendWhole appends a text, decoding it again only if clip may have been cut short.
func appendWhole(dst []byte, text strictjson.Value, clip string) []byte {
	if len(clip) <= clipBytes-utf8.UTFMax {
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
	r.size += textSize(s)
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
	texts, _ := stringsAt(prompt, "text")
	for _, text := range texts {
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
	refuted, fits := stringsAt(result.Get("refuted_claims"), "claim")
	switch {
	case !fits || !result.Fits(strictjson.Object) || !strictjson.AllFit(strictjson.String, surface, summary, verdict):
		return "", false
	case surface.HasText():
		name = surface.Text()
	case summary.HasText():
		name = summary.Text()
	case verdict.HasText() && len(refuted) > 0 && refuted[0].HasText():
		name = verdict.Text() + " · " + refuted[0].Text()
	default:
		name = verdict.Text()
	}
	name = strings.Join(strings.Fields(name), " ")
	if len(name) > nameBytes {
		name = strictjson.Clip(name, nameBytes) + "…"
	}
	return name, true
}

// stringsAt returns one key of each object in a list, if the list has that shape.
func stringsAt(list strictjson.Value, key string) (values []strictjson.Value, fits bool) {
	for element := range list.Elements() {
		v := element.Get(key)
		if element.Kind() != strictjson.Object || !v.Fits(strictjson.String) {
			return nil, false
		}
		values = append(values, v)
	}
	return values, list.Fits(strictjson.List)
}
