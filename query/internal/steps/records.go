package steps

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"parley/query/internal/access"
	"parley/query/internal/view"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
)

// record is what a reader may see of one.
type record struct {
	// lack says why it was not read, and withheld why it has no parts.
	lack, withheld string

	time           int64
	flags, dropped strictjson.Value
	parts          []strictjson.Value
}

// records holds some records by seq and row.
type records struct {
	rows map[int64]map[int64]*record
	// mask is the reader's.
	mask func(string) string
}

func (rs records) at(ref sessionflow.Ref) *record { return rs.rows[ref.Seq][ref.Row] }

// file returns nil if no file has the seq.
func (rd *reading) file(seq int64) *access.File {
	i, found := slices.BinarySearchFunc(rd.files, seq, func(f access.File, seq int64) int { return cmp.Compare(f.Number, seq) })
	if !found {
		return nil
	}
	return &rd.files[i]
}

// load reads the records of some steps. The caller calls release once it has dropped them.
func (rd *reading) load(ctx context.Context, steps []view.Step) (found records, release func(), err error) {
	found = records{map[int64]map[int64]*record{}, rd.reader.MaskText}
	var files []access.File
	for i := range steps {
		for _, ref := range refsOf(&steps[i]) {
			f := rd.file(ref.Seq)
			if found.rows[ref.Seq] == nil {
				if found.rows[ref.Seq] = map[int64]*record{}; f != nil {
					files = append(files, *f)
				}
			}
			lack := "data file %d cannot be read"
			if f == nil && rd.Expired != nil && ref.Seq <= rd.Expired.Seq {
				lack = "retention removed data file %d"
			} else if f == nil {
				lack = "data file %d is missing"
			}
			found.rows[ref.Seq][ref.Row] = &record{lack: fmt.Sprintf(lack, ref.Seq)}
		}
	}
	release, err = rd.conversation.ReadFiles(ctx, files, func(f access.Opened) {
		if f.Reader != nil {
			readRows(f, found.rows[f.Seq])
		}
	})
	return found, release, err
}

func readRows(f access.Opened, wanted map[int64]*record) {
	left := len(wanted)
	for from := range f.Records() {
		to := wanted[from.Row]
		if to == nil {
			continue
		}
		*to = record{time: from.At().Millis(), flags: bytes.Clone(from.Flags), dropped: bytes.Clone(from.Dropped)}
		switch {
		case f.Header.Kind == sessiondata.KindProviderBody:
			to.withheld = "this record is a provider body, which is read as a call's prompt"
		case f.Hides(from):
			to.withheld = "withheld by this server"
		default:
			to.parts = slices.Collect(strictjson.Value(bytes.Clone(strictjson.Value(from.Line).Get("parts"))).Elements())
		}
		if left--; left == 0 {
			return
		}
	}
	for row, to := range wanted {
		if to.lack != "" && !f.StoppedEarly() {
			to.lack = fmt.Sprintf("data file %d has no row %d", f.Seq, row)
		}
	}
}

// part is a part of a record.
type part struct {
	kind, name, media, state string
	text, data               strictjson.Value
	bytes                    int64
	failed                   bool
}

func (r *record) part(block int) part {
	p := sessiondata.ReadPart(r.parts[block])
	return part{
		kind: p.Kind.Text(), name: p.Name.Text(), media: p.Media.Text(), state: p.State.Text(),
		text: p.Text, data: p.Data, bytes: p.Bytes.Int(), failed: p.Failed.True(),
	}
}

// named returns the block that a ref names, or else the first of a kind, or else -1.
func (r *record) named(ref sessionflow.Ref, kind string) int {
	if ref.HasBlock && ref.Block >= 0 && ref.Block < int64(len(r.parts)) {
		return int(ref.Block)
	}
	return slices.IndexFunc(r.parts, func(p strictjson.Value) bool { return kind != "" && p.Get("k").Is(kind) })
}

func (r *record) hasFlag(flag string) bool {
	for f := range r.flags.Elements() {
		if f.Is(flag) {
			return true
		}
	}
	return false
}
