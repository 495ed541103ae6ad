package providerbody

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"unicode/utf8"

	"parley/shared/format/sessiondata"
	"parley/shared/format/strictjson"
)

// part is a part of a record, decoded on first use.
type part struct {
	data, encoding strictjson.Value
	bytes          int64 // as the part states
	holder         *Body

	unknown, done bool
	decoded       []byte
	err           error
}

func newPart(p *sessiondata.Part, holder *Body) part {
	return part{data: p.Data, encoding: p.Encoding, unknown: p.Kind.Is("unknown"), bytes: p.Bytes.Int(), holder: holder}
}

// decodedSize is about the memory that content keeps besides the file.
func decodedSize(p *sessiondata.Part) int {
	switch {
	case !utf8.Valid(p.Data):
		return utf8.RuneLen(utf8.RuneError) * len(p.Data)
	case p.Kind.Is("unknown"):
		return len(p.Data)
	}
	return 0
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
	case !p.unknown:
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
		return nil, fmt.Errorf("an unknown part has the encoding %.200q", encoding)
	}
}
