package view_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"parley/query/internal/view"
	"parley/shared/costtest"
	"parley/shared/format/sessionflow"
	"parley/shared/sample"
)

// retained returns the document, and how much the heap has grown by it.
func retained(build func() *view.Document) (*view.Document, int64) {
	before := costtest.LiveBytes()
	doc := build()
	grown := costtest.LiveBytes() - before
	runtime.KeepAlive(build)
	return doc, grown
}

func TestAStructureIsUnderAQuarterOfItsFilesAndSizeIsCloseToTheHeap(t *testing.T) {
	costtest.SkipIfShort(t)
	c := sample.Typical(sample.Options{}, 0.3)
	s := sourcesOf(c)
	for _, whole := range []bool{true, false} {
		doc, heap := retained(func() *view.Document { return s.mustBuild(t, whole) })
		t.Logf("whole %t: Size is %d and the heap grew by %d, for %d bytes of files", whole, doc.Size(), heap, c.Size())
		if ratio := float64(doc.Size()) / float64(heap); ratio < 0.9 || ratio > 1.15 {
			t.Error("Size is far from the heap's growth")
		}
		if !whole && heap > int64(c.Size())/4 {
			t.Error("the structure is over a quarter of its files")
		}
	}
}

// manyBytes is the size of what many returns.
const manyBytes = 512 << 10

// many returns a run of elements, each given its number.
func many(format, separator string) string {
	var all []string
	for size := 0; size < manyBytes; size += len(all[len(all)-1]) + 1 {
		all = append(all, strings.ReplaceAll(format, "#", fmt.Sprint(len(all))))
	}
	return strings.Join(all, separator)
}

func oneRecord(record string) *conversation {
	return new(conversation).transcript(record).round(node("t", "talk", ""), node("s", "message.external", "t", ref("1/1")))
}

func TestEmptyRecordsAndPartsTakeLittleMemory(t *testing.T) {
	costtest.SkipIfShort(t)
	for name, c := range map[string]*conversation{
		"records": oneRecord(many("{}", "\n")),
		"parts":   oneRecord(holding(many("{}", ","))),
	} {
		s := c.sources(t)
		for _, whole := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " whole ", whole), func(t *testing.T) {
				costtest.Check(t, len(s.files[0].Body), 4, func() { s.mustBuild(t, whole) })
			})
		}
	}
}

// Each of these takes several times its bytes. A builder must refuse it when given less
// than it retains, having allocated no more than a few times what it was given.
func TestWhatOutgrowsItsFilesIsCounted(t *testing.T) {
	costtest.SkipIfShort(t)
	frames := func(format string) *conversation {
		return new(conversation).transcript(says("hi")).round(strings.Split(many(format, "\n"), "\n")...)
	}
	for name, c := range map[string]*conversation{
		"short records": oneRecord(many(`{"parts":[{}]}`, "\n")),
		"short parts":   oneRecord(holding(many(`{"data":0}`, ","))),
		"tool uses":     oneRecord(holding(many(`{"k":"call","id":"#"}`, ","))),
		"flags":         oneRecord(`{"flags":[` + many(`""`, ",") + `]}`),
		"dropped":       oneRecord(`{"dropped":[` + many(`0`, ",") + `]}`),
		"changes":       new(conversation).file(`"kind":"changes"`, holding(many(`{"k":"data","data":{"schema":"changes/1","id":"#"}}`, ","))).round(),
		"nodes":         frames(node("#", "x", "")),
		"talks":         frames(node("#", "talk", "")),
		"streams":       frames(node("#", "stream", "")),
		"relations":     frames(relation("#", "x", "a", "b")),
		"holes":         everyRoundLacksEveryOtherFile(200),
	} {
		t.Run(name, func(t *testing.T) {
			s := c.sources(t)
			doc, heap := retained(func() *view.Document { return s.build(t) })
			if doc.Size() < heap*2/3 {
				t.Errorf("Size is %d, and the heap grew by %d", doc.Size(), heap)
			}
			if _, err := s.buildWith(view.NewBuilder(s.hide, heap*2/3), true); !errors.Is(err, view.ErrTooLarge) {
				t.Errorf("given two thirds of the %d bytes that it retains: %v", heap, err)
			}
			if _, err := s.buildWith(view.NewBuilder(s.hide, heap*4), true); err != nil {
				t.Errorf("given four times the %d bytes that it retains: %v", heap, err)
			}
			if len(s.rounds[0].Body) < manyBytes {
				costtest.Check(t, manyBytes, 4, func() { _, _ = s.buildWith(view.NewBuilder(s.hide, 128<<10), true) })
			}
		})
	}
}

func TestWhatSwellsOnlyWhileItIsReadIsCountedToo(t *testing.T) {
	costtest.SkipIfShort(t)
	for name, c := range map[string]*conversation{
		"attrs":    new(conversation).round(node("n", "x", "", `"attrs":{"a":[`+many("100", ",")+`]}`)),
		"a change": oneRecord(holding(observed("changes/1", "u", "u", `"changes":[`+many("{}", ",")+`]`))),
	} {
		s := c.sources(t)
		costtest.Check(t, manyBytes, 16, func() {
			if _, err := s.buildWith(view.NewBuilder(s.hide, 2<<20), false); !errors.Is(err, view.ErrTooLarge) {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}

func everyRoundLacksEveryOtherFile(count int) *conversation {
	c := new(conversation)
	for range count {
		c.transcript().transcript()
		delete(c.files, c.seq)
	}
	for range count {
		c.editedRound(func(h *sessionflow.Header) { h.FromSeq = 1 })
	}
	return c
}
