package sessionflow

import (
	"bytes"

	"parley/shared/format/strictjson"
)

// ReadHeader reads only the first non-empty line of a round, and reports
// whether it is a header frame. A field of the wrong type reads as absent, and
// the round may still be unreadable.
func ReadHeader(body []byte) (Header, bool) {
	line, _, _ := bytes.Cut(bytes.TrimLeft(body, "\n"), []byte{'\n'})
	frame := strictjson.Parse(line)
	if !frame.Get("t").Is("header") {
		return Header{}, false
	}
	h, _ := parseHeader(frame)
	return h, true
}

// parseHeader reads a header frame, and reports whether every field has its type.
func parseHeader(frame strictjson.Value) (h Header, wellTyped bool) {
	fields := make(map[string]strictjson.Value, 32)
	for key, v := range frame.Members() {
		fields[string(key)] = v
	}
	wellTyped = true
	text := func(key string) string {
		wellTyped = wellTyped && fields[key].Fits(strictjson.String)
		return fields[key].Text()
	}
	number := func(key string) int64 {
		wellTyped = wellTyped && strictjson.AllFitInt(fields[key])
		return fields[key].Int()
	}
	count := func(key string) *int64 {
		n := number(key)
		if _, ok := fields[key].AsInt(); !ok {
			return nil
		}
		return &n
	}
	h = Header{
		Schema: text("schema"), Conversation: text("conversation"), Session: text("session"),
		Round: number("round"), Previous: text("previous"),
		FromSeq: number("from_seq"), ThroughSeq: number("through_seq"), InputDigest: text("input_digest"),
		Parser: text("parser"), Policy: text("policy"),
		FromTime: text("from_time"), ThroughTime: text("through_time"),
		SessionFromTime: text("session_from_time"), SessionThroughTime: text("session_through_time"),
		Title: text("title"), Talks: number("talks"), Steps: number("steps"), Streams: number("streams"),
		Segments: number("segments"), Unresolved: number("unresolved"),
		Changes: count("changes"), LinesAdded: count("lines_added"), LinesRemoved: count("lines_removed"),
		LLMCalls: count("llm_calls"), Subagents: count("subagents"), BashRuns: count("bash_runs"),
	}
	return h, wellTyped
}

// check returns why a header of the right schema makes its round unreadable.
func (h *Header) check() error {
	switch {
	case h.Conversation == "":
		return reason("header missing conversation")
	case h.Session == "":
		return reason("header missing session")
	case h.Round < 1:
		return reason("round must count from 1")
	case h.Round > 1 && h.Previous == "":
		return reason("round %d has no previous digest; the chain would be unverifiable", h.Round)
	case h.Round == 1 && h.Previous != "":
		return reason("round 1 must not name a previous digest")
	case h.Parser == "":
		return reason("header missing parser version")
	case h.Policy == "":
		return reason("header missing policy version")
	case h.InputDigest == "":
		return reason("header missing input digest")
	case h.FromSeq < 1:
		return reason("landed sequences count from 1, so from_seq must be 1 or more")
	case h.ThroughSeq < h.FromSeq-1:
		return reason("round %d consumes sequences %d..%d, which is not a range", h.Round, h.FromSeq, h.ThroughSeq)
	}
	return nil
}
