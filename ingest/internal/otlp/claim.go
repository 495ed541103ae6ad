package otlp

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"io"

	"github.com/klauspost/compress/gzip"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/protobuf/encoding/protowire"

	"parley/shared/format/wire"
	"parley/shared/store"
)

// These bound what a refused caller can make the receiver do to learn its name.
const (
	// maxResourceBytes is the most that is held and decoded.
	maxResourceBytes = 16 << 10
	// Some encoders write a resource after its records, which are then passed over.
	maxSkippedBytes  = 16 << 20
	maxUnzippedBytes = 1 << 20
	maxSkippedFields = 1000
)

// claim returns the sender that an unread message names first, or none.
func (m *message) claim(logs shape) (none store.Sender) {
	body := io.LimitReader(m.body, maxSkippedBytes)
	switch m.compression {
	case zstandard:
		// Its decoder takes a window of the sender's choosing.
		return none
	case gzipped:
		unzipped, err := gzip.NewReader(io.LimitReader(body, maxUnzippedBytes))
		if err != nil {
			return none
		}
		body = io.LimitReader(unzipped, maxUnzippedBytes)
	}
	data, request := m.encoding.firstResource(body), plogotlp.NewExportRequest()
	if m.encoding.count(&counter{maxRecords: 1}, data, logs) != nil || m.encoding.decodeLogs(request, data) != nil {
		return none
	}
	for _, record := range wire.Receive(request.Logs()) {
		return record.Sender
	}
	return none
}

// firstProtoResource returns a request that has the body's first resource, and one empty record.
func firstProtoResource(body io.Reader) []byte {
	r := bufio.NewReader(body)
	// Field 1 of the request is a ResourceLogs, and field 1 of that is its resource.
	if seekFirstField(r) < 0 {
		return nil
	}
	size := seekFirstField(r)
	if size < 0 || size > maxResourceBytes {
		return nil
	}
	resource := make([]byte, size)
	if _, err := io.ReadFull(r, resource); err != nil {
		return nil
	}
	field := func(number protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
	}
	return field(1, append(field(1, resource), field(2, field(2, nil))...))
}

// seekFirstField moves to the value of field 1 and returns its size, or -1.
func seekFirstField(r *bufio.Reader) int {
	for range maxSkippedFields {
		tag, tagErr := binary.ReadUvarint(r)
		size, sizeErr := binary.ReadUvarint(r)
		number, kind := protowire.DecodeTag(tag)
		if tagErr != nil || sizeErr != nil || kind != protowire.BytesType || size >= 1<<31 {
			break
		}
		if number == 1 {
			return int(size)
		}
		if _, err := r.Discard(int(size)); err != nil {
			break
		}
	}
	return -1
}

// firstJSONResource is firstProtoResource for JSON, whose encoders put the resource first.
func firstJSONResource(body io.Reader) []byte {
	decoder := json.NewDecoder(io.LimitReader(body, maxResourceBytes))
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		var resource json.RawMessage
		if token == "resource" && decoder.Decode(&resource) == nil {
			return []byte(`{"resourceLogs":[{"resource":` + string(resource) + `,"scopeLogs":[{"logRecords":[{}]}]}]}`)
		}
	}
	return nil
}
