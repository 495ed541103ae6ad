package auth_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"parley/shared/auth"
	"parley/shared/store"
)

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "tokens.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func newGuard(t *testing.T, c auth.Config) *auth.Guard {
	g, err := auth.NewGuard(c)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func read(g *auth.Guard, host string, headers ...string) error {
	r := &http.Request{Host: host, Header: http.Header{}}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	_, err := g.Authorize(r, auth.Read)
	return err
}

func TestASecretComesInThreeWays(t *testing.T) {
	file := "\uFEFFtokens:\r\n- {name: a, secret: 0123, can: [read]}\r\n- {name: b, secret: pusher, can: [push]}\r\n"
	g := newGuard(t, auth.Config{TokensFile: write(t, file), AllowAnonymous: true})
	check := func(want error, headers ...string) {
		t.Helper()
		if err := read(g, "parley.example.com", headers...); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", headers, err, want)
		}
	}
	check(nil, "Authorization", "bearer  0123")
	check(nil, "Authorization", "Basic dTowMTIz")
	check(nil, "Authentication", "0123", "Authorization", "Bearer of-a-proxy")
	check(auth.ErrUnauthenticated)
	check(auth.ErrUnauthenticated, "Authorization", "Bearer 012")
	check(auth.ErrUnauthenticated, "Authorization", "Basic MDEyMzo=")
	check(auth.ErrForbidden, "Authorization", "Bearer pusher")
}

func TestWithoutTokensOnlyThisMachineGetsIn(t *testing.T) {
	local, open := newGuard(t, auth.Config{}), newGuard(t, auth.Config{AllowAnonymous: true})
	for _, host := range []string{"localhost", "LOCALHOST:1", "127.0.0.1:12800", "[::1]:12800"} {
		if err := read(local, host, "Origin", "http://"+host); err != nil {
			t.Error(err)
		}
	}
	for _, host := range []string{"example.com", "localhost.example.com", "127.0.0.1.example.com:1", "0.0.0.0:1"} {
		if !errors.Is(read(local, host), auth.ErrForbidden) || read(local, "localhost", "Origin", "http://"+host) == nil {
			t.Errorf("%s got in", host)
		}
		if err := read(open, host, "Origin", "http://"+host); err != nil {
			t.Error(err)
		}
	}
	if read(local, "localhost", "Origin", "null") == nil {
		t.Error("a sandboxed page got in")
	}
}

func TestGlobsLimitAGrant(t *testing.T) {
	g := auth.NewGrant("a", []string{"team-*", "a.[b]?"}, []string{"ci@*"})
	for service, want := range map[string]bool{"team-": true, "team-a/b\nc": true, "a.[b]é": true, "xteam-a": false, "Team-a": false, "axb1": false} {
		if g.AllowsService(service) != want || g.Allows(store.Sender{Service: service, Instance: "ci@1"}) != want {
			t.Errorf("%q: want %v", service, want)
		}
	}
	if g.Allows(store.Sender{Service: "team-a", Instance: "dev@1"}) || auth.NewGrant("a", []string{}, nil).AllowsService("") {
		t.Error("allowed a sender outside the scope")
	}
	scope := func(services, instances []string) string { return auth.NewGrant("b", services, instances).Scope() }
	if scope([]string{"a.[b]?", "team-*"}, []string{"ci@*"}) != g.Scope() || scope(nil, []string{"*"}) != "" ||
		scope([]string{"a"}, nil) == scope(nil, []string{"a"}) || scope([]string{}, nil) == "" {
		t.Error("scopes are not canonical")
	}
}

func TestABadFileIsExplainedWithoutItsSecret(t *testing.T) {
	for file, want := range map[string]string{
		"":                            "the file is empty",
		"tokens: hunter2":             `want the key "tokens"`,
		"hunter2: me":                 `line 1: unknown key (not shown`,
		"tokens: []\n---\ntokens: []": "line 3: want one YAML document",
		"tokens: []\ntokens: []":      "line 2: tokens is given twice",
		"tokens: [{name: a, secret: x, can: [read], hunter2: y}]":    "unknown key (not shown",
		"tokens:\n- name: a\n  secret: ${hunter2}\n  can: [read]":    "line 2: its secret is a placeholder",
		"tokens:\n- {name: a, secret: ${hunter2}, can: [read]}":      "line 2: it holds a placeholder",
		"tokens:\n- name: a\n  secret: {{ hunter2 }}\n  can: [read]": "line 3: it holds a placeholder",
		"tokens:\n- name: a\n  secret: !env hunter2\n  can: [read]":  "line 3: a value that begins with !",
		"tokens:\n- name: a\n\tsecret: hunter2":                      "line 3: it is indented with a tab",
		"tokens:\n- {name: a, secret:\u00a0hunter2, can: [read]}":    "line 2: it holds a no-break space",
		"tokens: [hunter2]":                                                                          "want some of the keys",
		"tokens:\n- secret: *hunter2\n- [":                                                           "line 2",
		"tokens: [{name: a, secret:hunter2, can: [read]}]":                                           "has no value",
		"tokens: [{name: a, secret: *hunter2, can: [read]}]":                                         "in quotes",
		"tokens: [{name: a, secret: x, can: hunter2}]":                                               "can has the wrong form",
		"tokens: [{name: a, secret: hunter2, can: [write]}]":                                         "can must list",
		"tokens: [{name: a, secret: '', can: [read]}]":                                               "secret is missing",
		"tokens: [{name: a, secret: hunter2, can: [read], service: x}]":                              `unknown key "service"`,
		"tokens: [{name: a, secret: hunter2, can: [read]}, {name: b, secret: hunter2, can: [push]}]": "secret of an earlier one",
	} {
		_, err := auth.NewGuard(auth.Config{TokensFile: write(t, file)})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestARelinkedFileIsFollowedAndALostOneChangesNoToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "tokens.yaml")
		relink := func(target string) {
			if err := errors.Join(os.Symlink(target, path+".new"), os.Rename(path+".new", path)); err != nil {
				t.Fatal(err)
			}
		}
		relink(write(t, "tokens: [{name: a, secret: old, can: [read]}]"))
		g, registry := newGuard(t, auth.Config{TokensFile: path}), prometheus.NewRegistry()
		g.Expose(registry)
		go g.Watch(t.Context(), zerolog.Nop())

		good := write(t, "tokens: [{name: a, secret: new, can: [read]}]")
		for _, step := range []struct {
			target           string
			want             error
			broken, disabled float64
		}{
			{good, nil, 0, 0},
			{path + ".gone", nil, 1, 0},
			{write(t, "tokens: [{name: a, secret: new, can: [reed]}]"), auth.ErrSuspended, 0, 1},
			{t.TempDir(), auth.ErrSuspended, 1, 1},
			{write(t, ""), auth.ErrSuspended, 1, 0},
			{good, nil, 0, 0},
		} {
			relink(step.target)
			time.Sleep(2 * time.Second)
			synctest.Wait()
			if err := read(g, "", "Authentication", "new"); !errors.Is(err, step.want) || read(g, "", "Authentication", "old") == nil {
				t.Errorf("%+v: got %v", step, err)
			}
			metrics, _ := registry.Gather()
			if metrics[0].GetMetric()[0].GetGauge().GetValue() != step.broken || metrics[1].GetMetric()[0].GetGauge().GetValue() != step.disabled {
				t.Errorf("%+v: got %v", step, metrics)
			}
		}
	})
}
