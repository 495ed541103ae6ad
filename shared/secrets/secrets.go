// Package secrets finds credentials in text, and masks them. It reads JSON as it is spelled,
// so a file with no key in it is passed over once and never copied.
package secrets

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Withheld names secrets in the list of what a served file or body lacks.
const Withheld = "secrets"

// A marker is MarkerStart, the rule, and so many digits of the fingerprint.
const (
	MarkerStart  = "[secret: "
	MarkerDigits = 4
)

// OffID is the ID of nil Rules.
const OffID = "off"

// MaxBytes bounds a match as it is spelled, but for a private key.
const MaxBytes = 8 << 10

// revision changes whenever the same rules would find or mask something else.
const revision = "1"

// Rules says what counts as a secret. It never changes, and is safe for concurrent use.
// A nil Rules finds nothing.
type Rules struct {
	id     string
	source []byte
	names  []string
	// unanchored rules have no keyword, and so are tried at every byte.
	unanchored []*rule
	keywords   *keywords
	except     exceptions
}

type exceptions struct {
	rules, fingerprints []string
	values              []*regexp.Regexp
}

type rule struct {
	name, pattern string
	// group is the first group that may hold the value, or 0 if that is the whole match.
	group int
	// entropy is what a value must exceed, in bits a character.
	entropy float64
	// allowed matches the values that are known examples.
	allowed []*regexp.Regexp
	// named asks for a word such as "token" between the start of the match and the value.
	named bool

	anchor
	compiled func() *regexp.Regexp
}

// Match is one secret in a text.
type Match struct {
	Rule string
	// Fingerprint is the first 16 hex digits of the value's SHA-256.
	Fingerprint string
}

// FingerprintDigits is the length of a fingerprint.
const FingerprintDigits = 16

func fingerprint(value []byte) string {
	sum := sha256.Sum256(value)
	return hex.EncodeToString(sum[:FingerprintDigits/2])
}

func newRules(list []rule, except exceptions) (*Rules, error) {
	r := &Rules{except: except}
	var inForce []*rule
	id := sha256.New()
	fmt.Fprintf(id, "%s %q %q\n", revision, except.fingerprints, except.values)
	for _, one := range list {
		if slices.Contains(except.rules, one.name) {
			continue
		}
		fmt.Fprintf(id, "%q %q %d %v %q %v\n", one.name, one.pattern, one.group, one.entropy, one.allowed, one.named)
		var err error
		if one.anchor, err = anchorOf(one.pattern); err != nil {
			return nil, fmt.Errorf("rule %s: %w", one.name, err)
		}
		// A match is sought from the byte before it, which \b needs.
		from := fmt.Sprintf(`^(?s:.{1,%d}?)`, 1+one.lead*spelledBytes)
		if one.words == nil {
			from = `(?s:.)`
			r.unanchored = append(r.unanchored, &one)
		}
		one.compiled = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(from + "(" + one.pattern + ")") })
		inForce = append(inForce, &one)
		r.names = append(r.names, one.name)
	}
	r.keywords = newKeywords(inForce)
	r.id = hex.EncodeToString(id.Sum(nil)[:8])
	return r, nil
}

// Exactly returns rules that find only these values, however they are escaped.
func Exactly(values ...string) (*Rules, error) {
	var list []rule
	for _, value := range values {
		plain := string(decode([]byte(value), true))
		if len(plain) > MaxBytes/2 {
			return nil, errors.New("the value is too long; give a part of it")
		}
		// A match ends at a quote, which may be the end of a JSON string.
		longest := slices.MaxFunc(strings.Split(plain, `"`), func(a, b string) int { return len(a) - len(b) })
		if longest == "" {
			return nil, errors.New("the value is empty")
		}
		before, after, _ := strings.Cut(plain, longest)
		list = append(list, rule{name: "value", group: 1, pattern: regexp.QuoteMeta(before) + "(" + regexp.QuoteMeta(longest) + ")" + regexp.QuoteMeta(after)})
	}
	return newRules(list, exceptions{})
}

// ID is equal for two sets of rules only if they find the same.
func (r *Rules) ID() string {
	if r == nil {
		return OffID
	}
	return r.id
}

// Source returns the file that Parse was given.
func (r *Rules) Source() []byte {
	if r == nil {
		return nil
	}
	return r.source
}

// Names returns the names of the rules that are in force.
func (r *Rules) Names() []string { return slices.Clone(r.names) }

// Excepts reports whether an exception names the rule or the fingerprint.
func (r *Rules) Excepts(rule, fingerprint string) bool {
	return r != nil && (slices.Contains(r.except.rules, rule) || slices.Contains(r.except.fingerprints, fingerprint))
}

var namesSecret = regexp.MustCompile(`(?i)key|token|secret|pass|auth`)

// accepts tells a key from a placeholder. context is what the pattern matched before the value.
func (r *rule) accepts(context, value []byte) bool {
	return (r.entropy == 0 || entropy(value) > r.entropy) && !matchesAny(r.allowed, value) && (!r.named || len(context) == 0 || namesSecret.Match(context))
}

func matchesAny(patterns []*regexp.Regexp, value []byte) bool {
	return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.Match(value) })
}

// entropy is Shannon's, over the value's own bytes.
func entropy(value []byte) (bits float64) {
	var counts [256]int
	for _, b := range value {
		counts[b]++
	}
	for _, n := range counts {
		if share := float64(n) / float64(len(value)); n > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
