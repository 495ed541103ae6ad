// Package auth decides who may push and who may read, and which senders each may reach.
package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"parley/shared/service/reload"
)

// A Guard's refusals wrap one of these. Their text may be sent to the caller.
var (
	ErrUnauthenticated = errors.New("unauthenticated")
	ErrForbidden       = errors.New("forbidden")
	// ErrSuspended is the ErrUnauthenticated of a token that was in force, and may be again
	// once the tokens file is mended.
	ErrSuspended = fmt.Errorf("%w: a mistake in the tokens file has suspended the token", ErrUnauthenticated)
)

// Config says who is admitted. With no field set, only callers on this machine are.
type Config struct {
	TokensFile string
	// SignOn is true if people sign in.
	SignOn bool
	// AllowAnonymous admits everyone, unless there is a TokensFile or SignOn.
	AllowAnonymous bool
}

// NeedsCredential reports whether a caller must say who they are.
func (c Config) NeedsCredential() bool {
	return c.TokensFile != "" || c.SignOn
}

// LoopbackOnly reports whether a service may listen only on loopback.
func (c Config) LoopbackOnly() bool {
	return !c.NeedsCredential() && !c.AllowAnonymous
}

// Guard checks requests.
type Guard struct {
	config Config
	tokens *reload.Value[*tokenSet] // nil without a tokens file
}

// NewGuard reads the tokens file, if there is one, and fails on any mistake in it.
// Watch keeps it current.
func NewGuard(c Config) (_ *Guard, err error) {
	g := &Guard{config: c}
	if c.TokensFile == "" {
		return g, nil
	}
	set := &tokenSet{}
	g.tokens, err = reload.Open(func(files [][]byte) (*tokenSet, error) {
		set = readTokens(files[0], set)
		return set, nil
	}, c.TokensFile)
	if err = cmp.Or(err, set.broken, errors.Join(set.disabled...)); err != nil {
		return nil, fmt.Errorf("read --tokens-file %s: %w", c.TokensFile, err)
	}
	return g, nil
}

// Expose registers the metrics of the tokens file, if there is one.
func (g *Guard) Expose(registry prometheus.Registerer) {
	if g.tokens == nil {
		return
	}
	reload.Expose(registry, "tokens", func() bool { return g.tokens.Broken() || g.tokens.Get().broken != nil })
	registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "parley_tokens_disabled", Help: "Entries of the tokens file that a mistake has put out of force.",
	}, func() float64 { return float64(len(g.tokens.Get().disabled)) }))
	registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "parley_tokens_expiring", Help: "Tokens that are in force, and expire within 14 days.",
	}, func() float64 {
		_, expiring := g.tokens.Get().inForce()
		return float64(expiring)
	}))
}

// Watch follows the tokens file until the context ends. Only its sound entries are in
// force: a sender that is locked out tries again, while a revoked token that lives is a leak.
// A file that cannot be opened revokes nothing, so the tokens then stay as they are.
func (g *Guard) Watch(ctx context.Context, log zerolog.Logger) {
	if g.tokens == nil {
		return
	}
	log = log.With().Str("file", g.config.TokensFile).Logger()
	g.tokens.Watch(ctx, func(set *tokenSet, err error) {
		if err != nil {
			log.Error().Err(err).Msg("cannot read the tokens file; the tokens stay as they were, so none can be revoked")
			return
		}
		tokens, _ := set.inForce()
		if set.broken != nil {
			log.Error().Err(set.broken).Int("tokens", tokens).Msg("the tokens file is broken; only the entries that can be read in it are in force")
		}
		for _, fault := range set.disabled {
			log.Error().Err(fault).Msg("an entry of the tokens file is disabled")
		}
		log.Info().Int("tokens", tokens).Int("rules", len(set.rules)).Msg("reloaded the tokens file")
	})
}

func (g *Guard) current() *tokenSet {
	if g.tokens == nil {
		return &tokenSet{}
	}
	return g.tokens.Get()
}

// Authorize returns the caller whose token the request has, and an error unless that
// caller has the permission. The caller is nil if no token is known. It also serves
// gRPC, whose metadata are HTTP headers.
func (g *Guard) Authorize(r *http.Request, need Permission) (caller *Caller, refusal error) {
	if !g.config.NeedsCredential() {
		if err := g.CheckOrigin(r); err != nil {
			return nil, err
		}
		caller = NewCaller(&Grant{Name: "anonymous"}, Push, Reveal)
		caller.Credential = NoCredential
		return caller, nil
	}
	const howToSend = "send a token as Authorization: Bearer, as the password of Basic, or in Authentication"
	set := g.current()
	refusal = fmt.Errorf("%w: %s", ErrUnauthenticated, howToSend)
	if g.config.SignOn {
		refusal = fmt.Errorf("%w: sign in, or %s", ErrUnauthenticated, howToSend)
	}
	for _, secret := range secrets(r) {
		switch t := set.find(secret); {
		case t == nil && caller == nil:
			refusal = fmt.Errorf("%w: the token is not known", ErrUnauthenticated)
		case t == nil:
		case t.expiredAt(time.Now()):
			caller, refusal = t.caller, fmt.Errorf("%w: the token %q expired at %s", ErrUnauthenticated, t.caller.Name, t.expires.UTC().Format(time.RFC3339))
		case t.suspended:
			caller, refusal = t.caller, ErrSuspended
		case t.caller.Can(need):
			return t.caller, nil
		default:
			caller, refusal = t.caller, t.caller.lacks(need)
		}
	}
	return caller, refusal
}

// Admit is Authorize for a person who has signed in. The rules in force give the rights.
func (g *Guard) Admit(id Identity, by Credential, need Permission) (*Caller, error) {
	set := g.current()
	caller := &Caller{Name: id.Name, Credential: by, Person: &Identity{Subject: id.Subject, Name: id.Name}}
	for _, rule := range set.rules {
		if rule.matches(&id) {
			caller.rights = append(caller.rights, rule.Right)
		}
	}
	caller.Person.Groups = slices.DeleteFunc(slices.Clone(id.Groups), func(group string) bool { return !g.NamesGroup(group) })
	switch {
	case caller.Can(need):
		return caller, nil
	case caller.rights != nil:
		return caller, caller.lacks(need)
	}
	why := fmt.Sprintf(`the provider gave the groups "%.500s", and a rule must spell one exactly`, strings.Join(id.Groups, `", "`))
	if len(id.Groups) == 0 {
		why = "the provider gave no groups"
	}
	if set.broken != nil || set.disabled != nil {
		why += ", and the tokens file has a mistake"
	}
	return caller, fmt.Errorf("%w: no rule gives %s any right; %s. Ask whoever runs Parley, and sign in again if your groups change", ErrForbidden, caller.Name, why)
}

// Reaches returns that of each rule in force.
func (g *Guard) Reaches() (reaches []Reach) {
	for _, r := range g.current().rules {
		reaches = append(reaches, r.Reach)
	}
	return reaches
}

// NamesGroup reports whether a rule in force is the group's.
func (g *Guard) NamesGroup(group string) bool {
	return slices.ContainsFunc(g.current().rules, func(r rule) bool { return r.person == nil && r.group == group })
}

// HoldsSecret reports whether text from a caller holds a credential of its request or a
// secret of the tokens file, as when one is pasted into the wrong setting.
func (g *Guard) HoldsSecret(r *http.Request, text string) bool {
	return slices.ContainsFunc(secrets(r), func(secret string) bool { return len(secret) >= minTelling && strings.Contains(text, secret) }) ||
		slices.ContainsFunc(append(words(text), strings.FieldsFunc(text, partsURL)...), func(word string) bool { return len(word) >= minTelling && g.current().find(word) != nil })
}

func partsURL(r rune) bool { return strings.ContainsRune("/?&=;:@()* ", r) }

// minTelling is the length below which a secret may be part of a name by chance.
const minTelling = 8

// secrets returns every credential, since a proxy may add its own to the client's.
func secrets(r *http.Request) []string {
	var found []string
	if secret := Bearer(r); secret != "" {
		found = append(found, secret)
	}
	if _, password, ok := r.BasicAuth(); ok {
		found = append(found, password)
	}
	if secret := r.Header.Get("Authentication"); secret != "" {
		found = append(found, secret)
	}
	return found
}

// Bearer returns the token in a request's Authorization, if that is its scheme.
func Bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// CheckOrigin is the part of Authorize for routes that need no token. A service that
// only loopback protects can still be reached by a foreign web page in the user's
// browser. Such a request has the page's Origin, or after DNS rebinding the page's
// Host, and CheckOrigin refuses both.
func (g *Guard) CheckOrigin(r *http.Request) error {
	if !g.config.LoopbackOnly() {
		return nil
	}
	const refusal = "%w: the %s %.200q is not this machine; to serve others, set --tokens-file or --allow-anonymous"
	if r.Host != "" && !IsLocal(&url.URL{Host: r.Host}) {
		return fmt.Errorf(refusal, ErrForbidden, "Host", r.Host)
	}
	for _, origin := range r.Header.Values("Origin") {
		if u, err := url.Parse(origin); err != nil || !IsLocal(u) {
			return fmt.Errorf(refusal, ErrForbidden, "Origin", origin)
		}
	}
	return nil
}

// IsLocal reports whether an address names this machine.
func IsLocal(u *url.URL) bool {
	if ip, err := netip.ParseAddr(u.Hostname()); err == nil {
		return ip.IsLoopback()
	}
	return strings.EqualFold(strings.TrimSuffix(u.Hostname(), "."), "localhost")
}
