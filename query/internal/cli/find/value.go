package find

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"parley/shared/secrets"
)

const (
	// MaxInput is more than any key has.
	MaxInput = 64 << 10
	// minLength keeps out what any text holds by chance.
	minLength = 8
)

var (
	// label is what stands before a value in a file of variables, or in a header.
	label = regexp.MustCompile(`^(?:export +)?(?:(?:[A-Z][A-Z_]+|[\w.-]*(?i:key|token|secret|pass|auth)[\w.-]*)"?(?: *= *|: +|:"))?(?:(?i:bearer|basic|token) +)?`)

	privateKey = regexp.MustCompile(`(?s)BEGIN[ A-Z0-9]* PRIVATE KEY[ A-Z]*-----(.*?)(?:-----END|$)`)
	keyLine    = regexp.MustCompile(`[A-Za-z0-9+/]{60,}`)
	oneMarker  = regexp.MustCompile(`^\[secret: [^\]]*\]$`)
)

// Value is what a search looks for.
type Value struct {
	rules *secrets.Rules
	// spellings are also sought byte for byte. The rules read escapes, and so may misread a
	// \ or a % of the value's own, or one that stands before it.
	spellings [][]byte
}

// In reports whether JSON or plain text holds the value.
func (v *Value) In(text []byte) bool {
	return slices.ContainsFunc(v.spellings, func(s []byte) bool { return bytes.Contains(text, s) }) || len(v.rules.Find(text)) > 0
}

// mask keeps the value out of a name or a message.
func (v *Value) mask(text string) string {
	if text = v.rules.MaskText(text); v.In([]byte(text)) {
		return "[secret]"
	}
	return text
}

func newValue(value string) (*Value, error) {
	// A form spells a space as +, and a URL spells a letter such as é byte by byte.
	forms := slices.Compact([]string{value, url.PathEscape(value), url.QueryEscape(value)})
	rules, err := secrets.Exactly(forms...)
	v := &Value{rules: rules}
	for _, form := range forms {
		quoted, _ := json.Marshal(form) // A string always encodes.
		v.spellings = append(v.spellings, []byte(form), quoted[1:len(quoted)-1])
	}
	v.spellings = slices.CompactFunc(v.spellings, bytes.Equal)
	return v, err
}

// ParseValue reads what someone piped or pasted. Text around a key would
// make it "not found" where it stands alone, so such text is cut off or refused. An error
// never quotes the input.
func ParseValue(input []byte) (*Value, error) {
	if len(input) > MaxInput {
		return nil, fmt.Errorf("the input is over %d KiB; give one value", MaxInput>>10)
	}
	// PowerShell writes UTF-16.
	text, _, err := transform.String(encoding.BOMOverride(transform.Nop), string(input))
	if err != nil || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, errors.New("the input is not text")
	}
	if lines := keyLines(text); lines != nil {
		rules, err := secrets.Exactly(lines...)
		return &Value{rules: rules}, err
	}
	value := trim(text)
	// Base64 ends in =, and so looks like a name.
	if rest := trim(value[len(label.FindString(value)):]); strings.Trim(rest, "=") != "" {
		value = rest
	}
	masked := secrets.Default().MaskText(value)
	switch {
	case value == "":
		return nil, errors.New("standard input holds no value")
	case strings.ContainsAny(value, "\r\n"):
		return nil, errors.New("the input has several lines, and is no PEM private key; give one value at a time")
	case strings.Contains(value, secrets.MarkerStart):
		return nil, errors.New("the input is a marker, and not a value; 'parley secrets DIGITS' shows a marker's places")
	case masked != value && !oneMarker.MatchString(masked):
		return nil, errors.New("the input holds a key amid other text; give the key alone")
	case utf8.RuneCountInString(value) < minLength:
		return nil, fmt.Errorf("the value has fewer than %d characters, which any text may hold by chance", minLength)
	}
	return newValue(value)
}

func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.In(r, unicode.Cf, unicode.Quotation_Mark) || strings.ContainsRune("`,;", r)
	})
}

// keyLines returns the full lines of the private keys in a text. Each is sought alone, since
// a key may stand in a diff, behind line numbers, or cut short.
func keyLines(text string) (lines []string) {
	const (
		usualWidth, widest = 64, 76
		// sshHeader begins a line that all keys of a kind share.
		sshHeader = "b3BlbnNzaC1rZXktdjE"
	)
	text = strings.NewReplacer(`\n`, "\n", `\r`, "\n", `\/`, "/").Replace(text)
	for _, key := range privateKey.FindAllStringSubmatch(text, -1) {
		for _, line := range keyLine.FindAllString(key[1], -1) {
			for ; len(line) > widest; line = line[usualWidth:] {
				lines = append(lines, line[:usualWidth])
			}
			lines = append(lines, line)
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, sshHeader) || !keyLine.MatchString(line) })
}
