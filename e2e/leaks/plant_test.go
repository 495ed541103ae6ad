package leaks

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"parley/e2e/internal/harness"
	"parley/e2e/internal/walk"
	"parley/shared/secrets/secretstest"
)

// The kinds of planted text. In a template, <KIND PLACE> stands for that place's value.
const (
	key    = "key"    // a credential
	prompt = "prompt" // hidden by system_prompt
	schema = "schema" // hidden by tool_schemas
	either = "either" // hidden by each name alone
	plain  = "plain"  // what every reader must still get
)

var placeholder = regexp.MustCompile(`<(key|prompt|schema|either|plain) ([^<>]+)>`)

// needle stands beside what is planted, so that one search finds those records.
const needle = walk.Needle

// A plant is a value that stands in one place only, so that seeing it names the place.
type plant struct {
	kind, place, value string
	// in is its conversation. It is nil for what is pushed beside the conversations.
	in *conversation
}

func (p *plant) String() string { return fmt.Sprintf("<%s %s>", p.kind, p.place) }

// A corpus is all that the test pushes.
type corpus struct {
	plants        []*plant
	conversations []*conversation
	// beside are stored files that no conversation shows, and rejected ones are not stored.
	beside, rejected []harness.File
}

func newCorpus() *corpus {
	all := &corpus{}
	plantRecords(all.conversation("records"))
	plantEdges(all.conversation("edges"))
	plantBodies(all.conversation("bodies"))
	plantDamage(all.conversation("damaged"))
	plantHidden(all.conversation("hidden"))
	plantBeside(all)
	return all
}

// written returns the conversation that a request asks about, or nil.
func (all *corpus) written(asked *walk.Conversation) *conversation {
	for _, c := range all.conversations {
		if &c.Conversation == asked {
			return c
		}
	}
	return nil
}

// plant gives the value of a place, which is the same each time.
func (all *corpus) plant(in *conversation, kind, place string, value func(seed string) string) string {
	if !slices.ContainsFunc(all.plants, func(p *plant) bool { return p.kind == kind && p.place == place }) {
		all.plants = append(all.plants, &plant{kind, place, value(kind + place), in})
	}
	return value(kind + place)
}

func (all *corpus) fill(in *conversation, template string) string {
	return placeholder.ReplaceAllStringFunc(template, func(found string) string {
		m := placeholder.FindStringSubmatch(found)
		if m[1] == key {
			return all.plant(in, key, m[2], secretstest.GitHub)
		}
		return all.plant(in, m[1], m[2], word)
	})
}

// word is text that occurs nowhere else, and that no rule takes for a key.
func word(seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:20]))
}

// A conversation is written line by line from the formats' description. Each record gets
// a talk that shows it in every way: as a label, a step's text, a result and a reply.
type conversation struct {
	walk.Conversation

	all             *corpus
	bodies          map[string]body // by record id
	frames          []string        // of the next round
	consumed        int
	previous, input string
}

const stamp = "2026-01-01T00:00:00Z"

func (all *corpus) conversation(id string) *conversation {
	c := &conversation{Conversation: walk.Conversation{ID: id, Session: id, Node: "talk/1/1"}, all: all, bodies: map[string]body{}}
	all.conversations = append(all.conversations, c)
	return c
}

func (c *conversation) fill(template string) string { return c.all.fill(c, template) }

// key plants a key of another form than the usual one.
func (c *conversation) key(place string, form func(seed string) string) string {
	return c.all.plant(c, key, place, form)
}

// transcript writes a file of the main stream.
func (c *conversation) transcript(records ...string) { c.file(mainStream, records...) }

const mainStream = `"kind":"transcript","dialect":"claude-code/1","src":"s","stream":"main"`

// file writes a whole data file whose header has these further members.
func (c *conversation) file(header string, records ...string) {
	text := c.header(header)
	for i, record := range records {
		record = c.fill(record)
		text += record + "\n"
		c.show(len(c.Data)+1, i+1, record)
	}
	c.store(text + closingLine(len(records), text))
}

func (c *conversation) header(members string) string {
	return c.fill(fmt.Sprintf(`{"h":1,"schema":"sd/1","seq":%d,"at":%q,"session":%q,%s}`+"\n", len(c.Data)+1, stamp, c.ID, members))
}

func closingLine(records int, before string) string {
	return fmt.Sprintf(`{"t":"end","records":%d,"digest":%q}`+"\n", records, harness.Digest([]byte(before)))
}

func (c *conversation) store(text string) {
	c.Data = append(c.Data, harness.DataFile(c.ID, len(c.Data)+1, []byte(text)))
}

// damaged stores any text as the next file. Only so many of its rows can be read.
func (c *conversation) damaged(text string, readable int) {
	text = c.fill(text)
	for i, line := range strings.Split(text, "\n")[1:] {
		if i < readable {
			c.show(len(c.Data)+1, i+1, line)
		} else if line != "" {
			c.Positions = append(c.Positions, walk.Position{Seq: len(c.Data) + 1, Row: i + 1})
		}
	}
	c.store(text)
}

// show puts a record's talk in the next round.
func (c *conversation) show(seq, row int, line string) {
	var record struct {
		ID, Call string
		Parts    []any
	}
	if err := json.Unmarshal([]byte(line), &record); err != nil {
		panic(fmt.Sprintf("%v: %s", err, line))
	}
	at := walk.Position{Seq: seq, Row: row, Record: true, Step: true}
	if b, ok := c.bodies[record.ID]; ok {
		at.Body = &b.text
	}
	c.Positions = append(c.Positions, at)

	talk, ref := fmt.Sprintf("talk/%d/%d", seq, row), fmt.Sprintf(`{"seq":%d,"row":%d}`, seq, row)
	step := func(kind string, block int, members string) {
		c.frame("node", fmt.Sprintf(`"id":"%s/%d/%d:%d","kind":%[1]q,"parent":%[5]q,"stream":"main",%s`, kind, seq, row, block, talk, members))
	}
	c.frame("node", fmt.Sprintf(`"id":%q,"kind":"talk","stream":"main","ref":%s`, talk, ref))
	step("message.external", 0, `"ref":`+ref)
	if record.Call != "" {
		step("llm.call", 0, fmt.Sprintf(`"ref":%s,"attrs":{"usage_at":%[1]s}`, ref))
	}
	for block := range record.Parts {
		part := fmt.Sprintf(`{"seq":%d,"row":%d,"block":%d}`, seq, row, block)
		step("tool", block, fmt.Sprintf(`"ref":%s,"refs":[%[1]s,%[1]s]`, part))
	}
	step("message.assistant", 0, `"ref":`+ref)
}

// frame puts an entity in the next round.
func (c *conversation) frame(kind, members string) {
	c.frames = append(c.frames, c.fill(fmt.Sprintf(`{"t":%q,"revision":%d,%s}`+"\n", kind, len(c.Rounds)+1, members)))
}

// round consumes the files and frames written since the last one. Its header gets these
// further members, or else a parser and a policy.
func (c *conversation) round(title, members string) {
	digests := []string{c.input}
	for _, f := range c.Data[c.consumed:] {
		digests = append(digests, harness.Digest(f.Body))
	}
	slices.Sort(digests[1:])
	c.input = harness.Digest([]byte(strings.Join(digests, "\x00")))

	frames := strings.Join(c.frames, "")
	text := c.fill(fmt.Sprintf(`{"t":"header","schema":"sf/1","conversation":%[1]q,"session":%[1]q,"round":%d,"previous":%q,"from_seq":%d,"through_seq":%d,"input_digest":%q,"title":%q,%s}`+"\n",
		c.ID, len(c.Rounds)+1, c.previous, c.consumed+1, len(c.Data), c.input, title, cmp.Or(members, `"parser":"v1","policy":"v1"`))) + frames
	c.previous = harness.Digest([]byte(text))
	count := func(kind string) int { return strings.Count(frames, `{"t":"`+kind+`"`) }
	text += fmt.Sprintf(`{"t":"commit","digest":%q,"counts":{"nodes":%d,"relations":%d,"unresolved":%d}}`+"\n", c.previous, count("node"), count("relation"), count("unresolved"))
	c.storeRound(title, text)
	c.consumed, c.frames = len(c.Data), nil
}

func (c *conversation) storeRound(title, text string) {
	c.Rounds = append(c.Rounds, harness.RoundFile(c.ID, len(c.Rounds)+1, []byte(c.fill(text))).
		With("asz.session", c.ID).With("asz.conversation.title", c.fill(title)).With("asz.session.through_time", stamp))
}

// record has these parts, and nothing else of note.
func record(parts ...string) string { return recordWith(`"from":"agent","time":"`+stamp+`"`, parts...) }

func recordWith(members string, parts ...string) string {
	return `{` + members + `,"parts":[` + strings.Join(parts, ",") + `]}`
}

// textPart takes its text as JSON spells it.
func textPart(spelled string) string {
	return `{"k":"text","text":"` + spelled + `","state":"available","bytes":1}`
}

func dataPart(raw string) string {
	return fmt.Sprintf(`{"k":"data","data":%s,"state":"available","bytes":%d}`, raw, len(raw))
}

// base64Part gives no reason, which the view would show in place of its data.
func base64Part(content string) string {
	return fmt.Sprintf(`{"k":"unknown","data":%q,"encoding":"base64","state":"available","bytes":%d}`, toBase64(content), len(content))
}

func toBase64(content string) string { return base64.StdEncoding.EncodeToString([]byte(content)) }

// quote spells a JSON string, and leaves placeholders as they are.
func quote(s string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // A string always encodes.
	return strings.TrimSuffix(out.String(), "\n")
}

// spell writes each byte of s by the format.
func spell(format, s string) string {
	var out strings.Builder
	for _, b := range []byte(s) {
		fmt.Fprintf(&out, format, b)
	}
	return out.String()
}
