package find

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"parley/shared/secrets/secretstest"
)

func finds(t rapid.TB, input, text string) bool {
	t.Helper()
	value, err := ParseValue([]byte(input))
	if err != nil {
		t.Fatalf("%q: %v", input, err)
	}
	spelled, _ := json.Marshal(text)
	return value.In(spelled)
}

func TestAValueIsFoundHoweverItWasPiped(t *testing.T) {
	for _, key := range []string{secretstest.GitHub("a"), secretstest.Random("b", 22) + "==", "correct horse/staple"} {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(key + "\r\n")
		for _, input := range []string{
			key, key + "\n", key + "\r\n\r\n", "\ufeff" + key, wide, " \"" + key + "\" \n", "'" + key + "'", "“" + key + "”\u00a0", "`" + key + "`\u200b",
			"export GH=\"" + key + "\"", "db_password = " + key, `  "apiKey": "` + key + `",`, "Authorization: Bearer " + key,
		} {
			if !finds(t, input, "x"+key+"y") || !finds(t, input, "?q="+url.QueryEscape(key)) || finds(t, input, key[:len(key)-1]+"~") {
				t.Errorf("%q does not find exactly %q", input, key)
			}
		}
	}
}

func TestAnyValueIsFoundInJSONAndInAURL(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const around = `[ -~]{0,3}`
		value := rapid.StringMatching(`[!-~é]{0,5}[a-z]{8}[ -~é]{0,5}`).Draw(t, "value")
		if _, err := ParseValue([]byte(value)); err != nil {
			t.Skip()
		}
		before, after := rapid.StringMatching(around).Draw(t, "before"), rapid.StringMatching(around).Draw(t, "after")
		for _, spelled := range []string{value, url.QueryEscape(value)} {
			if !finds(t, value, before+spelled+after) {
				t.Fatalf("not found in %q", before+spelled+after)
			}
		}
	})
}

func TestAPrivateKeyIsFoundByAnyOfItsLines(t *testing.T) {
	// Every OpenSSH key of a kind has the same first line.
	asSSH := func(key string) string {
		return strings.Replace(key, "-----\n", "-----\nb3BlbnNzaC1rZXktdjE"+strings.Repeat("A", 51)+"\n", 1)
	}
	key := secretstest.PrivateKey("a")
	inJSON, _ := json.Marshal(map[string]string{"private_key": key})
	for _, input := range []string{key, strings.ReplaceAll(key, "\n", "\r\n"), strings.ReplaceAll(key, "\n", " "), strings.ReplaceAll(key, "\n", ""), string(inJSON), asSSH(key)} {
		for _, text := range []string{key, strings.ReplaceAll(key, "\n", "\n+"), strings.ReplaceAll(key, "\n", "\r\n  7→"), key[:100], key[200:]} {
			if !finds(t, input, text) {
				t.Errorf("%q is not found in %q", input, text)
			}
		}
		if finds(t, input, asSSH(secretstest.PrivateKey("b"))) {
			t.Errorf("%q is found in another key", input)
		}
	}
}

func TestAnInputThatWouldMisleadIsRefusedAndNotQuoted(t *testing.T) {
	for input, want := range map[string]string{
		" \r\n":                           "no value",
		"'HUSH567'\n":                     "fewer than 8",
		"DB_PASSWORD=HUSH":                "fewer than 8",
		"HUSH-first\nHUSH-second":         "several lines",
		"[secret: HUSH-pat 3f9a]":         "a marker",
		"H\x00U\x00S\x00H\x00":            "not text",
		strings.Repeat("HUSH", 2e4):       "over 64 KiB",
		"HUSH " + secretstest.GitHub("a"): "amid other text",
	} {
		if _, err := ParseValue([]byte(input)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "HUSH") {
			t.Errorf("%.40q: got %v, want %q", input, err, want)
		}
	}
}
