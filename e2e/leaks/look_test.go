package leaks

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// pieceSize is the least of a planted value that counts as a leak.
const pieceSize = 12

// An eye finds pieces of planted values, in any case and under any encoding. It shares
// no code with the scanner.
type eye struct {
	owners map[string]*plant // by piece
	counts map[*plant]int    // of pieces
	// seen remembers texts, since most answers recur from walk to walk.
	seen sync.Map
}

func newEye(plants []*plant) *eye {
	e := &eye{owners: map[string]*plant{}, counts: map[*plant]int{}}
	for _, p := range plants {
		for line := range strings.Lines(strings.ToLower(p.value)) {
			// The first and last lines of a private key are the same in all of them.
			for line = strings.TrimSpace(line); len(line) >= pieceSize && line[0] != '-'; line = line[1:] {
				e.owners[line[:pieceSize]] = p
			}
		}
	}
	for _, p := range e.owners {
		e.counts[p]++
	}
	return e
}

// A sighting is the pieces of each plant that a text shows.
type sighting map[*plant]map[string]bool

func (e *eye) look(text string) sighting {
	if found, ok := e.seen.Load(text); ok {
		return found.(sighting)
	}
	found := sighting{}
	e.lookInto(found, text, 2)
	e.seen.Store(text, found)
	return found
}

// whole reports whether all of a plant was seen.
func (e *eye) whole(found sighting, p *plant) bool { return len(found[p]) == e.counts[p] }

var escape = regexp.MustCompile(`\\u00[0-7][0-9a-fA-F]|\\x[0-7][0-9a-fA-F]|%[0-7][0-9a-fA-F]|\\[\\/"nrt]`)

// lookInto undoes the escapes of JSON, YAML and URLs layer by layer, and then base64 to some depth.
func (e *eye) lookInto(found sighting, text string, depth int) {
	for before := ""; text != before; before, text = text, escape.ReplaceAllStringFunc(text, unescape) {
		lower := strings.ToLower(text)
		for i := 0; i+pieceSize <= len(lower); i++ {
			if p := e.owners[lower[i:i+pieceSize]]; p != nil {
				if found[p] == nil {
					found[p] = map[string]bool{}
				}
				found[p][lower[i:i+pieceSize]] = true
			}
		}
	}
	if depth > 0 {
		e.lookInto(found, fromBase64(text), depth-1)
	}
}

func unescape(spelled string) string {
	if len(spelled) == 2 {
		return strings.NewReplacer("n", "\n", "r", "\r", "t", "\t").Replace(spelled[1:])
	}
	b, _ := strconv.ParseUint(spelled[len(spelled)-2:], 16, 8) // The pattern allows only hex.
	return string(rune(b))
}

// fromBase64 decodes each run of either alphabet at each alignment, since a run may have
// been cut, and keeps what is text.
func fromBase64(text string) string {
	var out strings.Builder
	runs := strings.FieldsFuncSeq(strings.NewReplacer("-", "+", "_", "/").Replace(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '+' && r != '/'
	})
	for run := range runs {
		for shift := 0; shift < 4 && len(run)-shift >= pieceSize*4/3; shift++ {
			decoded, _ := base64.RawStdEncoding.DecodeString(run[shift:]) // It gives what precedes a fault.
			for part := range strings.FieldsFuncSeq(string(decoded), func(r rune) bool { return r < ' ' || r > '~' }) {
				if len(part) >= pieceSize {
					out.WriteString(part + "\n")
				}
			}
		}
	}
	return out.String()
}
