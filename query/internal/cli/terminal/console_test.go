package terminal

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestADocumentIsExactInAPipeAndEscapedOnATerminal(t *testing.T) {
	const document = "{\"a\":\"\u009b2J\x7f配置\"}"
	for terminal, want := range map[bool]string{false: document, true: `{"a":"\u009b2J\u007f配置"}` + "\n"} {
		var got strings.Builder
		c := &Console{Writer: &got, Terminal: terminal}
		check(t, c.CopyExact(strings.NewReader(document)))
		if got.String() != want {
			t.Errorf("terminal %t: got %q, want %q", terminal, got.String(), want)
		}
		if err := c.CopyExact(iotest.ErrReader(io.ErrUnexpectedEOF)); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("terminal %t: a cut document gave %v", terminal, err)
		}
	}
}

func TestATableAlignsWideTextAndFitsItsTerminal(t *testing.T) {
	tbl := &Table{Columns: []Column{{Title: "NAME"}, {Title: "N", Number: true, Spare: 2}, {Title: "SPARE", Spare: 1}, {Title: "TITLE"}}}
	tbl.Add("配置文件", "1,234", "x", "two\nlines\x1b")
	tbl.Add("a", "5", "y", strings.Repeat("long ", 20))
	var got strings.Builder
	check(t, tbl.Print(&Console{Writer: &got, Width: 44}))
	const want = `NAME          N  TITLE
配置文件  1,234  two lines\u001b
a             5  long long long long long l…
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestWrappedLinesFitAndLoseOnlySpaces(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "word", " ", "    ", "-", "--------", "配置", "é", "👍", "\x1b[2J", "\u009b"})
	rapid.Check(t, func(t *rapid.T) {
		line := SafeLine(strings.Join(rapid.SliceOfN(pieces, 0, 80).Draw(t, "pieces"), ""))
		limit := rapid.IntRange(MinTextWidth, 60).Draw(t, "limit")
		lines := Wrap(line, limit)
		for _, got := range append(lines, Shorten(line, limit)) {
			if Width(got) > limit {
				t.Fatalf("%q takes %d columns", got, Width(got))
			}
		}
		if got, want := strings.ReplaceAll(strings.Join(lines, ""), " ", ""), strings.ReplaceAll(line, " ", ""); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestTextIsPaintedOnlyWhereColorIsOn(t *testing.T) {
	for color, want := range map[bool]string{false: "ab", true: "\x1b[31ma\x1b[mb"} {
		c := &Console{Color: color}
		if got := c.Paint(Red, "a") + c.Paint(Plain, "b"); got != want {
			t.Errorf("color %t: got %q, want %q", color, got, want)
		}
	}
}

func TestProgressIsDrawnOnlyOnATerminal(t *testing.T) {
	for terminal, want := range map[bool]string{false: "", true: "\r█████░░░░░░░░░░░░░░░ 1 of 4\x1b[K\r\x1b[K"} {
		var got strings.Builder
		bar := &Progress{Console: &Console{Writer: &got, Terminal: terminal}}
		bar.Show(1, 4, "1 of 4")
		bar.Clear()
		if got.String() != want {
			t.Errorf("terminal %t: got %q, want %q", terminal, got.String(), want)
		}
	}
}
