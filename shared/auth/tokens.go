package auth

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

type token struct {
	// digest is the secret's. Comparing digests takes a time that does not depend on the secret's length.
	digest [sha256.Size]byte
	can    []Permission
	grant  *Grant
}

type tokenSet []token

// find takes the same time whichever token matches, if any.
func (s tokenSet) find(secret string) *token {
	digest := sha256.Sum256([]byte(secret))
	found := -1
	for i := range s {
		found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(digest[:], s[i].digest[:]), i, found)
	}
	if found < 0 {
		return nil
	}
	return &s[found]
}

// parseTokens reads a tokens file. A typo can put a secret anywhere in it, and the
// library's decoding errors quote the input, so only syntax errors are passed on.
func parseTokens(data []byte) (tokenSet, error) {
	var doc yaml.Node
	if yaml.Unmarshal(data, &doc) != nil {
		return nil, syntaxError(data)
	}
	var file map[string]yaml.Node
	if doc.Decode(&file) != nil || len(file) != 1 || file["tokens"].Kind != yaml.SequenceNode {
		return nil, errors.New(`want one key, "tokens", that holds a list`)
	}
	set := tokenSet{}
	for _, node := range file["tokens"].Content {
		t, err := parseToken(node)
		if err != nil {
			return nil, fmt.Errorf("the token at line %d: %w", node.Line, err)
		}
		if slices.ContainsFunc(set, func(o token) bool { return o.digest == t.digest }) {
			return nil, fmt.Errorf("the token at line %d has the secret of an earlier one", node.Line)
		}
		set = append(set, t)
	}
	return set, nil
}

// syntaxError explains why data is not YAML. The library reads an unquoted *word as an
// alias and quotes the word, so the error comes from a copy that has no asterisk.
func syntaxError(data []byte) error {
	if err := yaml.Unmarshal(bytes.ReplaceAll(data, []byte("*"), []byte("x")), new(yaml.Node)); err != nil {
		return err
	}
	return errors.New("a value that begins with * must be in quotes")
}

func parseToken(node *yaml.Node) (token, error) {
	var fields map[string]yaml.Node
	if node.Decode(&fields) != nil {
		return token{}, errors.New("want the keys name, secret and can, each once")
	}
	var (
		name, secret        string
		can                 []Permission
		services, instances []string
	)
	targets := map[string]any{"name": &name, "secret": &secret, "can": &can, "services": &services, "instances": &instances}
	for key, value := range fields {
		switch target := targets[key]; {
		case value.ShortTag() == "!!null":
			// The key is not named: in {secret:abc} the secret is part of it.
			return token{}, fmt.Errorf("the key at line %d has no value", value.Line)
		case target == nil:
			return token{}, fmt.Errorf("unknown key %q; the keys are name, secret, can, services and instances", key)
		case value.Decode(target) != nil:
			return token{}, fmt.Errorf("%s has the wrong form; name and secret are text, and can, services and instances are lists", key)
		}
	}
	// HTTP strips the space around a header's value, so a secret cannot include any.
	secret = strings.TrimSpace(secret)
	switch {
	case name == "":
		return token{}, errors.New("name is missing")
	case secret == "":
		return token{}, errors.New("secret is missing")
	case can == nil || slices.ContainsFunc(can, func(p Permission) bool { return p != Push && p != Read }):
		return token{}, errors.New("can must list push, read or both")
	}
	return token{sha256.Sum256([]byte(secret)), can, NewGrant(name, services, instances)}, nil
}
