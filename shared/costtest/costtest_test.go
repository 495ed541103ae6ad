package costtest_test

import (
	"bytes"
	"crypto/sha256"
	"testing"

	"parley/shared/costtest"
)

// verdict notes a failure in place of ending the test.
type verdict struct {
	testing.TB
	failed bool
}

func (v *verdict) Fatalf(string, ...any) { v.failed = true }

var kept []byte

func TestOnlyACostBeyondTheInputsSizeFails(t *testing.T) {
	input := costtest.Stretch([]byte("[1,2]"), 1, 2)
	if len(input) < 256<<10 || !bytes.HasPrefix(input, []byte("[1,1,")) || !bytes.HasSuffix(input, []byte("1,1,2]")) {
		t.Fatalf("stretched to %d bytes, %.10s…", len(input), input)
	}
	check := func(name string, size int, fails bool, run func()) {
		v := &verdict{TB: t}
		if costtest.Check(v, size, 2, run); v.failed != fails {
			t.Errorf("%s: failed is %v, want %v", name, v.failed, fails)
		}
	}
	check("one copy", len(input), false, func() { kept = bytes.Clone(input) })
	check("eight copies", len(input), true, func() { kept = bytes.Repeat(input, 8) })
	check("endless hashing", 1, true, func() {
		for total := 0.0; total < 0.3; {
			_, work := costtest.Measure(func() { sha256.Sum256(input) })
			total += work.Seconds()
		}
	})
}
