package harness

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
)

// Sender is the origin of a file. In a read, an empty Instance means all of them.
type Sender struct {
	Service, Instance string
}

// NewSender returns a sender of a service that nothing else uses.
func NewSender() Sender {
	return Sender{Service: "agent-" + unique(), Instance: "dev@laptop"}
}

// As returns another instance of the same service.
func (s Sender) As(instance string) Sender {
	return Sender{Service: s.Service, Instance: instance}
}

// File is a file as one log record carries it.
type File struct {
	// Attrs holds strings and ints.
	Attrs map[string]any
	Body  []byte
	// Time is the record's own. The zero time is left unset.
	Time time.Time
}

// Digest is the SHA-256 of some bytes in hex.
func Digest(b []byte) string {
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}

// DataFile is any bytes as a session's file, with only the required attributes.
func DataFile(session string, seq int, body []byte) File {
	return File{Attrs: map[string]any{"asz.format": "sd", "asz.session": session, "asz.seq": seq}}.WithBody(body)
}

// RoundFile is any bytes as a conversation's round, with only the required attributes.
func RoundFile(conversation string, round int, body []byte) File {
	return File{Attrs: map[string]any{"asz.format": "sf", "asz.conversation": conversation, "asz.round": round}}.WithBody(body)
}

// With returns a copy with one attribute set, or removed if value is nil.
func (f File) With(key string, value any) File {
	f.Attrs = maps.Clone(f.Attrs)
	f.Attrs[key] = value
	if value == nil {
		delete(f.Attrs, key)
	}
	return f
}

// WithBody returns a copy with other bytes, and the digest and line count to match.
func (f File) WithBody(body []byte) File {
	f.Body = body
	return f.With("asz.file.digest", Digest(body)).With("asz.lines", bytes.Count(body, []byte("\n")))
}

// Name is the attribute asz.file.
func (f File) Name() string {
	name, _ := f.Attrs["asz.file"].(string)
	return name
}

// Logs is a request that carries the files.
func (s Sender) Logs(files ...File) plog.Logs {
	logs := plog.NewLogs()
	resource := logs.ResourceLogs().AppendEmpty()
	attrs := resource.Resource().Attributes()
	attrs.PutStr("service.name", s.Service)
	attrs.PutStr("service.instance.id", s.Instance)
	attrs.PutStr("service.layer", "AI_AGENT")
	records := resource.ScopeLogs().AppendEmpty().LogRecords()
	for _, f := range files {
		record := records.AppendEmpty()
		record.Body().SetStr(string(f.Body))
		if !f.Time.IsZero() {
			record.SetTimestamp(pcommon.NewTimestampFromTime(f.Time))
		}
		for _, key := range slices.Sorted(maps.Keys(f.Attrs)) {
			if err := record.Attributes().PutEmpty(key).FromRaw(f.Attrs[key]); err != nil {
				panic(err)
			}
		}
	}
	return logs
}

// Join moves the resources of several requests into one.
func Join(requests ...plog.Logs) plog.Logs {
	joined := plog.NewLogs()
	for _, logs := range requests {
		logs.ResourceLogs().MoveAndAppendTo(joined.ResourceLogs())
	}
	return joined
}
