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

// Config says who is admitted. With neither field set, only callers on this machine are.
type Config struct {
	TokensFile string
	// AllowAnonymous admits everyone, unless there is a TokensFile.
	AllowAnonymous bool
}

// LoopbackOnly reports whether a service may listen only on loopback.
func (c Config) LoopbackOnly() bool {
	return c.TokensFile == "" && !c.AllowAnonymous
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
		if set.broken != nil {
			log.Error().Err(set.broken).Int("tokens", set.inForce()).Msg("the tokens file is broken; only the entries that can be read in it are in force")
		}
		for _, fault := range set.disabled {
			log.Error().Err(fault).Msg("an entry of the tokens file is disabled")
		}
		log.Info().Int("tokens", set.inForce()).Msg("reloaded the tokens file")
	})
}

// Authorize returns what the request may reach with the permission. It also serves
// gRPC, whose metadata are HTTP headers.
func (g *Guard) Authorize(r *http.Request, need Permission) (*Grant, error) {
	if g.tokens == nil {
		if err := g.CheckOrigin(r); err != nil {
			return nil, err
		}
		return &Grant{Name: "anonymous", CanReveal: true}, nil
	}
	set := g.tokens.Get()
	refusal := fmt.Errorf("%w: send a token as Authorization: Bearer, as the password of Basic, or in Authentication", ErrUnauthenticated)
	var ofKnown error
	for _, secret := range secrets(r) {
		switch t := set.find(secret); {
		case t == nil:
			refusal = fmt.Errorf("%w: the token is not known", ErrUnauthenticated)
		case t.suspended:
			ofKnown = ErrSuspended
		case slices.Contains(t.can, need):
			return t.grant, nil
		default:
			ofKnown = fmt.Errorf("%w: the token %q cannot %s", ErrForbidden, t.grant.Name, need)
		}
	}
	return nil, cmp.Or(ofKnown, refusal)
}

// HoldsSecret reports whether text from a caller holds a credential of its request or a
// secret of the tokens file, as when one is pasted into the wrong setting.
func (g *Guard) HoldsSecret(r *http.Request, text string) bool {
	return slices.ContainsFunc(secrets(r), func(secret string) bool { return len(secret) >= minTelling && strings.Contains(text, secret) }) ||
		g.tokens != nil && slices.ContainsFunc(words(text), func(word string) bool { return len(word) >= minTelling && g.tokens.Get().find(word) != nil })
}

// minTelling is the length below which a secret may be part of a name by chance.
const minTelling = 8

// secrets returns every credential, since a proxy may add its own to the client's.
func secrets(r *http.Request) []string {
	var found []string
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		found = append(found, strings.TrimSpace(secret))
	}
	if _, password, ok := r.BasicAuth(); ok {
		found = append(found, password)
	}
	if secret := r.Header.Get("Authentication"); secret != "" {
		found = append(found, secret)
	}
	return found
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
	if r.Host != "" && !isLocal(&url.URL{Host: r.Host}) {
		return fmt.Errorf(refusal, ErrForbidden, "Host", r.Host)
	}
	for _, origin := range r.Header.Values("Origin") {
		if u, err := url.Parse(origin); err != nil || !isLocal(u) {
			return fmt.Errorf(refusal, ErrForbidden, "Origin", origin)
		}
	}
	return nil
}

func isLocal(u *url.URL) bool {
	if ip, err := netip.ParseAddr(u.Hostname()); err == nil {
		return ip.IsLoopback()
	}
	return strings.EqualFold(strings.TrimSuffix(u.Hostname(), "."), "localhost")
}
