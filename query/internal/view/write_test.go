package view_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"parley/query/internal/view"
	"parley/shared/format/strictjson"
	"parley/shared/sample"
)

func awkwardText() *rapid.Generator[string] {
	fragment := rapid.OneOf(rapid.StringN(0, 2, -1), rapid.SampledFrom([]string{
		"0", "1", "12", "2026", "-01", "e", "E", "_", ".", "x", "0x", "0o", "0b", "T00:00:00Z", "inf", "true", "No", "null",
		" ", "\t", "\n", "\r", ":", "#", "-", "+", "?", ",", "~", "=", "<<", "'", `"`, `\`, "[", "}", "!", "&", "*", "|", "%", "---",
		"\x00", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\uffff", "😀", strings.Repeat("k", 1100),
	}))
	return rapid.Map(rapid.SliceOfN(fragment, 0, 4), func(parts []string) string { return strings.Join(parts, "") })
}

func drawJSON(t *rapid.T, depth int) string {
	text := func() string { return string(strictjson.AppendString(nil, awkwardText().Draw(t, "text"))) }
	kind := rapid.IntRange(0, min(1+depth, 3)).Draw(t, "kind")
	switch kind {
	case 0:
		return text()
	case 1:
		return rapid.SampledFrom([]string{"null", "true", "-0", "1.0", "1e2", "-1.5E+3", "18446744073709551616"}).Draw(t, "literal")
	}
	items := make([]string, rapid.IntRange(0, 3).Draw(t, "items"))
	for i := range items {
		if items[i] = drawJSON(t, depth-1); kind == 3 {
			items[i] = text() + ":" + items[i]
		}
	}
	return fmt.Sprintf([]string{"[%s]", "{%s}"}[kind-2], strings.Join(items, ","))
}

func TestYAMLReadsBackAsTheJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var records, frames []string
		for i, text := range rapid.SliceOfN(awkwardText(), 8, 8).Draw(t, "texts") {
			records = append(records, says(text))
			frames = append(frames, fmt.Sprintf(`node "id":"%d","kind":%s,"attrs":%s,%s`,
				i, strictjson.AppendString(nil, text), drawJSON(t, 4), ref(fmt.Sprintf("1/%d", i+1))))
		}
		c := new(conversation).transcript(records...).round(frames...)
		c.view(t).has("summary.state", `"verified"`)
		checkYAML(t, c.build(t))
	})
}

// yaml.v3 reads YAML 1.2, so what only 1.1 would misread is listed here.
func TestYAMLQuotesWhatEitherVersionWouldMisread(t *testing.T) {
	check := func(value, want string) {
		t.Helper()
		doc := new(conversation).round(node("n", "x", "", `"attrs":{"k":`+value+`}`)).build(t)
		if got := string(render(t, doc, view.YAML)); !strings.Contains(got, "\n- id: \"n\"\n  kind: x\n  at: 0\n  attrs:\n    k:"+want+"\nrelations: []\n") {
			t.Errorf("%s is not written as %s in\n%s", value, want, got)
		}
	}
	for _, s := range []string{"yes", "N", "oFF", "12:30", "1_000", "012", "12345e678901", "<<", "=", "2026-1-1", "1.0"} {
		check(`"`+s+`"`, ` "`+s+`"`)
	}
	for _, s := range []string{"asz.view", "00000001-0000-4000", "58f95b", "_conversations/c", "v1+idle=10m0s", "删除 a:b"} {
		check(`"`+s+`"`, " "+s)
	}
	check("1e2", " !!float 1e2")
	check("1.0e+2", " 1.0e+2")
	check("[[1,[]],{}]", "\n    - - 1\n      - []\n    - {}")
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func TestWritingStreamsInChunksAndStopsAtTheFirstFailure(t *testing.T) {
	doc := sourcesOf(sample.Large(sample.Options{}, 0.02)).build(t)
	for _, f := range []view.Format{view.JSON, view.YAML} {
		var sizes []int
		write := func(ctx context.Context, after func() error) error {
			sizes = nil
			return doc.Write(ctx, writerFunc(func(b []byte) (int, error) {
				sizes = append(sizes, len(b))
				return len(b), after()
			}), f)
		}
		if err := write(t.Context(), func() error { return nil }); err != nil || len(sizes) < 3 || slices.Max(sizes) > 256<<10 {
			t.Errorf("%v after chunks of %v", err, sizes)
		}
		if err := write(t.Context(), func() error { return io.ErrClosedPipe }); !errors.Is(err, io.ErrClosedPipe) || len(sizes) != 1 {
			t.Errorf("%v after %d chunks to a closed pipe", err, len(sizes))
		}
		ctx, cancel := context.WithCancel(t.Context())
		if err := write(ctx, func() error { cancel(); return nil }); !errors.Is(err, context.Canceled) || len(sizes) != 1 {
			t.Errorf("%v after %d chunks to a caller that left", err, len(sizes))
		}
	}
}

func TestManyGoroutinesWriteOneDocument(t *testing.T) {
	doc := sourcesOf(sample.Large(sample.Options{}, 0.002)).build(t)
	var (
		outputs [4]strings.Builder
		writers sync.WaitGroup
	)
	for i := range outputs {
		writers.Go(func() { _ = doc.Write(t.Context(), &outputs[i], view.Format(i%2)) })
	}
	writers.Wait()
	for i := range outputs {
		if outputs[i].String() != string(render(t, doc, view.Format(i%2))) {
			t.Errorf("writer %d gave other bytes", i)
		}
	}
}

// The round is sealed after it is mutated, so that it gets past its digest.
func FuzzAnyFilesGiveAValidDocument(f *testing.F) {
	e := newExchange()
	f.Add(strings.Join(e.transcript, "\n"), strings.Join(e.bodies, "\n"), strings.Join(e.frames, "\n"))
	f.Add(says("hi")+"\n"+holding(observed("changes/1", "u", "u", `"changes":[{"hunks":[{"lines":["+"]}]}]`)), "",
		node("t", "talk", "t", ref("1/1"))+"\n"+node("u", "tool", "t", ref("1/1/0"), refs("1/1", "1/2"))+"\n"+relation("r", "starts", "u", "t", "1/1"))
	f.Fuzz(func(t *testing.T, transcript, bodies, frames string) {
		c := (&conversation{hide: "system_prompt"}).transcript(transcript).bodies(bodies).round(strings.Split(frames, "\n")...)
		doc := c.build(t)
		if out := render(t, doc, view.JSON); !json.Valid(out) {
			t.Fatalf("not JSON: %s", out)
		}
		render(t, doc, view.YAML)
		if page, err := doc.Talk(view.TalkQuery{Seq: 1, Row: 1, Limit: 2}); err == nil {
			writePage(t, page, nil)
		}
	})
}
