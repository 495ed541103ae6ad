package view_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"parley/query/internal/view"
	"parley/query/internal/withhold"
	"parley/shared/sample"
)

// reread returns the files that a page needs, as the service reads them.
func (s sources) reread(page *view.Page) (files []*view.Data) {
	for _, src := range s.files {
		if page.Missing.AnyIn(src.Number) {
			files = append(files, (&view.Builder{Hide: s.hide}).ReadStructure(src, page.Missing))
		}
	}
	return files
}

func writePage(t tester, page *view.Page, files []*view.Data) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := page.Write(context.Background(), &out, files); err != nil {
		t.Fatalf("%v", err)
	}
	return out.Bytes()
}

// checkPages checks that the structure gives the outline and the first trees as the whole
// document does. Every conversation of these tests goes through it.
func (s sources) checkPages(t tester, whole *view.Document, trees int) {
	t.Helper()
	structure := s.structure(t)
	same := func(want, got *view.Page) []byte {
		text := writePage(t, want, nil)
		if other := writePage(t, got, s.reread(got)); !bytes.Equal(other, text) {
			t.Fatalf("the structure gives\n%.2000s\nand the whole document\n%.2000s", other, text)
		}
		return text
	}
	var outline struct{ Talks, Loose []struct{ ID string } }
	if err := json.Unmarshal(same(whole.Outline(0, trees, nil), structure.Outline(0, trees, nil)), &outline); err != nil {
		t.Fatalf("%v", err)
	}
	for _, root := range append(outline.Talks, outline.Loose[:min(trees, len(outline.Loose))]...) {
		want, err := whole.Talk(view.TalkQuery{ID: root.ID})
		got, other := structure.Talk(view.TalkQuery{ID: root.ID})
		if err != nil || other != nil {
			t.Fatalf("the tree of %s: %v, %v", root.ID, err, other)
		}
		same(want, got)
	}
}

func TestAStructureGivesTheSamePagesAndItsOutlineWithoutAFile(t *testing.T) {
	for _, c := range append(sample.Demo(time.Unix(1_800_000_000, 0)), sample.Typical(sample.Options{Bodies: sample.UnjoinedBodies}, 0.03)) {
		for _, names := range []string{"", "system_prompt,tool_schemas"} {
			s := sourcesOf(c)
			s.hide, _ = withhold.ParseNames(names)
			s.checkPages(t, s.build(t), 1000)
			if missing := s.structure(t).Outline(0, 0, nil).Missing.Len(); missing > 0 {
				t.Errorf("the outline of %s lacks %d records", c.ID, missing)
			}
		}
	}
}

func TestAPageIsNotWrittenWithoutItsText(t *testing.T) {
	files := func(text string) sources {
		return new(conversation).transcript(says(text)).round(node("t", "talk", ""), node("s", "thinking", "t", ref("1/1"))).sources(t)
	}
	page, err := files("mine").structure(t).Talk(view.TalkQuery{ID: "t"})
	if err != nil {
		t.Fatal(err)
	}
	corrupt := files("mine")
	corrupt.files[0].Body, corrupt.files[0].Err = nil, io.ErrUnexpectedEOF
	for name, given := range map[string][]*view.Data{"no file": nil, "another file": files("other").reread(page), "a corrupt file": corrupt.reread(page)} {
		var out bytes.Buffer
		if err := page.Write(t.Context(), &out, given); err == nil || !strings.Contains(err.Error(), "seq 1 row 1") || out.Len() > 0 {
			t.Errorf("with %s: %v after %q", name, err, &out)
		}
	}
}
