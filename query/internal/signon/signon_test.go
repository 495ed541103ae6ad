package signon

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"parley/shared/auth"
)

func configured(args ...string) (*SignOn, error) {
	var s Settings
	fs := pflag.NewFlagSet("", pflag.PanicOnError)
	s.Declare(fs)
	address := fs.String("public-url", "https://example.com/parley/", "")
	_ = fs.Parse(append([]string{
		"--oidc-issuer=https://id.example.com", "--oidc-client-id=parley", "--oidc-client-secret=" + strings.Repeat("s", minSecretBytes),
	}, args...))
	if *address == "" {
		return New(s, nil)
	}
	page, _ := url.Parse(*address)
	return New(s, page)
}

func TestUnsafeOrIncompleteSettingsAreRefused(t *testing.T) {
	for arg, want := range map[string]string{
		"--oidc-issuer=":                      "needs --oidc-issuer",
		"--oidc-issuer=http://id.example.com": "https://",
		"--public-url=http://example.com":     "https://",
		"--public-url=example.com":            "https://",
		"--public-url=":                       "needs --oidc-client-id, --oidc-client-secret and --public-url",
		"--oidc-client-secret=short":          "24 characters",
	} {
		if _, err := configured(arg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", arg, err)
		}
	}
}

func TestClaimsAsProvidersSpellThem(t *testing.T) {
	for _, c := range [][3]string{
		{"groups", `"email":"a","groups":["x",1,"y"]`, "a [x y]"},
		{"groups", `"email":"a","groups":"x"`, "a [x]"},
		{"groups", `"email":"a","email_verified":"false"`, "refused"},
		{"groups", `"email":"a","email_verified":false,"groups":["x"]`, "refused"},
		{"groups", `"groups":["x"]`, "refused"},
		{"realm_access.roles", `"email":"a","realm_access":{"roles":["x"]}`, "a [x]"},
		{"https://example.com/groups", `"email":"a","https://example.com/groups":["x"]`, "a [x]"},
	} {
		var all claims
		if err := json.Unmarshal([]byte(`{"sub":"1",`+c[1]+`}`), &all); err != nil {
			t.Fatal(err)
		}
		id, err := all.identity(&Settings{nameClaim: "email", groupsClaim: c[0]})
		if (err != nil) != (c[2] == "refused") || err == nil && fmt.Sprint(id.Name, " ", id.Groups) != c[2] {
			t.Errorf("%s: got %+v, %v", c[1], id, err)
		}
	}
}

func TestASessionFitsABrowserAndOpensOnlyUnderItsSettings(t *testing.T) {
	s, _ := configured()
	id := auth.Identity{Subject: strings.Repeat("s", maxNameBytes), Name: strings.Repeat("n", maxNameBytes)}
	for i := range 500 {
		id.Groups = append(id.Groups, fmt.Sprintf("R&D group %026d", i))
	}
	last := id.Groups[499]
	w := httptest.NewRecorder()
	s.StartSession(w, id, func(group string) bool { return group == last })
	set := w.Header().Get("Set-Cookie")
	if len(set) > 4096 || !strings.HasPrefix(set, "__Host-parley_session=") || !strings.HasSuffix(set, "; Path=/; Max-Age=28800; HttpOnly; Secure; SameSite=Lax") {
		t.Errorf("%d bytes: %s", len(set), set)
	}
	cookie, _ := http.ParseSetCookie(set)
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.AddCookie(cookie)
	for arg, opens := range map[string]bool{
		"--session-lifetime=1h": true, "--oidc-name-claim=sub": false, "--oidc-issuer=https://other.example.com": false,
		"--oidc-client-secret=" + strings.Repeat("t", minSecretBytes): false,
	} {
		replica, _ := configured(arg)
		if got, _, err := replica.Identify(r); (err == nil && slices.Contains(got.Groups, last)) != opens {
			t.Errorf("%s: got %v", arg, err)
		}
	}
}
