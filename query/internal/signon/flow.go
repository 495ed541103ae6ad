package signon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"parley/shared/auth"
)

const (
	// Each sign-in under way has a cookie of its own, named by its state, so that tabs do not disturb each other.
	attemptCookie   = "login_"
	attemptLifetime = 15 * time.Minute
	// attemptBytes bounds those that were abandoned, which proxies' limits on headers count too.
	attemptBytes = 3000
	// maxReturnBytes keeps an attempt within the 4,096 bytes that a browser stores.
	maxReturnBytes = 2500
)

// attempt is what the callback needs of a sign-in's beginning.
type attempt struct {
	Verifier, Nonce string
	// Return is the query and the fragment of the link that was opened.
	Return string
}

// Check returns nil if the provider answers as the issuer.
func (s *SignOn) Check(ctx context.Context) error {
	_, err := s.provider.recent(ctx)
	return err
}

// Begin starts the code flow, and returns the provider's address to send the browser to.
// Again is where to go back to after a failure.
func (s *SignOn) Begin(w http.ResponseWriter, r *http.Request) (provider, again string, err error) {
	link, err := s.returnLink(r.URL.Query().Get("return"))
	if err != nil {
		return "", s.Page(), err
	}
	// Asking now spares the person a browser's error page.
	found, err := s.provider.discover(r.Context())
	if err != nil {
		return "", s.Page() + link, err
	}
	state, a := rand.Text(), attempt{oauth2.GenerateVerifier(), rand.Text(), link}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(a.Verifier), oidc.Nonce(a.Nonce)}
	if signedOut, _ := s.cookies.get(r, signedOutCookie, new(bool)); signedOut {
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
	}
	s.cookies.trim(w, r, attemptCookie, attemptBytes)
	s.cookies.set(w, attemptCookie+state, a, attemptLifetime)
	return s.client(found).AuthCodeURL(state, options...), s.Page() + link, nil
}

// returnLink keeps only a link's query and fragment, so nothing in it can lead away from the page.
func (s *SignOn) returnLink(given string) (string, error) {
	u, err := s.page.Parse(given)
	if err != nil || u.Scheme != s.page.Scheme || !strings.EqualFold(u.Host, s.page.Host) || strings.TrimSuffix(u.Path, "/") != strings.TrimSuffix(s.page.Path, "/") {
		return "", fmt.Errorf("%w: the address to return to is not that of the page, %s", ErrInvalid, s.page)
	}
	u.Scheme, u.User, u.Host, u.Path, u.RawPath = "", nil, "", "", ""
	if link := u.String(); len(link) <= maxReturnBytes {
		return link, nil
	}
	return "", fmt.Errorf("%w: the link to return to is over %d bytes; sign in first, and then open it", ErrInvalid, maxReturnBytes)
}

func (s *SignOn) client(found *oidc.Provider) *oauth2.Config {
	scopes := strings.Fields(strings.ReplaceAll(s.settings.scopes, ",", " "))
	if len(scopes) == 0 {
		scopes = []string{"email", "profile"}
		var offered struct {
			Scopes []string `json:"scopes_supported"`
		}
		// Some providers give groups only for this scope, and others refuse it.
		if found.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") {
			scopes = append(scopes, "groups")
		}
	}
	if !slices.Contains(scopes, oidc.ScopeOpenID) {
		scopes = slices.Insert(scopes, 0, oidc.ScopeOpenID)
	}
	return &oauth2.Config{
		ClientID: s.settings.clientID, ClientSecret: s.settings.clientSecret,
		Endpoint: found.Endpoint(), RedirectURL: s.Page() + "auth/callback", Scopes: scopes,
	}
}

// Finish takes the provider's answer, and returns who has signed in. The address is where
// to go on, also after a failure. It starts no session.
func (s *SignOn) Finish(w http.ResponseWriter, r *http.Request) (id *auth.Identity, address string, err error) {
	answer := r.URL.Query()
	name := attemptCookie + answer.Get("state")
	var a attempt
	if _, valid := s.cookies.get(r, name, &a); !valid {
		return nil, s.Page(), fmt.Errorf("%w: its state is not that of one begun in this browser in the last %.0f minutes, or has been used", ErrInvalid, attemptLifetime.Minutes())
	}
	s.cookies.clear(w, name)
	if refusal := answer.Get("error"); refusal != "" {
		return nil, s.Page() + a.Return, fmt.Errorf("%w: the provider answered %.400q", auth.ErrForbidden, strings.TrimSuffix(refusal+": "+answer.Get("error_description"), ": "))
	}
	id, err = s.redeem(oidc.ClientContext(r.Context(), s.provider.client), answer.Get("code"), a)
	return id, s.Page() + a.Return, err
}

func (s *SignOn) redeem(ctx context.Context, code string, a attempt) (*auth.Identity, error) {
	known, err := s.provider.recent(ctx)
	if err != nil {
		return nil, err
	}
	tokens, err := s.client(known.Provider).Exchange(ctx, code, oauth2.VerifierOption(a.Verifier))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.ErrorCode == "invalid_grant" {
		return nil, fmt.Errorf("%w: the provider does not know its code, which may have been used", ErrInvalid)
	} else if ok {
		// The error's own text has the whole answer, which may echo the request.
		return nil, fmt.Errorf("%w: redeem the code: %s %.100q", ErrProvider, refused.Response.Status, refused.ErrorCode)
	} else if err != nil {
		return nil, fmt.Errorf("%w: redeem the code: %w", ErrProvider, err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, all, err := s.provider.verify(ctx, raw, s.settings.clientID)
	if err != nil {
		return nil, err
	}
	if token.Nonce != a.Nonce {
		return nil, fmt.Errorf("%w: the provider's token belongs to another", ErrInvalid)
	}
	// The standard lets a provider keep these claims out of the token.
	if (all.get(s.settings.nameClaim) == nil || all.get(s.settings.groupsClaim) == nil) && known.UserInfoEndpoint() != "" {
		var more claims
		info, err := known.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
		if err == nil && (info.Subject != token.Subject || info.Claims(&more) != nil) {
			err = errors.New("it is not of the token's subject")
		}
		if err != nil {
			return nil, fmt.Errorf("%w: read the user's information: %.200w", ErrProvider, err)
		}
		maps.Copy(more, all)
		all = more
	}
	return all.identity(&s.settings)
}
