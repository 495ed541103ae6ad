package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"parley/shared/config"
)

// loadSecrets returns the password, or the error.
func loadSecrets(t *testing.T, file string, args ...string) string {
	path := filepath.Join(t.TempDir(), "parley.yaml")
	fs := pflag.NewFlagSet("test", pflag.ContinueOnError)
	password := fs.String("store-password", "", "")
	for _, name := range []string{"store", "store-user", "store-api-key", "token", "read-token"} {
		fs.String(name, "", "")
	}
	config.FileFlag(fs)
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := fs.Parse(append(args, "--config", path)); err != nil {
		t.Fatal(err)
	}
	if err := config.Load(fs); err != nil {
		return strings.ReplaceAll(err.Error(), path, "FILE")
	}
	return *password
}

func TestAPlaceholderIsNoSecret(t *testing.T) {
	for _, secret := range []string{
		"${READ_TOKEN}", "${env:token}", "${T:-x}", "$TOKEN", "$read_token", "$readToken", "$(TOKEN)", "$(cat token)", "{{ x }}", "{{.Token}}",
		"<token>", "<your token here>", "%TOKEN%", "…", "team-${SUFFIX}", " $X\n",
		"SECRET", "__READ_TOKEN__", "`cat tok`", "op://vault/item/tok", "ENC[AES256_GCM,data:x]",
	} {
		for _, got := range []string{
			loadSecrets(t, "storePassword: '"+secret+"'"), loadSecrets(t, "", "--token", secret), loadSecrets(t, "", "--read-token", secret),
			loadSecrets(t, "", "--store-api-key", secret), loadSecrets(t, "", "--store", "https://me:"+strings.TrimSpace(secret)+"@es:9200"),
		} {
			if !strings.Contains(got, "is a placeholder") || strings.Contains(got, strings.TrimSpace(secret)) {
				t.Errorf("%q: got %q", secret, got)
			}
		}
	}
	for _, secret := range []string{"$uperb1", "pa$$word", "a${b}c", "$2a$10$abc", "<3you", "50%off%"} {
		if got := loadSecrets(t, "", "--store-password", secret); got != secret {
			t.Errorf("%q: got %q", secret, got)
		}
	}
	t.Setenv("PARLEY_STORE_PASSWORD", "$(PASSWORD)")
	if got := loadSecrets(t, ""); !strings.HasPrefix(got, "PARLEY_STORE_PASSWORD: the secret in storePassword (--store-password) is a placeholder") {
		t.Error(got)
	}
}

func TestAMistakeInAFileHasItsLineAndCauseAndNoSecret(t *testing.T) {
	for line, want := range map[string]string{
		"storePassword: *hunter2":              "line 3: a value that begins with * must be in quotes",
		"storePassword: &hunter2":              "line 3: a value that begins with & must",
		"storePassword: !hunter2":              "line 3: a value that begins with ! must",
		"storePassword: @hunter2":              "line 3: a value that begins with @ must",
		"storePassword: |hunter2":              "line 3: a value that begins with | must",
		"storePassword: !!int hunter2":         "FILE:3: storePassword (--store-password) takes a plain value",
		"storePassword: \"hunter2":             "line 3: found unexpected end of stream",
		"storePassword: [hunter2":              "line 3: did not find expected",
		"storePassword: hunter2: x":            "line 3: mapping values are not allowed",
		"storePassword: hunter2\x01":           "line 3: control characters",
		"storePassword: “hunter2”":             "line 3: it holds curly quotes",
		"storePassword: {{ hunter2 }}":         "line 3: it holds a placeholder",
		"storePassword:hunter2":                "line 3: could not find expected ':'",
		"storePassword hunter2: x":             "FILE:3: unknown key (not shown",
		"hunter2: x":                           "FILE:3: unknown key (not shown",
		"  storePassword:hunter2":              "line 2: its value runs on into a later line",
		"  storePassword hunter2":              "line 2: its value runs on into a later line",
		"```":                                  "line 3: it is the fence of a Markdown block",
		"\tstorePassword: hunter2":             "line 3: it is indented with a tab",
		"storePassword:\u00a0hunter2":          "line 3: it holds a no-break space",
		"storePassword: \u00a0hunter2":         "line 3: it holds a no-break space",
		"\u00a0\u00a0storePassword: hunter2":   "line 3: it holds a no-break space",
		"storePassword: hunter2\u00a0# a note": "line 3: it holds a no-break space",
	} {
		for _, end := range []string{"\n", "\r\n"} {
			got := loadSecrets(t, strings.Join([]string{"\ufeff# settings", "storeUser: me", line, "store: sqlite:a.db", ""}, end))
			if !strings.Contains(got, want) || strings.Contains(got, "hunter") {
				t.Errorf("%q: got %q, want %q", line, got, want)
			}
		}
	}
	for _, file := range []string{"storePassword: ab\u00a0\n", "storePassword:\tab\t\n", "\xff\xfe" + strings.Join(strings.Split("storePassword: ab\r\n", ""), "\x00") + "\x00"} {
		if got := loadSecrets(t, file); got != "ab" {
			t.Errorf("%q: got %q", file, got)
		}
	}
}
