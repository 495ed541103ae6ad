package human_test

import (
	"testing"

	"parley/query/internal/cli/human"
)

func TestFiguresAreWrittenForPeople(t *testing.T) {
	for _, c := range [][2]string{
		{human.Number(-1234567), "-1,234,567"},
		{human.Count(1, "provider body"), "1 provider body"},
		{human.Count(2048, "provider body"), "2,048 provider bodies"},
		{human.Count(0, "data file"), "0 data files"},
		{human.Size(1), "1 byte"},
		{human.Size(1023), "1,023 bytes"},
		{human.Size(5 << 10), "5.0 KiB"},
		{human.Size(48 << 20), "48 MiB"},
		{human.Elapsed(1500), "1.5s"},
		{human.Elapsed(90 * 60_000), "1h 30m"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
