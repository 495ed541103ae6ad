package terminal

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestTypedInputEndsAtEnterUnlessAPasteGoesOn(t *testing.T) {
	f := func(want string, wantErr error, reads ...string) {
		t.Helper()
		var in []io.Reader
		for _, read := range reads {
			in = append(in, strings.NewReader(read))
		}
		if got, err := readTyped(io.MultiReader(in...)); string(got) != want || !errors.Is(err, wantErr) {
			t.Errorf("%q: got %q, %v", reads, got, err)
		}
	}
	f("ab\r", nil, "x\x15", "a", "é\x7f", "b", "\r", "later")
	f("a\rb\r", nil, "a\rb\r")
	f("-----BEGIN\ra\r-----END\r", nil, "-----BEGIN\r", "a\r", "-----END\r", "later")
	f("a", nil, "a\x04", "later")
	f("", ErrInterrupted, "a\x03")
}
