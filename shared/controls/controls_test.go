package controls

import "testing"

func TestOnlyColoursAndMovementsLeaveAText(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[1;31m1 failed\x1b[0m, \x1b[38:5:2m41\x1b[m\x1b[K passed\x1b(B": "1 failed, 41 passed",
		"\x1b[?25l\x1b[2K\x1b[1Gclipped \x1b[38;5":                           "clipped ",
		"\x1b]0;rm -rf x \x1b[rm [31m":                                       "\x1b]0;rm -rf x \x1b[rm [31m",
	} {
		if got := Readable(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestAMovementIsNoColour(t *testing.T) {
	if got := Uncoloured("mi\x1b[01;31m\x1b[Kgration\x1b[1Gdone"); got != "migration\x1b[1Gdone" {
		t.Errorf("got %q", got)
	}
}
