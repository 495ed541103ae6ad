package mcp

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"parley/shared/format/strictjson"
)

// An outline shows at most so many members of a body, and so many bytes of each.
const (
	maxMembers  = 24
	memberBytes = 240
	// The last messages are the ones that a call answers, so more of them is shown.
	lastMessages     = 4
	lastMessageBytes = 4000
	// lineTokens is the least that the line of a message takes.
	lineTokens = 10
)

// piece is a JSON value in a body, at its offset.
type piece struct {
	name   string
	offset int
	text   strictjson.Value
}

// parts yields the members of an object or the items of a list, counted from 1. It copies none.
func (p piece) parts() iter.Seq2[int, piece] {
	return func(yield func(int, piece) bool) {
		s := strictjson.Scan(p.text)
		isObject := s.Object()
		if !isObject && !s.List() {
			return
		}
		for n := 1; isObject && s.Member() || !isObject && s.Element(); n++ {
			var part piece
			if isObject {
				part.name = string(s.Key())
			}
			part.offset = p.offset + s.Mark()
			if part.text = s.Value(); !yield(n, part) {
				return
			}
		}
	}
}

// describe gives its place, and its beginning within so many bytes and tokens.
func (p piece) describe(label string, most, room int) string {
	text := visible(clip(string(p.text[:min(len(p.text), most+1)]), most))
	return fmt.Sprintf("%s offset=%d bytes=%d: %s", label, p.offset, len(p.text), clip(text, within(text, room)))
}

// messagesOf finds the list of messages, as any provider names it, and counts them.
func messagesOf(body piece) (list piece, count int) {
	for _, m := range body.parts() {
		if m.text.Kind() == strictjson.List && slices.Contains([]string{"messages", "input", "contents"}, m.name) {
			list = m
			break
		}
	}
	var last piece
	for n, m := range list.parts() {
		count, last = n, m
	}
	if count == 1 && last.text.Kind() == strictjson.List { // LangChain wraps them in a batch.
		list, count = last, 0
		for range list.parts() {
			count++
		}
	}
	return list, count
}

// outline adds a body's members and its last messages, or else the messages before a number,
// as far back as room lasts. It reports false if the body is no JSON object.
func (a *answer) outline(text []byte, before, room int) bool {
	if strictjson.Parse(text).Kind() != strictjson.Object {
		return false
	}
	body := piece{text: text}
	if before == 0 {
		a.members(body, room/4)
		room -= tokens(a.data.String())
	}
	list, count := messagesOf(body)
	last := min(cmp.Or(before, math.MaxInt)-1, count)
	// These are more than can fit.
	var latest []piece
	for n, m := range list.parts() {
		if n <= last && n >= last-max(room, 0)/lineTokens-1 {
			latest = append(latest, m)
		}
	}
	var lines []string
	share := room / (lastMessages + 1)
	for _, m := range slices.Backward(latest) {
		n, most := last-len(lines), memberBytes
		if n > count-lastMessages {
			most = lastMessageBytes
		}
		line := m.describe(fmt.Sprintf("message %d of %d", n, count), most, share)
		if room -= tokens(line) + 1; room < 0 && len(lines) > 0 {
			a.note("For the earlier messages, repeat this call with before %d.", n+1)
			break
		}
		lines = append(lines, line)
	}
	if slices.Reverse(lines); len(lines) > 0 {
		a.line("%s", strings.Join(lines, "\n"))
	}
	return true
}

func (a *answer) members(body piece, room int) {
	var shown []piece
	count := 0
	for _, m := range body.parts() {
		if count++; count <= maxMembers {
			shown = append(shown, m)
		}
	}
	for _, m := range shown {
		a.line("%s", m.describe(quote(clip(m.name, 40)), memberBytes, room/len(shown)))
	}
	if count > maxMembers {
		a.line("%d more members", count-maxMembers)
	}
}
