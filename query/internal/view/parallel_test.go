package view_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"parley/query/internal/view"
	"parley/shared/panics"
	"parley/shared/sample"
)

// longTalks has talks of all sizes, up to more than a worker can hold.
func longTalks(t *testing.T) *view.Document {
	var frames []string
	for i, steps := range []int{1, 100, 0, 700, 3, 200, 700, 100, 2} {
		talk := fmt.Sprint("talk", i)
		frames = append(frames, node(talk, "talk", ""))
		for j := range steps {
			frames = append(frames, node(fmt.Sprint(talk, "/", j), "message.assistant", talk, ref("1/1")))
		}
	}
	return new(conversation).transcript(says(strings.Repeat("word ", 400))).round(frames...).build(t)
}

func TestTalksWrittenTogetherAreThoseWrittenAlone(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, doc := range []*view.Document{longTalks(t), sourcesOf(sample.Large(sample.Options{}, 0.02)).build(t)} {
		for _, processors := range []int{1, 3} {
			runtime.GOMAXPROCS(processors)
			var whole struct {
				Summary struct{ Talks int }
				Talks   []json.RawMessage
			}
			if err := json.Unmarshal(render(t, doc, view.JSON), &whole); err != nil || len(whole.Talks) != whole.Summary.Talks {
				t.Fatalf("%d of %d talks: %v", len(whole.Talks), whole.Summary.Talks, err)
			}
			for i, talk := range whole.Talks {
				var root struct{ ID string }
				var alone struct {
					Index int
					Talk  json.RawMessage
				}
				unreadable := json.Unmarshal(talk, &root)
				page, err := doc.Talk(view.TalkQuery{ID: root.ID, Limit: 1000})
				if err == nil {
					err = errors.Join(unreadable, json.Unmarshal(writePage(t, page, nil), &alone))
				}
				if err != nil || alone.Index != i || !bytes.Equal(alone.Talk, talk) {
					t.Fatalf("on %d processors, talk %d is not %s as written alone, at %d: %v", processors, i, root.ID, alone.Index, err)
				}
			}
		}
		checkYAML(t, doc)
	}
}

func TestAFailureAtAnyChunkReachesTheCaller(t *testing.T) {
	doc := longTalks(t)
	write := func(failAt int, fail func() error) (chunks int, err error) {
		err = panics.Catch(func() error {
			return doc.Write(t.Context(), writerFunc(func(b []byte) (int, error) {
				chunks++
				if chunks == failAt {
					return 0, fail()
				}
				return len(b), nil
			}), view.JSON)
		})
		return chunks, err
	}
	total, err := write(0, nil)
	if err != nil || total < 20 {
		t.Fatalf("%v after %d chunks", err, total)
	}
	for failAt := 1; failAt <= total; failAt++ {
		if chunks, err := write(failAt, func() error { return io.ErrClosedPipe }); !errors.Is(err, io.ErrClosedPipe) || chunks != failAt {
			t.Errorf("%v after %d chunks to a pipe that closed at %d", err, chunks, failAt)
		}
		// The message reaches the client, and the stack only the log.
		chunks, err := write(failAt, func() error { panic("broken") })
		p, ok := errors.AsType[*panics.Error](err)
		if !ok || p.Error() != "panic: broken" || !bytes.Contains(p.Stack, []byte("writerFunc.Write")) || chunks != failAt {
			t.Errorf("%v after %d chunks to a writer that panicked at %d", err, chunks, failAt)
		}
	}
}

// In YAML, each element of such a value is indented by hundreds of bytes.
func TestADeepValueIsWrittenInChunks(t *testing.T) {
	const depth, elements = 200, 5000
	members := make([]string, elements)
	for i := range members {
		members[i] = fmt.Sprintf(`"%d":0`, i)
	}
	attrs := `"attrs":` + strings.Repeat(`{"a":`, depth) + `{"list":[0` + strings.Repeat(",0", elements) + `],` + strings.Join(members, ",") + strings.Repeat("}", depth+1)
	// A worker writes the second talk.
	frames := []string{node("first", "talk", "", attrs), node("second", "talk", "", attrs)}
	for i := range 100 {
		frames = append(frames, node(fmt.Sprint(i), "message.assistant", "first", ref("1/1")))
	}
	doc := new(conversation).transcript(says("a")).round(frames...).build(t)
	total, largest := 0, 0
	err := doc.Write(t.Context(), writerFunc(func(b []byte) (int, error) {
		total, largest = total+len(b), max(largest, len(b))
		return len(b), nil
	}), view.YAML)
	if err != nil || total < 4*2*depth*elements || largest > 256<<10 {
		t.Errorf("%d bytes, of which %d at once: %v", total, largest, err)
	}
	checkYAML(t, doc)
}
