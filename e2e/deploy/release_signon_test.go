package deploy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
)

// company sets each value of sign-on to something other than its default, so names come
// from the claim sub and groups from email. Its blanks are the page's and the provider's addresses.
const company = `
query:
  publicUrl: %s
  oidc:
    issuer: %s
    clientId: parley
    clientSecret: {existingSecret: login, key: oidc}
    audience: scripts
    scopes: [openid, email]
    nameClaim: sub
    groupsClaim: email
    sessionLifetime: 90min
  people:
    - {name: ann, team: "007", instances: ["*@laptop"]}
    - {name: bob, team: a team whose name has spaces and is so long that a writer of YAML would fold it over two lines}
tokens:
  rules:
    - {group: ann@example.com, can: [read], reach: own}
    - {person: "b*", can: [read], reach: team, services: ["*"], instances: ["*"]}
    - {group: "CN=Finance Readers,OU=Security Groups,OU=Head Office,OU=United Kingdom,DC=example,DC=com and more", can: [usage], reach: all}
`

func (r *release) signOn(t *testing.T) {
	var query harness.Service
	page := httptest.NewUnstartedServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(query.URL, "://")
	}})
	defer page.Close()
	site := &harness.Site{Client: harness.NewClient("http://"+page.Listener.Addr().String(), nil)}
	site.Provider = harness.StartProvider(t, harness.Directory{Accounts: map[string]harness.Account{
		"ann": harness.Member("ann"), "bob": harness.Member("bob"), "sam": harness.Member("sam"),
	}}, site.URL+"/auth/callback")
	r.createSecret(t, "login", map[string]string{"oidc": site.Provider.ClientSecret + "\n"})
	notes := r.apply(t, "--set", "store.url="+r.store.URL+",store.indexPrefix="+r.store.Prefix,
		"--values", harness.TempFile(t, "values.yaml", fmt.Sprintf(company, site.URL, site.Provider.Issuer)))
	wantIn(t, notes, "\n  "+site.URL+"/auth/callback\n")

	n := &node{kubernetes: r.kubernetes}
	n.deploy(t, "team-parley-ingest")
	query = n.deploy(t, "team-parley-query")
	page.Start()
	wantIn(t, site.NewVisitor().Begin(t, ""), "&scope=openid+email&")
	cookie := site.NewVisitor().Try(t, "ann").Want(t, http.StatusSeeOther).Cookie(harness.SessionCookie)
	harness.Equal(t, "the session's seconds", cookie.MaxAge, 90*60)
	ann, view := site.WithSession(cookie.Value), r.sender.ViewPath("kept")
	script := func(account string) harness.Client {
		return site.WithToken(site.Provider.Token(t, account, "scripts", time.Hour))
	}
	ann.Get(t, view).Want(t, http.StatusOK)
	script("bob").Get(t, view).Want(t, http.StatusNotFound)
	script("sam").Get(t, view).Want(t, http.StatusForbidden)
	site.WithToken(r.token(t, "read")).Get(t, view).Want(t, http.StatusOK)
	query.AwaitLog(t, `"parley.audit"`, `"name":"ann"`, `"kept"`)

	generation := func() int { return r.get(t, appsPath+"/deployments/team-parley-query").Metadata.Generation }
	before := generation()
	r.apply(t, "--reuse-values", "--set-json", `query.people=[{"name":"ann","left":true}],tokens.rules=[{"person":"*","can":["read"],"reach":"all"}]`)
	harness.Equal(t, "the generation after a change of people and rules", generation(), before)
	n.updateVolumes(t)
	query.Await(t, "to take the new rule", func() bool { return script("sam").Get(t, view).StatusCode == http.StatusOK })
	ann.Get(t, view).Want(t, http.StatusForbidden)
}

// privateProvider follows the manual's example, with people from another job's ConfigMap.
func (r *release) privateProvider(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does Go read SSL_CERT_FILE")
	}
	provider := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(harness.Vars{"issuer": "https://" + r.Host, "authorization_endpoint": "https://" + r.Host + "/authorize"})
	}))
	defer provider.Close()
	r.create(t, corePath+"/configmaps", fmt.Sprintf(`{metadata: {name: issuer-ca}, data: {ca.crt: %q}}`, encodePEM("CERTIFICATE", provider.Certificate().Raw)))
	r.create(t, corePath+"/configmaps", `{metadata: {name: directory}, data: {staff: "people: [{name: cat, instances: ['*']}]"}}`)
	example := regexp.MustCompile("(?s)private authority\n.*?```yaml(.*?)```").FindStringSubmatch(readFile(t, harness.Root(t), "docs", "reference", "chart.md"))[1]
	r.apply(t, "--reuse-values", "--values", harness.TempFile(t, "values.yaml", example), "--set-json", "query.people=[]",
		"--set", "query.oidc.issuer="+provider.URL+",query.peopleFile.existingConfigMap=directory,query.peopleFile.key=staff")
	query := (&node{kubernetes: r.kubernetes}).deploy(t, "team-parley-query")
	wantIn(t, query.Get(t, "/auth/login").Want(t, http.StatusFound).Header.Get("Location"), provider.URL+"/authorize?")
	wantIn(t, query.WithToken(r.token(t, "read")).Get(t, "/api/v1/conversations?service="+r.sender.Service).Text(), `"person":"cat"`)
}
