package sample

import (
	"encoding/base64"

	"parley/shared/format/sessiondata"
	"parley/shared/format/writer"
)

// bytesPerToken is the rule of thumb behind estimated usage.
const bytesPerToken = 4

// modelContext is what one agent's model has been told so far.
type modelContext struct {
	blocks []block // not yet part of any captured request
	bytes  int
	cached int // bytes that the call before had already sent

	history     history
	lastRequest string // the provider's id for the call before
}

// block is one content block of a message. Its text is kept apart because a
// long one becomes a piece of a provider body.
type block struct {
	role           string
	prefix, suffix string // the JSON around the text
	text           string
	noText         bool // prefix is the whole block
}

func (c *modelContext) push(b block) {
	c.blocks = append(c.blocks, b)
	c.bytes += len(b.prefix) + len(b.text)
}

func (c *modelContext) reset() { *c = modelContext{lastRequest: c.lastRequest} }

func (c *modelContext) user(text string) {
	c.push(block{role: "user", prefix: `{"type":"text","text":`, text: text, suffix: "}"})
}

func (c *modelContext) assistant(parts []writer.Part) {
	for _, p := range parts {
		c.push(assistantBlock(p))
	}
}

func assistantBlock(p writer.Part) block {
	switch p.Kind {
	case "reasoning":
		return block{role: "assistant", prefix: `{"type":"thinking","thinking":`, text: p.Text, suffix: "}"}
	case "text":
		return block{role: "assistant", prefix: `{"type":"text","text":`, text: p.Text, suffix: "}"}
	}
	use := `{"type":"tool_use","id":` + string(writer.MustJSON(p.ID)) + `,"name":` + string(writer.MustJSON(p.Name)) + `,"input":` + string(writer.MustJSON(p.Data)) + "}"
	return block{role: "assistant", prefix: use, noText: true}
}

func (c *modelContext) result(u *use) {
	b := block{role: "user", prefix: `{"type":"tool_result","tool_use_id":` + string(writer.MustJSON(u.ID)), text: u.Result, suffix: "}"}
	if u.Failed {
		b.prefix += `,"is_error":true`
	}
	b.prefix += `,"content":`
	if u.Image != nil {
		b.prefix += `[{"type":"text","text":` + string(writer.MustJSON(u.Result)) + `},{"type":"image","source":{"type":"base64","media_type":"image/png","data":`
		b.text = base64.StdEncoding.EncodeToString(u.Image)
		b.suffix = "}}]}"
	}
	c.push(b)
}

// estimate returns the usage of a call that answers with parts, from a
// provider that caches everything that earlier calls sent.
func (c *modelContext) estimate(parts []writer.Part) sessiondata.Tokens {
	const instructions = 11_000 * bytesPerToken
	out := 0
	for _, p := range parts {
		out += p.Bytes
	}
	sent := instructions + c.bytes
	usage := sessiondata.Tokens{
		In: 4, Out: int64(12 + out/bytesPerToken),
		CacheRead: int64(c.cached / bytesPerToken), CacheWrite: int64((sent - c.cached) / bytesPerToken),
	}
	c.cached = sent
	return usage
}
