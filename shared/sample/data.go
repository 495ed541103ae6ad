package sample

import (
	"parley/shared/format/sessiondata"
	"parley/shared/format/writer"
)

// source is one of an agent's own files, such as a transcript. Its records go into a
// series of data files.
type source struct {
	kind, stream string
	ord, off     int // the number of its last line, and the offset of its next
	open         *writer.DataFile
}

// files are the data files of the window that the next round will consume.
type files struct {
	seq     int64 // the last one given out
	window  []*writer.DataFile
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
	for _, src := range w.files.sources {
		src.open = nil
	}
}

// appendTimed stamps a record with the clock and appends it.
func (w *Writer) appendTimed(kind, stream string, r writer.Record) writer.Ref {
	r.Time = stamp(w.now)
	w.files.times.add(w.now)
	w.session.add(w.now)
	return w.appendRecord(kind, stream, writer.MustJSON(r), nil)
}

// appendRecord adds a record, given as a non-empty JSON object, to its source's open
// file. document is the whole file that it was made from, or nil for one line of a log.
func (w *Writer) appendRecord(kind, stream string, rec, document []byte) writer.Ref {
	src := w.files.source(kind, stream)
	if src.open == nil || src.open.Len()+len(rec) > w.opts.CutBytes {
		w.open(src)
	}
	if document != nil {
		return src.open.Append(rec, writer.Origin{Ord: 1, Text: document})
	}
	src.ord++
	line := writer.Origin{Ord: src.ord, Off: src.off, Text: rec}
	src.off += len(rec) + 1
	return src.open.Append(rec, line)
}

func (w *Writer) open(src *source) {
	w.files.seq++
	header := sessiondata.Header{
		Seq: w.files.seq, At: stamp(w.now), Kind: src.kind,
		Adapter: "parley-sample/1", Dialect: "sample/1", Src: ".",
		Session: w.opts.Session, Stream: src.stream,
	}
	if src.stream != "" {
		header.Src = src.stream + "." + src.kind
	}
	src.open = writer.NewDataFile(header)
	w.files.window = append(w.files.window, src.open)
}

// closeWindow finishes and returns the files opened since the last round.
func (w *Writer) closeWindow() []File {
	w.Cut()
	var closed []File
	for _, f := range w.files.window {
		name, body := f.Finish()
		closed = append(closed, File{Name: name, Body: body})
	}
	w.files.window = nil
	w.files.times = span{}
	return closed
}
