package harness

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"
)

// ClientID is Parley's name at a Provider.
const ClientID = "parley"

// Account is what a Provider says of someone.
type Account struct {
	Email    string   `json:"email"`
	Verified bool     `json:"email_verified"`
	Groups   []string `json:"groups"`
}

// Member is an account whose address, ID@example.com, is verified.
func Member(id string, groups ...string) Account {
	return Account{Email: id + "@example.com", Verified: true, Groups: groups}
}

// Directory is how a Provider is set up.
type Directory struct {
	// Accounts are by id, which is also the subject and the button on the login page.
	Accounts map[string]Account
	// ClaimsInIDToken puts the address and the groups there too. By default only userinfo has them.
	ClaimsInIDToken bool
}

// Provider is npm's oidc-provider on loopback, as e2e/provider sets it up. It requires PKCE.
type Provider struct {
	Issuer, ClientSecret string

	script, settings string
	relay            *relay
	process          *Process
	addr             atomic.Value
}

// StartProvider starts a provider whose one client returns to the callback.
func StartProvider(t T, d Directory, callback string) *Provider {
	t.Helper()
	p := &Provider{script: filepath.Join(ToolPrefix(t, "oidc-provider"), "provider.mjs"), ClientSecret: rand.Text()}
	p.addr.Store("")
	p.relay = newRelay(t, func() []string { return []string{p.addr.Load().(string)} })
	p.Issuer = "http://" + p.relay.Addr().String()
	settings, err := json.Marshal(Vars{
		"issuer": p.Issuer, "accounts": d.Accounts, "claimsInIDToken": d.ClaimsInIDToken,
		"client": Vars{"client_id": ClientID, "client_secret": p.ClientSecret, "redirect_uris": []string{callback}},
	})
	Check(t, err)
	p.settings = string(settings)
	p.start(t)
	return p
}

func (p *Provider) start(t T) {
	t.Helper()
	p.process = Start(t, exec.Command("node", p.script, p.settings))
	p.addr.Store(p.process.Addr(t, "http"))
}

// Stop makes the provider hang up on everyone. Its address stays taken, so that no other test gets it.
func (p *Provider) Stop() { p.relay.setCut(true) }

// Resume ends a Stop, with the same keys.
func (p *Provider) Resume() { p.relay.setCut(false) }

// Rotate restarts the provider at the same address, with another key and nobody signed in.
func (p *Provider) Rotate(t T) {
	t.Helper()
	p.Stop()
	p.process.Kill()
	p.start(t)
	p.Resume()
}

// Token returns a JWT access token of an account, even during a Stop. A negative lifetime gives an expired one.
func (p *Provider) Token(t T, account, audience string, lifetime time.Duration) string {
	t.Helper()
	query := url.Values{"account": {account}, "audience": {audience}, "seconds": {fmt.Sprint(int(lifetime.Seconds()))}}
	return NewClient("http://"+p.addr.Load().(string), nil).Get(t, "/mint?"+query.Encode()).Want(t, http.StatusOK).Text()
}
