package sessionflow_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"parley/shared/costtest"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
)

const header = `{"t":"header","schema":"sf/1","conversation":"c","session":"s","round":1,"from_seq":1,"through_seq":2,` +
	`"input_digest":"i","parser":"v1","policy":"p"}`

// with overrides members of a frame, since the last of a repeated key counts.
func with(frame, members string) string { return strings.TrimSuffix(frame, "}") + "," + members + "}" }

func entity(frameType, members string) string {
	return with(fmt.Sprintf(`{"t":%q,"id":"a","revision":1}`, frameType), members)
}

// seal appends the right commit frame.
func seal(frames ...string) string {
	body := strings.Join(frames, "\n") + "\n"
	count := func(frameType string) int { return strings.Count(body, `{"t":"`+frameType+`"`) }
	return body + fmt.Sprintf(`{"t":"commit","digest":%q,"counts":{"nodes":%d,"relations":%d,"unresolved":%d}}`+"\n",
		sessiondata.Digest([]byte(body)), count("node"), count("relation"), count("unresolved"))
}

func unreadable(t *testing.T, body, want string) {
	t.Helper()
	if _, err := sessionflow.Read([]byte(body)); err == nil || err.Error() != "sessionflow: "+want {
		t.Errorf("%s\n got %v\nwant %s", body, err, want)
	}
}

func read(t *testing.T, body string) *sessionflow.Round {
	t.Helper()
	r, err := sessionflow.Read([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAMalformedRoundIsUnreadable(t *testing.T) {
	sound := seal(header)
	digest := read(t, sound).Digest
	for body, want := range map[string]string{
		"\n\n[]":                                "line 3 is not a JSON object nested at most 256 levels deep",
		`{"t":1}`:                               "a Session Flow frame without a type",
		sound + `{"t":"x"}`:                     "content after the commit frame",
		`{"t":"Node"}`:                          "unknown frame type Node",
		header + "\n" + header:                  "a second header",
		`{"t":"node","id":"a"}`:                 "the first frame is not a header",
		`{"t":"commit"}`:                        "the round has no header",
		header:                                  "the round has no commit frame; it is truncated",
		`{"t":"commit","counts":{"nodes":"1"}}`: "line 1: a field of the commit frame is not of the type Session Flow gives it",
		header + "\n" + `{"t":"commit","counts":{"relations":2}}`: "counts mismatch: read nodes 0 relations 0 unresolved 0, " +
			"round claims nodes 0 relations 2 unresolved 0",
		strings.Replace(sound, digest, "éééééééééééééé", 1): "digest mismatch: computed " + digest[:12] + ", round claims éééééééééééé",
	} {
		unreadable(t, body, want)
	}
}

func TestABadHeaderIsUnreadable(t *testing.T) {
	for members, want := range map[string]string{
		`"bash_runs":1.0`:   "line 1: a field of the header frame is not of the type Session Flow gives it",
		`"schema":null`:     "unsupported schema null, want sf/1",
		`"schema":""`:       "unsupported schema , want sf/1",
		`"conversation":""`: "header missing conversation",
		`"session":null`:    "header missing session",
		`"round":0`:         "round must count from 1",
		`"round":2`:         "round 2 has no previous digest; the chain would be unverifiable",
		`"previous":"x"`:    "round 1 must not name a previous digest",
		`"parser":""`:       "header missing parser version",
		`"policy":""`:       "header missing policy version",
		`"input_digest":""`: "header missing input digest",
		`"from_seq":0`:      "landed sequences count from 1, so from_seq must be 1 or more",
		`"from_seq":4`:      "round 1 consumes sequences 4..2, which is not a range",
	} {
		unreadable(t, seal(with(header, members)), want)
	}
}

func TestABadEntityIsUnreadable(t *testing.T) {
	check := func(frameType, members, want string) {
		t.Helper()
		unreadable(t, seal(header, entity("node", `"id":"first"`), entity(frameType, members)), "line 3: "+want)
	}
	mistyped := func(frameType string, members ...string) {
		t.Helper()
		for _, m := range members {
			check(frameType, m, "a field of the "+frameType+" frame is not of the type Session Flow gives it")
		}
	}
	mistyped("node", `"id":1`, `"revision":"1"`, `"tombstone":1`, `"kind":[]`, `"ref":"x"`, `"ref":{"block":1.0}`, `"refs":[null]`, `"refs":{}`)
	mistyped("relation", `"via":1`, `"evidence":[{"seq":"1"}]`)
	mistyped("unresolved", `"ref":{}`)
	check("node", `"id":""`, "node frame has no id")
	check("relation", `"id":"first"`, "id first appears twice in one round (as node and relation)")
	check("node", `"revision":2,"tombstone":true`, "revision 2 in round 1")
	check("relation", `"from":"x","to":"y"`, "relation a is missing an endpoint or a type")
	check("unresolved", `"kind":"k"`, "unresolved entry a has state null")
	check("unresolved", `"state":"Open"`, "unresolved entry a has state Open")
	check("node", `"refs":[{"row":-1}],"ref":{}`, "a reference to seq 0 row 0 is not a position")
	check("node", `"refs":[{"seq":3,"row":-1}]`, "a reference to a negative seq or row")
	check("relation", `"tombstone":true,"evidence":[{"seq":3}]`, "reference to landed sequence 3, past the round's declared 2")

	bodies := func(list string) string { return `"attrs":{"provider_bodies":` + list + `}` }
	for _, list := range []string{`{}`, `[null]`, `[{"role":1}]`, `[{"role":"x","ref":[]}]`} {
		check("node", `"id":"",`+bodies(list), "provider_bodies is not a list of provider bodies")
	}
	check("node", bodies(`[{},1]`), `a provider body has the role ""`)
	check("node", bodies(`[{"role":"request","ref":{"seq":1}}]`), "a provider body is at seq 1 row 0, which is no position")
	check("node", bodies(`[{"role":"response","ref":{"seq":3,"row":1}}]`), "reference to landed sequence 3, past the round's declared 2")
}

func TestEmptyLinesAndOtherFramesFieldsDoNotMatter(t *testing.T) {
	body := seal(with(header, `"from_seq":3,"changes":0`), entity("node", `"type":1,"parent":"a","ref":{"row":9,"block":-1}`),
		entity("unresolved", `"id":"b","tombstone":true`))
	r := read(t, "\n"+strings.ReplaceAll(body, "\n", "\n\n\n"))
	if r.Header.Changes == nil || r.Header.LLMCalls != nil || r.Nodes[0].Ref != (sessionflow.Ref{Row: 9, Block: -1, HasBlock: true}) {
		t.Errorf("%+v", r)
	}
}

func TestARoundIsNamedByItsHeaderUnlessUnreadable(t *testing.T) {
	sound := seal(header)
	commit := read(t, sound).Digest[:12]
	for body, want := range map[string]string{
		sound + "\n": "c/rounds/r000001-" + commit,
		strings.Replace(sound, `"v1"`, `"v2"`, 1): "stored/rounds/r000007-" + commit,
		header: "stored/rounds/r000007-0123456789ab",
		"":     "stored/rounds/r000007-0123456789ab",
	} {
		if got := sessionflow.Name("stored", 7, "0123456789abcdef", []byte(body)); got != "_conversations/"+want+".sf" {
			t.Errorf("%s, want %s", got, want)
		}
	}
}

func TestTheInputDigestSortsItsFiles(t *testing.T) {
	if sessionflow.InputDigest("z", []string{"b", "a"}) != sessiondata.Digest([]byte("z\x00a\x00b")) ||
		sessionflow.InputDigest("z", nil) != sessiondata.Digest([]byte("z")) {
		t.Error("the digest is not of the previous one and the sorted files, separated by NUL")
	}
}

func TestIDsEscapeTheirParts(t *testing.T) {
	if id := sessionflow.ID("talk", "", "a_/5%"); id != "talk/a_%2F5%25" || sessionflow.Embed(id) != "talk_a%5F%252F5%2525" {
		t.Error(id, sessionflow.Embed(id))
	}
}

func TestTheFoldRefusesARoundOfAnotherChain(t *testing.T) {
	first := read(t, seal(header))
	for members, want := range map[string]string{
		`"previous":"x","session":"t"`: `round 2 names previous "x", but the view's head is "` + first.Digest + `"`,
		`"conversation":"d"`:           `round 2 belongs to conversation "d", the chain to "c"`,
		`"session":"t"`:                `round 2 carries session "t", the chain "s"`,
		`"parser":"v2"`:                `round 2 was produced by parser "v2", the chain by "v1"; a chain is one interpretation`,
		`"policy":"q"`:                 `round 2 was produced under policy "q", the chain under "p"`,
	} {
		var fold sessionflow.Fold
		second := read(t, seal(with(header, `"round":2,"previous":"`+first.Digest+`",`+members), entity("node", `"revision":2`)))
		_ = fold.Apply(1, first)
		if err := fold.Apply(2, second); err == nil || err.Error() != "sessionflow: "+want || fold.Head != first {
			t.Errorf("%s: %v", members, err)
		}
		if nodes, _ := fold.Nodes(); len(nodes) > 0 {
			t.Errorf("%s: the refused round left a node", members)
		}
	}
}

func TestTheFoldKeepsInsertionOrderAcrossGaps(t *testing.T) {
	var fold sessionflow.Fold
	for i, frames := range [][]string{
		{entity("node", `"id":"a"`), entity("node", `"id":"b","parent":"a"`), entity("node", `"id":"c"`)},
		{entity("node", `"tombstone":true`), entity("node", `"id":"b"`), entity("relation", `"id":"c","tombstone":true`)},
		{entity("node", `"id":"a"`)},
	} {
		if err := fold.Apply(int64(2*i+2), read(t, seal(append([]string{header}, frames...)...))); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	nodes, places := fold.Nodes()
	for _, n := range nodes {
		got = append(got, fmt.Sprint(n.ID, n.Parent, places[n.ID]))
	}
	if !slices.Equal(got, []string{"b0", "c1", "a2"}) {
		t.Error(got)
	}
}

func TestAttrsOfMillionsOfValuesAreRefusedByName(t *testing.T) {
	body := seal(header, entity("node", `"attrs":[`+strings.Repeat("0,", 7<<20)+`0]`))
	costtest.Check(t, len(body), 12, func() { unreadable(t, body, "line 2: a node's attrs hold more than 250000 JSON values") })
}

func TestTinyFramesCostAFewTimesTheirSize(t *testing.T) {
	for _, frame := range []string{`{"t":"node","id":"%x","revision":1}`, `{"t":"relation","id":"%x","revision":1,"tombstone":true}`} {
		frames := []string{header}
		for i := range 50_000 {
			frames = append(frames, fmt.Sprintf(frame, i))
		}
		body := []byte(seal(frames...))
		var r *sessionflow.Round
		var err error
		if costtest.Check(t, len(body), 24, func() { r, err = sessionflow.Read(body) }); err != nil {
			t.Fatal(err)
		}
		// Ingest names every round, and reads all of one that is pushed under other keys.
		costtest.Check(t, len(body), 6, func() {
			if name := sessionflow.Name("other", 1, "", body); name != r.Name() {
				t.Errorf("it is named %s", name)
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	const node = `{"t":"node","id":"a","revision":1,`
	costtest.Seed(f, node+`"ref":{"seq":1,"row":1},"attrs":{"a":1,"provider_bodies":[`, `{"role":"request","ref":{"seq":1,"row":1}},`, `{}]}}`)
	costtest.Seed(f, `{"t":"relation","id":"a","revision":1,"type":"t","from":"a","to":"b","evidence":[`, `{"row":1},`, `{"seq":2,"row":1}]}`)
	costtest.Seed(f, node+`"refs":[`, `{},`, `{}]}`)
	costtest.Seed(f, node+`"attrs":[`, `0,`, `0]}`)
	costtest.Seed(f, ``, "\n", ``)
	f.Fuzz(func(t *testing.T, frames []byte, from, length uint16) {
		body := []byte(seal(header, string(costtest.Stretch(frames, from, length))))
		// The tree of a node's attrs is large for their size, but has a limit.
		factor := 24
		if bytes.Contains(body, []byte("attrs")) {
			factor = 300
		}
		name := sessionflow.Name("c", 1, "", body)
		costtest.Check(t, len(body), factor, func() {
			r, err := sessionflow.Read(body)
			if err != nil && !strings.HasPrefix(err.Error(), "sessionflow: ") || err == nil && r.Name() != name {
				t.Fatalf("named %s, read with %v", name, err)
			}
		})
	})
}
