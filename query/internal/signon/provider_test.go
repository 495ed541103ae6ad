package signon

import (
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"parley/shared/auth"
)

// The tests against a real provider cannot wait for the keys' lifetime to pass.
func TestKeysAreKeptThroughAnOutageAndDroppedOnceWithdrawn(t *testing.T) {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	var serving atomic.Pointer[oidctest.Server]
	var failing atomic.Value
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, failing.Load().(string)) {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			serving.Load().ServeHTTP(w, r)
		}
	}))
	defer issuer.Close()
	p := newProvider(issuer.URL)
	token := oidctest.SignIDToken(key, "k", oidc.RS256, fmt.Sprintf(`{"iss":%q,"aud":"a","exp":%d}`, issuer.URL, time.Now().Add(time.Hour).Unix()))
	published := []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}
	for _, step := range []struct {
		failing string
		keys    []oidctest.PublicKey
		want    error
	}{{"keys", published, ErrProvider}, {"none", published, nil}, {"/", nil, nil}, {"keys", nil, nil}, {"none", nil, auth.ErrUnauthenticated}} {
		server := &oidctest.Server{PublicKeys: step.keys}
		server.SetIssuer(issuer.URL)
		serving.Store(server)
		failing.Store(step.failing)
		if _, _, err := p.verify(t.Context(), token, "a"); !errors.Is(err, step.want) {
			t.Errorf("with %d keys and %s failing: got %v", len(step.keys), step.failing, err)
		}
		p.known.Load().until = time.Time{}
	}
}
