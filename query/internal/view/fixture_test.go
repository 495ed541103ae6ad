package view_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v3"

	"parley/query/internal/view"
	"parley/query/internal/withhold"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
)

// TestMain seeds the property tests. Pass -rapid.seed=0 for new cases.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// conversation writes the files of session "s" by hand. A test may damage
// them, by number, before it builds.
type conversation struct {
	files, rounds map[int64]string
	hide          string

	seq  int64
	head sessionflow.Header
	// digest is the head's commit digest.
	digest string
	window []string
}

func (c *conversation) put(into *map[int64]string, number int64, body string) {
	if *into == nil {
		*into = map[int64]string{}
	}
	(*into)[number] = body
}

// file adds a data file whose header ends with the given members.
func (c *conversation) file(members string, records ...string) *conversation {
	c.seq++
	body := fmt.Appendf(nil, `{"h":1,"schema":"sd/1","seq":%d,"dialect":"d","src":".","session":"s",%s}`+"\n", c.seq, members)
	for _, r := range records {
		body = append(append(body, r...), '\n')
	}
	body = sessiondata.AppendClosing(body, int64(len(records)))
	c.put(&c.files, c.seq, string(body))
	c.window = append(c.window, sessiondata.Digest(body))
	return c
}

func (c *conversation) transcript(records ...string) *conversation {
	return c.file(`"kind":"transcript","stream":"main"`, records...)
}

func (c *conversation) round(frames ...string) *conversation {
	return c.editedRound(func(*sessionflow.Header) {}, frames...)
}

// editedRound adds a round over the files since the last one. A frame is its
// type, a space, and its members but for t and revision.
func (c *conversation) editedRound(edit func(*sessionflow.Header), frames ...string) *conversation {
	h := sessionflow.Header{
		Schema: sessionflow.Schema, Conversation: "c", Session: "s", Parser: "v1", Policy: "v1",
		Round: c.head.Round + 1, Previous: c.digest, FromSeq: c.head.ThroughSeq + 1, ThroughSeq: c.seq,
		InputDigest: sessionflow.InputDigest(c.head.InputDigest, c.window),
	}
	edit(&h)
	header, _ := json.Marshal(h)
	body := fmt.Appendf(nil, `{"t":"header",%s`+"\n", header[1:])
	counts := map[string]int{}
	for _, frame := range frames {
		typ, members, _ := strings.Cut(frame, " ")
		counts[typ]++
		body = fmt.Appendf(body, `{"t":%q,"revision":%d,%s}`+"\n", typ, h.Round, members)
	}
	c.head, c.digest, c.window = h, sessiondata.Digest(body), nil
	c.put(&c.rounds, h.Round, fmt.Sprintf(`%s{"t":"commit","digest":%q,"counts":{"nodes":%d,"relations":%d,"unresolved":%d}}`+"\n",
		body, c.digest, counts["node"], counts["relation"], counts["unresolved"]))
	return c
}

func node(id, kind, parent string, members ...string) string {
	return "node " + strings.Join(append([]string{fmt.Sprintf(`"id":%q,"kind":%q,"parent":%q`, id, kind, parent)}, members...), ",")
}

func relation(id, typ, from, to string, evidence ...string) string {
	return fmt.Sprintf(`relation "id":%q,"type":%q,"from":%q,"to":%q,"quality":"q","evidence":%s`, id, typ, from, to, refList(evidence))
}

// ref and refs take positions as "seq/row" or "seq/row/block".
func ref(position string) string { return `"ref":` + refObject(position) }

func refs(positions ...string) string { return `"refs":` + refList(positions) }

func refList(positions []string) string {
	objects := make([]string, len(positions))
	for i, p := range positions {
		objects[i] = refObject(p)
	}
	return "[" + strings.Join(objects, ",") + "]"
}

func refObject(position string) string {
	members := strings.Split(position, "/")
	for i := range members {
		members[i] = []string{`"seq":`, `"row":`, `"block":`}[i] + members[i]
	}
	return "{" + strings.Join(members, ",") + "}"
}

// at is a record's time, the given number of seconds after the epoch.
func at(second int) string { return fmt.Sprintf(`"time":"1970-01-01T00:00:%02dZ"`, second) }

func timed(second int) string { return "{" + at(second) + "}" }

func says(text string) string {
	return fmt.Sprintf(`{"parts":[{"k":"text","text":%s}]}`, strictjson.AppendString(nil, text))
}

func (c *conversation) sources(t tester) (s sources) {
	t.Helper()
	var err error
	if s.hide, err = withhold.ParseNames(c.hide); err != nil {
		t.Fatalf("%v", err)
	}
	list := func(bodies map[int64]string) (all []view.Source) {
		for _, number := range slices.Sorted(maps.Keys(bodies)) {
			body := []byte(bodies[number])
			all = append(all, view.Source{Number: number, Digest: sessiondata.Digest(body), Body: body})
		}
		return all
	}
	s.rounds, s.files = list(c.rounds), list(c.files)
	return s
}

func (c *conversation) build(t tester) *view.Document {
	t.Helper()
	s := c.sources(t)
	doc := s.build(t)
	s.checkPages(t, doc, 8)
	return doc
}

// sources are a conversation's files as a store gives them.
type sources struct {
	rounds, files []view.Source
	hide          withhold.Names
}

// readLent reads a copy of the body and then overwrites it, as a caller's reused buffer is.
func readLent[D any](src view.Source, read func(view.Source) D) D {
	src.Body = slices.Clone(src.Body)
	defer clear(src.Body)
	return read(src)
}

func (s sources) buildWith(b *view.Builder, whole bool) (*view.Document, error) {
	rounds, files := make([]*view.Round, len(s.rounds)), make([]*view.Data, len(s.files))
	for i, src := range s.rounds {
		rounds[i] = readLent(src, b.ReadRound)
	}
	chain, err := b.Fold(context.Background(), rounds)
	if err != nil {
		return nil, err
	}
	read := b.ReadData
	if !whole {
		keep := b.OutlineRecords(chain)
		read = func(src view.Source) *view.Data { return b.ReadStructure(src, keep) }
	}
	for i, src := range s.files {
		files[i] = readLent(src, read)
	}
	return b.Build(context.Background(), chain, files)
}

func (s sources) build(t tester) *view.Document { return s.mustBuild(t, true) }

func (s sources) structure(t tester) *view.Document { return s.mustBuild(t, false) }

func (s sources) mustBuild(t tester, whole bool) *view.Document {
	t.Helper()
	doc, err := s.buildWith(&view.Builder{Hide: s.hide}, whole)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return doc
}

func render(t tester, doc *view.Document, f view.Format) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := doc.Write(context.Background(), &out, f); err != nil {
		t.Fatalf("%v", err)
	}
	return out.Bytes()
}

// result is a JSON answer to make assertions about.
type result struct {
	t    tester
	root strictjson.Node
}

func (c *conversation) view(t tester) result {
	t.Helper()
	return result{t, parse(t, render(t, c.build(t), view.JSON))}
}

// get follows keys and indexes separated by dots; * maps the rest over a list.
// It returns compact JSON, with - for what is absent.
func (r result) get(path string) string { return follow(&r.root, strings.Split(path, ".")) }

func follow(n *strictjson.Node, path []string) string {
	if n == nil {
		return "-"
	}
	if len(path) == 0 {
		return string(n.Append(nil, '?'))
	}
	if path[0] == "*" {
		items := make([]string, len(n.Items))
		for i := range items {
			items[i] = follow(&n.Items[i], path[1:])
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	if i, err := strconv.Atoi(path[0]); err == nil && i < len(n.Items) {
		return follow(&n.Items[i], path[1:])
	}
	return follow(n.Get(path[0]), path[1:])
}

func (r result) has(path, want string) result {
	r.t.Helper()
	if got := r.get(path); got != want {
		r.t.Fatalf("%s:\n got %s\nwant %s", path, got, want)
	}
	return r
}

func parse(t tester, text []byte) strictjson.Node {
	t.Helper()
	root, ok := new(strictjson.Parser).Parse(text)
	if !ok {
		t.Fatalf("not JSON: %.2000s", text)
	}
	return root
}

func eachObject(n *strictjson.Node, visit func(*strictjson.Node)) {
	if n.Kind() == strictjson.Object {
		visit(n)
	}
	for i := range n.Items {
		eachObject(&n.Items[i], visit)
	}
}

func equalJSON(t tester, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		var g, w bytes.Buffer
		_, _ = json.Indent(&g, got, "", " "), json.Indent(&w, want, "", " ")
		t.Fatalf("(-want +got)\n%s", cmp.Diff(w.String(), g.String()))
	}
}

// checkYAML holds the YAML, as yaml.v3 reads it, to the JSON: keys, order, types and values.
func checkYAML(t tester, doc *view.Document) {
	t.Helper()
	text := render(t, doc, view.YAML)
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		t.Fatalf("%v in\n%.4000s", err, text)
	}
	equalJSON(t, appendAsJSON(nil, root.Content[0]), render(t, doc, view.JSON))
}

func appendAsJSON(dst []byte, n *yaml.Node) []byte {
	if n.Kind == yaml.ScalarNode {
		switch n.ShortTag() {
		case "!!str":
			return strictjson.AppendString(dst, n.Value)
		case "!!int", "!!float", "!!bool", "!!null":
			return append(dst, n.Value...)
		}
		return append(dst, n.ShortTag()...)
	}
	brackets, separators := "[]", ",,"
	if n.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	dst = append(dst, brackets[0])
	for i, item := range n.Content {
		if i > 0 {
			dst = append(dst, separators[i%2])
		}
		dst = appendAsJSON(dst, item)
	}
	return append(dst, brackets[1])
}
