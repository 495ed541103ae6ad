// Package names bounds the names that derived rows take from a file, which may be of any length.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"parley/shared/format/strictjson"
)

// maxBytes bounds a call id, a tool-use id, and the name of a tool or a model.
const maxBytes = 1024

// Bounded shortens a longer name, and keeps it apart from others by a hash.
func Bounded(name string) string {
	if len(name) <= maxBytes {
		return name
	}
	return Tag(strictjson.Clip(name, maxBytes/2), name)
}

// Tag is a label and a hash of the value. With a short label in lower case, it is a valid term.
func Tag(label, value string) string {
	sum := sha256.Sum256([]byte(value))
	return label + ":" + hex.EncodeToString(sum[:12])
}

// Cut returns the beginning that Bounded kept of a name, and the rest, if it may have shortened it.
func Cut(bounded string) (beginning, hash string, ok bool) {
	i := strings.LastIndexByte(bounded, ':')
	if i <= maxBytes/2-utf8.UTFMax || i > maxBytes/2 || len(bounded)-i != len(Tag("", "")) {
		return "", "", false
	}
	return bounded[:i], bounded[i:], true
}
