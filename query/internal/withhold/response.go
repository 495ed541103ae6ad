package withhold

import (
	"bytes"
	"unicode/utf8"

	"parley/shared/format/strictjson"
)

// maskResponse applies a request's rules to a response, which may repeat the request's
// instructions and tools. The response is JSON, or a stream with an event on a line. It
// fails if a part that is neither may hold them.
func (f *Filter) maskResponse(response []byte) (*masker, bool) {
	m := &masker{Names: f.names, inResponse: true}
	if !utf8.Valid(response) {
		return m, !isCompressed(response) && !f.names.mayRepeat(response)
	}
	var isJSON bool
	if m.body, isJSON = m.appendJSON(nil, &f.bodyParser, response); isJSON {
		return m, true
	}
	for line := range bytes.Lines(response) {
		event := bytes.TrimLeft(bytes.TrimPrefix(line, []byte("data:")), " ")
		m.body = append(m.body, line[:len(line)-len(event)]...)
		text := bytes.TrimRight(event, "\r\n")
		if m.body, isJSON = m.appendJSON(m.body, &f.bodyParser, text); isJSON {
			event = event[len(text):]
		} else if f.names.mayRepeat(text) {
			return nil, false
		}
		m.body = append(m.body, event...)
	}
	return m, true
}

// appendJSON appends text, masked, if it is a JSON object or list.
func (m *masker) appendJSON(dst []byte, parser *strictjson.Parser, text []byte) (_ []byte, ok bool) {
	root, ok := parser.Parse(text)
	if !ok || root.Kind() != strictjson.Object && root.Kind() != strictjson.List {
		return dst, false
	}
	before := m.masked
	m.masked = false
	if m.visit(&root); m.masked {
		return root.Append(dst, unpaired), true
	}
	m.masked = before
	return append(dst, text...), true
}

// isModelsOwn reports whether a member of a response is a tool call's arguments or a
// structured answer, whose keys the model chose.
func isModelsOwn(n *strictjson.Node) bool {
	switch n.Key.Text() {
	case "args", "arguments", "parsed", "parsed_arguments", "parsed_output", "output_parsed":
		return true
	case "input":
		return n.Kind() == strictjson.Object
	}
	return false
}

// mayRepeat reports whether text has instructions or tools, if hidden, as a key in any quoting.
func (n Names) mayRepeat(text []byte) bool {
	return n.systemPrompt && hasKey(text, "instructions") || n.toolSchemas && hasKey(text, "tools")
}

func hasKey(text []byte, key string) bool {
	for {
		_, after, found := bytes.Cut(text, []byte(key))
		if !found {
			return false
		}
		if text = bytes.TrimLeft(after, `\"' `); len(text) > 0 && (text[0] == ':' || text[0] == '=') {
			return true
		}
	}
}

// isCompressed knows gzip and zstd.
func isCompressed(body []byte) bool {
	return bytes.HasPrefix(body, []byte("\x1f\x8b")) || bytes.HasPrefix(body, []byte("\x28\xb5\x2f\xfd"))
}
