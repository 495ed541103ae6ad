package providerbody

import (
	"errors"
	"fmt"

	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
)

// The format's bounds on what a manifest may declare.
const (
	maxBytes = 256 << 20
	maxDepth = 32
)

// About the memory that a Session keeps for each of these, with its slots in maps and
// what a rebuild notes of it.
const (
	rowSize    = 96
	bodySize   = 512
	partSize   = 112
	pieceSize  = 128
	sourceSize = 32
	// pointerSize is a slot in a list of parts, holders or bases.
	pointerSize = 8
)

// ErrNoRecord means that no provider_body file given to Hold has such a row.
var ErrNoRecord = errors.New("no such record")

// LackingError refuses a recipe that names a piece or a body which no held file has.
type LackingError struct{ error }

// A Session holds the recipes of one session's bodies. The zero value is empty
// and ready to use. It is not safe for concurrent use.
type Session struct {
	// Count, if set, is told of memory besides the files before it is taken, and of freed
	// memory as a negative number. Once it returns false, the Session must be dropped.
	Count func(bytes int64) bool

	full   bool
	files  map[int64]heldFile // by seq
	byID   map[string]*Body
	pieces map[string]*part // by digest
}

// heldFile has a row, by its number, only for each record that has a manifest.
type heldFile struct {
	records int64
	rows    map[int64]row
}

var (
	errNoManifest = errors.New("the record has no manifest")
	errFull       = errors.New("there is no memory for the recipe")
)

// row is a record's body, or why its recipe was refused.
type row struct {
	body *Body
	err  error
}

// A Body is a record whose recipe is valid: every part, piece and base that it names exists.
type Body struct {
	// Role is request or response.
	Role     string
	Seq, Row int64
	// Holders are the records that hold the pieces it names.
	Holders []*Body
	// Bases are those that it copies from.
	Bases []*Body
	// Lends reports whether a later record of its file names one of its pieces.
	Lends bool

	sha256       string
	bytes, depth int64
	sources      []source
	literals     []byte // decoded, one after another

	// need, fault and mismatch are what needs, prepare and build found, once the matching flag is set.
	measured, prepared, hashed bool
	need                       int64
	fault, mismatch            error
	// baseBytes is the size of its bases and of theirs, as far as baseBytesMost.
	baseBytes int64
	// unchecked are the bases that checkBases has yet to pass.
	unchecked []*Body
}

// Copies reports whether the recipe copies from an earlier body.
func (b *Body) Copies() bool { return len(b.Bases) > 0 }

// Bytes is the size that the manifest claims.
func (b *Body) Bytes() int64 { return b.bytes }

// source is a segment, resolved: a part, the first length bytes of a base, or else
// length bytes of its body's literals.
type source struct {
	part   *part
	base   *Body
	length int64
	// offset is where it begins in a prepared body, and literal where in the literals.
	offset, literal int32
}

// Hold takes in the records of a provider_body file, and ignores any other
// file. Files must come in ascending seq. It retains body.
func (s *Session) Hold(seq int64, body []byte) {
	file, err := sessiondata.NewReader(body)
	if err != nil || file.Header.Kind != sessiondata.KindProviderBody || s.files[seq].rows != nil {
		return
	}
	if s.files == nil {
		s.files = map[int64]heldFile{}
		s.byID = map[string]*Body{}
		s.pieces = map[string]*part{}
	}
	held := heldFile{rows: map[int64]row{}}
	for r := range file.Records() {
		held.records++
		b, err := s.hold(seq, r)
		if errors.Is(err, errNoManifest) {
			continue
		}
		if err != nil {
			s.count(len(err.Error()))
		}
		if !s.count(rowSize) {
			return
		}
		held.rows[r.Row] = row{b, err}
	}
	s.files[seq] = held
}

// count reports whether holding may go on.
func (s *Session) count(bytes int) bool {
	s.full = s.full || s.Count != nil && !s.Count(int64(bytes))
	return !s.full
}

// At returns the body in a row, or ErrNoRecord, or why the row's recipe was refused.
func (s *Session) At(seq, row int64) (*Body, error) {
	file := s.files[seq]
	if row < 1 || row > file.records {
		return nil, ErrNoRecord
	}
	if r, ok := file.rows[row]; ok {
		return r.body, r.err
	}
	return nil, errNoManifest
}

func (s *Session) hold(seq int64, r *sessiondata.Record) (*Body, error) {
	id := r.ID.Text()
	m, rec, ok := readManifest(r)
	switch {
	case !ok:
		return nil, errNoManifest
	case id == "":
		return nil, errors.New("the record has no id")
	case s.byID[id] != nil:
		return nil, fmt.Errorf("an earlier body has the id %q", id)
	case !m.WellTyped:
		return nil, errors.New("a field of the manifest has the wrong type")
	case m.Role != sessionflow.RoleRequest && m.Role != sessionflow.RoleResponse:
		return nil, fmt.Errorf("the role %q is neither request nor response", m.Role)
	case rec.bytes < 0 || rec.bytes > maxBytes:
		return nil, fmt.Errorf("the manifest claims %d bytes; a body has 0 to %d", rec.bytes, maxBytes)
	case rec.depth < 0 || rec.depth > maxDepth:
		return nil, fmt.Errorf("the manifest claims depth %d; a body has 0 to %d", rec.depth, maxDepth)
	}
	sources, slots := rec.named+rec.runs, pointerSize*r.PartCount
	defer s.count(-slots)
	if !s.count(bodySize + len(id) + len(rec.sha256) + slots + sourceSize*sources + rec.literalBytes) {
		return nil, errFull
	}
	b := &Body{
		Role: m.Role, Seq: seq, Row: r.Row, sha256: rec.sha256, bytes: rec.bytes, depth: rec.depth,
		sources: make([]source, 0, sources), literals: make([]byte, 0, rec.literalBytes),
	}
	parts := make([]*part, r.PartCount-1) // nil for one that is empty
	for i, p := range r.Parts() {
		if i < len(parts) && (p.Data != nil || p.Bytes != nil) {
			if !s.count(partSize + decodedSize(p)) {
				return nil, errFull
			}
			parts[i] = new(newPart(p, b))
		}
	}
	n := 0
	for seg := range rec.each {
		if err := s.resolve(b, &seg, parts); err != nil {
			return nil, fmt.Errorf("segment %d %w", n, err)
		}
		n++
	}
	// A literal that is not UTF-8 grows as it is decoded.
	s.count(cap(b.literals) - rec.literalBytes + pointerSize*cap(b.Holders))
	if !b.Copies() && b.depth != 0 {
		return nil, fmt.Errorf("the manifest claims depth %d and copies nothing", b.depth)
	}
	s.byID[id] = b
	for i, p := range r.Parts() {
		if i < len(parts) && IsPiece(p) {
			if digest := sessiondata.Digest(p.RawData()); s.pieces[digest] == nil && s.count(pieceSize) {
				s.pieces[digest] = parts[i]
			}
		}
	}
	return b, nil
}

// IsPiece reports whether a part ahead of a manifest is one that later recipes may name.
func IsPiece(p *sessiondata.Part) bool { return p.Kind.Is("data") && p.Data != nil }

// addLiteral makes one source of literals that follow each other.
func (b *Body) addLiteral(literal strictjson.Value) {
	if !literal.HasText() {
		return
	}
	if n := len(b.sources); n == 0 || b.sources[n-1].part != nil || b.sources[n-1].base != nil {
		b.sources = append(b.sources, source{literal: int32(len(b.literals))})
	}
	before := len(b.literals)
	b.literals = literal.AppendText(b.literals)
	b.sources[len(b.sources)-1].length += int64(len(b.literals) - before)
}

// resolve adds a segment to b's sources.
func (s *Session) resolve(b *Body, seg *segment, parts []*part) error {
	set := 0
	for _, v := range [...]strictjson.Value{seg.lit, seg.part, seg.piece, seg.copy} {
		if v != nil {
			set++
		}
	}
	var src source
	switch {
	case set != 1:
		return errors.New("is not exactly one of lit, part, piece and copy")
	case seg.lit != nil:
		b.addLiteral(seg.lit)
		return nil
	case seg.part != nil:
		i := seg.part.Int()
		if i < 0 || i >= int64(len(parts)) {
			return fmt.Errorf("names part %d, which is not ahead of the manifest", i)
		}
		if parts[i] == nil {
			if !s.count(partSize) {
				return errFull
			}
			parts[i] = &part{holder: b}
		}
		src.part = parts[i]
	case seg.piece != nil:
		src.part = s.pieces[seg.piece.Text()]
		if src.part == nil {
			return LackingError{fmt.Errorf("names the piece %q, which no earlier record holds", seg.piece.Text())}
		}
		holder := src.part.holder
		holder.Lends = holder.Lends || holder.Seq == b.Seq
		b.Holders = append(b.Holders, holder)
	default:
		src = source{base: s.byID[seg.from.Text()], length: seg.length.Int()}
		if src.base == nil || src.base.sha256 != seg.sha256.Text() {
			return LackingError{fmt.Errorf("copies from %q, and no earlier body has that id and digest", seg.from.Text())}
		}
		if src.length < 0 || src.length > src.base.bytes || b.depth != src.base.depth+1 {
			return fmt.Errorf("copies from %q with a length or depth that does not fit it", seg.from.Text())
		}
		s.count(3 * pointerSize)
		b.Bases = append(b.Bases, src.base)
	}
	b.sources = append(b.sources, src)
	return nil
}
