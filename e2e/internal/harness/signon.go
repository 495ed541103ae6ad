package harness

import (
	"bytes"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// SessionCookie is the name of the cookie of someone who is signed in, over plain HTTP.
const SessionCookie = "parley_session"

// Company is how a Site is set up.
type Company struct {
	Directory
	// Tokens and People are the contents of the two files.
	Tokens, People string
	// Prefix is the path under which the proxy serves Parley, such as /parley.
	Prefix string
	// ProviderDown starts the replicas while the provider is stopped.
	ProviderDown bool
}

// Site is two query replicas with sign-on, behind one proxy. A login begins on the first and
// ends on the second. Any other URL always goes to the same one, so that it meets a warm cache.
type Site struct {
	// Client reaches the proxy, and its URL is the public one.
	Client
	Provider *Provider
	Replicas [2]*Query
	// AuditFile is written by both replicas.
	TokensFile, PeopleFile, AuditFile string
}

// Site starts a provider, the replicas with any further flags, and the proxy.
func (s *Suite) Site(t T, store Store, c Company, args ...string) *Site {
	t.Helper()
	site := &Site{
		TokensFile: TempFile(t, "tokens.yaml", c.Tokens), PeopleFile: TempFile(t, "people.yaml", c.People),
		AuditFile: filepath.Join(TempDir(t), "audit.log"),
	}
	proxy := httptest.NewUnstartedServer(http.StripPrefix(c.Prefix, &httputil.ReverseProxy{Rewrite: site.route, Transport: NewClient("", nil).transport}))
	t.Cleanup(proxy.Close)
	site.Client = NewClient("http://"+proxy.Listener.Addr().String()+c.Prefix, nil)
	site.Provider = StartProvider(t, c.Directory, site.URL+"/auth/callback")
	if c.ProviderDown {
		site.Provider.Stop()
	}
	for i := range site.Replicas {
		site.Replicas[i] = s.WithEnv("PARLEY_OIDC_CLIENT_SECRET="+site.Provider.ClientSecret).Query(t, store, append([]string{
			"--public-url", site.URL, "--oidc-issuer", site.Provider.Issuer, "--oidc-client-id", ClientID,
			"--tokens-file", site.TokensFile, "--people-file", site.PeopleFile, "--audit-log", site.AuditFile,
		}, args...)...)
	}
	proxy.Start()
	return site
}

func (s *Site) route(r *httputil.ProxyRequest) {
	replica := slices.Index([]string{"/auth/login", "/auth/callback"}, r.In.URL.Path)
	if replica < 0 {
		replica = int(crc32.ChecksumIEEE([]byte(r.In.URL.RequestURI())) % 2)
	}
	r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(s.Replicas[replica].URL, "://")
	r.SetXForwarded()
	// The server closes a request's body when its answer begins. A transport that was about to
	// read the body's end would then hang up on the replica.
	if r.Out.Body != nil {
		body, _ := io.ReadAll(r.Out.Body) // The replica refuses one that is cut short.
		r.Out.Body = io.NopCloser(bytes.NewReader(body))
	}
}

// Rewrite replaces some text of a file that services reload, so that none reads half of it.
func Rewrite(t T, file, old, replacement string) {
	t.Helper()
	text, err := os.ReadFile(file)
	Check(t, err)
	if !strings.Contains(string(text), old) {
		t.Fatalf("%s lacks %q", file, old)
	}
	Check(t, os.WriteFile(file+".new", []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
	Check(t, os.Rename(file+".new", file))
}

// Visitor is a cookie jar that goes through a sign-in step by step, as a browser would.
type Visitor struct {
	site *Site
	jar  *cookiejar.Jar
}

// NewVisitor returns one without cookies.
func (s *Site) NewVisitor() *Visitor {
	jar, _ := cookiejar.New(nil) // It never fails.
	return &Visitor{s, jar}
}

// Do sends one request to an absolute URL, which must be the site's or the provider's.
func (v *Visitor) Do(t T, method, link string) *Response {
	t.Helper()
	if !strings.HasPrefix(link, v.site.URL+"/") && !strings.HasPrefix(link, v.site.Provider.Issuer+"/") {
		t.Fatalf("the visitor was sent to %q", link)
	}
	u, err := url.Parse(link)
	Check(t, err)
	client := v.site.With("Cookie", v.Cookies(t, link))
	client.URL = ""
	r, err := client.Do(t.Context(), method, link, nil)
	Check(t, err)
	v.jar.SetCookies(u, (&http.Response{Header: r.Header}).Cookies())
	return r
}

// Cookies is the Cookie header that the visitor would send to a URL.
func (v *Visitor) Cookies(t T, link string) string {
	t.Helper()
	u, err := url.Parse(link)
	Check(t, err)
	var pairs []string
	for _, c := range v.jar.Cookies(u) {
		pairs = append(pairs, c.String())
	}
	return strings.Join(pairs, "; ")
}

// Begin starts a login, and returns the provider's URL that it leads to.
func (v *Visitor) Begin(t T, returnTo string) string {
	t.Helper()
	return v.Do(t, http.MethodGet, v.site.URL+"/auth/login?return="+url.QueryEscape(returnTo)).Want(t, http.StatusFound).Header.Get("Location")
}

// Authorize goes through the provider, as the account if it asks who, and returns the callback's URL unopened.
func (v *Visitor) Authorize(t T, link, account string) string {
	t.Helper()
	for range 10 {
		if !strings.HasPrefix(link, v.site.Provider.Issuer+"/") {
			return link
		}
		if strings.Contains(link, "/interaction/") {
			link += "?account=" + url.QueryEscape(account)
		}
		link = v.Do(t, http.MethodGet, link).Want(t, http.StatusSeeOther).Header.Get("Location")
		if strings.HasPrefix(link, "/") {
			link = v.site.Provider.Issuer + link
		}
	}
	t.Fatalf("the provider redirects without end, last to %s", link)
	return ""
}

// Try goes through a whole sign-in, and returns the callback's answer.
func (v *Visitor) Try(t T, account string) *Response {
	t.Helper()
	return v.Do(t, http.MethodGet, v.Authorize(t, v.Begin(t, ""), account))
}

// SignIn needs a new visitor to sign in, and returns the value of the session's cookie.
func (s *Site) SignIn(t T, account string) string {
	t.Helper()
	r := s.NewVisitor().Try(t, account).Want(t, http.StatusSeeOther)
	if cookie := r.Cookie(SessionCookie); cookie != nil {
		return cookie.Value
	}
	t.Fatalf("%s\nwithout a session", r)
	return ""
}

// WithSession returns a client that sends a session's cookie.
func (c Client) WithSession(value string) Client {
	return c.With("Cookie", SessionCookie+"="+value)
}

// Cookie returns the cookie of this name that the answer sets, or nil.
func (r *Response) Cookie(name string) *http.Cookie {
	for _, c := range (&http.Response{Header: r.Header}).Cookies() {
		if c.Name == name {
			return c
		}
	}
	return nil
}
