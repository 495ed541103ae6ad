package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Chain writes the plainest conversation that verifies: each record of a
// transcript is the input of a talk. It is for tests that choose every id, time
// and byte; package sample writes lifelike ones. Its fields may change between calls.
type Chain struct {
	Conversation, Session, Title string
	// Kind, Dialect and Src are those of the next data file.
	Kind, Dialect, Src string
	// Now is the time of whatever is written next. It does not advance by itself.
	Now time.Time
	// Data and Rounds are what has been written, in order.
	Data, Rounds []File

	began           time.Time
	rows            []int // how many inputs each data file has
	consumed, talks int
	previous, input string
}

// NewChain starts a conversation whose session has the same id.
func NewChain(id string) *Chain {
	return &Chain{Conversation: id, Session: id, Kind: "transcript", Dialect: "e2e/1", Src: "e2e", Now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
}

// Talk is a conversation with one file and one round for each text.
func Talk(id string, texts ...string) *Chain {
	c := NewChain(id)
	for _, text := range texts {
		c.Say(text)
		c.Round()
	}
	return c
}

// Files is all that has been written, in the order that the Sessionizer sends it.
func (c *Chain) Files() []File { return slices.Concat(c.Data, c.Rounds) }

// Say writes a data file with one input.
func (c *Chain) Say(text string) File {
	return c.Land(fmt.Sprintf(`{"from":"external","time":%q,"parts":[{"k":"text","text":%s,"state":"available","bytes":%d}]}`,
		c.stamp(), quote(text), len(text)))
}

// Land writes a data file with these lines as its records.
func (c *Chain) Land(records ...string) File {
	seq := len(c.Data) + 1
	body := fmt.Appendf(nil, `{"h":1,"schema":"sd/1","seq":%d,"at":%q,"kind":%q,"dialect":%q,"src":%s,"session":%s,"stream":"main"}`+"\n",
		seq, c.stamp(), c.Kind, c.Dialect, quote(c.Src), quote(c.Session))
	for _, record := range records {
		body = append(append(body, record...), '\n')
	}
	body = fmt.Appendf(body, `{"t":"end","records":%d,"digest":%q}`+"\n", len(records), Digest(body))

	f := DataFile(c.Session, seq, body)
	f.Attrs["asz.file"] = fmt.Sprintf("%s/streams/main/%s-%s-%06d.sd", c.Session, c.Kind, c.Now.UTC().Format("20060102T150405.000000000Z"), seq)
	f.Attrs["asz.through_time"] = c.stamp()
	if c.Kind != "transcript" {
		records = nil
	}
	c.Data, c.rows = append(c.Data, f), append(c.rows, len(records))
	return f
}

// Round writes a round that consumes the data files written since the last one.
func (c *Chain) Round() File {
	number := len(c.Rounds) + 1
	if number == 1 {
		c.began = c.Now
	}
	digests := []string{c.input}
	for _, f := range c.Data[c.consumed:] {
		digests = append(digests, Digest(f.Body))
	}
	slices.Sort(digests[1:])
	c.input = Digest([]byte(strings.Join(digests, "\x00")))

	body := fmt.Appendf(nil, `{"t":"header","schema":"sf/1","conversation":%s,"session":%s,"round":%d,"previous":%q,"from_seq":%d,"through_seq":%d,"input_digest":%q,"parser":"v1","policy":"v1"}`+"\n",
		quote(c.Conversation), quote(c.Session), number, c.previous, c.consumed+1, len(c.Data), c.input)
	nodes := c.nodes(number)
	body = append(body, nodes...)
	c.previous = Digest(body)
	body = fmt.Appendf(body, `{"t":"commit","digest":%q,"counts":{"nodes":%d,"relations":0,"unresolved":0}}`+"\n", c.previous, bytes.Count(nodes, []byte("\n")))

	f := RoundFile(c.Conversation, number, body)
	f.Attrs["asz.file"] = fmt.Sprintf("_conversations/%s/rounds/r%06d-%.12s.sf", c.Conversation, number, c.previous)
	f.Attrs["asz.session"] = c.Session
	f.Attrs["asz.session.from_time"] = c.began.Format(time.RFC3339Nano)
	f.Attrs["asz.session.through_time"] = c.stamp()
	f.Attrs["asz.conversation.title"] = c.Title
	f.Attrs["asz.conversation.talks"] = c.talks
	f.Attrs["asz.conversation.steps"] = c.talks
	c.Rounds = append(c.Rounds, f)
	return f
}

// nodes consumes the new data files, and returns a talk and an input for each of their records.
func (c *Chain) nodes(round int) []byte {
	var frames []byte
	for ; c.consumed < len(c.Data); c.consumed++ {
		for row := range c.rows[c.consumed] {
			c.talks++
			where := fmt.Sprintf(`"revision":%d,"stream":"main","ref":{"seq":%d,"row":%d}`, round, c.consumed+1, row+1)
			frames = fmt.Appendf(frames, `{"t":"node","id":"input/%[1]d","kind":"message.external","parent":"talk/%[1]d",%[2]s}`+"\n"+
				`{"t":"node","id":"talk/%[1]d","kind":"talk",%[2]s}`+"\n", c.talks, where)
		}
	}
	return frames
}

func (c *Chain) stamp() string { return c.Now.Format(time.RFC3339Nano) }

func quote(s string) []byte {
	quoted, _ := json.Marshal(s) // A string always encodes.
	return quoted
}
