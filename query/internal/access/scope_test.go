package access_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/people"
	"parley/query/internal/withhold"
	"parley/shared/auth"
	"parley/shared/secrets"
	"parley/shared/store"
)

// signIn returns the reader of a name and groups, in a store with a conversation of each instance.
func signIn(t *testing.T) func(who string) *access.Reader {
	var heads []store.Head
	for _, instance := range []string{"ann", "bob", "cat", "dan", "stray"} {
		heads = append(heads, head(instance, instance, store.Live))
	}
	_, s := newReader(t, heads...)
	directory, err := people.Parse([]byte(`people:
- {name: ann, team: pay, instances: [ann]}
- {name: bob, team: pay, instances: [bob]}
- {name: cat, instances: [cat]}
- {name: dan, instances: [dan]}`))
	if err != nil {
		t.Fatal(err)
	}
	const rules = `rules:
- {group: own, can: [read], reach: own}
- {group: team, can: [read], reach: team}
- {group: reveal-own, can: [reveal], reach: own}
- {group: reveal-team, can: [reveal], reach: team}
- {group: strays, can: [read], reach: all, instances: ["s*"]}`
	gate := access.NewGate(s, access.Settings{Secrets: secrets.Default, People: func() *people.Directory { return directory }}, zerolog.Nop(), nil)
	return func(who string) *access.Reader {
		words := strings.Split(who, " ")
		return gate.Reader(admit(t, rules, words[0], words[1:]...), auth.Read, withhold.Names{})
	}
}

func admit(t *testing.T, rules, name string, groups ...string) *auth.Caller {
	path := filepath.Join(t.TempDir(), "tokens.yaml")
	if err := os.WriteFile(path, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	guard, err := auth.NewGuard(auth.Config{TokensFile: path})
	if err != nil {
		t.Fatal(err)
	}
	caller, err := guard.Admit(auth.Identity{Subject: "ann", Name: name, Groups: groups}, auth.Cookie, auth.Read)
	if err != nil {
		t.Fatal(err)
	}
	return caller
}

func listed(t *testing.T, r *access.Reader) (ids []string) {
	for h, err := range r.Heads(t.Context(), store.HeadQuery{}) {
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, h.Conversation)
	}
	return ids
}

func TestAReachGivesItsShareAndSaysSo(t *testing.T) {
	as := signIn(t)
	shares := map[string]string{}
	for who, want := range map[string]string{
		"ann own":        `[ann] ann can read only their own conversations`,
		"bob own":        `[bob] bob can read only their own conversations`,
		"ANN own team":   `[ann bob] ANN can read only the conversations of the team "pay"`,
		"cat team":       `[cat] cat can read only their own conversations, and has no team in the people file`,
		"stray team":     `[] stray can read only their own conversations, and is not in the people file`,
		"ann own strays": `[ann stray] ann can read only their own conversations, and the conversations of the instances ["s*"]`,
		"bob own strays": `[bob stray] bob can read only their own conversations, and the conversations of the instances ["s*"]`,
	} {
		r := as(who)
		share := fmt.Sprint(listed(t, r))
		if got := share + " " + r.Me().Scope; got != want {
			t.Errorf("%s: got %s", who, got)
		}
		if other, seen := shares[r.Tag("")]; seen && other != share {
			t.Errorf("%s shares a cache with a reader of %s", who, other)
		}
		shares[r.Tag("")] = share
	}
}

func TestSecretsAreRevealedOnlyWithinTheReachOfThatRight(t *testing.T) {
	as := signIn(t)
	for _, c := range [][3]string{
		{"ann team reveal-own", "ann", "[ann]"},
		{"ann team reveal-own", "bob", "refused"},
		{"ann team reveal-own", "", "refused"},
		{"ann own reveal-team", "", "[ann bob]"},
		{"ann team", "ann", "refused"},
	} {
		got := "refused"
		if r, err := as(c[0]).Reveal(api.SenderFilter{Service: "s", Instance: c[1]}); err == nil {
			got = fmt.Sprint(listed(t, r))
		}
		if got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func TestDeletedUsageIsNobodysOwn(t *testing.T) {
	_, s := newReader(t)
	directory, err := people.Parse([]byte(`people: [{name: bots, team: ci, instances: ["*"]}]`))
	if err == nil {
		_, err = s.PutCalls(t.Context(), []store.Call{{Key: "k", Service: "s", Fragments: []store.Fragment{{Since: 1}}}})
	}
	if err != nil {
		t.Fatal(err)
	}
	gate := access.NewGate(s, access.Settings{People: func() *people.Directory { return directory }}, zerolog.Nop(), nil)
	for reach, want := range map[string]int{"own": 0, "team": 0, "all": 1} {
		reader := gate.Reader(admit(t, "rules: [{group: g, can: [read], reach: "+reach+"}]", "bots", "g"), auth.Usage, withhold.Names{})
		ledger, err := reader.Ledger(t.Context(), api.Selection{}, false)
		if err != nil {
			t.Fatal(err)
		}
		if sums, err := ledger.Sums(t.Context(), []store.Span{store.Always}, nil, func(string) []int64 { return nil }); len(sums) != want || err != nil {
			t.Errorf("a reach of %s gives %v, %v", reach, sums, err)
		}
	}
}
