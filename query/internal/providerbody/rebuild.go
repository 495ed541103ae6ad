package providerbody

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"parley/shared/format/sessiondata"
	"parley/shared/format/strictjson"
)

// DefaultBudget is the usual bound, in bytes, on what one rebuild may need.
const DefaultBudget = 100 << 20

// Rebuild returns the body's bytes, checked against its manifest, as is every
// body it copies from. It fails before it starts if the body needs more than
// the budget, so the outcome never depends on what was rebuilt before.
//
// A base is checked once, by streaming it through the hash, and after that
// only the bytes copied from it are visited. No rebuilt bytes are kept.
func (b *Body) Rebuild(budget int64) ([]byte, error) {
	if need := b.needs(); need > budget {
		return nil, fmt.Errorf("rebuilding the body needs %d bytes; the budget is %d", need, budget)
	}
	if err := b.check(); err != nil {
		return nil, err
	}
	out := make([]byte, 0, b.bytes)
	b.emit(b.bytes, func(chunk []byte) { out = append(out, chunk...) })
	return out, nil
}

// needs returns the memory that a rebuild needs as the format defines it, which is for
// a reader that builds each base in full.
func (b *Body) needs() int64 {
	if b.measured {
		return b.need
	}
	b.measured = true
	b.need = b.bytes
	var before int64
	for _, src := range b.sources {
		size := src.length
		if src.base != nil {
			b.need = max(b.need, before+max(src.base.needs(), src.base.bytes+src.length))
		} else {
			size = src.part.statedSize()
		}
		before += min(size, b.bytes-before)
	}
	return b.need
}

func (b *Body) check() error {
	if !b.checked {
		b.checked = true
		b.err = b.verify()
	}
	return b.err
}

func (b *Body) verify() error {
	var size int64
	for i := range b.sources {
		if err := b.sources[i].prepare(); err != nil {
			return err
		}
		size += b.sources[i].length
		if size > b.bytes {
			return fmt.Errorf("the recipe gives more than the %d bytes that the manifest claims", b.bytes)
		}
	}
	if size < b.bytes {
		return fmt.Errorf("the recipe gives %d bytes, the manifest claims %d", size, b.bytes)
	}
	// Dropping the empty sources keeps emit's work in proportion to its output.
	b.sources = slices.DeleteFunc(b.sources, func(src source) bool { return src.length == 0 })
	h := sha256.New()
	b.emit(size, func(chunk []byte) { h.Write(chunk) })
	if digest := hex.EncodeToString(h.Sum(nil)); digest != b.sha256 {
		return fmt.Errorf("the rebuilt body has the digest %s, the manifest claims %q", digest, b.sha256)
	}
	return nil
}

// prepare makes sure that the source can give its bytes, and sets its length.
func (src *source) prepare() error {
	if src.base == nil {
		content, err := src.part.content()
		src.length = int64(len(content))
		return err
	}
	if err := src.base.check(); err != nil {
		return fmt.Errorf("base at seq %d row %d: %w", src.base.Seq, src.base.Row, err)
	}
	return nil
}

// emit yields the first n bytes of a body whose sources are prepared.
func (b *Body) emit(n int64, yield func([]byte)) {
	for i := 0; n > 0; i++ {
		src := &b.sources[i]
		take := min(n, src.length)
		if src.base != nil {
			src.base.emit(take, yield)
		} else {
			yield(src.part.decoded[:take])
		}
		n -= take
	}
}

// part is a part of a record, or a literal, decoded on first use.
type part struct {
	data, encoding   strictjson.Value
	literal, unknown bool
	bytes            int64 // as the part states
	holder           *Body

	done    bool
	decoded []byte
	err     error
}

func newPart(p *sessiondata.Part, holder *Body) part {
	return part{data: p.Data, encoding: p.Encoding, unknown: p.Kind.Is("unknown"), bytes: p.Bytes.Int(), holder: holder}
}

func (p *part) statedSize() int64 {
	if p.literal {
		content, _ := p.content()
		return int64(len(content))
	}
	return max(p.bytes, 0)
}

func (p *part) content() ([]byte, error) {
	if !p.done {
		p.done = true
		p.decoded, p.err = p.decode()
	}
	return p.decoded, p.err
}

func (p *part) decode() ([]byte, error) {
	switch {
	case p.data == nil:
		return nil, errors.New("a part that the recipe names has no data")
	case !p.literal && !p.unknown:
		return strictjson.ToValidUTF8(p.data), nil
	case p.data.Kind() != strictjson.String:
		return nil, errors.New("the data of an unknown part is not a string")
	}
	text := p.data.AppendText(make([]byte, 0, len(p.data)))
	switch encoding := p.encoding.Text(); encoding {
	case "":
		return text, nil
	case "base64":
		decoded, err := base64.StdEncoding.AppendDecode(nil, text)
		if err != nil || bytes.ContainsAny(text, "\r\n") { // which the library would skip
			return nil, errors.New("the data of an unknown part is not base64")
		}
		return decoded, nil
	default:
		return nil, fmt.Errorf("an unknown part has the encoding %q", encoding)
	}
}
