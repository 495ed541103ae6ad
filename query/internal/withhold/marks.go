package withhold

import (
	"bytes"
	"hash/maphash"
	"unicode"
	"unsafe"

	"parley/shared/format/sessiondata"
	"parley/shared/format/strictjson"
)

const (
	// anchorBytes is the shortest text that is sought inside others. A shorter one could be an ordinary word.
	anchorBytes = 16
	// blockBytes is the longest stretch that one mark stands for. A longer text is cut into blocks.
	blockBytes = 64
	// markBytes is about the memory of a mark in a map, while that grows.
	markBytes = 128
)

var seed = maphash.MakeSeed()

// A mark recognises a hidden text, or one block of it, without holding it.
type mark struct {
	hash, anchor uint64
	length       uint8
	names        Names
}

// Marks recognises the hidden texts of one data file. It is valid within one process.
type Marks []mark

// Size is its memory.
func (m Marks) Size() int64 { return int64(cap(m)) * int64(unsafe.Sizeof(mark{})) }

// Marks returns those of a data file. It tells count of its working memory as
// [providerbody.Session] does, and fails once that returns false.
func (n Names) Marks(body []byte, count func(bytes int64) bool) (_ Marks, ok bool) {
	file, err := sessiondata.NewReader(body)
	if err != nil || file.Header.Kind == sessiondata.KindProviderBody {
		return nil, true
	}
	c := collector{hidden: n, count: count, found: map[mark]struct{}{}}
	for r := range file.Records() {
		if c.addRecord(r); c.full {
			return nil, false
		}
	}
	marks := make(Marks, 0, len(c.found))
	for m := range c.found {
		marks = append(marks, m)
	}
	return marks, count(marks.Size() - markBytes*int64(len(marks)))
}

type collector struct {
	hidden        Names
	count         func(int64) bool
	full          bool
	found         map[mark]struct{}
	text, escaped []byte
}

// addRecord takes all the text of a flagged record. Of any other it takes only what stands
// under the key of a prompt or of tools, since the rest may be an ordinary message.
func (c *collector) addRecord(r *sessiondata.Record) {
	flags := flagged(r)
	for _, p := range r.Parts() {
		if !flags.or(heldByPart(r, p)).and(c.hidden).Any() || p.Kind.Is("media") {
			continue
		}
		data := embeddedJSON(r, p)
		if !p.Kind.Is("unknown") { // whose text is only the sender's reason
			c.addString(p.Text, flags, anyText)
		} else if strictjson.Parse(data) == nil {
			c.addText(data, flags)
		}
		if data == nil {
			data = p.Data
		}
		s := strictjson.Scan(data)
		c.addValue(&s, flags, anyText, flags == bothNames || !flags.Any())
	}
}

// wording says which strings of some data are worth seeking. The rest are names, paths and the like.
type wording int

const (
	noText wording = iota
	sentences
	longText
	anyText
)

// addValue consumes a value whose strings belong to names. While it is open, a key may
// tell which one name they belong to.
func (c *collector) addValue(s *strictjson.Scanner, names Names, takes wording, open bool) {
	switch {
	case s.List():
		for s.Element() {
			c.addValue(s, names, takes, open)
		}
	case s.Object():
		for s.Member() {
			key := string(s.Key())
			switch class := classifyLower(bytes.ToLower(s.Key())); {
			case open && class == promptKey:
				c.addValue(s, onlyPrompt, anyText, false)
			case open && (class == toolKey || key == "tool" || key == "entries"):
				c.addValue(s, onlyTools, sentences, false)
			case key == "type" || key == "role":
				c.addValue(s, names, noText, open)
			case class == promptKey || key == "text" || key == "content" || key == "prompt":
				c.addValue(s, names, anyText, open)
			case key == "description":
				c.addValue(s, names, longText, open)
			default:
				c.addValue(s, names, sentences, open)
			}
		}
	default:
		c.addString(s.Value(), names, takes)
	}
}

func (c *collector) addString(v strictjson.Value, names Names, takes wording) {
	c.text = v.AppendText(c.text[:0])
	text := bytes.TrimSpace(c.text)
	if takes == anyText || len(text) >= anchorBytes && (takes == longText || takes == sentences && spells(text, " ")) {
		c.addText(text, names)
	}
}

// addText marks a text, also as it is spelled when a string holds it in JSON.
func (c *collector) addText(text []byte, names Names) {
	if names = names.and(c.hidden); !names.Any() {
		return
	}
	c.addBlocks(text, names)
	c.escaped = strictjson.AppendString(c.escaped[:0], text)
	if escaped := c.escaped[1 : len(c.escaped)-1]; len(escaped) != len(text) {
		c.addBlocks(escaped, names)
	}
}

// addBlocks lets the last block overlap the one before, so that no block is short. It
// leaves out a block of rules and spaces, which any text may have.
func (c *collector) addBlocks(text []byte, names Names) {
	for start := 0; start < len(text) && !c.full; start += blockBytes {
		end := min(start+blockBytes, len(text))
		block := text[max(0, end-blockBytes):end]
		if !bytes.ContainsFunc(block, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			continue
		}
		m := mark{hash: maphash.Bytes(seed, block), length: uint8(len(block)), names: names}
		if len(block) >= anchorBytes {
			m.anchor = anchorOf(block)
		}
		if _, known := c.found[m]; !known {
			c.full = !c.count(markBytes)
			c.found[m] = struct{}{}
		}
	}
}
