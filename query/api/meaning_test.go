package api

import "testing"

func TestOnlyColorCodesLeaveAText(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[1;31m1 failed\x1b[0m, \x1b[38:5:2m41\x1b[m\x1b[K passed\x1b(B": "1 failed, 41 passed",
		"\x1b[?25l\x1b[2K\x1b[1Gclipped \x1b[38;5":                           "clipped ",
		"\x1b]0;rm -rf x \x1b[rm [31m":                                       "\x1b]0;rm -rf x \x1b[rm [31m",
	} {
		if got := Uncolored(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
