package signon

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"parley/shared/auth"
)

const (
	sessionCookie = "session"
	// signedOutCookie has the next sign-in ask who it is, though the provider's own session goes on.
	signedOutCookie   = "signed_out"
	signedOutLifetime = 30 * 24 * time.Hour
	// maxGroupBytes keeps a session within the 4,096 bytes that a browser stores.
	maxGroupBytes = 2000
)

// StartSession sets the cookie. If it cannot hold all the groups, it prefers those that matter.
func (s *SignOn) StartSession(w http.ResponseWriter, id auth.Identity, matters func(group string) bool) {
	all, room := id.Groups, maxGroupBytes
	id.Groups = nil
	for _, preferred := range []bool{true, false} {
		for _, group := range all {
			if quoted, _ := json.Marshal(group); matters(group) == preferred && len(quoted) < room {
				id.Groups, room = append(id.Groups, group), room-len(quoted)-1
			}
		}
	}
	s.cookies.set(w, sessionCookie, id, time.Duration(s.settings.lifetime))
	s.cookies.clear(w, signedOutCookie)
}

func (s *SignOn) session(r *http.Request) (*auth.Identity, error) {
	var id auth.Identity
	switch sent, valid := s.cookies.get(r, sessionCookie, &id); {
	case valid:
		return &id, checkSite(r)
	case sent:
		return nil, fmt.Errorf("%w: the session has ended; sign in again", auth.ErrUnauthenticated)
	}
	return nil, nil
}

// SignOut takes the session from the browser. The identity is nil if it had none.
func (s *SignOn) SignOut(w http.ResponseWriter, r *http.Request) (*auth.Identity, error) {
	id, _ := s.session(r) // A session that has ended is cleared too.
	if err := checkSite(r); err != nil {
		return id, err
	}
	s.cookies.clear(w, sessionCookie)
	s.cookies.set(w, signedOutCookie, true, signedOutLifetime)
	return id, nil
}

// checkSite refuses what another page made the browser send. SameSite does not: it lets the
// cookie go with a link, and with anything from another port or another host of the domain.
func checkSite(r *http.Request) error {
	// The library lets every GET pass, but a read is an act in the person's name too.
	if new(http.CrossOriginProtection).Check(&http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}) != nil {
		return fmt.Errorf("%w: a session counts only on Parley's own page, and this request came from another", auth.ErrForbidden)
	}
	return nil
}
