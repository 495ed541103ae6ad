package signon

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"parley/shared/auth"
	"parley/shared/config"
)

// minSecretBytes keeps whoever holds a cookie from guessing its key.
const minSecretBytes = 24

// Settings configure sign-on, which is off without an issuer.
type Settings struct {
	issuer, clientID, clientSecret, audience string
	scopes                                   string
	nameClaim, groupsClaim                   string
	lifetime                                 config.Duration
}

// Declare adds the flags.
func (s *Settings) Declare(fs *pflag.FlagSet) {
	s.lifetime = config.Duration(8 * time.Hour)
	fs.StringVar(&s.issuer, "oidc-issuer", "", "`address` of the OpenID Connect provider; turns on sign-on, for which the rules in --tokens-file give the rights")
	fs.StringVar(&s.clientID, "oidc-client-id", "", "the `id` under which the provider knows Parley")
	fs.StringVar(&s.clientSecret, "oidc-client-secret", "", "the client's `secret`, best given as a variable; it also seals the cookies, so a new one signs everyone out")
	fs.StringVar(&s.audience, "oidc-audience", "", "the `audience` that the issuer's tokens need as Bearer (default: the client's id)")
	fs.StringVar(&s.scopes, "oidc-scopes", "", "`scopes` to ask for, comma-separated (default: openid, email, profile, and groups if the provider offers it)")
	fs.StringVar(&s.nameClaim, "oidc-name-claim", "email", "the `claim` that names a person as --people-file does; people must not be able to choose its value")
	fs.StringVar(&s.groupsClaim, "oidc-groups-claim", "groups", "the `claim` that lists a person's groups; a dot reaches into an object, as in realm_access.roles")
	fs.Var(config.Positive(&s.lifetime), "session-lifetime", "how long a sign-in lasts, and so how long the provider's changes to a person may take to apply")
}

// On reports whether people sign in.
func (s *Settings) On() bool { return s.issuer != "" }

func (s *Settings) check(page *url.URL) error {
	for _, value := range []*string{&s.issuer, &s.clientID, &s.clientSecret, &s.audience} {
		*value = strings.TrimSpace(*value)
	}
	s.issuer = strings.TrimSuffix(s.issuer, "/.well-known/openid-configuration")
	s.audience = cmp.Or(s.audience, s.clientID)
	switch {
	case s.clientID == "" || s.clientSecret == "" || page == nil:
		return errors.New("--oidc-issuer needs --oidc-client-id, --oidc-client-secret and --public-url")
	case len(s.clientSecret) < minSecretBytes:
		return fmt.Errorf("--oidc-client-secret seals the cookies, so it needs %d characters or more", minSecretBytes)
	}
	return cmp.Or(checkSecure("--oidc-issuer", s.issuer), checkSecure("--public-url", page.String()))
}

func checkSecure(flag, text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.User != nil || strings.ContainsAny(text, "?#") || u.Scheme != "https" && (u.Scheme != "http" || !auth.IsLocal(u)) {
		return fmt.Errorf("%s must be an https:// address without a query; http:// will do only on loopback", flag)
	}
	return nil
}
