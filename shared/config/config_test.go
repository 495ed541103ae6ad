package config_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"parley/shared/config"
)

// load returns the settings as text, or the error.
func load(t *testing.T, file string, args ...string) string {
	path := filepath.Join(t.TempDir(), "parley.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	fs := pflag.NewFlagSet("test", pflag.ContinueOnError)
	window, size := config.Count(16), 15*config.MiB
	fs.Var(config.Positive(&window), "read-window", "")
	fs.Var(&size, "max-file-bytes", "")
	hide, version := fs.String("hide", "", ""), fs.Bool("version", false, "")
	config.FileFlag(fs)
	t.Setenv("PARLEY_CONFIG", path)
	if err := fs.Parse(args); err != nil {
		return err.Error()
	}
	if err := config.Load(fs); err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%v|%v|%s|%v", window, size, *hide, *version)
}

func TestAFlagOutranksAVariableWhichOutranksTheFile(t *testing.T) {
	t.Setenv("PARLEY_READ_WINDOW", "2")
	t.Setenv("PARLEY_MAX_FILE_BYTES", "2KiB")
	t.Setenv("PARLEY_HIDE", "")
	t.Setenv("PARLEY_VERSION", "1.2")
	if got := load(t, "readWindow: 3\nmaxFileBytes: 3KiB\nhide: c\n", "--read-window=1"); got != "1|2 KiB|c|false" {
		t.Error(got)
	}
}

func TestFilesAsPeopleWriteThem(t *testing.T) {
	for file, want := range map[string]string{
		"":                        "16|15 MiB||false",
		"---\n# nothing\n":        "16|15 MiB||false",
		"readWindow:\nhide: []\n": "16|15 MiB||false",
		"\uFEFFreadWindow: 010\r\nhide:\r\n  - a\r\n  - b\r\nmaxFileBytes: 1 GiB": "10|1 GiB|a,b|false",
		"hide: a\nreadWindoe: 1":  `parley.yaml:2: unknown key "readWindoe"`,
		"read-window: 1":          "write it as readWindow",
		"version: true":           `unknown key "version"`,
		"readWindow: 0":           `parley.yaml:1: invalid value "0" for readWindow (--read-window): must be more than zero`,
		"hide: a\n---\nhide: b\n": "hide is given twice",
		"hide: {a: b}":            "hide (--hide) takes a plain value",
		"readWindow=1":            `want lines of the form "key: value"`,
		"a: b\n\tc: d":            "line 2",
	} {
		if got := load(t, file); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", file, got, want)
		}
	}
}

func TestABadVariableIsNamed(t *testing.T) {
	t.Setenv("PARLEY_MAX_FILE_BYTES", "15")
	if got := load(t, ""); !strings.HasPrefix(got, `PARLEY_MAX_FILE_BYTES: invalid value "15" for maxFileBytes`) {
		t.Error(got)
	}
}

func TestAMisspeltVariableIsNamed(t *testing.T) {
	t.Setenv("PARLEY_QUERY_SERVICE_HOST", "of Kubernetes")
	t.Setenv("PARLEY_readWindow", "3")
	if got := load(t, ""); got != "unknown variable PARLEY_readWindow; write it as PARLEY_READ_WINDOW, if that is what you mean" {
		t.Error(got)
	}
}

func TestValuesReadBackWhatTheyPrint(t *testing.T) {
	check := func(v pflag.Value, good map[string]string, bad ...string) {
		t.Helper()
		for text, want := range good {
			if err := v.Set(text); err != nil || v.String() != want || v.Set(want) != nil || v.String() != want {
				t.Errorf("%s %q: got %v, %v; want %s", v.Type(), text, v, err, want)
			}
		}
		for _, text := range append(bad, "", "-1", "x", "1e3", "99999999999999999999") {
			if v.Set(text) == nil {
				t.Errorf("%s %q was taken as %v", v.Type(), text, v)
			}
		}
	}
	check(new(config.Size), map[string]string{"0": "0", "15728640": "15 MiB", "15728641": "15728641 bytes", "1.5mib": "1536 KiB",
		"10MB": "10000000 bytes", "10M": "10000000 bytes", "10Mi": "10 MiB", "2 gi": "2 GiB", "15B": "15 bytes"},
		"1.5", "15", "1,5MB", "MiB", "9000000000GiB")
	check(new(config.Duration), map[string]string{"0": "0", "120": "2m", "0.5": "500ms", "90s": "1m30s", "30d": "30d", "1d12h": "36h", "1.5h": "1h30m", "36500d": "36500d", "1w": "7d", "5 Minutes": "5m", "1µs": "1µs"},
		"d", "-1d", "1d-1h", "1mo", "1d5", "999999d")
	check(new(config.Retention), map[string]string{"0": "0", "Never": "0", "90s": "1m30s", "2h": "2h", "30 days": "30d", "1w": "7d", "3min": "3min", "1h30m": "1h30min"},
		"30", "0.5", "3m", "3M", "1d3m", "3mo", "1y", "30d ago", "2026-03-10")
	check(new(config.Count), map[string]string{"0": "0", "16": "16"}, "1.5", "0x10")
}

func TestSeveralPathsFromEachSource(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"a": "", "b": "", "a,c": "", "list.yaml": `file: ["a,c", b]`} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ args, variable, want string }{
		{"--file a,c --file b", "a", "a,c|b"},
		{"--file x,y", "", "x,y"},
		{"--file=", "a", ""},
		{"", "a,c", "a,c"},
		{"--config list.yaml", "b, a,", "b|a"},
		{"", "a,missing", "a|missing"},
		{"--config list.yaml", "", "a,c|b"},
	} {
		t.Setenv("PARLEY_FILE", c.variable)
		var paths config.Paths
		fs := pflag.NewFlagSet("test", pflag.ContinueOnError)
		fs.Var(&paths, "file", "")
		config.FileFlag(fs)
		err := errors.Join(fs.Parse(strings.Fields(c.args)), config.Load(fs))
		if got := strings.Join(paths, "|"); err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
