package view_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"parley/shared/format/sessionflow"
)

// threeRounds has two files in each window.
func threeRounds(editSecond func(*sessionflow.Header)) *conversation {
	c := new(conversation).transcript(timed(1)).transcript(timed(2)).round(node("a", "talk", ""))
	c.transcript(timed(3)).transcript(timed(4)).editedRound(editSecond, node("b", "talk", ""))
	return c.transcript(timed(5)).transcript(timed(6)).round(node("c", "talk", ""))
}

func sound(*sessionflow.Header) {}

func hasProblems(t *testing.T, c *conversation, state, verified string, problems ...string) result {
	t.Helper()
	want, _ := json.Marshal(append([]string{}, problems...))
	return c.view(t).has("summary.problems", string(want)).has("summary.state", `"`+state+`"`).has("rounds.*.verified", verified)
}

func TestALongChainVerifies(t *testing.T) {
	c := new(conversation)
	for i := range 2000 {
		if i%3 != 0 { // Every third window is empty.
			c.transcript(timed(1))
		}
		c.round(node("t", "talk", ""))
	}
	c.view(t).has("summary.state", `"verified"`).has("summary.rounds", "2000").has("head.round", "2000").has("summary.talks", "1")
}

func TestATruncatedRoundIsReportedAndTheRestFolds(t *testing.T) {
	c := threeRounds(sound)
	c.rounds[2], _, _ = strings.Cut(c.rounds[2], `{"t":"commit"`)
	const reason = "sessionflow: the round has no commit frame; it is truncated"
	hasProblems(t, c, "mismatch", "[true,false]",
		"round 2 does not read: "+reason, "round 2: "+reason, "round 2 is missing before round 3").
		has("talks.*.id", `["a","c"]`).has("files.*.seq", "[1,2,3,4,5,6,null,null]")
}

func TestMissingRoundsAreOneProblem(t *testing.T) {
	c := threeRounds(sound)
	delete(c.rounds, 1)
	delete(c.rounds, 2)
	hasProblems(t, c, "incomplete", "[false]", "rounds 1-2 are missing before round 3").has("conversation", `"c"`)
}

func TestMissingFilesAreMergedAcrossRounds(t *testing.T) {
	c := threeRounds(sound)
	for _, seq := range []int64{2, 3, 4, 6} {
		delete(c.files, seq)
	}
	hasProblems(t, c, "incomplete", "[false,false,false]",
		"rounds 1-2: landed files seq 2-4 are missing", "round 3: landed file seq 6 is missing")
}

func TestAClaimedWindowIsNeverCountedThrough(t *testing.T) {
	c := new(conversation).transcript().editedRound(func(h *sessionflow.Header) { h.ThroughSeq = math.MaxInt64 })
	hasProblems(t, c, "incomplete", "[false]", "round 1: landed files seq 2-9223372036854775807 are missing")
}

func TestAnAlteredFileFailsOnlyItsOwnRound(t *testing.T) {
	c := threeRounds(sound)
	c.files[3] += "\n"
	hasProblems(t, c, "mismatch", "[true,false,true]", "round 2: the input digest does not match the landed files")
}

func TestAnUndecodableFileIsNotLoaded(t *testing.T) {
	c := threeRounds(sound)
	c.files[1], c.files[2] = "", "[]\n"
	hasProblems(t, c, "incomplete", "[false,true,true]",
		"file seq 1 of session s cannot be decoded: empty Session Data file",
		"file seq 2 of session s cannot be decoded: the first line is not a Session Data header",
		"round 1: landed files seq 1-2 are missing")
}

func TestAForkedRoundIsRefusedButListed(t *testing.T) {
	c := threeRounds(func(h *sessionflow.Header) { h.Previous = "0123456789abcdef" })
	first := c.view(t).get("rounds.0.digest")
	hasProblems(t, c, "mismatch", "[true,false,true]",
		`round 2 does not fold: sessionflow: round 2 names previous "0123456789abcdef", but the view's head is `+first,
		"round 2 names previous 0123456789ab, the round before is "+first[1:13]).
		has("talks.*.id", `["a","c"]`)
}

func TestARoundOfAnotherParserVerifiesAndDoesNotFold(t *testing.T) {
	c := threeRounds(func(h *sessionflow.Header) { h.Parser = "v2" })
	hasProblems(t, c, "incomplete", "[true,true,true]",
		`round 2 does not fold: sessionflow: round 2 was produced by parser "v2", the chain by "v1"; a chain is one interpretation`)
}

func TestAWindowThatSkipsASeqIsIncomplete(t *testing.T) {
	c := threeRounds(func(h *sessionflow.Header) { h.FromSeq++ })
	hasProblems(t, c, "incomplete", "[true,false,true]", "round 2 starts at seq 4, the round before ended at 2")
}

func TestFilesPastEveryRoundDoNotExist(t *testing.T) {
	c := new(conversation).transcript().round().transcript()
	c.files[3] = "junk"
	hasProblems(t, c, "verified", "[true]").has("files.*.format", `["sd","sf"]`)
}

func TestADocumentIsBuiltWhenNothingFolds(t *testing.T) {
	c := new(conversation).transcript().round()
	c.rounds[1] = ""
	const reason = "sessionflow: the round has no header"
	hasProblems(t, c, "mismatch", "[]", "round 1 does not read: "+reason, "round 1: "+reason).
		has("sessions", `[""]`).has("head", `{"round":0,"digest":""}`).has("files", "[]").has("summary.kinds", "{}")
	checkYAML(t, c.build(t))
}

func TestFilesAndRoundsListTheirTimes(t *testing.T) {
	c := new(conversation).file(`"kind":"journal","batch":"b"`, timed(5), "{}", timed(0), timed(2)).transcript("{}")
	c.editedRound(func(h *sessionflow.Header) { h.FromTime = "soon" }).view(t).
		has("files.*.from_time", "[2000,null,0]").has("files.*.through_time", "[5000,null,null]").
		has("files.*.run", `["b",null,null]`).has("files.*.stream", `[null,"main",null]`).
		has("files.*.lines", "[6,3,2]").has("rounds.0.previous", "null")
}
