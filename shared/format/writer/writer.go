// Package writer writes Session Data files and Session Flow rounds as the Sessionizer
// spells them, with their digests and closing lines. Its caller supplies the content,
// which it does not check. It does no I/O.
package writer

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// MustJSON returns v as compact JSON with <, > and & unescaped. It panics if v cannot
// be encoded, and so does every function here that is given such a value.
func MustJSON(v any) json.RawMessage {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(fmt.Sprintf("writer: %v", err))
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// Ref is the position of a record. The zero Ref is no position.
type Ref struct {
	Seq int64 `json:"seq"`
	Row int64 `json:"row"`
}

// BlockRef points to a record, or to one of its parts.
type BlockRef struct {
	Ref
	Block *int `json:"block,omitempty"`
}

// Whole points to the whole record.
func (r Ref) Whole() BlockRef { return BlockRef{Ref: r} }

// Part points to the record's part with this index.
func (r Ref) Part(index int) BlockRef { return BlockRef{Ref: r, Block: &index} }
