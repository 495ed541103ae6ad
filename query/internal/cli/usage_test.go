package cli

import "testing"

func TestNoTextInACellIsAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"dev@laptop-2": "dev@laptop-2",
		"=1+1":         "'=1+1",
		"+1":           "'+1",
		"-1":           "'-1",
		"@SUM(A1)":     "'@SUM(A1)",
		"\t=1":         "'\t'=1",
		"\u200b=1":     "\u200b'=1",
		"a;=1":         "a;'=1",
		"a\n\"=1":      "a\n\"'=1",
	} {
		if got := escapeFormulas(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
