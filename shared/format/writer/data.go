package writer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"parley/shared/format/sessiondata"
)

// Record is a record of a data file, without the fields that come from its [Origin].
type Record struct {
	ID        string              `json:"id,omitempty"`
	Parent    string              `json:"parent,omitempty"`
	Call      string              `json:"call,omitempty"`
	Run       string              `json:"run,omitempty"`
	Continues string              `json:"continues,omitempty"`
	Tool      string              `json:"tool,omitempty"`
	Child     string              `json:"child,omitempty"`
	Label     string              `json:"label,omitempty"`
	From      string              `json:"from,omitempty"`
	Time      string              `json:"time,omitempty"`
	Trigger   string              `json:"trigger,omitempty"`
	Flags     []string            `json:"flags,omitempty"`
	Usage     *sessiondata.Tokens `json:"usage,omitempty"`
	Model     string              `json:"model,omitempty"`
	Parts     []Part              `json:"parts"`
}

// Part is one piece of a record's content.
type Part struct {
	Kind       string          `json:"k"`
	Text       string          `json:"text,omitempty"`
	Data       json.RawMessage `json:"data,omitempty"`
	ID         string          `json:"id,omitempty"`
	Name       string          `json:"name,omitempty"`
	Of         string          `json:"of,omitempty"`
	Server     string          `json:"server,omitempty"`
	ServerTool string          `json:"server_tool,omitempty"`
	Failed     bool            `json:"failed,omitempty"`
	Media      string          `json:"media,omitempty"`
	State      string          `json:"state"`
	Bytes      int             `json:"bytes"`
}

// TextPart returns an available part that holds text.
func TextPart(kind, text string) Part {
	return Part{Kind: kind, Text: text, State: "available", Bytes: len(text)}
}

// DataPart returns an available part that holds JSON.
func DataPart(kind string, data json.RawMessage) Part {
	return Part{Kind: kind, Data: data, State: "available", Bytes: len(data)}
}

// Origin is the text in an agent's own files that a record was made from.
type Origin struct {
	// Ord is the text's line number, from 1, and Off its byte offset.
	Ord, Off int
	Text     []byte
}

// DataFile is a Session Data file that is being written.
type DataFile struct {
	header sessiondata.Header
	rows   int64
	body   bytes.Buffer
}

// NewDataFile starts a file with the header, whose H and Schema it sets.
func NewDataFile(header sessiondata.Header) *DataFile {
	header.H = 1
	header.Schema = sessiondata.Schema
	f := &DataFile{header: header}
	fmt.Fprintf(&f.body, "%s\n", MustJSON(header))
	return f
}

// Len returns the number of bytes written so far.
func (f *DataFile) Len() int { return f.body.Len() }

// Append adds a record, given as a non-empty JSON object such as an encoded [Record].
// It puts the origin's fields first, and keeps the record's spelling.
func (f *DataFile) Append(record []byte, from Origin) Ref {
	fmt.Fprintf(&f.body, `{"ord":%d,"off":%d,"sha":"%.12s","bytes":%d,%s`+"\n",
		from.Ord, from.Off, sessiondata.Digest(from.Text), len(from.Text), record[1:])
	f.rows++
	return Ref{Seq: f.header.Seq, Row: f.rows}
}

// Finish returns the file's path under a storage root, and its bytes with the closing line.
func (f *DataFile) Finish() (name string, body []byte) {
	body = slices.Clone(sessiondata.AppendClosing(f.body.Bytes(), f.rows))
	return sessiondata.Name(f.header.Session, f.header.Seq, body), body
}
