package sessionflow

import (
	"bytes"
	"fmt"

	"parley/shared/format/strictjson"
)

// Read reads and checks a round. An error means that it is unreadable; the
// error's text is part of the protocol.
func Read(body []byte) (*Round, error) { return readRound(body, false) }

// ReadRewritten is Read for a round whose text was changed, and so does not check its digest.
func ReadRewritten(body []byte) (*Round, error) { return readRound(body, true) }

func readRound(body []byte, rewritten bool) (*Round, error) {
	frames := min(bytes.Count(body, []byte{'\n'}), len(body)/128) // a guess that short lines cannot inflate
	r := reader{round: &Round{Nodes: make([]Node, 0, frames)}, ids: make(map[string]string, frames), rewritten: rewritten}
	return r.read(body)
}

// MaxAttrValues bounds the memory of reading one node's attrs, which hold a few values in real use.
const MaxAttrValues = 250_000

func (r *reader) read(body []byte) (*Round, error) {
	r.parser.MaxValues = MaxAttrValues
	var beforeCommit []byte
	for rest := body; len(rest) > 0; {
		if !r.committed {
			beforeCommit = body[:len(body)-len(rest)]
		}
		var line []byte
		line, rest, _ = bytes.Cut(rest, []byte{'\n'})
		r.line++
		if len(line) == 0 {
			continue
		}
		if err := r.readFrame(line); err != nil {
			return nil, err
		}
		if r.checkOnly {
			r.dropEntities()
		}
	}
	if err := r.finish(beforeCommit); err != nil {
		return nil, err
	}
	return r.round, nil
}

type reader struct {
	round   *Round
	line    int
	frame   frame
	ids     map[string]string // the frame type that used each id
	words   strictjson.Words
	parser  strictjson.Parser
	scratch []byte
	traits  [recentSlots]recentTraits
	parents [recentSlots]recentParent

	// checkOnly keeps no entities in the round, and dropped counts them.
	checkOnly bool
	dropped   [3]int64

	rewritten          bool
	started, committed bool
	declared           [3]int64 // the commit's counts
}

// frame holds the fields of every frame type but the header, undecoded.
type frame struct {
	t, id, revision, tombstone             strictjson.Value
	kind, parent, stream, ref, refs, attrs strictjson.Value
	typ, from, to, quality, via, evidence  strictjson.Value
	reason, state, digest, counts, ignored strictjson.Value
}

func (f *frame) field(key []byte) *strictjson.Value {
	switch string(key) {
	case "t":
		return &f.t
	case "id":
		return &f.id
	case "revision":
		return &f.revision
	case "tombstone":
		return &f.tombstone
	case "kind":
		return &f.kind
	case "parent":
		return &f.parent
	case "stream":
		return &f.stream
	case "ref":
		return &f.ref
	case "refs":
		return &f.refs
	case "attrs":
		return &f.attrs
	case "type":
		return &f.typ
	case "from":
		return &f.from
	case "to":
		return &f.to
	case "quality":
		return &f.quality
	case "via":
		return &f.via
	case "evidence":
		return &f.evidence
	case "reason":
		return &f.reason
	case "state":
		return &f.state
	case "digest":
		return &f.digest
	case "counts":
		return &f.counts
	}
	return &f.ignored
}

func (r *reader) readFrame(line []byte) error {
	r.frame = frame{}
	s := strictjson.Scan(line)
	isObject := s.Object()
	for isObject && s.Member() {
		field := r.frame.field(s.Key())
		*field = s.Value()
	}
	switch t := r.frame.t; {
	case !isObject || !s.End():
		return reason("line %d is not a JSON object nested at most %d levels deep", r.line, strictjson.MaxDepth)
	case t.Kind() != strictjson.String:
		return reason("a Session Flow frame without a type")
	case r.committed:
		return reason("content after the commit frame")
	case t.Is("node"):
		return r.readNode()
	case t.Is("relation"):
		return r.readRelation()
	case t.Is("unresolved"):
		return r.readUnresolved()
	case t.Is("header"):
		return r.readHeader(strictjson.Parse(line))
	case t.Is("commit"):
		return r.readCommit()
	default:
		return reason("unknown frame type %s", t.Text())
	}
}

func (r *reader) readHeader(frame strictjson.Value) error {
	h, wellTyped := parseHeader(frame)
	switch {
	case !wellTyped:
		return r.mistyped()
	case r.started:
		return reason("a second header")
	case h.Schema != Schema:
		return reason("unsupported schema %s, want %s", textOrNull(frame.Get("schema")), Schema)
	}
	r.round.Header = h
	r.started = true
	return h.check()
}

func (r *reader) readCommit() error {
	f := &r.frame
	nodes, relations, unresolved := f.counts.Get("nodes"), f.counts.Get("relations"), f.counts.Get("unresolved")
	if !f.digest.Fits(strictjson.String) || !f.counts.Fits(strictjson.Object) ||
		!strictjson.AllFitInt(nodes, relations, unresolved) {
		return r.mistyped()
	}
	r.round.Digest = f.digest.Text()
	r.committed = true
	r.declared = [3]int64{nodes.Int(), relations.Int(), unresolved.Int()}
	return nil
}

// counts gives the nodes, relations and unresolved entries read so far.
func (r *reader) counts() [3]int64 {
	return [3]int64{r.dropped[0] + int64(len(r.round.Nodes)), r.dropped[1] + int64(len(r.round.Relations)), r.dropped[2] + int64(len(r.round.Unresolved))}
}

func (r *reader) dropEntities() {
	r.dropped = r.counts()
	r.round.Nodes, r.round.Relations, r.round.Unresolved = r.round.Nodes[:0], r.round.Relations[:0], r.round.Unresolved[:0]
}

func (r *reader) finish(beforeCommit []byte) error {
	read := r.counts()
	switch {
	case !r.started:
		return reason("the round has no header")
	case !r.committed:
		return reason("the round has no commit frame; it is truncated")
	case read != r.declared:
		return reason("counts mismatch: read nodes %d relations %d unresolved %d, round claims nodes %d relations %d unresolved %d",
			read[0], read[1], read[2], r.declared[0], r.declared[1], r.declared[2])
	}
	if computed := CommitDigest(beforeCommit); computed != r.round.Digest && !r.rewritten {
		return reason("digest mismatch: computed %s, round claims %s", First12(computed), First12(r.round.Digest))
	}
	return nil
}

func (r *reader) mistyped() error {
	return r.atLine("a field of the %s frame is not of the type Session Flow gives it", r.frame.t.Text())
}

func (r *reader) atLine(format string, args ...any) error {
	return reason("line %d: %s", r.line, fmt.Sprintf(format, args...))
}

func reason(format string, args ...any) error {
	return fmt.Errorf("sessionflow: "+format, args...)
}

func textOrNull(v strictjson.Value) string {
	if v.Kind() == strictjson.Null {
		return "null"
	}
	return v.Text()
}
