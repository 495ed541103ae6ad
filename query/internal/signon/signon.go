// Package signon lets people sign in by OpenID Connect. It keeps no state: a sign-in
// under way and a session are both sealed in cookies, which any replica can open.
package signon

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"parley/shared/auth"
)

// Besides those of package auth, a refusal wraps one of these.
var (
	// ErrProvider's own text is for the caller, and what it is wrapped with for the log.
	ErrProvider = errors.New("the sign-on provider cannot be reached, or does not accept Parley's settings; the log of parley-query has the cause")
	ErrInvalid  = errors.New("the sign-in cannot go on")
)

// SignOn is safe for concurrent use.
type SignOn struct {
	settings Settings
	// page is the web page's address.
	page     *url.URL
	provider *provider
	cookies  *cookies
}

// New checks the settings, and returns nil if sign-on is off. It does not need the provider.
// The page's address ends in a slash, and is nil if the operator gave none.
func New(s Settings, page *url.URL) (*SignOn, error) {
	if !s.On() {
		if s.clientID != "" || s.audience != "" {
			return nil, errors.New("sign-on needs --oidc-issuer")
		}
		return nil, nil
	}
	if err := s.check(page); err != nil {
		return nil, err
	}
	cookies, err := newCookies(s.clientSecret, fmt.Sprintf("%q", []string{s.issuer, s.clientID, s.nameClaim, s.groupsClaim}), page.Scheme == "https")
	return &SignOn{settings: s, page: page, provider: newProvider(s.issuer), cookies: cookies}, err
}

// Page is the web page's address, which ends in a slash.
func (s *SignOn) Page() string { return s.page.String() }

// Identify returns the person whose token or cookie a request has. The identity is nil if it
// has neither, and may come with an error. A Bearer token outranks the cookie.
func (s *SignOn) Identify(r *http.Request) (*auth.Identity, auth.Credential, error) {
	token := auth.Bearer(r)
	if token == "" {
		id, err := s.session(r)
		return id, auth.Cookie, err
	}
	if strings.Count(token, ".") != 2 {
		return nil, auth.NoCredential, nil
	}
	_, claims, err := s.provider.verify(r.Context(), token, s.settings.audience)
	if err != nil {
		return nil, auth.NoCredential, err
	}
	id, err := claims.identity(&s.settings)
	return id, auth.IssuerToken, err
}
