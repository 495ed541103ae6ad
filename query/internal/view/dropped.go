package view

import (
	"encoding/binary"

	"parley/shared/format/strictjson"
)

// droppedList is a record's dropped entries, of which there may be millions, in about the
// bytes that the file spends on them. Each is its bytes, then what and why after their lengths.
type droppedList []byte

func (r *dataReader) dropped(list strictjson.Value) (packed droppedList) {
	for entry := range list.Elements() {
		if packed == nil {
			if !r.retain(int64(len(list))) {
				return nil
			}
			packed = make(droppedList, 0, len(list))
		}
		packed = binary.AppendVarint(packed, entry.Get("bytes").Int())
		for _, key := range [...]string{"what", "why"} {
			text := entry.Get(key).Text()
			packed = append(binary.AppendUvarint(packed, uint64(len(text))), text...)
		}
	}
	r.retain(int64(max(0, cap(packed)-len(list)))) // It may have outgrown the list.
	return packed
}

func (w *writer) dropped(rest droppedList) {
	text := func() string {
		length, n := binary.Uvarint(rest)
		s := rest[n:][:length]
		rest = rest[n+len(s):]
		return string(s)
	}
	w.key("dropped")
	w.open('[')
	for len(rest) > 0 && w.more() {
		bytes, n := binary.Varint(rest)
		rest = rest[n:]
		w.open('{')
		w.str("what", text())
		w.num("bytes", bytes)
		w.strIfAny("why", text())
		w.close('}')
	}
	w.close(']')
}
