package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
)

// A firm is a site where ann, bob and cat each have one conversation, with their name as its id.
type firm struct {
	*harness.Site
	service string
	// static is a token that reads everything.
	static string
}

func staff() harness.Directory {
	return harness.Directory{Accounts: map[string]harness.Account{
		"ann": harness.Member("ann", "developers"), "bob": harness.Member("bob", "developers"), "lee": harness.Member("lee", "leads"),
		"sam": harness.Member("sam", "sales"), "root": harness.Member("root"),
		"posing as ann":  {Email: "ann@example.com", Groups: []string{"developers"}},
		"nameless":       {Groups: []string{"developers"}},
		"posing as root": {Email: "root@example.com"},
	}}
}

func newFirm(t *testing.T, c harness.Company, args ...string) firm {
	t.Helper()
	s, sender, static := onAnyStore(t), harness.NewSender(), rand.Text()
	c.Accounts = staff().Accounts
	c.People = `people:
  - {name: ann@example.com, team: payments, instances: ["ann@*"]}
  - {name: bob@example.com, team: payments, instances: ["bob@*"]}
  - {name: cat@example.com, team: search, instances: ["cat@*"]}
  - {name: lee@example.com, team: payments}
`
	c.Tokens = `tokens: [{name: static, sha256: "` + harness.Digest([]byte(static)) + `", can: [read]}]
rules:
  - {group: developers, can: [read], reach: own}
  - {group: leads, can: [read], reach: team}
  - {person: "root@*", can: [read], reach: all}
`
	site := suite.Site(t, s.Store, c, args...)
	for _, name := range []string{"ann", "bob", "cat"} {
		s.Ingest.Push(t, sender.As(name+"@laptop"), harness.Talk(name, "hello").Files()...)
	}
	return firm{site, sender.Service, static}
}

// gets gives the conversations that a caller is listed, or else the status.
func (f firm) gets(t *testing.T, caller harness.Client) string {
	t.Helper()
	r := caller.Get(t, "/api/v1/conversations?service="+f.service)
	if r.StatusCode != http.StatusOK {
		return fmt.Sprint(r.StatusCode)
	}
	var page struct {
		Conversations []struct{ Conversation string }
	}
	r.Decode(t, &page)
	var ids []string
	for _, row := range page.Conversations {
		ids = append(ids, row.Conversation)
	}
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

// A credential makes a client present itself.
type credential func(harness.Client) harness.Client

func asCookie(value string) credential {
	return func(c harness.Client) harness.Client { return c.WithSession(value) }
}

func asBearer(token string) credential {
	return func(c harness.Client) harness.Client { return c.WithToken(token) }
}

func (f firm) wantOnBoth(t *testing.T, who string, as credential, want string) {
	t.Helper()
	for i, q := range f.Replicas {
		harness.Equal(t, fmt.Sprintf("what %s gets from replica %d", who, i), f.gets(t, as(q.Client)), want)
	}
}

func (f firm) awaitOnBoth(t *testing.T, who string, as credential, want string) {
	t.Helper()
	for _, q := range f.Replicas {
		q.Await(t, fmt.Sprintf("to give %s %q", who, want), func() bool { return f.gets(t, as(q.Client)) == want })
	}
}

// wantNoSession needs a page with the status and the words, which signs nobody in.
func wantNoSession(t *testing.T, r *harness.Response, status int, words ...string) {
	t.Helper()
	wantWords(t, "the page", r.Want(t, status).Text(), words...)
	if c := r.Cookie(harness.SessionCookie); c != nil && c.Value != "" {
		t.Errorf("%s\nand began a session", r)
	}
}

func withParameter(t *testing.T, link, name, value string) string {
	t.Helper()
	u, err := url.Parse(link)
	harness.Check(t, err)
	query := u.Query()
	query.Set(name, value)
	u.RawQuery = query.Encode()
	return u.String()
}

func parameter(t *testing.T, link, name string) string {
	t.Helper()
	u, err := url.Parse(link)
	harness.Check(t, err)
	return u.Query().Get(name)
}

func TestASignInBegunOnOneReplicaEndsOnTheOtherAndBothHonourIt(t *testing.T) {
	for name, c := range map[string]harness.Company{
		"with claims only in userinfo":          {},
		"with claims in the token and a prefix": {Directory: harness.Directory{ClaimsInIDToken: true}, Prefix: "/tools/parley"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFirm(t, c)
			var refusal struct {
				SignIn string `json:"sign_in"`
			}
			f.Get(t, "/api/v1/me").Want(t, http.StatusUnauthorized).Decode(t, &refusal)
			harness.Equal(t, "where a refusal says to sign in", refusal.SignIn, f.URL+"/auth/login")

			const link = "?conversation=a%2Fb&q=%22x+y%22#step"
			v := f.NewVisitor()
			r := v.Do(t, http.MethodGet, v.Authorize(t, v.Begin(t, link), "ann")).Want(t, http.StatusSeeOther)
			harness.Equal(t, "where the sign-in ends", r.Header.Get("Location"), f.URL+"/"+link)
			cookie := r.Cookie(harness.SessionCookie)
			harness.Equal(t, "HttpOnly, SameSite and Max-Age", []any{cookie.HttpOnly, cookie.SameSite, cookie.MaxAge}, []any{true, http.SameSiteLaxMode, 8 * 3600})
			f.wantOnBoth(t, "ann", asCookie(cookie.Value), "ann")
			f.wantOnBoth(t, "lee", asCookie(f.SignIn(t, "lee")), "ann bob")
			f.wantOnBoth(t, "root", asCookie(f.SignIn(t, "root")), "ann bob cat")

			middle := len(cookie.Value) / 2
			other := map[bool]string{true: "B", false: "A"}[cookie.Value[middle] == 'A']
			f.wantOnBoth(t, "a changed cookie", asCookie(cookie.Value[:middle]+other+cookie.Value[middle+1:]), "401")
			f.wantOnBoth(t, "half a cookie", asCookie(cookie.Value[:middle]), "401")
			f.wantOnBoth(t, "the cookie as a token", asBearer(cookie.Value), "401")
		})
	}
}

func TestACallbackCountsOnceAndOnlyInTheBrowserThatBeganIt(t *testing.T) {
	f := newFirm(t, harness.Company{})
	v, other := f.NewVisitor(), f.NewVisitor()
	callback := v.Authorize(t, v.Begin(t, ""), "ann")
	open := func(v *harness.Visitor, link string) *harness.Response { return v.Do(t, http.MethodGet, link) }

	wantNoSession(t, open(v, withParameter(t, callback, "state", rand.Text())), http.StatusBadRequest, "state")
	wantNoSession(t, open(v, withParameter(t, callback, "state", "")), http.StatusBadRequest, "state")
	wantNoSession(t, open(other, callback), http.StatusBadRequest, "state")
	// Under the other browser's own state, it is PKCE that refuses the code.
	state := parameter(t, other.Begin(t, ""), "state")
	wantNoSession(t, open(other, withParameter(t, callback, "state", state)), http.StatusBadRequest, "code")

	kept := f.With("Cookie", v.Cookies(t, callback))
	f.wantOnBoth(t, "ann after all that", asCookie(open(v, callback).Want(t, http.StatusSeeOther).Cookie(harness.SessionCookie).Value), "ann")
	wantNoSession(t, open(v, callback), http.StatusBadRequest, "used")
	wantNoSession(t, kept.Get(t, strings.TrimPrefix(callback, f.URL)), http.StatusBadRequest, "used")

	forged := withParameter(t, other.Begin(t, ""), "nonce", "another")
	wantNoSession(t, open(other, other.Authorize(t, forged, "ann")), http.StatusBadRequest, "belongs to another")

	var outcomes []string
	for _, line := range harness.ReadAudit(t, f.AuditFile) {
		if line.Event.Action == "sign-in" {
			outcomes = append(outcomes, strings.TrimSpace(line.Event.Outcome+" "+line.User.Name))
		}
		if strings.Contains(line.Text, parameter(t, callback, "code")) {
			t.Errorf("the audit log holds the code: %s", line.Text)
		}
	}
	harness.Equal(t, "the sign-ins in the audit log", outcomes, []string{"failure", "failure", "failure", "failure", "success ann@example.com", "failure", "failure", "failure"})
}

// No redirect is followed here, so nothing is sent to these hosts.
func TestASignInNeverReturnsToAnotherHost(t *testing.T) {
	f := newFirm(t, harness.Company{Prefix: "/parley"})
	origin := strings.TrimSuffix(f.URL, "/parley")
	host := strings.TrimPrefix(origin, "http://")
	for _, link := range []string{
		"https://other.example/", "http://other.example/parley/", "//other.example/parley/", "///other.example", `/\other.example`, `\\other.example`,
		"/\t/other.example", " //other.example", "http:other.example", "http:/other.example", "/%2f/other.example", "/parley/..//other.example",
		origin + "@other.example/parley/", origin + ".other.example/parley/", `http://other.example\@` + host + "/parley/",
		"http://other.example#@" + host + "/parley/", "http://127.0.0.1:1/parley/", "https://" + host + "/parley/", origin + "/another-application/",
		"javascript:alert(1)", "data:text/html,x", "/parley/\r\nLocation: //other.example",
	} {
		if r := f.Get(t, "/auth/login?return="+url.QueryEscape(link)); r.StatusCode != http.StatusBadRequest || r.Header.Get("Location") != "" {
			t.Errorf("to return to %q, %s\nwant 400", link, r)
		}
	}
	v := f.NewVisitor()
	for link, want := range map[string]string{"": "", f.URL + "/?a=b": "?a=b", "/parley/#x": "#x", "?a=//other.example": "?a=//other.example"} {
		r := v.Do(t, http.MethodGet, v.Authorize(t, v.Begin(t, link), "ann")).Want(t, http.StatusSeeOther)
		harness.Equal(t, "the return to "+link, r.Header.Get("Location"), f.URL+"/"+want)
	}
}

func TestTheIssuersTokensCountForTheirAudienceTimeAndKey(t *testing.T) {
	const audience = "https://parley.example/api"
	f := newFirm(t, harness.Company{}, "--oidc-audience", audience)
	ann, session := f.Provider.Token(t, "ann", audience, time.Hour), f.SignIn(t, "lee")
	f.wantOnBoth(t, "ann's token", asBearer(ann), "ann")
	harness.Equal(t, "what a token beside a cookie gets", f.gets(t, f.WithSession(session).WithToken(ann)), "ann")

	parts, roots := strings.Split(ann, "."), strings.Split(f.Provider.Token(t, "root", audience, time.Hour), ".")
	for name, c := range map[string]struct{ token, cause string }{
		"another audience":     {f.Provider.Token(t, "ann", "https://wiki.example", time.Hour), "audience"},
		"the client's id":      {f.Provider.Token(t, "ann", harness.ClientID, time.Hour), "audience"},
		"an expired one":       {f.Provider.Token(t, "ann", audience, -time.Minute), "expired"},
		"another issuer":       {harness.StartProvider(t, staff(), f.URL+"/auth/callback").Token(t, "ann", audience, time.Hour), "issuer"},
		"another's claims":     {parts[0] + "." + roots[1] + "." + parts[2], "issuer"},
		"one that is unsigned": {base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + roots[1] + ".", "issuer"},
	} {
		// The cookie beside it must not stand in.
		wantWords(t, "the refusal of "+name, f.WithSession(session).WithToken(c.token).Get(t, "/api/v1/me").Problem(t, http.StatusUnauthorized), c.cause)
	}

	f.Provider.Rotate(t)
	f.wantOnBoth(t, "a token of the new key", asBearer(f.Provider.Token(t, "ann", audience, time.Hour)), "ann")
	f.wantOnBoth(t, "a token of the old key", asBearer(ann), "401")
	f.wantOnBoth(t, "a session from before", asCookie(session), "ann bob")
	f.Provider.Rotate(t)
	f.wantOnBoth(t, "a sign-in under a third key", asCookie(f.SignIn(t, "bob")), "bob")
}

func TestWhileTheProviderIsDownSessionsAndStaticTokensGoOn(t *testing.T) {
	f := newFirm(t, harness.Company{ProviderDown: true})
	token := asBearer(f.Provider.Token(t, "bob", harness.ClientID, time.Hour))
	f.wantOnBoth(t, "a static token", asBearer(f.static), "ann bob cat")
	f.wantOnBoth(t, "a token that cannot be checked", token, "503")
	wantNoSession(t, f.Get(t, "/auth/login"), http.StatusServiceUnavailable, "provider")

	f.Provider.Resume()
	session := asCookie(f.SignIn(t, "ann"))
	f.wantOnBoth(t, "that token once it can be", token, "bob")
	v := f.NewVisitor()
	callback := v.Authorize(t, v.Begin(t, ""), "lee")

	f.Provider.Stop()
	wantNoSession(t, v.Do(t, http.MethodGet, callback), http.StatusServiceUnavailable, "provider")
	wantNoSession(t, f.Get(t, "/auth/login"), http.StatusServiceUnavailable, "provider")
	f.wantOnBoth(t, "a session", session, "ann")
	f.wantOnBoth(t, "a static token", asBearer(f.static), "ann bob cat")
	f.wantOnBoth(t, "a token whose key is known", token, "bob")
	for _, q := range f.Replicas {
		harness.Equal(t, "ready", q.Ready(t), true)
	}

	f.Provider.Rotate(t)
	f.Provider.Stop()
	token = asBearer(f.Provider.Token(t, "bob", harness.ClientID, time.Hour))
	f.wantOnBoth(t, "a token whose key cannot be fetched", token, "503")
	f.Provider.Resume()
	f.wantOnBoth(t, "that token once it can be", token, "bob")
	f.wantOnBoth(t, "a new sign-in", asCookie(f.SignIn(t, "lee")), "ann bob")
}

func TestNoRuleOrAnUnverifiedAddressGivesNothing(t *testing.T) {
	f := newFirm(t, harness.Company{})
	var refusal struct {
		Detail   string
		SignedIn string `json:"signed_in"`
	}
	f.WithSession(f.SignIn(t, "sam")).Get(t, "/api/v1/conversations").Want(t, http.StatusForbidden).Decode(t, &refusal)
	wantWords(t, "the refusal", refusal.Detail, "no rule", "sam@example.com")
	harness.Equal(t, "who is signed in", refusal.SignedIn, "sam@example.com")

	f.wantOnBoth(t, "sam by token", asBearer(f.Provider.Token(t, "sam", harness.ClientID, time.Hour)), "403")
	for _, account := range []string{"posing as ann", "posing as root", "nameless"} {
		f.wantOnBoth(t, account+" by token", asBearer(f.Provider.Token(t, account, harness.ClientID, time.Hour)), "401")
		wantNoSession(t, f.NewVisitor().Try(t, account), http.StatusUnauthorized, "The provider gave")
	}
}

func TestAnEditOfRulesOrPeopleAppliesToSessionsUnderWay(t *testing.T) {
	f := newFirm(t, harness.Company{})
	ann, bob, lee, sam := asCookie(f.SignIn(t, "ann")), asCookie(f.SignIn(t, "bob")), asCookie(f.SignIn(t, "lee")), asCookie(f.SignIn(t, "sam"))
	token := asBearer(f.Provider.Token(t, "bob", harness.ClientID, time.Hour))
	f.wantOnBoth(t, "bob", bob, "bob")
	f.wantOnBoth(t, "bob's token", token, "bob")
	f.wantOnBoth(t, "sam", sam, "403")
	view := "/api/v1/conversations/ann/view?service=" + f.service
	etag := lee(f.Client).Get(t, view).Want(t, http.StatusOK).Header.Get("ETag")

	harness.Rewrite(t, f.PeopleFile, `ann@example.com, team: payments`, `ann@example.com, team: search`)
	harness.Rewrite(t, f.PeopleFile, `["bob@*"]`, `["bob@*"], left: true`)
	harness.Rewrite(t, f.TokensFile, `group: developers, can: [read], reach: own`, `group: sales, can: [read], reach: all`)
	f.awaitOnBoth(t, "sam", sam, "ann bob cat")
	f.wantOnBoth(t, "ann, whose rule is gone", ann, "403")
	// The team keeps what a leaver wrote, and loses what goes to another team.
	f.awaitOnBoth(t, "lee", lee, "bob")
	lee(f.Client).With("If-None-Match", etag).Get(t, view).Want(t, http.StatusNotFound)

	harness.Rewrite(t, f.TokensFile, `group: sales`, `group: developers`)
	f.awaitOnBoth(t, "ann", ann, "ann bob cat")
	for _, as := range []credential{bob, token} {
		wantWords(t, "the refusal of a leaver", as(f.Client).Get(t, "/api/v1/me").Problem(t, http.StatusForbidden), "left")
	}
	wantNoSession(t, f.NewVisitor().Try(t, "bob"), http.StatusForbidden, "left")
}

// The port is taken on loopback, so a service that passes the guard fails to bind, and nothing is exposed.
func TestSignOnAloneLetsAServiceListenBeyondLoopback(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems would let the service bind")
	}
	store := onAnyStore(t).Store
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	defer taken.Close()
	start := func(args ...string) string {
		args = append(args, "--http-addr", fmt.Sprint("0.0.0.0:", taken.Addr().(*net.TCPAddr).Port))
		return harness.Run(t, suite.Command(t, "parley-query", append(args, store.Args()...)...)).Stderr
	}
	own := "http://" + taken.Addr().String()
	signOn := []string{"--oidc-issuer", own, "--public-url", own, "--oidc-client-id", harness.ClientID, "--oidc-client-secret", rand.Text()}
	wantWords(t, "the failure without sign-on", start(), "beyond loopback")
	wantWords(t, "the failure with it", start(signOn...), "address already in use")
	// Without a tokens file there is no rule, and still nobody is let in unasked.
	suite.Query(t, store, signOn...).Get(t, "/api/v1/conversations").Problem(t, http.StatusUnauthorized)
}
