package sample

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"parley/shared/format/writer"
)

const (
	// pieceBytes is the size from which a string of a body is stored as a piece.
	pieceBytes = 1 << 10
	// maxDepth is the longest run of copies that a reader follows.
	maxDepth = 32
)

// Body is a captured request or response in the shape of the Anthropic Messages
// API.
type Body struct {
	Ref   writer.Ref
	Bytes []byte
}

type capture struct {
	on     bool
	landed int
	pieces map[string]bool // by digest
	tools  []json.RawMessage
}

// Capture pauses or resumes the capture of provider bodies, in a conversation
// whose options ask for them.
func (w *Writer) Capture(on bool) { w.capture.on = on && w.opts.Bodies != NoBodies }

// chunk is a slice of a body: a piece if it has a digest, else literal text.
type chunk struct {
	text   []byte
	digest string
}

type chunks []chunk

func (c *chunks) lit(text string) { *c = append(*c, chunk{text: []byte(text)}) }

func (c *chunks) piece(data []byte) { *c = append(*c, chunk{text: data, digest: digest(data)}) }

func (c *chunks) text(text string) {
	if quoted := writer.MustJSON(text); len(quoted) >= pieceBytes {
		c.piece(quoted)
	} else {
		c.lit(string(quoted))
	}
}

func (c *chunks) block(b block) {
	c.lit(b.prefix)
	if !b.noText {
		c.text(b.text)
		c.lit(b.suffix)
	}
}

func (c chunks) join() []byte {
	texts := make([][]byte, len(c))
	for i, chunk := range c {
		texts[i] = chunk.text
	}
	return bytes.Join(texts, nil)
}

// history is the messages of a stream's last request, up to the end of the last
// content block. The next request begins with the same bytes.
type history struct {
	chunks chunks
	role   string // of the last message
	model  string
	base   *copied // nil before the first request
	depth  int
}

type copied struct {
	From   string `json:"from"`
	SHA256 string `json:"sha256"`
	Len    int    `json:"len"`
}

func (h *history) add(blocks []block) {
	for _, b := range blocks {
		switch h.role {
		case b.role:
			h.chunks.lit(",")
		case "":
			h.chunks.lit(`{"role":"` + b.role + `","content":[`)
		default:
			h.chunks.lit(`]},{"role":"` + b.role + `","content":[`)
		}
		h.role = b.role
		h.chunks.block(b)
	}
}

type manifest struct {
	Schema          string    `json:"schema"`
	Role            string    `json:"role"`
	Src             string    `json:"src"`
	SHA256          string    `json:"sha256"`
	Bytes           int       `json:"bytes"`
	Depth           int       `json:"depth"`
	Model           string    `json:"model"`
	Session         string    `json:"session"`
	Run             string    `json:"run,omitempty"`
	Call            string    `json:"call,omitempty"`
	Request         string    `json:"request,omitempty"`
	PreviousRequest string    `json:"previous_request,omitempty"`
	Segments        []segment `json:"segments"`
}

type segment struct {
	Lit   string  `json:"lit,omitempty"`
	Part  *int    `json:"part,omitempty"`
	Piece string  `json:"piece,omitempty"`
	Copy  *copied `json:"copy,omitempty"`
}

func (s *Stream) captureRequest(model string) Body {
	w := s.w
	h := &s.context.history
	if !w.capture.on {
		return Body{}
	}
	shared := len(h.chunks)
	h.add(s.context.blocks)
	s.context.blocks = nil
	head := chunks{{text: fmt.Appendf(nil, `{"model":%s,"messages":[`, writer.MustJSON(model))}}
	tail := w.requestTail(h.role != "")
	all := slices.Concat(head, h.chunks, tail)
	body := all.join()

	m := manifest{Role: "request", Model: model, PreviousRequest: s.context.lastRequest}
	if w.opts.Bodies == UnjoinedBodies {
		m.Run = s.prompt
	}
	if h.base != nil && h.model == model && h.depth < maxDepth {
		m.Depth = h.depth + 1
		m.Segments = []segment{{Copy: h.base}}
		all = all[len(head)+shared:]
	}
	id := w.uuid() + ".request"
	ref := w.appendBody(writer.Record{ID: id, Run: s.prompt}, &m, all, body)
	h.base = &copied{From: id, SHA256: m.SHA256, Len: len(body) - len(tail.join())}
	h.model, h.depth = model, m.Depth
	return Body{Ref: ref, Bytes: body}
}

// requestTail is what follows the last content block of every request.
func (w *Writer) requestTail(inMessage bool) (tail chunks) {
	if inMessage {
		tail.lit("]}")
	}
	tail.lit(`],"system":[{"type":"text","text":`)
	tail.text(w.opts.SystemPrompt)
	tail.lit(`,"cache_control":{"type":"ephemeral"}}],"tools":[`)
	if w.capture.tools == nil {
		w.capture.tools = toolDefinitions()
	}
	for i, tool := range w.capture.tools {
		if i > 0 {
			tail.lit(",")
		}
		tail.piece(tool)
	}
	tail.lit(`],"max_tokens":32000,"thinking":{"type":"enabled","budget_tokens":8000},"stream":true}`)
	return tail
}

func (s *Stream) captureResponse(turn Turn, parts []writer.Part) Body {
	w := s.w
	request := w.token("req_")
	s.context.lastRequest = request
	if !w.capture.on {
		return Body{}
	}
	var all chunks
	all.lit(fmt.Sprintf(`{"id":%s,"type":"message","role":"assistant","model":%s,"content":[`, writer.MustJSON(turn.ID), writer.MustJSON(turn.Model)))
	for i, p := range parts {
		if i > 0 {
			all.lit(",")
		}
		all.block(assistantBlock(p))
	}
	stop := "end_turn"
	if len(turn.Tools) > 0 {
		stop = "tool_use"
	}
	all.lit(fmt.Sprintf(`],"stop_reason":"%s","usage":%s}`, stop, writer.MustJSON(object{
		"input_tokens": turn.Usage.In, "output_tokens": turn.Usage.Out,
		"cache_read_input_tokens": turn.Usage.CacheRead, "cache_creation_input_tokens": turn.Usage.CacheWrite,
	})))
	body := all.join()
	m := manifest{Role: "response", Model: turn.Model, Call: turn.ID, Request: request}
	return Body{Ref: w.appendBody(writer.Record{ID: request + ".response", Call: turn.ID}, &m, all, body), Bytes: body}
}

// appendBody completes the manifest with a recipe for the chunks, and writes the record.
func (w *Writer) appendBody(rec writer.Record, m *manifest, recipe chunks, body []byte) writer.Ref {
	m.Schema = "provider_body/1"
	m.Src = rec.ID + ".json"
	m.Session = w.opts.Session
	m.SHA256, m.Bytes = digest(body), len(body)
	var own []string // the digests of this record's pieces, by part
	for len(recipe) > 0 {
		c := recipe[0]
		n := 1
		switch {
		case c.digest == "":
			for n < len(recipe) && recipe[n].digest == "" {
				n++
			}
			m.Segments = append(m.Segments, segment{Lit: string(recipe[:n].join())})
		case w.capture.pieces[c.digest]:
			m.Segments = append(m.Segments, segment{Piece: c.digest})
		default:
			index := slices.Index(own, c.digest)
			if index < 0 {
				index = len(own)
				own = append(own, c.digest)
				rec.Parts = append(rec.Parts, writer.DataPart("data", c.text))
			}
			m.Segments = append(m.Segments, segment{Part: &index})
		}
		recipe = recipe[n:]
	}
	if w.capture.pieces == nil {
		w.capture.pieces = map[string]bool{}
	}
	for _, piece := range own {
		w.capture.pieces[piece] = true
	}
	w.capture.landed++
	rec.Model = m.Model
	rec.Parts = append(rec.Parts, writer.DataPart("data", writer.MustJSON(m)))
	return w.appendRecord("provider_body", "", writer.MustJSON(rec), body)
}
