// Package auth decides who may push and who may read, and which senders each may reach.
package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"parley/shared/service/reload"
)

// A Guard's refusals wrap one of these. Their text may be sent to the caller.
var (
	ErrUnauthenticated = errors.New("unauthenticated")
	ErrForbidden       = errors.New("forbidden")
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
	tokens *reload.Value[tokenSet] // nil without a tokens file
}

// NewGuard reads the tokens file, if there is one. Watch keeps it current.
func NewGuard(c Config) (*Guard, error) {
	if c.TokensFile == "" {
		return &Guard{config: c}, nil
	}
	tokens, err := reload.Open(func(files [][]byte) (tokenSet, error) { return parseTokens(files[0]) }, c.TokensFile)
	if err != nil {
		return nil, fmt.Errorf("read --tokens-file %s: %w", c.TokensFile, err)
	}
	return &Guard{config: c, tokens: tokens}, nil
}

// Watch follows the tokens file until the context ends.
func (g *Guard) Watch(ctx context.Context, log zerolog.Logger) {
	if g.tokens == nil {
		return
	}
	log = log.With().Str("file", g.config.TokensFile).Logger()
	g.tokens.Watch(ctx, func(set tokenSet, err error) {
		if err != nil {
			log.Error().Err(err).Msg("the tokens file is invalid; the last good tokens stay in force")
			return
		}
		log.Info().Int("tokens", len(set)).Msg("reloaded the tokens file")
	})
}

// Authorize returns what the request may reach with the permission. It also serves
// gRPC, whose metadata are HTTP headers.
func (g *Guard) Authorize(r *http.Request, need Permission) (*Grant, error) {
	if g.tokens == nil {
		if err := g.CheckOrigin(r); err != nil {
			return nil, err
		}
		return &Grant{Name: "anonymous"}, nil
	}
	set := g.tokens.Get()
	refusal := fmt.Errorf("%w: send a token as Authorization: Bearer, as the password of Basic, or in Authentication", ErrUnauthenticated)
	for _, secret := range secrets(r) {
		switch t := set.find(secret); {
		case t != nil && slices.Contains(t.can, need):
			return t.grant, nil
		case t != nil:
			refusal = fmt.Errorf("%w: the token %q cannot %s", ErrForbidden, t.grant.Name, need)
		case !errors.Is(refusal, ErrForbidden):
			refusal = fmt.Errorf("%w: the token is not known", ErrUnauthenticated)
		}
	}
	return nil, refusal
}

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
