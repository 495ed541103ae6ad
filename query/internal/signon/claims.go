package signon

import (
	"fmt"
	"strings"

	"parley/shared/auth"
)

// maxNameBytes is OpenID Connect's limit for a subject, and above that of an email address.
const maxNameBytes = 255

// claims are what the provider says of a person.
type claims map[string]any

// get takes a name with dots for a path, unless a claim has that very name.
func (c claims) get(name string) any {
	if value, ok := c[name]; ok {
		return value
	}
	first, rest, _ := strings.Cut(name, ".")
	if inner, ok := c[first].(map[string]any); ok {
		return claims(inner).get(rest)
	}
	return nil
}

func (c claims) identity(s *Settings) (*auth.Identity, error) {
	var id auth.Identity
	id.Subject, _ = c["sub"].(string)
	id.Name, _ = c.get(s.nameClaim).(string)
	var lack string
	switch {
	case id.Subject == "" || max(len(id.Subject), len(id.Name)) > maxNameBytes:
		lack = fmt.Sprintf("no subject, or a subject or a name of over %d bytes", maxNameBytes)
	case id.Name == "":
		// Without a name, nobody could tell whether the person has left.
		lack = fmt.Sprintf("no claim %q to name the person by; have it send that, or set --oidc-name-claim", s.nameClaim)
	case s.nameClaim == "email" && fmt.Sprint(c["email_verified"]) == "false":
		// Anyone may claim an address that nobody has checked. Some providers send this as text.
		lack = "an email address that it has not verified"
	}
	if lack != "" {
		return nil, fmt.Errorf("%w: the provider gave %s", auth.ErrUnauthenticated, lack)
	}
	switch groups := c.get(s.groupsClaim).(type) {
	case string:
		id.Groups = []string{groups}
	case []any:
		for _, group := range groups {
			if name, ok := group.(string); ok {
				id.Groups = append(id.Groups, name)
			}
		}
	}
	return &id, nil
}
