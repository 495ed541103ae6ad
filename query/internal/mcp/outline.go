package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// An outline shows at most so many members of a body, and so many bytes of each.
const (
	maxMembers  = 24
	memberBytes = 240
	// The last messages are the ones that a call answers, so more of them is shown.
	lastMessages     = 4
	lastMessageBytes = 4000
)

// piece is a JSON value in a body, at its offset.
type piece struct {
	name   string
	offset int
	text   []byte
}

// parts returns the members of an object or the items of a list. The text must be valid JSON.
func (p piece) parts() (parts []piece) {
	decoder := json.NewDecoder(bytes.NewReader(p.text))
	opening, _ := decoder.Token()
	var value json.RawMessage
	for decoder.More() {
		var part piece
		if opening == json.Delim('{') {
			name, _ := decoder.Token()
			part.name, _ = name.(string)
		}
		if decoder.Decode(&value) != nil {
			break
		}
		end := int(decoder.InputOffset())
		part.offset, part.text = p.offset+end-len(value), p.text[end-len(value):end]
		parts = append(parts, part)
	}
	return parts
}

func (p piece) isList() bool { return p.text[0] == '[' }

// describe gives its place, and its beginning within so many bytes and tokens.
func (p piece) describe(label string, most, room int) string {
	text := visible(clip(string(p.text[:min(len(p.text), most+1)]), most))
	return fmt.Sprintf("%s offset=%d bytes=%d: %s", label, p.offset, len(p.text), clip(text, within(text, room)))
}

// messagesOf finds the list of messages, as any provider names it.
func messagesOf(members []piece) []piece {
	i := slices.IndexFunc(members, func(m piece) bool {
		return m.isList() && slices.Contains([]string{"messages", "input", "contents"}, m.name)
	})
	if i < 0 {
		return nil
	}
	messages := members[i].parts()
	if len(messages) == 1 && messages[0].isList() {
		return messages[0].parts() // LangChain wraps them in a batch.
	}
	return messages
}

// outline adds a body's members and, as far as room lasts, its messages backwards from the
// one before a number, or from the last if that is 0. It reports false if the body is no JSON object.
func (a *answer) outline(body []byte, before, room int) bool {
	if !json.Valid(body) || bytes.TrimSpace(body)[0] != '{' {
		return false
	}
	members := piece{text: body}.parts()
	messages := messagesOf(members)
	if before == 0 {
		shown := members[:min(len(members), maxMembers)]
		for _, m := range shown {
			a.line("%s", m.describe(quote(clip(m.name, 40)), memberBytes, room/4/len(shown)))
		}
		if more := len(members) - len(shown); more > 0 {
			a.line("%d more members from offset %d", more, members[len(shown)].offset)
		}
		room -= tokens(a.data.String())
	}
	var lines []string
	next := min(cmp.Or(before, len(messages)+1)-1, len(messages))
	for share := room / (lastMessages + 1); next > 0; next-- {
		most := memberBytes
		if next > len(messages)-lastMessages {
			most = lastMessageBytes
		}
		line := messages[next-1].describe(fmt.Sprintf("message %d of %d", next, len(messages)), most, share)
		if room -= tokens(line) + 1; room < 0 && len(lines) > 0 {
			a.note("For the earlier messages, repeat this call with before %d.", next+1)
			break
		}
		lines = append(lines, line)
	}
	if slices.Reverse(lines); len(lines) > 0 {
		a.line("%s", strings.Join(lines, "\n"))
	}
	return true
}
