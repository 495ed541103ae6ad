package auth

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
)

const (
	flowA  = "  - {name: a, secret: aaa, can: [read]}\n"
	flowC  = "  - {name: c, secret: ccc, can: [read]}\n"
	blockB = "  - name: b\n    can: [read]\n    secret: bbb\n    services:\n      - team\n"
)

func firstSet() *tokenSet {
	return readTokens([]byte("tokens:\n"+flowA+flowC+"  - {name: r, secret: revoked, can: [read]}\n"+blockB), &tokenSet{})
}

func secretOf(t token) string {
	for _, secret := range []string{"aaa", "bbb", "ccc", "new", "revoked"} {
		if t.digest == sha256.Sum256([]byte(secret)) {
			return secret
		}
	}
	return "other"
}

// describe lists the secrets in force, and the suspended ones in brackets.
func describe(set *tokenSet) string {
	var found []string
	for _, t := range set.tokens {
		if t.suspended {
			found = append(found, "("+secretOf(t)+")")
		} else {
			found = append(found, secretOf(t))
		}
	}
	return strings.Join(found, " ")
}

func TestAMistakeDisablesOnlyTheEntriesThatItCouldWiden(t *testing.T) {
	between := func(old, mistake string) string {
		return "tokens:\n" + flowA + strings.Replace(blockB, old, mistake, 1) + flowC
	}
	const onlyB, all = "aaa ccc (bbb)", "(aaa) (ccc) (revoked) (bbb)"
	for _, c := range [][2]string{
		{between("services", "servces"), onlyB},
		{between("services", "Services"), onlyB},
		{between("services:", "services"), onlyB},
		{between("    services", "\tservices"), onlyB},
		{between("    services", "\u00a0\u00a0\u00a0\u00a0services"), onlyB},
		{between("    services", "services"), onlyB},
		{between("    services", "  services"), onlyB},
		{between("services:\n      - team", "  services:[team]"), onlyB},
		{between("\n      - team", ""), onlyB},
		{between("[read]", "[read"), onlyB},
		{between("name: b", `name: "b`), onlyB},
		{between("name: b", "name: *b"), onlyB},
		{between("name: b", "nam: [b"), onlyB},
		{between("- team", "- “team”"), onlyB},
		{between("  - name", "\t- name"), onlyB},
		{between("bbb", "${TOKEN}"), "aaa ccc"},
		{between("    services", "  - services"), "aaa (ccc) (bbb)"},
		{between("bbb", "aaa"), "ccc (aaa)"},
		{"tokens:\n" + flowA + "  # - {name: r, secret: revoked, can: [read]}\n  - {\n  - {name: n, secret: new, can: [read]}\n", "aaa new"},
		{"tokens:\n" + flowA + flowC + "old:\n  - {name: r, secret: revoked, can: [read]}\n", "aaa (ccc) (revoked)"},
		{"tokens:\n" + flowA + flowC + "<<<<<<< ours\n  - {name: r, secret: revoked, can: [read]}\n", "aaa (ccc) (revoked)"},
		{"version: 1\ntokens:\n" + flowA, "aaa"},
		{"{\"tokens\": [\n {name: a, secret: aaa, can: [read]},\n {name: b, secret: bbb can: [read]},\n {name: c, secret: ccc, can: [read]}\n]}\n", onlyB},
		{"tokns:\n" + flowA, all},
		{"tokens:\n", all},
		{"", all},
	} {
		set := readTokens([]byte(c[0]), firstSet())
		if got := describe(set); got != c[1] || set.broken == nil && set.disabled == nil {
			t.Errorf("%s\ngave %q, want %q, with %v %v", c[0], got, c[1], set.broken, set.disabled)
		}
	}
}

func TestNoSlipOfOneCharacterWidensAToken(t *testing.T) {
	for _, b := range []string{blockB, "  - {name: b, can: [read], secret: bbb, services: [team]}\n"} {
		file := "tokens:\n" + flowA + b
		var edits []string
		for i := range len(file) {
			edits = append(edits, file[:i]+file[i+1:]+flowC)
			for _, typed := range " \t\n-:,'\"[]{}&!|>x\u00a0" {
				edits = append(edits, file[:i]+string(typed)+file[i:]+flowC, file[:i]+string(typed)+file[i+1:]+flowC)
			}
		}
		for _, edit := range edits {
			set := readTokens([]byte(edit), firstSet())
			if slices.ContainsFunc(set.tokens, func(t token) bool {
				return !t.suspended && secretOf(t) == "bbb" && t.caller.Grant(Read, nil).AllowsService("other")
			}) {
				t.Errorf("this widens the token:\n%s", edit)
			}
			if messages := fmt.Sprint(set.broken, set.disabled); strings.Contains(messages, "bb") {
				t.Errorf("%s\ngave %s", edit, messages)
			}
		}
	}
}

func TestSoundEditsApplyWhole(t *testing.T) {
	for file, want := range map[string]string{
		"tokens: []": "",
		"tokens:\n- name: b\n  can: [read]\n  secret: bbb":                           "bbb",
		"tokens:\n" + strings.Replace(blockB, "team", `"*"`, 1):                      "bbb",
		"tokens:\n- &a {name: a, secret: aaa, can: [read]}\n- {<<: *a, secret: new}": "aaa new",
		"---\ntokens:\n- name: a\n  can: [read]\n  secret: aaa\u00a0\n---\n":         "aaa",
	} {
		if set := readTokens([]byte(file), firstSet()); describe(set) != want || set.broken != nil || set.disabled != nil {
			t.Errorf("%s\ngave %q, %v %v", file, describe(set), set.broken, set.disabled)
		}
	}
}

func TestNoSlipOfOneKeyWidensARuleOrKeepsATokenForEver(t *testing.T) {
	const file = "tokens:\n  - name: b\n    secret: bbb\n    can: [read]\n    expires: 2000-01-01\nrules:\n" +
		"  - group: g\n    can: [read]\n    reach: team\n    services: [team]\n  - {group: h, can: [usage], reach: own, services: [team]}\n"
	for i := range len(file) {
		edits := []string{file[:i] + file[i+1:]}
		for _, typed := range " \t\n-:,'\"[]{}&!|>x\u00a0" {
			edits = append(edits, file[:i]+string(typed)+file[i:], file[:i]+string(typed)+file[i+1:])
		}
		for _, edit := range edits {
			set := readTokens([]byte(edit), &tokenSet{})
			if slices.ContainsFunc(set.rules, func(r rule) bool { return r.Reach == All || r.Globs.AllowsService("other") }) ||
				slices.ContainsFunc(set.tokens, func(t token) bool { return secretOf(t) == "bbb" && t.expires.IsZero() }) {
				t.Errorf("this widens a right:\n%s", edit)
			}
		}
	}
}

func TestAMistakeInOneListLeavesTheOtherInForce(t *testing.T) {
	const rules = "rules:\n  - {group: g, can: [read], reach: own}\n"
	broken := "  - {name: x, secret: \"unclosed}\n"
	for file, want := range map[string]string{
		"tokens:\n" + broken + flowA + rules:             "aaa 1",
		"# all\n---\ntokens:\n" + broken + flowA + rules: "aaa 1",
		"revoked:\n  rules:\n    - {group: a, can: [read], reach: all}\n    - {group: b, can: [read], reach: all}\n" + rules + "tokens:\n" + flowA: "aaa 1",
		"rules: []\n---\ntokens:\n" + flowA:           " 0",
		rules + "tokens:\n" + flowA + broken:          "aaa 1",
		"tokens:\n" + flowA + rules + broken:          "aaa 1",
		"tokens:\n" + flowA + flowC + "---\n" + rules: "aaa ccc 0",
	} {
		if set := readTokens([]byte(file), &tokenSet{}); set.broken == nil || fmt.Sprint(describe(set), " ", len(set.rules)) != want {
			t.Errorf("%s\ngave %s and %d rules: %v", file, describe(set), len(set.rules), set.broken)
		}
	}
}
