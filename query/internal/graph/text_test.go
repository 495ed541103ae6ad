package graph

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"parley/query/internal/access"
)

func TestATextReadsAsIfTheLibraryHadWrittenIt(t *testing.T) {
	b := &budget{shared: access.NewMemoryLimiter(minBudget), limit: minBudget}
	if err := b.reserve(t.Context(), b.limit); err != nil {
		t.Fatal(err)
	}
	c := &call{budget: b, codec: newCodec(), placeholders: newPlaceholders()}
	all := []string{"", "\"\\\n\x00<\u2028"}
	// Each of these meets the end of a block at each of its bytes.
	for _, piece := range []string{"😀é", "😀\x80\x80", "\xf0\x9f\x98a", "\x80\x80\x80\x80\x80"} {
		for before := range len(piece) + 1 {
			all = append(all, strings.Repeat("a", blockBytes-before)+piece)
		}
	}
	for _, text := range all {
		held, valid, err := (&field{call: c}).add(func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		})
		if err != nil || valid != utf8.ValidString(text) {
			t.Fatalf("%q: valid is %t; %v", text[max(len(text)-8, 0):], valid, err)
		}
		var out bytes.Buffer
		data, _ := json.Marshal([]*placeholder{held, held})
		if err := (Answer{data: data, placeholders: c.placeholders}).Write(&out); err != nil {
			t.Fatal(err)
		}
		var got struct{ Data [2]string }
		if want := string([]rune(text)); json.Unmarshal(out.Bytes(), &got) != nil || got.Data != [2]string{want, want} || !utf8.Valid(out.Bytes()) {
			t.Errorf("%q is written as %q", text[max(len(text)-8, 0):], out.Bytes()[max(out.Len()-40, 0):])
		}
	}
}
