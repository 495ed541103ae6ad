package cli

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"parley/shared/lifecycle"
)

func TestAListOfDeletionsIsReadAsItWasPrinted(t *testing.T) {
	want := []lifecycle.Deletion{
		{Service: " Claude “Code” ", Instance: "a\tb\r\n\x1b[2J\u202e\u0085", Conversation: `"\<é>😀`, Sessions: []string{"-"}},
		{Service: "s", Instance: "(every instance)", Sessions: []string{"only"}},
	}
	first, second := deletionLine(want[0]), deletionLine(want[1])
	if strings.ContainsAny(first, "\t\r\n\x1b\u202e\u0085") {
		t.Errorf("%q is not safe to show", first)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(first + "\r\n" + second + "\r\n")
	check(t, err)
	for _, text := range []string{first + "\n" + second, "\ufeff" + first + "\r\n\r\n\ufeff " + second + " \r\n", utf16} {
		if got, err := readDeletions(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}

func TestALineThatIsNoDeletionIsNamed(t *testing.T) {
	const good = `{"service":"s","instance":"i","conversation":"c","sessions":["d"]}`
	for line, want := range map[string]string{
		`{"service":"s","instance":"i"}`:                                `neither a "conversation" nor "sessions"`,
		`{"service":"s","conversation":"c"}`:                            `"instance" is missing`,
		`{"instance":"i","conversation":"c"}`:                           `"service" is missing`,
		`{"service":"s","instance":"i","conversations":"c"}`:            `unknown field "conversations"`,
		`{"service":"s","instance":"i","sessions":[""]}`:                "is empty",
		`{"service":"s","instance":"i","conversation":"c"}`:             `"sessions" is missing`,
		`{“service”:“s”}`:                                               "curly quotes",
		good[:30]:                                                       "cut short",
		good + good:                                                     "something follows",
		"--service s --conversation c":                                  "no deletion",
		strings.Replace(good, `"c"`, "\"\xe9\"", 1):                     "not UTF-8",
		strings.Replace(good, `d"]`, strings.Repeat("d", 4097)+`"]`, 1): "longer than 4096 bytes",
	} {
		list, err := readDeletions(strings.NewReader(good + "\n" + line + "\n"))
		if list != nil || err == nil {
			t.Fatalf("%.80q gives %q", line, list)
		}
		wantInOrder(t, err.Error(), "line 2: ", want)
	}
}
