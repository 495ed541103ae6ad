package auth

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"parley/shared/config"
	"parley/shared/config/yamlfile"
)

type token struct {
	secret string
	// digest is the secret's. Comparing digests takes a time that does not depend on the secret's length.
	digest [sha256.Size]byte
	can    []Permission
	grant  *Grant
	// suspended marks a token that is not in force, though it does not seem to be revoked.
	suspended bool
}

// tokenSet is what one reading of the tokens file gave.
type tokenSet struct {
	tokens []token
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

func (s *tokenSet) inForce() (n int) {
	for _, t := range s.tokens {
		if !t.suspended {
			n++
		}
	}
	return n
}

// readTokens returns the tokens of a file's sound entries. If the file has a mistake,
// the other tokens of the set before are suspended, unless the file plainly lacks them.
func readTokens(data []byte, before *tokenSet) *tokenSet {
	lines := yamlfile.Lines(data)
	entries, broken := readEntries(lines)
	disableAroundStrays(entries)
	disableRepeats(entries)

	set := &tokenSet{broken: broken}
	inForce := map[string]bool{}
	for _, e := range entries {
		if e.fault != nil {
			set.disabled = append(set.disabled, fmt.Errorf("the token at line %d: %w", e.line, e.fault))
			continue
		}
		set.tokens, inForce[e.secret] = append(set.tokens, e.token), true
	}
	if broken == nil && set.disabled == nil {
		return set
	}
	written := map[string]bool{}
	for _, line := range lines {
		uncommented, _, _ := strings.Cut(" "+line, " #")
		for _, word := range words(uncommented) {
			written[word] = true
		}
	}
	for _, t := range before.tokens {
		if !inForce[t.secret] && (len(entries) == 0 || written[t.secret]) {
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

// entry is an item of the file's list.
type entry struct {
	token
	line  int
	fault error
	// stray is set for a scope that belongs to no token.
	stray bool
}

func readEntries(lines []string) (entries []entry, broken error) {
	file, err := yamlfile.Parse(lines)
	if err != nil {
		return salvage(lines), err
	}
	list, err := file.List("tokens")
	if err != nil {
		return salvage(lines), err
	}
	for _, node := range list {
		entries = append(entries, readEntry(file, node))
	}
	return entries, nil
}

func readEntry(file *yamlfile.File, node *yaml.Node) entry {
	e := entry{line: node.Line}
	slip := file.Check(node)
	e.token, e.fault = parseToken(node)
	if e.fault = cmp.Or(slip, e.fault); e.fault != nil {
		text, _ := yaml.Marshal(node)
		e.stray = isStray(string(text))
	}
	return e
}

var tokenKeys = []string{"name", "secret", "can", "services", "instances"}

// parseToken gives the secret even with an error, if it can be read.
func parseToken(node *yaml.Node) (t token, err error) {
	var fields map[string]yaml.Node
	if node.Decode(&fields) != nil {
		return t, errors.New("want the keys name, secret and can, each once")
	}
	var (
		name                string
		services, instances []string
	)
	targets := map[string]any{"name": &name, "secret": &t.secret, "can": &t.can, "services": &services, "instances": &instances}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch value, target := fields[key], targets[key]; {
		case target == nil && value.ShortTag() == "!!null":
			err = cmp.Or(err, errors.New("a key has no value; put a space after each colon, and quotes around a value with a comma"))
		case target == nil:
			err = cmp.Or(err, fmt.Errorf("%s; the keys are name, secret, can, services and instances", yamlfile.UnknownKey(key, tokenKeys...)))
		case value.ShortTag() == "!!null":
			err = cmp.Or(err, fmt.Errorf("%s has no value", key))
		case value.Decode(target) != nil:
			err = cmp.Or(err, fmt.Errorf("%s has the wrong form; name and secret are text, and can, services and instances are lists", key))
		}
	}
	// HTTP strips the space around a header's value, so a secret cannot include any.
	t.secret = strings.TrimSpace(t.secret)
	switch placeholder := config.CheckSecret(t.secret); {
	case err != nil:
		return t, err
	case name == "":
		return t, errors.New("name is missing")
	case t.secret == "":
		return t, errors.New("secret is missing")
	case placeholder != nil:
		return t, fmt.Errorf("its secret %w", placeholder)
	case t.can == nil || slices.ContainsFunc(t.can, func(p Permission) bool { return p != Push && p != Read && p != Reveal }):
		return t, errors.New("can must list some of push, read and reveal")
	}
	t.digest, t.grant = sha256.Sum256([]byte(t.secret)), NewGrant(name, services, instances)
	if t.grant.CanReveal = slices.Contains(t.can, Reveal); t.grant.CanReveal {
		t.can = append(t.can, Read)
	}
	return t, nil
}
