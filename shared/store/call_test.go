package store_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"parley/shared/store"
)

func fragment(instance, session string, seq, arrived int64, f store.Figures) store.Fragment {
	return store.Fragment{Holder: store.Holder{Instance: instance, Session: session}, Seq: seq, Row: 1, Arrived: arrived, Since: arrived, Figures: f}
}

func callOf(fragments ...store.Fragment) *store.Call {
	c := &store.Call{Service: "s", ID: "msg_1"}
	for _, f := range fragments {
		c.Set(f)
	}
	return c
}

func blank(c *store.Call, session string, at int64) {
	c.Blank(func(h store.Holder) bool { return h.Session == session }, time.UnixMicro(at))
}

var finished = store.Figures{Time: 20, Model: "m", Finished: true, Tokens: store.Tokens{In: 5, Out: 9}}

func TestACallCountsTheSameInAnyOrderOfArrivalAndDeletion(t *testing.T) {
	begun, copiedLater := store.Figures{Time: 10, Tokens: store.Tokens{In: 5}}, finished
	copiedLater.Time = 99
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		fragments := []store.Fragment{
			fragment("old", "parent", 1, 0, begun), fragment("new", "parent", 1, 0, begun), fragment("new", "parent", 2, 0, finished),
			fragment("new", "fork", 7, 0, copiedLater), fragment("other", "cut", 9, 0, begun),
		}
		for i, arrival := range random.Perm(len(fragments)) {
			fragments[i].Since = int64(arrival)
		}
		random.Shuffle(len(fragments), func(i, j int) { fragments[i], fragments[j] = fragments[j], fragments[i] })
		c := callOf(fragments...)
		owner := *c.Owner()
		for _, i := range random.Perm(len(fragments)) {
			if blank(c, fragments[i].Session, 100); fragments[i].Session == owner.Session {
				owner.Holder = store.Holder{}
			}
			if c.Outcome() != finished || owner.Since != 0 || c.Owner().Holder != owner.Holder {
				t.Fatalf("seed %d: %+v is charged to %+v, not %+v", seed, c.Outcome(), c.Owner(), owner)
			}
		}
		if c.ID != "" || len(c.Fragments) != 1 {
			t.Fatalf("seed %d: the deletions left %+v", seed, c)
		}
	}
}

func TestWhoIsChargedForACall(t *testing.T) {
	parent, fork := fragment("i", "parent", 1, 1, finished), fragment("i", "fork", 1, 2, finished)
	c := callOf(parent, fork)
	for _, step := range []struct {
		after string
		do    func()
		want  string
	}{
		{"the parent expired and came again", func() { c.Set(fragment("i", "parent", 1, 3, finished)) }, "parent"},
		{"the parent was deleted", func() { blank(c, "parent", 10) }, ""},
		{"the fork's laptop was renamed", func() { c.Set(fragment("j", "fork", 1, 15, finished)) }, ""},
		{"a slow indexer entered it again", func() { c.Set(parent) }, ""},
		{"that indexer took its names back", func() { blank(c, "parent", 11) }, ""},
		{"it was undeleted and pushed", func() { c.Set(fragment("i", "parent", 1, 20, finished)) }, "parent"},
		{"the fork was deleted", func() { blank(c, "fork", 30) }, "parent"},
		{"a store that has only deleted it was copied", func() { c.Merge(callOf(c.Fragments[0])) }, "parent"},
		{"the parent was deleted again", func() { blank(c, "parent", 40) }, ""},
	} {
		if step.do(); c.Owner().Session != step.want {
			t.Fatalf("after %s, the owner is %+v", step.after, c.Owner())
		}
	}

	together := callOf(fragment("i", "a", 1, 1, finished), fragment("i", "b", 1, 1, finished))
	if blank(together, "b", 10); together.Owner().Session != "a" {
		t.Errorf("deleting a copy from the same push charged %+v", together.Owner())
	}
	source, target := callOf(parent), callOf(parent)
	blank(source, "parent", 10)
	if target.Merge(source); target.Owner().Session != "parent" {
		t.Errorf("a store that still holds the call charges %+v", target.Owner())
	}
}

func TestASumDoesNotNameAnotherSendersConversation(t *testing.T) {
	f := fragment("i", "s", 1, 1, finished)
	f.Expired = &store.Names{Conversation: "c", Project: "shop", Borrowed: true}
	if c := callOf(f); c.Sum().Expired != (store.Names{Project: "shop"}) || !slices.Contains(c.Tags(), store.ExpiredIn("c")) {
		t.Errorf("the sum is %+v, and the tags are %v", c.Sum(), c.Tags())
	}
}
