package secrets_test

import (
	"strings"
	"testing"

	"parley/shared/secrets"
	"parley/shared/secrets/secretstest"
)

func TestARulesFileAddsPatternsAndExceptions(t *testing.T) {
	known, other, aws := secretstest.GitHub("known"), secretstest.GitHub("other"), secretstest.AWS("")
	file := `
rules:
  - name: acme
    pattern: |
      \bacme_[0-9a-f]{8}\b
  - {name: pin, pattern: '(?i)pin: *(?P<secret>\d{6})'}
  - {name: card, pattern: '\b\d{4}( \d{4}){3}\b'}
  - {name: wide, pattern: 'pw=(?P<secret>\S+)'}
exceptions:
  - fingerprint: ` + fingerprint(known) + `
  - pattern: '^acme_0+$'
  - rule: aws-access-token
`
	text := strings.Join([]string{known, other, aws, "acme_00000000", "acme_12ab34cd", "PIN: 123456", "1111 2222 3333 4444", "pw=abc"}, ", ")
	want := strings.Join([]string{
		known, marker("github-pat", other), aws, "acme_00000000", marker("acme", "acme_12ab34cd"), "PIN: " + marker("pin", "123456"),
		marker("card", "1111 2222 3333 4444"), "pw=" + marker("wide", "abc"),
	}, ", ")
	ids := map[string]bool{}
	for _, saved := range []string{file, "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n") + "# a comment"} {
		rules, err := secrets.Parse([]byte(saved))
		if err != nil {
			t.Fatal(err)
		}
		if got := rules.MaskText(text); got != want || rules.MaskText(got) != got {
			t.Errorf("got %s\nwant %s\nand masked again %s", got, want, rules.MaskText(got))
		}
		ids[rules.ID()] = true
	}
	none, _ := secrets.Parse([]byte("rules: []"))
	if len(ids) != 1 || ids[none.ID()] || none.ID() != secrets.Default().ID() {
		t.Errorf("an id must follow the meaning of the file: %v, %s, %s", ids, none.ID(), secrets.Default().ID())
	}
}

func TestMistakesInARulesFile(t *testing.T) {
	for file, want := range map[string]string{
		"":                                      "the file is empty",
		"rule: []":                              `unknown key "rule"`,
		"rules: x":                              "with a list",
		"rules:\n- {name: a, pattern: 'HUSH('}": "line 2: the pattern is not a regular expression of Go: missing closing )",
		"rules:\n- {name: a, pattern: '\\QHUSH'}":      "not a regular expression",
		"rules:\n- {name: a, pattern: \"\\bHUSH\"}":    "single quotes",
		"rules:\n- {name: a, pattern: [HUSH]}":         "single quotes",
		"rules:\n- {name: a, pattern: 'H*'}":           "matches an empty text",
		"rules:\n- {name: a, pattern: ^HUSH$}":         "^ and $ do not match",
		"rules:\n- {name: a, pattern: /HUSH/i}":        "leave out the slashes",
		"rules:\n- {name: a, pattern: \"\\wHUSH\"}":    "single quotes",
		"rules:\n- {name: a}":                          "the pattern is missing",
		"rules:\n- {name: 'a\"', pattern: HUSH}":       "name must be",
		"rules:\n- {name: jwt, pattern: HUSH}":         "a rule named jwt already",
		"exceptions:\n- fingerprint: 3f9a":             "want all 16 digits",
		"exceptions:\n- rule: HUSH":                    "no rule has that name",
		"exceptions:\n- HUSH":                          "want the keys fingerprint, pattern, rule",
		"exceptions:\n- {rule: jwt, pattern: '^HUSH'}": "just one of",
	} {
		if _, err := secrets.Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "HUSH") {
			t.Errorf("%q: got %v, want %q and none of the file's text", file, err, want)
		}
	}
}
