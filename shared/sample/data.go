package sample

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"parley/shared/format/sessiondata"
)

// record is a record without its place in the source, which land adds.
type record struct {
	ID        string   `json:"id,omitempty"`
	Parent    string   `json:"parent,omitempty"`
	Call      string   `json:"call,omitempty"`
	Run       string   `json:"run,omitempty"`
	Continues string   `json:"continues,omitempty"`
	Tool      string   `json:"tool,omitempty"`
	Child     string   `json:"child,omitempty"`
	Label     string   `json:"label,omitempty"`
	From      string   `json:"from,omitempty"`
	Time      string   `json:"time,omitempty"`
	Trigger   string   `json:"trigger,omitempty"`
	Flags     []string `json:"flags,omitempty"`
	Usage     *Usage   `json:"usage,omitempty"`
	Model     string   `json:"model,omitempty"`
	Parts     []part   `json:"parts"`
}

type part struct {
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

func textPart(kind, text string) part {
	return part{Kind: kind, Text: text, State: "available", Bytes: len(text)}
}

func dataPart(kind string, data json.RawMessage) part {
	return part{Kind: kind, Data: data, State: "available", Bytes: len(data)}
}

// source is what a run of data files is collected from.
type source struct {
	kind, stream string
	ord, off     int
	open         *openFile
}

type openFile struct {
	source *source
	seq    int64
	rows   int64
	body   bytes.Buffer
}

// files are the data files of the window that the next round will consume.
type files struct {
	seq     int64 // the last one given out
	window  []*openFile
	times   span
	sources map[[2]string]*source
}

func (f *files) source(kind, stream string) *source {
	key := [2]string{kind, stream}
	if f.sources[key] == nil {
		if f.sources == nil {
			f.sources = map[[2]string]*source{}
		}
		f.sources[key] = &source{kind: kind, stream: stream}
	}
	return f.sources[key]
}

// Cut closes every open data file, so that the next records start new ones.
func (w *Writer) Cut() {
	for _, f := range w.files.window {
		f.source.open = nil
	}
}

// timed stamps a record with the clock and lands it.
func (w *Writer) timed(kind, stream string, r record) Ref {
	r.Time = stamp(w.now)
	w.files.times.add(w.now)
	w.session.add(w.now)
	return w.land(kind, stream, encode(r), nil)
}

// land appends a record, given as a non-empty JSON object, to its source's
// file. Its origin is the whole document it was made from, or nil for one line
// of a log.
func (w *Writer) land(kind, stream string, rec, origin []byte) Ref {
	src := w.files.source(kind, stream)
	if src.open == nil || src.open.body.Len()+len(rec) > w.opts.CutBytes {
		w.open(src)
	}
	ord, off := 1, 0
	if origin == nil {
		origin, ord, off = rec, src.ord+1, src.off
		src.ord, src.off = ord, off+len(rec)+1
	}
	f := src.open
	fmt.Fprintf(&f.body, `{"ord":%d,"off":%d,"sha":"%s","bytes":%d,%s`+"\n", ord, off, digest(origin)[:12], len(origin), rec[1:])
	f.rows++
	return Ref{f.seq, f.rows}
}

func (w *Writer) open(src *source) {
	w.files.seq++
	src.open = &openFile{source: src, seq: w.files.seq}
	w.files.window = append(w.files.window, src.open)
	header := sessiondata.Header{
		H: 1, Schema: sessiondata.Schema, Seq: w.files.seq, At: stamp(w.now), Kind: src.kind,
		Adapter: "parley-sample/1", Dialect: "sample/1", Src: ".",
		Session: w.opts.Session, Stream: src.stream,
	}
	if src.stream != "" {
		header.Src = src.stream + "." + src.kind
	}
	fmt.Fprintf(&src.open.body, "%s\n", encode(header))
}

// closeWindow ends and returns the files opened since the last round.
func (w *Writer) closeWindow() []File {
	w.Cut()
	var closed []File
	for _, f := range w.files.window {
		body := slices.Clone(sessiondata.AppendClosing(f.body.Bytes(), f.rows))
		closed = append(closed, File{Name: sessiondata.Name(w.opts.Session, f.seq, body), Body: body})
	}
	w.files.window, w.files.times = nil, span{}
	return closed
}
