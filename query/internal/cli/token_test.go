package cli

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"
)

func makeToken(t *testing.T, args ...string) (made madeToken) {
	t.Helper()
	stdout, stderr, exit := parley(t, slices.Concat([]string{"token", "new", "--json"}, args)...)
	if exit != 0 {
		t.Fatalf("%q: exit %d: %s", args, exit, stderr)
	}
	check(t, json.Unmarshal([]byte(stdout), &made))
	return made
}

func TestANewSecretIsPrintedOnceAndItsEntryHasOnlyItsDigest(t *testing.T) {
	stdout, stderr, exit := parley(t, "token", "new")
	secret := regexp.MustCompile(`(?m)^  (\w{32,})$`).FindStringSubmatch(stdout)[1]
	if exit != 0 || strings.Count(stdout+stderr, secret) != 1 || secret == makeToken(t).Secret {
		t.Errorf("exit %d: %s%s", exit, stdout, stderr)
	}
	wantInOrder(t, stdout, secret, "tokens:\n", fmt.Sprintf("sha256: %x", sha256.Sum256([]byte(secret))))
}

func TestAnEntryKeepsAnyName(t *testing.T) {
	for _, name := range []string{
		"ann@example.com", "null", "007", "true", "*", "a: b", "# x", "}, {name: x", `it's "q" \`, "“curly”", "two\nlines", "a\u00a0b", "a\u2028b", "\x1b[2J",
		"名前 😀", "- x", "&a !b", "secret: x", "${HOME}", strings.Repeat("long ", 60) + "end",
	} {
		args := []string{"--can", "push, usage", "--service", "Claude Code", "--services", "*"}
		glob := strings.NewReplacer(",", "", `"`, "", "\n", "").Replace(name)
		made := makeToken(t, append(args, "--instances", glob, "--", name)...)
		var file struct {
			Tokens []struct {
				Name                     string
				Can, Services, Instances []string
			}
		}
		check(t, yaml.Unmarshal([]byte("tokens:\n"+made.Entry), &file))
		got := file.Tokens[0]
		if got.Name != name || fmt.Sprint(got.Can, got.Services, got.Instances) != "[push usage] [Claude Code *] ["+glob+"]" || strings.ContainsAny(made.Entry, "\n\x1b") {
			t.Errorf("%q gave %s, which reads as %+v", name, made.Entry, got)
		}
	}
}

func TestAnExpiryIsADateATimeOrASpan(t *testing.T) {
	now := time.Date(2030, 1, 15, 12, 0, 0, 5e8, time.UTC)
	for text, want := range map[string]string{
		"2030-06-30": "2030-06-30", "2030-06-30T17:00:00+02:00": "2030-06-30T15:00:00Z", "12h": "2030-01-16",
		"90d": "2030-04-15T12:00:00Z", "2 weeks": "2030-01-29T12:00:00Z", "6mo": "2030-07-15T12:00:00Z", "1y": "2031-01-15T12:00:00Z",
		"2030-01-15": "", "0d": "", "-1d": "", "90": "", "3m": "", "06/07/2030": "", "2030-02-30": "", "": "",
	} {
		if got, err := expiry(text, now); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestATokenIsNotMadeWiderThanWasMeant(t *testing.T) {
	for line, want := range map[string]string{
		"new --instances=": "--instances has an empty", "new --services a,": "--services has an empty", "new --can=": "--can has an empty",
		"new --name=": "--name has an empty", "new --expires=": "--expires", "new --can write": "push, read, reveal and usage",
		"new ci --can push read": "one name", "new a --name b": "one name", "new \xff": "UTF-8",
		"chek tokens.yaml": "parley token check", "": "parley token new", "check": "FILE is missing",
	} {
		wantFailure(t, exitUsage, strings.Fields("token "+line), want)
	}
}

func TestACheckNamesEveryMistakeAndNoSecret(t *testing.T) {
	sound := "tokens:\n" + makeToken(t, "fine", "--expires", "15d").Entry + "\n" + makeToken(t, "soon", "--expires", "13d").Entry + "\n" +
		"  - {name: old, secret: HUSH-1, can: [read], expires: 2020-01-01}\n"
	rules := "rules:\n  - {group: leads, can: [read], reach: team}\n"
	f := func(text string, exit int, wants ...string) {
		t.Helper()
		path := filepath.Join(t.TempDir(), "tokens.yaml")
		check(t, os.WriteFile(path, []byte(text), 0o600))
		onStandardInput(t, text)
		for _, name := range []string{path, "-"} {
			stdout, stderr, got := parley(t, "token", "check", name)
			if got != exit || strings.Contains(stdout+stderr, "HUSH") || strings.Contains(stdout, "fine") {
				t.Errorf("exit %d, want %d: %s%s", got, exit, stdout, stderr)
			}
			wantInOrder(t, stdout+stderr, wants...)
		}
	}
	f(sound+rules, 0, `"soon" at line 3 expires soon`, `"old" at line 4 expired`, `"old" at line 4 has its secret in clear`, "3 tokens and 1 rule")
	f(sound+"  - {name: a, secret: HUSH-2, can: [write]}\n  - {name: b, secret:HUSH-3, can: [read]}\n  - {name: c, sha256: HUSH-4, can: [read]}\n"+
		"  - {name: d, secret: x, can: [read], expires: HUSH-5}\n  - HUSH-6\n"+rules+"  - {group: g, can: [read], reach: everyone}\n",
		exitFailure, "line 5", "line 6", "line 7", "line 8", "line 9", "line 12", "6 mistakes")
	f(sound+"  - {name: a, secret: \"HUSH-2, can: [read]}\n", exitFailure, "line 5")
	f(sound+"  - {name: a, secret: *HUSH-2, can: [read]}\n", exitFailure, "mistake")
	f("HUSH-1\n", exitFailure, "mistake")
	f("", exitFailure, "mistake")
	wantFailure(t, exitFailure, []string{"token", "check", filepath.Join(t.TempDir(), "absent")}, "absent")
}

func TestAPeopleFileIsCheckedAsQueryReadsIt(t *testing.T) {
	const file = "people:\n  - {name: ann, instances: [ann@*]}\n  - {name: bob, left: true}\n"
	onStandardInput(t, file)
	if stdout, stderr, exit := parley(t, "people", "check", "-"); exit != 0 || !strings.Contains(stdout, "people: 2; marked as left: 1") {
		t.Errorf("exit %d: %s%s", exit, stdout, stderr)
	}
	onStandardInput(t, file+"  - {name: Ann, left: true}\n")
	wantFailure(t, exitFailure, []string{"people", "check", "-"}, `line 4: "Ann" is given twice`)
}
