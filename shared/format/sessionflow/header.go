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
	fields := map[string]any{
		"schema": &h.Schema, "conversation": &h.Conversation, "session": &h.Session, "round": &h.Round, "previous": &h.Previous,
		"from_seq": &h.FromSeq, "through_seq": &h.ThroughSeq, "input_digest": &h.InputDigest, "parser": &h.Parser, "policy": &h.Policy,
		"from_time": &h.FromTime, "through_time": &h.ThroughTime,
		"session_from_time": &h.SessionFromTime, "session_through_time": &h.SessionThroughTime,
		"title": &h.Title, "talks": &h.Talks, "steps": &h.Steps, "streams": &h.Streams, "segments": &h.Segments, "unresolved": &h.Unresolved,
		"changes": &h.Changes, "lines_added": &h.LinesAdded, "lines_removed": &h.LinesRemoved,
		"llm_calls": &h.LLMCalls, "subagents": &h.Subagents, "bash_runs": &h.BashRuns,
	}
	last := make(map[any]strictjson.Value, len(fields))
	for key, v := range frame.Members() {
		if field, known := fields[string(key)]; known {
			last[field] = v
		}
	}
	wellTyped = true
	for field, v := range last {
		n, fits := v.AsInt()
		switch field := field.(type) {
		case *string:
			*field, fits = v.Text(), v.Kind() == strictjson.String
		case *int64:
			*field = n
		case **int64:
			if fits {
				*field = &n
			}
		}
		wellTyped = wellTyped && (fits || v.Kind() == strictjson.Null)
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
