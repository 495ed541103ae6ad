package signon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"parley/shared/auth"
)

const (
	providerTimeout = 10 * time.Second
	// keysLifetime is how long a key that the provider has withdrawn may still be trusted.
	keysLifetime = 5 * time.Minute
	// retryAfter is how long the keys are kept, each time that the provider cannot be reached.
	retryAfter = 30 * time.Second
)

// provider is the issuer, as it was last discovered.
type provider struct {
	issuer string
	client *http.Client
	// pacedClient is for the requests that anyone can cause, with a made-up token or by beginning to sign in.
	pacedClient *http.Client

	flights singleflight.Group
	known   atomic.Pointer[discovery]
	// proven is the latest verifier that is known to have keys.
	proven atomic.Pointer[oidc.IDTokenVerifier]
}

type discovery struct {
	*oidc.Provider
	verifier *oidc.IDTokenVerifier
	until    time.Time
}

type pacedTransport struct{ *rate.Limiter }

func (t pacedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := t.Wait(r.Context()); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(r)
}

func newProvider(issuer string) *provider {
	return &provider{
		issuer:      issuer,
		client:      &http.Client{Timeout: providerTimeout},
		pacedClient: &http.Client{Timeout: providerTimeout, Transport: pacedTransport{rate.NewLimiter(5, 20)}},
	}
}

// discover asks the provider. Callers at the same time share one request.
func (p *provider) discover(ctx context.Context) (*oidc.Provider, error) {
	found, err, _ := p.flights.Do("", func() (any, error) {
		return oidc.NewProvider(oidc.ClientContext(context.WithoutCancel(ctx), p.pacedClient), p.issuer)
	})
	if err != nil {
		return nil, fmt.Errorf("%w: discover %s: %.500w", ErrProvider, p.issuer, err)
	}
	return found.(*oidc.Provider), nil
}

// recent renews the verifier from time to time, since the library fetches keys only when it
// meets a new one. While the provider is down, the keys that are known stay in force.
func (p *provider) recent(ctx context.Context) (*discovery, error) {
	known := p.known.Load()
	if known != nil && time.Now().Before(known.until) {
		return known, nil
	}
	if known != nil {
		// Others go on with what is known while this caller waits for the provider.
		p.known.CompareAndSwap(known, &discovery{known.Provider, known.verifier, time.Now().Add(retryAfter)})
	}
	found, err := p.discover(ctx)
	if err == nil {
		known = &discovery{found, found.Verifier(&oidc.Config{SkipClientIDCheck: true}), time.Now().Add(keysLifetime)}
		p.known.Store(known)
	}
	if known == nil {
		return nil, err
	}
	return known, nil
}

// lacksKeys reads an error's text, since the library gives a type to few.
func lacksKeys(err error) bool {
	return err != nil && strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys")
}

// verify checks a token's signature, issuer, time and audience. No refusal quotes it.
func (p *provider) verify(ctx context.Context, raw, audience string) (token *oidc.IDToken, all claims, err error) {
	known, err := p.recent(ctx)
	if err != nil {
		return nil, nil, err
	}
	token, err = known.verifier.Verify(ctx, raw)
	if proven := p.proven.Load(); err == nil {
		p.proven.Store(known.verifier)
	} else if lacksKeys(err) && proven != nil && proven != known.verifier {
		token, err = proven.Verify(ctx, raw)
	}
	var cause string
	switch expired, isExpired := errors.AsType[*oidc.TokenExpiredError](err); {
	case isExpired:
		cause = "expired at " + expired.Expiry.UTC().Format(time.RFC3339)
	case lacksKeys(err):
		return nil, nil, fmt.Errorf("%w: %.500w", ErrProvider, err)
	case err != nil:
		cause = "is not known, and is no valid token of the issuer " + p.issuer
	case !slices.Contains(token.Audience, audience):
		cause = fmt.Sprintf("is for another audience than %q", audience)
	default:
		err = token.Claims(&all)
		return token, all, err
	}
	return nil, nil, fmt.Errorf("%w: the token %s", auth.ErrUnauthenticated, cause)
}
