package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"
)

// ExpiryWarning is how long before its end a token counts as expiring.
const ExpiryWarning = 14 * 24 * time.Hour

// FileSummary describes the sound entries of a tokens file, without their secrets.
type FileSummary struct {
	Tokens []TokenSummary
	Rules  int
}

// TokenSummary describes one token.
type TokenSummary struct {
	Name string
	Line int
	// Expires is zero for never.
	Expires time.Time
	// InClear is true if the file holds the secret itself.
	InClear bool
}

// CheckFile returns the mistakes for which a service would not start with a tokens file.
func CheckFile(data []byte) (sound FileSummary, mistakes []error) {
	set := readTokens(data, &tokenSet{})
	for _, t := range set.tokens {
		sound.Tokens = append(sound.Tokens, TokenSummary{t.caller.Name, t.line, t.expires, t.inClear})
	}
	sound.Rules = len(set.rules)
	if set.broken != nil {
		return sound, []error{set.broken}
	}
	return sound, set.disabled
}

// NewSecret returns 256 random bits, and the value of sha256 for them.
func NewSecret() (secret, digest string) {
	random := make([]byte, 32)
	_, _ = rand.Read(random) // It never fails.
	secret = "parley_" + hex.EncodeToString(random)
	sum := sha256.Sum256([]byte(secret))
	return secret, hex.EncodeToString(sum[:])
}

// ParseExpiry reads the value of expires. A date or a time without a zone is in UTC, so
// that it means the same to every service.
func ParseExpiry(text string) (time.Time, error) {
	text = strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.Parse(layout, text); err == nil && !t.IsZero() {
			return t, nil
		}
	}
	return time.Time{}, errors.New("want a date such as 2030-06-30, or a time such as 2030-06-30T17:00:00Z")
}
