// Package sessiondata reads and names Session Data (sd/1) files, the format in
// which the Apache SkyWalking AI Sessionizer keeps a session's records: one
// header line, a line per record, and a closing line. It does no I/O.
package sessiondata

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"parley/shared/format/strictjson"
)

// Schema is the schema that a valid header names.
const Schema = "sd/1"

// The kinds of file that Parley knows. A file of any other kind is stored and listed too.
const (
	KindTranscript       = "transcript"
	KindAgentMeta        = "agent_meta"
	KindChanges          = "changes"
	KindExecution        = "execution"
	KindJournal          = "journal"
	KindWorkflowManifest = "workflow_manifest"
	KindWorkflowScript   = "workflow_script"
	KindProviderBody     = "provider_body"
)

// The reasons why a file is undecodable. Their texts are part of the protocol.
var (
	ErrEmpty    = errors.New("empty Session Data file")
	ErrNoHeader = errors.New("the first line is not a Session Data header")
)

// Header is a file's first line. It marshals in writing order.
type Header struct {
	H       int64  `json:"h"`
	Schema  string `json:"schema"`
	Seq     int64  `json:"seq"`
	At      string `json:"at,omitempty"`
	Kind    string `json:"kind"`
	Adapter string `json:"adapter,omitempty"`
	Dialect string `json:"dialect"`
	Src     string `json:"src"`
	Session string `json:"session"`
	Stream  string `json:"stream,omitempty"`
	Batch   string `json:"batch,omitempty"`

	// These mark absent fields, which a file's name spells differently from empty ones.
	noKind, noSession, noStream, noBatch bool
}

// ReadHeader reads the first line of a file. An error means that the file is
// undecodable. A field of the wrong type reads as absent.
func ReadHeader(body []byte) (Header, error) {
	if len(body) == 0 {
		return Header{}, ErrEmpty
	}
	line, _ := cutLine(body)
	h := Header{noKind: true, noSession: true, noStream: true, noBatch: true}
	isHeader := false
	for key, v := range strictjson.Parse(line).Members() {
		absent := v.Kind() != strictjson.String
		switch string(key) {
		case "h":
			h.H = v.Int()
			isHeader = true
		case "schema":
			h.Schema = v.Text()
		case "seq":
			h.Seq = v.Int()
		case "at":
			h.At = v.Text()
		case "kind":
			h.Kind, h.noKind = v.Text(), absent
		case "adapter":
			h.Adapter = v.Text()
		case "dialect":
			h.Dialect = v.Text()
		case "src":
			h.Src = v.Text()
		case "session":
			h.Session, h.noSession = v.Text(), absent
		case "stream":
			h.Stream, h.noStream = v.Text(), absent
		case "batch":
			h.Batch, h.noBatch = v.Text(), absent
		}
	}
	if !isHeader {
		return Header{}, ErrNoHeader
	}
	return h, nil
}

// Valid reports whether the file's records may be read.
func (h *Header) Valid() bool {
	return h.H == 1 && h.Schema == Schema && h.Kind != "" && h.Dialect != "" && h.Src != "" && h.Session != ""
}

// Name returns the name that a file is served under, from its first line
// alone. An undecodable file is named after the session and seq that it is stored under.
func Name(session string, seq int64, body []byte) string {
	h, err := ReadHeader(body)
	if err != nil {
		return fmt.Sprintf("%s/unknown-%06d.sd", session, seq)
	}
	return h.Name()
}

// Name returns the file's path under a storage root. Nothing in it is escaped,
// so it is a label and unsafe as a path on disk.
func (h *Header) Name() string {
	stamp := "unknown"
	if at := ParseTime(h.At); at.Valid() {
		stamp = at.UTC().Format("20060102T150405.000000000Z")
	}
	return fmt.Sprintf("%s/%s/%s-%s-%06d.sd", orNull(h.Session, h.noSession), h.directory(), h.prefix(), stamp, h.Seq)
}

// Lane identifies the file's stream or run. Record positions can be compared only within a lane.
func (h *Header) Lane() string {
	if h.Kind == KindProviderBody {
		return ""
	}
	return h.directory()
}

func (h *Header) directory() string {
	inStream := h.Stream != ""
	switch h.Kind {
	case KindProviderBody:
		return KindProviderBody
	case KindTranscript, KindAgentMeta, KindChanges, KindExecution:
		inStream = true
	case KindJournal, KindWorkflowManifest, KindWorkflowScript:
		inStream = false
	}
	if inStream {
		return "streams/" + orNull(h.Stream, h.noStream)
	}
	return "runs/" + orNull(h.Batch, h.noBatch)
}

func (h *Header) prefix() string {
	switch {
	case h.noKind:
		return "file"
	case h.Kind == KindAgentMeta:
		return "meta"
	case h.Kind == KindWorkflowManifest:
		return "manifest"
	case h.Kind == KindWorkflowScript:
		return "script"
	}
	return h.Kind
}

func orNull(s string, absent bool) string {
	if absent {
		return "null"
	}
	return s
}

// Digest returns the SHA-256 of b in lower-case hex, as every digest of the
// protocol is written.
func Digest(b []byte) string {
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}

// Lines returns a file's line count, which is the number of its LF bytes.
func Lines(body []byte) int { return bytes.Count(body, []byte{'\n'}) }

// AppendClosing ends a file: it appends the closing line to the header and
// record lines in body.
func AppendClosing(body []byte, records int64) []byte {
	return append(append(body, ClosingLine(records, Digest(body))...), '\n')
}

// ClosingLine is the last line, without its LF, of a file whose earlier bytes have the digest.
func ClosingLine(records int64, digest string) []byte {
	return fmt.Appendf(nil, `{"t":"end","records":%d,"digest":"%s"}`, records, digest)
}

func cutLine(b []byte) (line, rest []byte) {
	if i := bytes.IndexByte(b, '\n'); i >= 0 {
		return b[:i], b[i+1:]
	}
	return b, nil
}
