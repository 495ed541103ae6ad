package auth_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"parley/shared/auth"
)

func TestADigestStandsForItsSecret(t *testing.T) {
	secret, digest := auth.NewSecret()
	for _, written := range []string{digest, strings.ToUpper(digest), `"` + digest + `  -"`} {
		g := newGuard(t, auth.Config{TokensFile: write(t, "tokens: [{name: a, can: [read], sha256: "+written+"}]")})
		if err := read(g, "", "Authorization", "Bearer "+secret); err != nil {
			t.Error(err)
		}
		if read(g, "", "Authorization", "Bearer "+digest) == nil {
			t.Error("whoever has read the file gets in")
		}
	}
}

func TestATokenEndsOnTimeWithoutAnEdit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, written := range []string{"2000-01-20", `"2000-01-20T02:00:00+02:00"`, "2000-01-20 00:00"} {
			if at, err := auth.ParseExpiry(strings.Trim(written, `"`)); err != nil || !at.Equal(time.Now().AddDate(0, 0, 19)) {
				t.Errorf("%s: %v, %v", written, at, err)
			}
		}
		g := newGuard(t, auth.Config{TokensFile: write(t, "tokens: [{name: a, can: [read], secret: s, expires: 2000-01-20}]")})
		registry := prometheus.NewRegistry()
		g.Expose(registry)
		const day = 24 * time.Hour
		for _, step := range []struct {
			after time.Duration
			want  string
		}{{0, "0 <nil>"}, {19*day - 1, "1 <nil>"}, {1, `0 unauthenticated: the token "a" expired at 2000-01-20T00:00:00Z`}} {
			time.Sleep(step.after)
			metrics, _ := registry.Gather()
			if got := fmt.Sprint(metrics[2].GetMetric()[0].GetGauge().GetValue(), " ", read(g, "", "Authentication", "s")); got != step.want {
				t.Errorf("got %s, want %s", got, step.want)
			}
		}
	})
}

func TestCheckFileNamesEachMistake(t *testing.T) {
	_, digest := auth.NewSecret()
	for text, want := range map[string]string{
		"tokens: [{name: a, can: [read], sha256: abc}]":                                 "64 hex digits",
		"tokens: [{name: a, can: [read], secret: s, sha256: " + digest + "}]":           "both secret and sha256",
		fmt.Sprintf("tokens: [{name: a, can: [read], sha256: %x}]", sha256.Sum256(nil)): "an empty secret",
		"tokens: [{name: a, can: [read], secret: s, expires: 01/02/2030}]":              "want a date",
		`tokens: [{name: a, can: [read], secret: s, expires: ""}]`:                      "want a date",
		"tokens:\n- {name: a, can: [read], secret: s}\n- expires: 2030-01-01":           "may be meant for it",
		"rules: [{group: a, can: [read]}]":                                              "reach must be",
		"rules: [{group: a, can: [push], reach: all}]":                                  "some of usage, read and reveal",
		"rules: [{can: [read], reach: all}]":                                            "either group or person",
		`rules: [{group: "*", can: [read], reach: all}]`:                                "no glob",
		"rules:\n- {group: a, can: [read], reach: all}\n- services: [x]":                "may be meant for it",
		"rules: [{name: a, can: [read], secret: s}]":                                    "it is a token",
		"tokens: [{group: a, can: [read], reach: own}]":                                 "only a rule has a reach",
		"rule: []":        `unknown key "rule"`,
		"tokens:\nrules:": "with a list",
		fmt.Sprintf("tokens: [{name: a, can: [read], secret: s}, {name: b, can: [push], sha256: %x}]", sha256.Sum256([]byte("s"))): "given again",
	} {
		if _, mistakes := auth.CheckFile([]byte(text)); !strings.Contains(fmt.Sprint(mistakes), want) {
			t.Errorf("%s: got %v, want %q", text, mistakes, want)
		}
	}
	if sound, mistakes := auth.CheckFile([]byte("tokens:\n# none yet\nrules: [{group: a, can: [read], reach: own}]")); mistakes != nil || sound.Rules != 1 {
		t.Error(sound, mistakes)
	}
}

func TestRulesAddUpForEachPermission(t *testing.T) {
	g := newGuard(t, auth.Config{SignOn: true, TokensFile: write(t, `rules:
- {group: developers, can: [read], reach: own}
- {group: "leads ", can: [reveal], reach: team}
- {group: finance, can: [usage], reach: all}
- {group: platform, can: [read], reach: all, services: [ci]}
- {person: "*@Guests.example.com", can: [usage], reach: own}`)})
	for who, want := range map[string]string{
		"a developers":                     "usage [0] read [0] reveal []",
		"a developers leads":               "usage [1] read [1] reveal [1]",
		"a developers finance":             "usage [2] read [0] reveal []",
		"a platform developers":            "usage [0 2] read [0 2] reveal []",
		"a Developers":                     "usage [] read [] reveal []",
		"A@guests.example.COM":             "usage [0] read [] reveal []",
		"a@guests.example.com.example.org": "usage [] read [] reveal []",
	} {
		words := strings.Fields(who)
		var got []string
		for _, need := range []auth.Permission{auth.Usage, auth.Read, auth.Reveal} {
			caller, err := g.Admit(auth.Identity{Subject: "1", Name: words[0], Groups: words[1:]}, auth.Cookie, need)
			reaches := []auth.Reach{}
			for _, right := range caller.Rights(need) {
				reaches = append(reaches, right.Reach)
			}
			if errors.Is(err, auth.ErrForbidden) != (len(reaches) == 0) {
				t.Errorf("%s, %s: %v", who, need, err)
			}
			got = append(got, fmt.Sprint(need, " ", slices.Sorted(slices.Values(reaches))))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", who, got, want)
		}
	}
}

func TestSignOnAloneAdmitsNobodyWithoutACredential(t *testing.T) {
	c := auth.Config{SignOn: true, AllowAnonymous: true}
	if err := read(newGuard(t, c), "localhost"); !errors.Is(err, auth.ErrUnauthenticated) || (auth.Config{SignOn: true}).LoopbackOnly() {
		t.Error(err)
	}
}

func TestASecretIsKnownAmidWhatItWasPastedWith(t *testing.T) {
	g := newGuard(t, auth.Config{TokensFile: write(t, "tokens: [{name: a, can: [read], secret: long-secret}]")})
	for text, want := range map[string]bool{"token=long-secret&a": true, "long-secret/": true, "https://u:long-secret@host": true, "long-secrets": false} {
		if g.HoldsSecret(new(http.Request), text) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}
