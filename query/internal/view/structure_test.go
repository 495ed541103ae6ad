package view_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"parley/shared/format/sessionflow"
)

func TestChildrenAreInRecordOrder(t *testing.T) {
	new(conversation).transcript().round(
		node("t", "talk", ""), node("b", "x", "t"), node("a", "x", "t"),
		node("block", "x", "t", ref("1/2/-1")), node("call/m", "llm.call", "t", ref("1/2")),
		node("history/m", "history.change", "t", ref("1/2")), node("call/l", "llm.call", "t", ref("1/2")),
		node("z", "x", "t", ref("1/1")),
	).view(t).has("talks.0.children.*.id", `["z","call/l","history/m","call/m","block","a","b"]`)
}

func TestTalksAreOrderedByWhenTheyBegin(t *testing.T) {
	new(conversation).transcript("{}", timed(9), timed(3), timed(0)).round(
		node("untimed", "talk", "", ref("1/1")), node("late", "talk", "", ref("1/2")), node("epoch", "talk", "", ref("1/4")),
		node("early", "talk", "", `"stream":"kid"`), node("s", "tool", "early", ref("1/3")),
		node("stream/kid", "stream", "", `"stream":"kid"`, `"attrs":{"role":"child"}`),
		node("g", "segment", ""), node("h", "segment", ""),
		relation("2", "in_segment", "late", "h"), relation("1", "in_segment", "late", "g"), relation("3", "in_segment", "early", "g"),
	).view(t).
		has("talks.*.id", `["early","late","untimed","epoch"]`).has("talks.*.child", "[true,-,-,-]").
		has("segments", `[{"id":"g","talks":2,"from":3000,"to":9000},{"id":"h","talks":0,"from":0,"to":0}]`)
}

func TestALabelComesFromTheInputOrElseAnEarlyInjection(t *testing.T) {
	check := func(want string, sources ...string) {
		t.Helper()
		frames := []string{node("t", "talk", "")}
		for i, source := range sources {
			kind, row, _ := strings.Cut(source, " ")
			frames = append(frames, node(strconv.Itoa(i), kind, "t", ref("1/"+row)))
		}
		new(conversation).transcript(`{"flags":["tool_schemas"],"parts":[{"k":"text","text":"schema"}]}`,
			says(`{"type":"deferred_tools_delta"}`), says(" "), says(" hello "), says("later")).
			round(frames...).view(t).has("talks.0.label", want)
	}
	const input, injection = "message.external ", "context.injection "
	check(`"later"`, injection+"4", input+"5")
	check(`"schema"`, input+"1")
	check(`-`, input+"3", input+"4", injection+"5")
	check(`"hello"`, injection+"1", injection+"2", injection+"4")
	check(`-`, injection+"1", injection+"2", injection+"3", injection+"4")
}

func TestDeepChainsAreCutAtTwelveAndCountedWhole(t *testing.T) {
	const n = 30_000
	frames := []string{node("0", "talk", "")}
	for i := 1; i <= n; i++ {
		frames = append(frames, node(strconv.Itoa(i), "tool", strconv.Itoa(i-1)))
	}
	deepest := "talks.0" + strings.Repeat(".children.0", 12)
	c := new(conversation).round(frames...)
	c.view(t).has("talks.0.steps", strconv.Itoa(n)).has(deepest+".id", `"12"`).has(deepest+".children", "-")
	c.round(node("0", "talk", strconv.Itoa(n))).view(t).has("talks.0.tools", strconv.Itoa(n)).has("loose", "[]")
}

// The view sums up talks and finds loose roots in one pass. Here the rules are
// followed literally, node by node, on graphs full of cycles.
func TestTalksAndLooseRootsMatchAPlainWalk(t *testing.T) {
	kinds := []string{"talk", "run", "epoch", "message.external", "message.assistant"}
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 12).Draw(t, "nodes")
		parent := rapid.SliceOfN(rapid.IntRange(0, n), n, n).Draw(t, "parents") // n is no node
		kind := rapid.SliceOfN(rapid.SampledFrom(kinds), n, n).Draw(t, "kinds")
		var records, frames []string
		for i := range n {
			records = append(records, says(strconv.Itoa(i)))
			frames = append(frames, node(strconv.Itoa(i), kind[i], strconv.Itoa(parent[i]), ref(fmt.Sprintf("1/%d", i+1))))
		}
		got := new(conversation).transcript(records...).round(frames...).view(t)

		talks, isLoose := 0, make([]bool, n)
		for i := range n {
			if kind[i] == "talk" {
				label, reply, runs := plainTalk(parent, kind, i)
				path := fmt.Sprintf("talks.%d.", talks)
				got.has(path+"label", label).has(path+"reply", reply).has(path+"runs", runs)
				talks++
			} else if root := plainLooseRoot(parent, kind, i); root >= 0 && kind[i] != "epoch" {
				isLoose[root] = true
			}
		}
		var loose []string
		for i := range n {
			if isLoose[i] {
				loose = append(loose, fmt.Sprintf(`"%d"`, i))
			}
		}
		got.has("loose.*.id", "["+strings.Join(loose, ",")+"]")
	})
}

func plainTalk(parent []int, kind []string, talk int) (label, reply, runs string) {
	label, reply, runs = "-", "-", "-"
	count := 0
	var walk func(int)
	walk = func(at int) {
		for i, p := range parent {
			if p != at || i == talk {
				continue
			}
			switch text := fmt.Sprintf(`"%d"`, i); {
			case kind[i] == "message.external" && label == "-":
				label = text
			case kind[i] == "message.assistant":
				reply = text
			case kind[i] == "run":
				count++
				runs = strconv.Itoa(count)
			}
			walk(i)
		}
	}
	walk(talk)
	return label, reply, runs
}

func plainLooseRoot(parent []int, kind []string, from int) int {
	root, visited := -1, map[int]bool{}
	for i := from; i < len(parent) && !visited[i]; i = parent[i] {
		if visited[i] = true; kind[i] == "talk" {
			return -1
		}
		if kind[i] != "epoch" {
			root = i
		}
	}
	return root
}

// The view sorts by each lane's running maximum. Here the lanes are merged.
func TestEventOrderMatchesAMergeOfLanes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Each lane is one file; second 0 is untimed.
		lanes := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 4), 0, 4), 1, 4).Draw(t, "seconds")
		c := new(conversation)
		frames := []string{relation("none", "x", "a", "b"), relation("a", "x", "a", "b", "0/1")}
		for lane, seconds := range lanes {
			var records []string
			for row, second := range seconds {
				position := fmt.Sprintf("%d/%d", lane+1, row+1)
				records, frames = append(records, timed(second)), append(frames, relation(position, "x", "a", "b", position))
			}
			c.file(fmt.Sprintf(`"kind":"transcript","stream":"%d"`, 9-lane), records...)
		}
		slices.Reverse(frames)

		var want []string
		for taken := make([]int, len(lanes)); ; {
			next, earliest := -1, 99
			for lane, seconds := range lanes {
				if taken[lane] < len(seconds) {
					if rank := (seconds[taken[lane]] + 4) % 5; rank < earliest {
						next, earliest = lane, rank
					}
				}
			}
			if next < 0 {
				break
			}
			taken[next]++
			want = append(want, fmt.Sprintf(`"%d/%d"`, next+1, taken[next]))
		}
		c.round(frames...).view(t).has("relations.*.id", "["+strings.Join(append(want, `"a","none"`), ",")+"]")
	})
}

func TestARelationStandsAtTheEarliestOfEachLanesFirstEvidence(t *testing.T) {
	new(conversation).transcript(timed(9), timed(1)).file(`"kind":"transcript","stream":"b"`, timed(5)).
		file(`"kind":"transcript","stream":"c"`, timed(3), timed(7)).
		round(node("n", "x", ""), relation("both", "both", "n", "n", "1/2", "1/1", "2/1"),
			relation("before", "before", "m", "n", "3/1"), relation("after", "after", "n", "m", "3/2")).
		view(t).has("loose.0.edges.*.type", `["before","both","both","after"]`).has("loose.0.edges.*.dir", `["in","in","out","out"]`)
}

func TestAStreamNamesItsOriginsAndTakesAJournalName(t *testing.T) {
	result := func(child, result string) string {
		return fmt.Sprintf(`{"child":%q,"parts":[{"data":{"type":"result","result":%s}},{"data":{"type":"result","result":{"surface":"second"}}}]}`, child, result)
	}
	stream := func(name, attrs string) string {
		return node(name, "stream", "", fmt.Sprintf(`"stream":%q,"attrs":{%s}`, name, attrs))
	}
	new(conversation).transcript(timed(1), timed(2)).
		file(`"kind":"journal","batch":"b"`, result("a", `{}`), result("a", `{"verdict":" no\n\tgood","refuted_claims":[{"claim":"x"}]}`),
			result("b", `{"summary":1}`), result("c", `{"summary":"`+strings.Repeat("é", 81)+`"}`), result("main", `{"surface":"x"}`)).
		round(stream("a", `"records":-2.9`), stream("b", `"records":9007199254740993.5`), stream("c", `"records":1e19`),
			stream("main", `"role":"main","label":"own","records":0.25E2`),
			node("t", "talk", "", `"stream":"main"`), node("first", "agent.call", "t", `"stream":"main"`, ref("1/1")),
			node("second", "agent.call", "", `"stream":"b"`, ref("1/2")), node("streamless", "agent.call", ""),
			relation("1", "starts", "second", "a", "1/1"), relation("2", "starts", "first", "a", "1/2"), relation("3", "starts", "streamless", "a")).
		view(t).
		has("streams.*.label", `["own","no good · x","second","`+strings.Repeat("é", 80)+`…"]`).
		has("streams.*.named_by", `["","journal","journal","journal"]`).has("streams.*.records", "[25,-2,9007199254740993,0]").
		has("streams.*.steps", "[1,0,0,0]").has("streams.1.parent", `"b"`).
		has("streams.1.opened_by.*.step", `["first","second"]`).has("streams.1.opened_by.*.talk", `["t",""]`)
}

func TestTheSessionNodeIsFoundByItsEscapedID(t *testing.T) {
	new(conversation).editedRound(func(h *sessionflow.Header) { h.Session = "a/5%" },
		node("session/a%2F5%25", "session", "", `"attrs":{"title":"one","from_time":"1969-12-31T23:59:59.9995Z"}`),
		node("session/other", "session", "", `"attrs":{"title":"last"}`), `node "id":"kindless"`,
		`unresolved "id":"b","state":"open"`, `unresolved "id":"a","state":"terminal"`,
	).view(t).has("summary.from", "-1").has("summary.title", `"last"`).has("summary.kinds", `{"":1,"session":2}`).
		has("summary.steps", "1").has("summary.unresolved", "1").has("unresolved.*.id", `["a","b"]`)
}
