// Package cursor spells the next_cursor of a paged answer. A cursor holds the whole sort
// key of the page's last row, so rows that share a time are never skipped.
package cursor

import (
	"encoding/base64"
	"encoding/json"

	"parley/query/internal/access"
)

// Encode returns the cursor of a sort key, which is a struct of strings and numbers.
func Encode(key any) *string {
	text, _ := json.Marshal(key) // Strings and numbers cannot fail.
	return new(base64.RawURLEncoding.EncodeToString(text))
}

// Decode returns the sort key in a cursor, or nil for the empty cursor of a first page.
func Decode[Key any](cursor string) (*Key, error) {
	if cursor == "" {
		return nil, nil
	}
	var key Key
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || json.Unmarshal(text, &key) != nil {
		return nil, access.Invalid("the cursor is not a next_cursor of this route")
	}
	return &key, nil
}
