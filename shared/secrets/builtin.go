package secrets

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// Default returns the built-in rules.
func Default() *Rules { return defaultRules() }

var defaultRules = sync.OnceValue(func() *Rules {
	rules, err := newRules(builtin(), exceptions{})
	if err != nil {
		panic(err)
	}
	return rules
})

// leftOut matches the ids of the rules of gitleaks that are not used.
var leftOut = regexp.MustCompile(`^(?:` + strings.Join([]string{
	// These match names, hashes and placeholders more often than keys.
	"generic-api-key", "curl-auth-.*", "twilio-api-key", "facebook-access-token", "slack-legacy-workspace-token",
	// These are public by design.
	".*-(?:client|access|api)-id", ".*-pub-.*", ".*-public-key", "mapbox-api-token", "new-relic-browser-api-token",
	// These begin as common words do, and would slow every read.
	"airtable-personnal-access-token", "microsoft-teams-webhook", "lob-api-key",
	// One of the rules below takes its place.
	privateKeyRule,
}, "|") + `)$`)

// anyName is how gitleaks begins a rule that knows a value only by the vendor's name before it.
const anyName = `[\w.-]{0,50}?`

// edits are pairs of old and new text. They fit patterns that were written for source files to transcripts.
var edits = []string{
	// A key also ends at the & of a URL, a bracket or a full stop.
	`(?:[\x60'"\s;]|\\[nr]|$)`, `(?:\W|$)`,
	// Optional beginnings add nothing, and hide the keyword.
	anyName, "", `(?:https?://)?`, "", `(?:^|[\\'"\x60\s>=:(,)])`, "",
	// These choices are noisy: any commit hash, any field of a variable s, much of base64.
	`|[a-fA-F0-9]{40})\b)`, `)\b)`, `|s\.(?i:[a-z0-9]{24})`, "", `EAAA|sq0atp-`, `sq0atp-`,
	// GitLab's newer tokens have a version between two dots.
	`{27,300}\.[0-9a-z]{2}[0-9a-z]{7}`, `{27,300}\.(?:[0-9a-z]{2}\.)?[0-9a-z]{9}`,
	// The header of a JSON web token is an object.
	`(ey[a-zA-Z0-9]{17,}`, `(eyJ[a-zA-Z0-9]{16,}`,
}

// placeholder matches what people write in place of a password: a word, or a variable.
var placeholder = []*regexp.Regexp{regexp.MustCompile(`^(?:[A-Z]?[a-z]{2,}|[_. -])+\d{0,4}$|^[A-Z_.-]+$|(?i:example)|^\$\w+$|^%\w+%$|^%\(|^[<{\[]|\$[{(]|\{\{`)}

// own are the rules for what agents often print, and gitleaks finds only by a noisy rule or not at all.
var own = []rule{
	{name: privateKeyRule, pattern: `BEGIN[ +A-Z0-9]{1,30}?PRIVATE[ +]KEY(?:[ +]BLOCK)?-----`},
	{name: "parley-token", pattern: `\b(parley_[0-9a-f]{64})`, group: 1, entropy: 3},
	{name: "anthropic-token", pattern: `\b(sk-ant-[a-z]{3,5}\d\d-[\w-]{80,200})`, group: 1, entropy: 4},
	{
		name: "aws-secret-access-key", pattern: `(?:(?i:secret[_ -]?access[_ -]?key)(?: \[[\w*]+\])?[\s'"\x60\]:=>]{1,30}|AKIA[A-Z2-7]{16}[,:])([A-Za-z0-9/+]{40})(?:[^\w/+]|$)`, group: 1, entropy: 4,
		allowed: []*regexp.Regexp{regexp.MustCompile(`EXAMPLE`)},
	},
	{
		name: "authorization-header", pattern: `(?i)authorization[ \t'"\[\]:=>,]{1,8}(?:bearer|basic|token)[ +]([\w.~+/-]{20,}={0,2})`, group: 1, entropy: 3.5,
		allowed: placeholder,
	},
	{
		name: "url-password", pattern: `://(?:[\w.@+$%-]{1,100})?:([^\s/?#"'<>\\]{8,200}|[^\s/@"'<>\\][^\s@"'<>\\]{7,200})@[\w\[$%{]`, group: 1, entropy: 2.9,
		// A port and a path, or an image's tag, may stand before an @ too.
		allowed: append([]*regexp.Regexp{regexp.MustCompile(`^v?\d+[./?#]|/$`)}, placeholder...),
	},
}

// builtin puts the rules of gitleaks first, since of two that match a value the first names it.
var builtin = sync.OnceValue(func() (list []rule) {
	var config struct {
		Rules []struct {
			ID, Regex, Path string
			Entropy         float64
			SecretGroup     int
			Allowlists      []struct{ Regexes []string }
		}
	}
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &config); err != nil {
		panic(err)
	}
	edit := strings.NewReplacer(edits...)
	for _, from := range config.Rules {
		// A rule with a path holds only in files of one kind.
		if from.Path != "" || leftOut.MatchString(from.ID) {
			continue
		}
		one := rule{name: from.ID, pattern: edit.Replace(from.Regex), entropy: from.Entropy, named: strings.Contains(from.Regex, anyName)}
		// The named groups of a pattern are choices within its value.
		if !strings.Contains(from.Regex, "(?P<") {
			one.group = max(from.SecretGroup, 1)
		}
		if one.named {
			one.entropy = max(one.entropy, 3)
		}
		for _, allowlist := range from.Allowlists {
			for _, pattern := range allowlist.Regexes {
				one.allowed = append(one.allowed, regexp.MustCompile(pattern))
			}
		}
		list = append(list, one)
	}
	return slices.Concat(list, own)
})
