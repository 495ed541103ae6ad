package near_test

import (
	"testing"

	"parley/query/internal/near"
)

func TestTheNearName(t *testing.T) {
	names := []string{"Claude Code", "Claude Code 2", "LangChain", "me@laptop", "Bash", "Read", "José", "日本語", ""}
	for given, want := range map[string]string{
		"claude code": "Claude Code", "claude-code": "Claude Code", "“Claude\u00a0Code” ": "Claude Code", "Cluade Code": "Claude Code",
		"claude": "Claude Code", "laptop": "me@laptop", "me@laptop.local": "me@laptop", "bash": "Bash", "Bsah": "Bash", "jose": "José", "日本語 ": "日本語",
		"Claude Code": "", "Codex CLI": "", "Edit": "", "a": "", "?": "",
	} {
		if got := near.Name(given, names); got != want {
			t.Errorf("%q: got %q, want %q", given, got, want)
		}
	}
}
