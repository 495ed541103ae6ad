package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
)

// ViewPath is the view route of a conversation.
func (s Sender) ViewPath(conversation string) string {
	return s.route(conversation, "view", url.Values{})
}

// FilesPath is the files route for some seqs of a session.
func (s Sender) FilesPath(conversation, session string, seqs ...int) string {
	query := url.Values{"session": {session}}
	for _, seq := range seqs {
		query.Add("seq", strconv.Itoa(seq))
	}
	return s.route(conversation, "files", query)
}

func (s Sender) route(conversation, name string, query url.Values) string {
	query.Set("service", s.Service)
	if s.Instance != "" {
		query.Set("instance", s.Instance)
	}
	return "/ai-agent/conversations/" + url.PathEscape(conversation) + "/v1/" + name + "?" + query.Encode()
}

// View is a document, with the parts that tests often look at decoded.
type View struct {
	JSON         []byte `json:"-"`
	Conversation string
	Summary      struct {
		Title, State         string
		Problems             []string
		Talks, Steps, Rounds int
	}
	Files []struct {
		File, Digest string
	}
}

// View needs a document from the view route.
func (c Client) View(t T, s Sender, conversation string) View {
	t.Helper()
	r := c.Get(t, s.ViewPath(conversation)).Want(t, http.StatusOK)
	view := View{JSON: r.Body}
	r.Decode(t, &view)
	return view
}

// Verified needs a document without problems.
func (c Client) Verified(t T, s Sender, conversation string) View {
	t.Helper()
	view := c.View(t, s, conversation)
	if view.Summary.State != "verified" {
		t.Fatalf("conversation %s is %s: %q", conversation, view.Summary.State, view.Summary.Problems)
	}
	return view
}

// Frame is one file from the files route.
type Frame struct {
	// Naming is the line that the fields below it were read from.
	Naming                    string `json:"-"`
	File, Digest              string
	Seq, Lines, Bytes, Copies int
	Withheld                  []string
	ServedDigest              string `json:"served_digest"`
	Body                      []byte `json:"-"`
}

// Files needs a well-framed answer from the files route.
func (c Client) Files(t T, s Sender, conversation, session string, seqs ...int) []Frame {
	t.Helper()
	frames, err := ParseFrames(c.Get(t, s.FilesPath(conversation, session, seqs...)).Want(t, http.StatusOK).Body)
	Check(t, err)
	return frames
}

// ParseFrames splits an answer of the files route, and holds each file to the
// size, line count and digest of its naming line.
func ParseFrames(rest []byte) ([]Frame, error) {
	newline := []byte("\n")
	var frames []Frame
	for len(rest) > 0 {
		naming, after, terminated := bytes.Cut(rest, newline)
		f := Frame{Naming: string(naming)}
		if err := json.Unmarshal(naming, &f); err != nil || !terminated {
			return nil, fmt.Errorf("%.200q is not a naming line", naming)
		}
		if f.Bytes > len(after) {
			return nil, fmt.Errorf("the answer ends inside %s", naming)
		}
		f.Body, rest = after[:f.Bytes], after[f.Bytes:]
		if f.Bytes > 0 && !bytes.HasSuffix(f.Body, newline) {
			rest, terminated = bytes.CutPrefix(rest, newline)
			if !terminated {
				return nil, fmt.Errorf("no extra newline follows %s", naming)
			}
		}
		if lines, digest := bytes.Count(f.Body, newline), Digest(f.Body); lines != f.Lines || digest != cmp.Or(f.ServedDigest, f.Digest) {
			return nil, fmt.Errorf("%s came with %d lines and the digest %s", naming, lines, digest)
		}
		frames = append(frames, f)
	}
	return frames, nil
}
