package otlp

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"parley/ingest/internal/intake"
	"parley/shared/format/wire"
)

const (
	// maxNamed bounds the rejections that an answer names. The store keeps more.
	maxNamed = 100
	// maxNameBytes bounds each file name in an answer.
	maxNameBytes = 512
)

// encoding is protobuf or JSON.
type encoding struct {
	// copies is how many times its own size a request takes while it is read,
	// decoded, compressed and written.
	copies int64
	// fullSuccess is the empty response. pdata would write an empty partial_success.
	fullSuccess []byte

	count      func(*counter, []byte, shape) error
	decodeLogs func(plogotlp.ExportRequest, []byte) error
	// firstResource reads as little as it can, and returns a request that names the first sender.
	firstResource func(io.Reader) []byte
	// checkMetrics validates a metrics request without decoding it, since metrics are dropped.
	checkMetrics   func([]byte) error
	encodeResponse func(plogotlp.ExportResponse) ([]byte, error)
	encodeStatus   func(proto.Message) ([]byte, error)
}

func protobufEncoding() *encoding {
	return &encoding{
		copies:         3,
		count:          func(c *counter, data []byte, s shape) error { return c.walkProto(data, s, 1) },
		decodeLogs:     plogotlp.ExportRequest.UnmarshalProto,
		firstResource:  firstProtoResource,
		checkMetrics:   func([]byte) error { return nil }, // counting has walked all of it
		encodeResponse: plogotlp.ExportResponse.MarshalProto,
		encodeStatus:   proto.Marshal,
	}
}

func jsonEncoding() *encoding {
	return &encoding{
		copies:        5,
		fullSuccess:   []byte("{}"),
		count:         func(c *counter, data []byte, _ shape) error { return c.walkJSON(data) },
		decodeLogs:    plogotlp.ExportRequest.UnmarshalJSON,
		firstResource: firstJSONResource,
		checkMetrics: func(data []byte) error {
			return json.Unmarshal(data, &struct{ ResourceMetrics []struct{} }{})
		},
		encodeResponse: plogotlp.ExportResponse.MarshalJSON,
		encodeStatus:   protojson.Marshal,
	}
}

// response is the answer to a push that need not be sent again.
func (e *encoding) response(o intake.Outcome) ([]byte, error) {
	if o.Rejected == 0 && o.Repaired == 0 {
		return e.fullSuccess, nil
	}
	var text strings.Builder
	// With no file rejected, the message is what OTLP calls a warning.
	if o.Repaired > 0 {
		fmt.Fprintf(&text, wire.Repaired+"\n", o.Repaired)
	}
	if o.Rejected > 0 {
		fmt.Fprintf(&text, "rejected %d of the request's files:", o.Rejected)
	}
	named := o.Rejections[:min(len(o.Rejections), maxNamed)]
	for _, r := range named {
		name := wire.Clip(r.File, maxNameBytes)
		if name == "" {
			name = "a record without asz.file"
		}
		fmt.Fprintf(&text, "\n%s: %s: %s", name, r.Reason, r.Detail)
	}
	if more := o.Rejected - len(named); more > 0 {
		fmt.Fprintf(&text, "\nand %d more", more)
	}
	response := plogotlp.NewExportResponse()
	response.PartialSuccess().SetRejectedLogRecords(int64(o.Rejected))
	response.PartialSuccess().SetErrorMessage(strings.TrimSuffix(text.String(), "\n"))
	return e.encodeResponse(response)
}
