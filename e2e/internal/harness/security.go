package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"
)

const (
	// superuser is a built-in role, and the user that sets a test up.
	superuser = "superuser"
	password  = "only-for-tests"
)

// secure writes a certificate, the roles and their users, and returns the settings
// that turn them on. They are files because the test server cannot create its security index.
func (n *Node) secure(t T) []string {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	Check(t, err)
	var roles []string
	users, grants := []string{superuser + ":" + string(hash)}, []string{superuser + ":" + superuser}
	for name, role := range n.cluster.config.Roles {
		roles, users, grants = append(roles, name+":\n "+strings.ReplaceAll(role, "\n", "")), append(users, name+":"+string(hash)), append(grants, name+":"+name)
	}
	n.configure(t, "roles.yml", roles...)
	n.configure(t, "users", users...)
	n.configure(t, "users_roles", grants...)

	certificate, key := SelfSigned(t)
	n.configure(t, "tls.crt", certificate)
	n.configure(t, "tls.key", key)
	n.cluster.caFile = filepath.Join(n.home, "config", "tls.crt")
	return []string{"xpack.security.enabled: true", "xpack.security.http.ssl: {enabled: true, key: tls.key, certificate: tls.crt}"}
}

// SelfSigned returns a certificate for the loopback address and its key, as PEM.
func SelfSigned(t T) (certificate, key string) {
	t.Helper()
	signer, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Check(t, err)
	self := &x509.Certificate{
		Subject: pkix.Name{CommonName: "parley-test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	public, err := x509.CreateCertificate(rand.Reader, self, self, signer.Public(), signer)
	Check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(signer)
	Check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: public})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
}

// As returns a store on a secured cluster as the user of one of its roles reaches it.
func (s Store) As(t T, role string) Store {
	t.Helper()
	address, err := url.Parse(s.URL)
	Check(t, err)
	address.User = url.UserPassword(role, password)
	s.URL = address.String()
	return s
}
