package secrets

import (
	"math/rand/v2"
	"regexp/syntax"
	"strings"
	"testing"

	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

func TestEveryBuiltInRuleHasKeywords(t *testing.T) {
	for _, r := range Default().unanchored {
		t.Errorf("%s would be tried at every byte: %s", r.name, r.pattern)
	}
}

func TestEveryEditStillApplies(t *testing.T) {
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(gitleaks.DefaultConfig, edits[i]) {
			t.Errorf("gitleaks no longer has %s", edits[i])
		}
	}
}

// example returns a random text that a pattern matches.
func example(re *syntax.Regexp, random *rand.Rand) (text string) {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		var letters []rune
		for i := 0; i < len(re.Rune); i += 2 {
			for r := max(re.Rune[i], ' '); r <= min(re.Rune[i+1], '~'); r++ {
				if !strings.ContainsRune(`\%"`, r) {
					letters = append(letters, r)
				}
			}
		}
		return string(letters[random.IntN(len(letters))])
	case syntax.OpAlternate:
		return example(re.Sub[random.IntN(len(re.Sub))], random)
	case syntax.OpRepeat, syntax.OpPlus:
		for range max(re.Min, 1) {
			text += example(re.Sub[0], random)
		}
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			text += example(sub, random)
		}
	}
	return text
}

// The keywords must never hide a match from its pattern.
func TestEveryBuiltInRuleFindsWhatItsPatternMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, r := range builtin() {
		if r.name == privateKeyRule {
			continue
		}
		rules, _ := newRules([]rule{{name: r.name, pattern: r.pattern}}, exceptions{})
		tree, _ := syntax.Parse(r.pattern, syntax.Perl)
		for range 10 {
			text := example(tree, random)
			want, _ := compile(r.pattern)
			if want.MatchString(text) && rules.Find([]byte(text)) == nil {
				t.Errorf("%s misses %q", r.name, text)
			}
		}
	}
}
