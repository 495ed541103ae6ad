package sessiondata

import (
	"iter"

	"parley/shared/format/strictjson"
)

// A Reader goes through the records of one file, in one pass and without
// copying it. Damage is not an error: reading stops early at the first line
// that is not a record, and the records before it are still good. Its memory
// does not grow with the file.
type Reader struct {
	Header Header

	body, rest []byte
	record     Record
	members    []member
	closing    *Closing
	stopped    bool
}

// Closing is a file's last line.
type Closing struct {
	// Line is the stored line without its LF.
	Line []byte
	// Counted reports whether it states the number of records that were read.
	Counted bool

	before []byte
}

// Verified reports whether the line states the digest of all that precedes it.
func (c *Closing) Verified() bool {
	return strictjson.Parse(c.Line).Get("digest").Is(Digest(c.before))
}

// NewReader reads the header. An error means that the file is undecodable.
func NewReader(body []byte) (*Reader, error) {
	h, err := ReadHeader(body)
	if err != nil {
		return nil, err
	}
	r := &Reader{Header: h, body: body, stopped: !h.Valid(), members: make([]member, 0, 16)}
	_, r.rest = cutLine(body)
	return r, nil
}

// HeaderLine returns the stored first line without its LF.
func (r *Reader) HeaderLine() []byte {
	line, _ := cutLine(r.body)
	return line
}

// Records yields the records not yet read. The Record and its parts are reused
// for the next one; the values in them alias the file and stay valid.
func (r *Reader) Records() iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for r.next() {
			if !yield(&r.record) {
				return
			}
		}
	}
}

// StoppedEarly reports whether the header is not valid or reading met a line
// that is not a record.
func (r *Reader) StoppedEarly() bool { return r.stopped }

// Closing returns the closing line once reading has reached it, else nil.
func (r *Reader) Closing() *Closing { return r.closing }

func (r *Reader) next() bool {
	if r.stopped || len(r.rest) == 0 {
		return false
	}
	before := r.body[:len(r.body)-len(r.rest)]
	read := r.record.Row
	r.record = Record{Row: read + 1, firstParts: r.record.firstParts[:0]}
	r.members = r.members[:0]
	r.record.Line, r.rest = cutLine(r.rest)

	s := strictjson.Scan(r.record.Line)
	if !s.Object() {
		r.stopped = true
		return false
	}
	isEnd, listsFit := r.scanRecord(&s)
	if s.End() && isEnd && len(r.rest) == 0 {
		stated, ok := strictjson.Parse(r.record.Line).Get("records").AsInt()
		r.closing = &Closing{Line: r.record.Line, Counted: ok && stated == read, before: before}
		return false
	}
	r.stopped = !s.End() || !listsFit || !r.record.wellTyped()
	return !r.stopped
}

func (r *Reader) scanRecord(s *strictjson.Scanner) (isEnd, listsFit bool) {
	rec := &r.record
	flagsFit := true
	for s.Member() {
		switch key := s.Key(); string(key) {
		case "t":
			isEnd = s.Value().Is("end")
		case "flags":
			rec.Flags, flagsFit = scanFlags(s)
		case "parts":
			r.scanParts(s)
		default:
			field := rec.field(key)
			v := s.Value()
			if field != nil {
				*field = v
			}
		}
	}
	return isEnd, flagsFit && rec.parts.Fits(strictjson.List)
}

func scanFlags(s *strictjson.Scanner) (flags strictjson.Value, fit bool) {
	mark := s.Mark()
	if !s.List() {
		return nil, s.Value().Kind() == strictjson.Null
	}
	for fit = true; s.Element(); {
		fit = s.Value().Fits(strictjson.String) && fit
	}
	return s.Since(mark), fit
}

func (r *Reader) scanParts(s *strictjson.Scanner) {
	rec := &r.record
	rec.firstParts, rec.PartCount, r.members = rec.firstParts[:0], 0, r.members[:0]
	mark := s.Mark()
	if !s.List() {
		rec.parts = s.Value()
		return
	}
	for ; s.Element(); rec.PartCount++ {
		if rec.PartCount >= notedParts {
			s.Value()
			continue
		}
		rec.firstParts = append(rec.firstParts, Part{})
		r.members = rec.firstParts[rec.PartCount].scan(s, r.members)
	}
	rec.parts = s.Since(mark)
}
