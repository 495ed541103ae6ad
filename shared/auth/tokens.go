package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"gopkg.in/yaml.v3"

	"parley/shared/config"
	"parley/shared/config/yamlfile"
)

type digest = [sha256.Size]byte

type token struct {
	// digest is the secret's. Comparing digests takes a time that does not depend on the secret's length.
	digest digest
	caller *Caller
	// expires is zero for never.
	expires time.Time
	line    int
	inClear bool
	// suspended marks a token that is not in force, though it does not seem to be revoked.
	suspended bool
}

// tokenSet is what one reading of the tokens file gave.
type tokenSet struct {
	tokens []token
	rules  []rule
	// broken is what is wrong with the file as a whole.
	broken error
	// disabled has the reason for each entry that is not in force.
	disabled []error
}

// find takes the same time whichever token matches, if any.
func (s *tokenSet) find(secret string) *token {
	digest := sha256.Sum256([]byte(secret))
	found := -1
	for i := range s.tokens {
		found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(digest[:], s.tokens[i].digest[:]), i, found)
	}
	if found < 0 {
		return nil
	}
	return &s.tokens[found]
}

// inForce counts the tokens that work now, and those of them that soon will not.
func (s *tokenSet) inForce() (all, expiring int) {
	for _, t := range s.tokens {
		if !t.suspended && !t.expiredAt(time.Now()) {
			all++
			if t.expiredAt(time.Now().Add(ExpiryWarning)) {
				expiring++
			}
		}
	}
	return all, expiring
}

func (t *token) expiredAt(at time.Time) bool { return !t.expires.IsZero() && !at.Before(t.expires) }

// readTokens returns the tokens and rules of a file's sound entries. If the file has a mistake,
// the other tokens of the set before are suspended, unless the file plainly lacks them.
func readTokens(data []byte, before *tokenSet) *tokenSet {
	lines := yamlfile.Lines(data)
	set := &tokenSet{}
	var entries []entry
	entries, set.broken = readEntries(lines)
	disableRepeats(entries)
	inForce := map[digest]bool{}
	for _, e := range entries {
		switch {
		case e.fault != nil:
			set.disabled = append(set.disabled, fmt.Errorf("the %s at line %d: %w", e.noun, e.line, e.fault))
		case e.rule != nil:
			set.rules = append(set.rules, *e.rule)
		default:
			set.tokens, inForce[e.digest] = append(set.tokens, e.token), true
		}
	}
	if set.broken == nil && set.disabled == nil {
		return set
	}
	written := map[digest]bool{}
	for _, line := range lines {
		uncommented, _, _ := strings.Cut(" "+line, " #")
		for _, word := range words(uncommented) {
			written[sha256.Sum256([]byte(word))] = true
			if d, ok := parseDigest(word); ok {
				written[d] = true
			}
		}
	}
	for _, t := range before.tokens {
		if !inForce[t.digest] && (len(entries) == 0 || written[t.digest]) {
			t.suspended = true
			set.tokens = append(set.tokens, t)
		}
	}
	return set
}

// words returns what could be a secret in text that may not be YAML.
func words(text string) []string {
	found := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"',{}[]“”‘’`, r) })
	for _, word := range found {
		if _, after, ok := strings.Cut(word, ":"); ok {
			found = append(found, after)
		}
	}
	return found
}

func parseDigest(text string) (d digest, ok bool) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != len(d) {
		return d, false
	}
	return digest(raw), true
}

// parseToken gives the digest even with an error, if it can be read.
func parseToken(node *yaml.Node, e *entry) error {
	var (
		name, secret, hexDigest string
		expires                 *string
		can                     []Permission
		services, instances     []string
		sound                   bool
	)
	err := yamlfile.Fields(node, map[string]any{
		"name": &name, "secret": &secret, "sha256": &hexDigest, "can": &can, "expires": &expires, "services": &services, "instances": &instances,
	})
	// HTTP strips the space around a header's value, so a secret cannot include any.
	secret = strings.TrimSpace(secret)
	if e.inClear = secret != ""; e.inClear {
		e.digest, sound = sha256.Sum256([]byte(secret)), true
	} else {
		// sha256sum prints a dash after the digest.
		e.digest, sound = parseDigest(strings.Trim(hexDigest, " \n*-"))
	}
	switch placeholder := config.CheckSecret(secret); {
	case hasKey(node, "reach"):
		return errors.New("only a rule has a reach; move it into the list under rules, or limit the token by instances")
	case err != nil:
		return err
	case name == "":
		return errors.New("name is missing")
	case secret == "" && hexDigest == "":
		return errors.New("secret is missing; give it, or its sha256")
	case secret != "" && hexDigest != "":
		return errors.New("it has both secret and sha256; keep one")
	case !sound:
		return errors.New("sha256 must be the 64 hex digits of the secret's digest")
	case e.digest == sha256.Sum256(nil) || e.digest == sha256.Sum256([]byte("\n")):
		return errors.New("sha256 is the digest of an empty secret")
	case placeholder != nil:
		return fmt.Errorf("its secret %w", placeholder)
	case can == nil || !among(can, Push, Usage, Read, Reveal):
		return errors.New("can must list some of push, usage, read and reveal")
	}
	if expires != nil {
		if e.expires, err = ParseExpiry(*expires); err != nil {
			return fmt.Errorf("expires: %w", err)
		}
	}
	e.caller = NewCaller(NewGrant(name, services, instances), can...)
	return nil
}
