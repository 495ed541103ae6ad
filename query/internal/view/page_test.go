package view_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"parley/query/internal/view"
)

func paged(t *testing.T) *view.Document {
	change := func(id string) string { return observed("changes/1", id, id, at(1)) }
	return new(conversation).
		transcript(says("hi"), holding(`{"k":"call","id":"u"}`), holding(`{"k":"result","text":"ok"}`), says("stray")).
		file(`"kind":"changes"`, holding(change("u"), change("unexplained"))).
		round(node("stream", "stream", "", ref("1/1")), node("talk", "talk", "stream", ref("1/1")), node("talk2", "talk", ""),
			node("run", "run", "talk", ref("1/1")), node("input", "message.external", "run", ref("1/1")),
			node("call", "llm.call", "run", ref("1/2")), node("tool", "tool", "call", ref("1/2/0"), refs("1/2/0", "1/3/0")),
			node("stray", "error.api", "", ref("1/4")), node("under", "x", "stray")).
		build(t)
}

func talkPage(t *testing.T, doc *view.Document, q view.TalkQuery) result {
	t.Helper()
	page, err := doc.Talk(q)
	if err != nil {
		t.Fatal(err)
	}
	return result{t, parse(t, writePage(t, page, nil))}
}

func TestTheOutlineHasTreesWithoutChildren(t *testing.T) {
	outline := func(offset, limit int) result {
		return result{t, parse(t, writePage(t, paged(t).Outline(offset, limit, nil), nil))}
	}
	outline(0, 0).has("talks.*.children", "[-,-]").has("talks.0.label", `"hi"`).has("loose.*.children", "[-]").
		has("workspace_changes.*.id", `["unexplained"]`).has("summary.changes", "2")
	outline(1, 5).has("talks.*.id", `["talk2"]`).has("page", `{"offset":1,"total":2}`)
	outline(0, 1).has("talks.*.id", `["talk"]`)
	outline(9, 1).has("talks", `[]`)
}

func TestATalkIsTheDocumentsTree(t *testing.T) {
	doc := paged(t)
	whole := result{t, parse(t, render(t, doc, view.JSON))}
	talkPage(t, doc, view.TalkQuery{ID: "tool"}).has("talk", whole.get("talks.0")).has("index", "0").
		has("workspace_changes.*.id", `["u"]`).has("page", `{"offset":0,"limit":2000,"total":5,"next":null}`)
	talkPage(t, doc, view.TalkQuery{ID: "under"}).has("talk", whole.get("loose.0")).has("index", "-1")
}

func TestARecordLeadsToItsMostSpecificStep(t *testing.T) {
	doc := paged(t)
	for position, want := range map[[2]int64]string{{1, 1}: "input", {1, 2}: "tool", {1, 3}: "tool", {1, 4}: "stray", {2, 1}: "tool"} {
		talkPage(t, doc, view.TalkQuery{Seq: position[0], Row: position[1]}).has("node", `"`+want+`"`)
	}
}

func TestATimeLeadsToTheNextStepOfAnyTree(t *testing.T) {
	step := func(id, parent, at string) string { return node(id, "tool", parent, ref(at)) }
	doc := new(conversation).
		transcript(timed(10), timed(50), timed(45), says("no time"), timed(35)).
		transcript(timed(19), timed(20), timed(40)).
		transcript(timed(30), timed(55)).
		round(node("main", "talk", "", ref("1/1")), node("call", "llm.call", "main", ref("1/1")), step("agent", "call", "1/1/0"),
			step("late", "main", "1/2"), step("clock went back", "main", "1/3"), step("untimed", "main", "1/4"), step("loose", "", "1/5"),
			node("child", "talk", "", ref("2/1")), step("child 1", "child", "2/2"), step("child 2", "child", "2/3"),
			node("beside", "talk", "", ref("3/1")), step("beside 1", "beside", "3/1"), step("beside 2", "beside", "3/2")).
		build(t)
	for ms, want := range map[int64]string{
		-1: "call", 10_000: "call", 10_001: "child 1", 20_001: "beside 1", 30_001: "loose",
		35_001: "child 2", 40_001: "clock went back", 45_001: "late", 99_000: "beside 2",
	} {
		talkPage(t, doc, view.TalkQuery{At: &ms}).has("node", `"`+want+`"`)
	}
	talkPage(t, doc, view.TalkQuery{At: new(int64(45_000)), Limit: 2}).has("page.offset", "4")
}

func TestAPageHoldsItsNodesAndTheirAncestors(t *testing.T) {
	doc := paged(t)
	talkPage(t, doc, view.TalkQuery{ID: "tool", Limit: 2}).has("page", `{"offset":4,"limit":2,"total":5,"next":null}`).
		has("talk.children.*.children.*.children.*.id", `[[["tool"]]]`)
	talkPage(t, doc, view.TalkQuery{ID: "tool", Limit: 2, Offset: new(2)}).has("page.next", "4").
		has("talk.children.0.children.*.id", `["input","call"]`).has("workspace_changes", "[]")
	talkPage(t, doc, view.TalkQuery{ID: "tool", Offset: new(99)}).has("talk.children", "-").has("page.next", "null")
}

func TestAPageOfTooManyBytesIsRefusedBeforeItsFirst(t *testing.T) {
	frames := []string{node("talk", "talk", "")}
	for i := range 130 {
		frames = append(frames, node(fmt.Sprint("step", i), "message.external", "talk", ref("1/1")), node(fmt.Sprint("loose", i), "error.api", "", ref("1/1")))
	}
	c := new(conversation).transcript(`{"flags":["` + strings.Repeat("f", 1<<20) + `"]}`).round(frames...)
	doc := c.sources(t).build(t)
	talk, err := doc.Talk(view.TalkQuery{ID: "talk"})
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range []*view.Page{talk, doc.Outline(0, 0, nil)} {
		var out bytes.Buffer
		if err := page.Write(t.Context(), &out, nil); !errors.Is(err, view.ErrPageTooLarge) || out.Len() > 0 {
			t.Errorf("%d bytes: %v", out.Len(), err)
		}
	}
	talkPage(t, doc, view.TalkQuery{ID: "talk", Limit: 2}).has("page.next", "2")
}

func TestDroppedEntriesKeepAboutTheirOwnBytes(t *testing.T) {
	src := new(conversation).transcript(`{"dropped":[` + strings.Repeat(`{},`, 100_000) + `{}]}`).sources(t).files[0]
	if size := new(view.Builder).ReadData(src).Size(); size > 2*int64(len(src.Body)) {
		t.Errorf("a file of %d bytes keeps %d", len(src.Body), size)
	}
}

func TestANodeInNoTreeIsRefused(t *testing.T) {
	for _, q := range []view.TalkQuery{{ID: "nothing"}, {ID: "stream"}, {Seq: 1, Row: 9}, {At: new(int64(0))}, {}} {
		if _, err := paged(t).Talk(q); !errors.Is(err, view.ErrNoNode) {
			t.Errorf("%+v: %v", q, err)
		}
	}
}
