package view_test

import (
	"testing"

	"parley/query/internal/view"
)

func TestACallHasOnePlaceByItsRecordOrItsID(t *testing.T) {
	places := new(conversation).
		transcript(says("a"), says("b"), says("c"), says("d"), says("e")).
		round(node("talk", "talk", ""), node("call/a", "llm.call", "talk", ref("1/1"), refs("1/1", "1/2")),
			node("words", "message.assistant", "call/a", ref("1/2")), node("turn", "turn.duration", "talk", ref("1/3")),
			node("child", "talk", "call/a"), node("call/b", "llm.call", "child", ref("1/4")),
			node("call/c", "llm.call", "", ref("1/5"))).
		build(t).Places()
	for _, c := range []struct {
		session, call string
		row           int64
		want          view.Place
	}{
		{"s", "a", 2, view.Place{Talk: "talk", Step: "call/a"}},
		{"s", "a", 9, view.Place{Talk: "talk", Step: "call/a"}},
		{"s", "", 3, view.Place{Talk: "talk", Step: "turn"}},
		{"s", "b", 4, view.Place{Talk: "child", Step: "call/b"}},
		{"s", "c", 5, view.Place{Talk: "call/c", Step: "call/c"}},
		{"s", "new", 9, view.Place{}},
		{"another", "a", 2, view.Place{}},
	} {
		if got := places.Of(c.session, c.call, 1, c.row); got != c.want {
			t.Errorf("call %q of %s at row %d is in %v, not %v", c.call, c.session, c.row, got, c.want)
		}
	}
}
