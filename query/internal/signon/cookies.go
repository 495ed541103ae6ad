package signon

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"time"
)

// cookies seals values, so that a browser can neither read nor change them.
type cookies struct {
	aead   cipher.AEAD
	secure bool
	prefix string
}

// newCookies derives its key from a secret and from the settings that give a cookie its meaning.
func newCookies(secret, meaning string, secure bool) (*cookies, error) {
	key, err := hkdf.Key(sha256.New, []byte(secret), nil, "parley cookies "+meaning, 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	c := &cookies{secure: secure, prefix: "parley_"}
	if secure {
		// A browser lets no other host of the domain set a cookie of such a name.
		c.prefix = "__Host-" + c.prefix
	}
	c.aead, err = cipher.NewGCMWithRandomNonce(block)
	return c, err
}

// envelope carries its own end, since a copied cookie has no Max-Age.
type envelope struct {
	Expires int64 `json:"e"`
	Value   any   `json:"v"`
}

func (c *cookies) set(w http.ResponseWriter, name string, value any, lifetime time.Duration) {
	var plain strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(envelope{time.Now().Add(lifetime).UnixMilli(), value}) // Strings and numbers cannot fail.
	sealed := c.aead.Seal(nil, nil, []byte(plain.String()), []byte(name))
	c.write(w, name, base64.RawURLEncoding.EncodeToString(sealed), int((lifetime+time.Second-1)/time.Second))
}

func (c *cookies) clear(w http.ResponseWriter, name string) { c.write(w, name, "", -1) }

func (c *cookies) write(w http.ResponseWriter, name, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: c.prefix + name, Value: value, Path: "/", MaxAge: seconds, Secure: c.secure, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

// get reports whether the request has the cookie at all, and whether that is whole and has not expired.
func (c *cookies) get(r *http.Request, name string, value any) (sent, valid bool) {
	cookie, err := r.Cookie(c.prefix + name)
	if err != nil {
		return false, false
	}
	sealed, _ := base64.RawURLEncoding.Strict().DecodeString(cookie.Value) // What is not whole does not open.
	plain, err := c.aead.Open(nil, nil, sealed, []byte(name))
	opened := envelope{Value: value}
	return true, err == nil && json.Unmarshal(plain, &opened) == nil && time.Now().UnixMilli() < opened.Expires
}

// trim clears the oldest cookies whose names have a beginning, until the others fit in so many bytes.
func (c *cookies) trim(w http.ResponseWriter, r *http.Request, beginning string, room int) {
	// A browser sends the oldest first.
	all := r.Cookies()
	for i := len(all) - 1; i >= 0; i-- {
		if name, ours := strings.CutPrefix(all[i].Name, c.prefix); ours && strings.HasPrefix(name, beginning) {
			if room -= len(all[i].Value); room < 0 {
				c.clear(w, name)
			}
		}
	}
}
