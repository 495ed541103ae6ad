package view

import (
	"cmp"
	"slices"

	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
)

// Data is what a document can need of one data file, or the reason why the file is
// undecodable. Its structure is all that Build uses, and depends on no round. It has
// besides the clipped text of some or all of its records.
type Data struct {
	stored
	err        error
	header     sessiondata.Header
	name, lane string
	span       span
	size       int64

	// rows has the place of each row's record. Records that say nothing share one.
	rows    []int32
	records []record
	// ids has the calls and runs that records name. The first is "".
	ids []string

	// These three are in the order of their positions.
	toolUses            []toolUse
	changes, executions []observation

	journal    []journalName
	continuity providerbody.Continuity
	landed     []*providerbody.Landed
	withheld   []withheldRecord
}

// Size estimates the heap bytes that the file retains.
func (d *Data) Size() int64 { return d.size }

// record is the structure of a data record.
type record struct {
	at        sessiondata.Time // the Unix epoch counts as no time
	text      *recordText      // nil if it was not kept
	call, run int32            // places in ids
	synthetic bool
}

// recordText is what nodes show of a record: blanked if it is hidden.
type recordText struct {
	readable string
	// parts leaves out those that say nothing, of which there may be millions.
	parts []part
	flags []string
	usage *sessiondata.Tokens
	rare  *rareFields

	partCount int32
	result    int32 // the block of the first part of kind result, counted from 1
	hidden    bool
}

// rareFields holds the fields that few records have, so that the others stay small.
type rareFields struct {
	dropped droppedList
	// promptFlags say that it holds a system prompt or tool schemas.
	promptFlags []string
	duration    int64
	bytes       int64 // of all parts; always kept for a hidden record
}

type part struct {
	// text is the clip of the part's text, or else of its raw data.
	text, state, name string
	bytes             int64
	block             int32
	// yields says that text is raw data, which the record's readable text replaces. A call's never is.
	yields bool
	failed tristate
}

type tristate uint8

const (
	unset tristate = iota
	no
	yes
)

// toolUse is the id of a call part.
type toolUse struct {
	id         string
	row, block int32
}

// onlyPart is the block of a toolUse whose record has no other part.
const onlyPart = -1

// observation is a change or execution record, and the part that holds it. Its JSON is
// nil if the record's text was not kept.
type observation struct {
	sessiondata.Observation
	ref sessionflow.Ref
}

type journalName struct{ stream, name string }

// withheldRecord is a record that may count under a key of summary.withheld.
// Of the records with the same key and identity, only the first can count.
type withheldRecord struct {
	key, identity string
	counts        bool
}

// recordAt returns the record in a row, or nil.
func (d *Data) recordAt(row int64) *record {
	if d == nil || row < 1 || row > int64(len(d.rows)) {
		return nil
	}
	return &d.records[d.rows[row-1]]
}

// toolUseAt returns the id of the call part that ref names, or that is its record's only part.
func (d *Data) toolUseAt(ref sessionflow.Ref) string {
	find := func(block int64) string {
		i, found := slices.BinarySearchFunc(d.toolUses, block, func(u toolUse, block int64) int {
			return cmp.Or(cmp.Compare(int64(u.row), ref.Row), cmp.Compare(int64(u.block), block))
		})
		if !found {
			return ""
		}
		return d.toolUses[i].id
	}
	if id := find(onlyPart); id != "" || !ref.HasBlock {
		return id
	}
	return find(ref.Block)
}

// changesIn returns the change records of a row.
func (d *Data) changesIn(row int64) []observation {
	if d.recordAt(row) == nil {
		return nil
	}
	start := func(row int64) int {
		i, _ := slices.BinarySearchFunc(d.changes, row, func(o observation, row int64) int { return cmp.Compare(o.ref.Row, row) })
		return i
	}
	return d.changes[start(row):start(row+1)]
}

// observationAt returns the change or execution record that ref names, or nil.
func (d *Data) observationAt(ref sessionflow.Ref) *observation {
	for _, list := range [][]observation{d.changes, d.executions} {
		if i, found := slices.BinarySearchFunc(list, ref, func(o observation, ref sessionflow.Ref) int { return o.ref.Compare(ref) }); found {
			return &list[i]
		}
	}
	return nil
}

// time returns the record's time. A missing record is untimed.
func (r *record) time() sessiondata.Time {
	if r == nil {
		return sessiondata.Time{}
	}
	return r.at
}

// partAt returns the part at a block, if the record has so many.
func (t *recordText) partAt(block int64) (part, bool) {
	if t == nil || block < 0 || block >= int64(t.partCount) {
		return part{}, false
	}
	if i, found := slices.BinarySearchFunc(t.parts, int32(block), func(p part, block int32) int { return cmp.Compare(p.block, block) }); found {
		return t.parts[i], true
	}
	return t.emptyPart(), true
}

// emptyPart is how a part that says nothing is shown.
func (t *recordText) emptyPart() part {
	if t.hidden {
		return part{state: stateOmitted}
	}
	return part{}
}

// ownPart returns the record's only part, or else the one that ref names.
func (t *recordText) ownPart(ref sessionflow.Ref) (part, bool) {
	switch {
	case t.partCount == 1:
		return t.partAt(0)
	case ref.HasBlock:
		return t.partAt(ref.Block)
	}
	return part{}, false
}

// resultPart returns the part that ref names, or else the first of kind result.
func (t *recordText) resultPart(ref sessionflow.Ref) (part, bool) {
	if p, ok := t.partAt(ref.Block); ok && ref.HasBlock || t == nil {
		return p, ok
	}
	return t.partAt(int64(t.result) - 1)
}

func (t *recordText) promptFlags() []string {
	if t.rare == nil {
		return nil
	}
	return t.rare.promptFlags
}

// span is the least and greatest of some times in ms. A 0 is no time.
type span struct{ from, to int64 }

func (s *span) add(ms int64) {
	switch {
	case ms == 0:
	case s.from == 0:
		s.from, s.to = ms, ms
	default:
		s.from, s.to = min(s.from, ms), max(s.to, ms)
	}
}

func (s *span) merge(o span) {
	s.add(o.from)
	s.add(o.to)
}
