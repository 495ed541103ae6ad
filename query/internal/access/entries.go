package access

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"parley/query/api"
	"parley/shared/format/sessiondata"
	"parley/shared/store"
)

// Entries gives the matching search entries to use in batches, newest first. It sets the
// query's scope. The first batch is drawn from q.PageSize entries, and use returns the
// size of the next, or 0 to stop.
//
// An entry only proposes a record, which may be hidden. Records gives those that are not.
func (x *Index) Entries(ctx context.Context, q store.EntryQuery, use func([]store.Entry) (next int, err error)) error {
	if x.scope == nil {
		return nil
	}
	q.Scope = *x.scope
	size := q.PageSize
	var batch []store.Entry
	flush := func() error {
		visible, err := keepVisible(ctx, x, batch, func(e *store.Entry) store.SessionKey { return e.SessionKey })
		if err != nil {
			return err
		}
		batch = nil
		size, err = use(visible)
		return err
	}
	for entry, err := range x.reader.gate.store.Entries(ctx, x.table, q) {
		if err != nil {
			return fmt.Errorf("search: %w", err)
		}
		x.maskValues(&entry)
		batch = append(batch, entry)
		if len(batch) < size {
			continue
		}
		if err := flush(); err != nil || size == 0 {
			return err
		}
	}
	return flush()
}

// Related yields the entries of any time that match a query, in the sessions of some that
// Entries gave. Several goroutines may call it at once.
func (x *Index) Related(ctx context.Context, to []store.Entry, q store.EntryQuery) iter.Seq2[store.Entry, error] {
	var services, instances, sessions []string
	for i := range to {
		services, instances, sessions = append(services, to[i].Service), append(instances, to[i].Instance), append(sessions, to[i].Session)
	}
	q.Scope, q.Span = store.Scope{Services: terms(services), Instances: terms(instances), Sessions: terms(sessions)}, store.Always
	return filter("look up related entries", x.reader.gate.store.Entries(ctx, x.table, q), func(e *store.Entry) bool {
		x.maskValues(e)
		return x.sees(e.SessionKey)
	})
}

func (x *Index) maskValues(e *store.Entry) {
	for key, value := range e.Values {
		x.reader.maskAll(&value)
		e.Values[key] = value
	}
}

// ErrRemoved means that a session was removed while its records were being read.
var ErrRemoved = errors.New("the session is being removed")

// Records gives use the record of each entry, with the entry's index. The entries come
// from Entries and share a session. It leaves out a record that is hidden, or whose entry
// was not made from the first copy of its file. For a corrupt file, see Problems. It calls use from several goroutines, and
// several may call it at once.
func (x *Index) Records(ctx context.Context, entries []store.Entry, use func(int, *sessiondata.Header, *sessiondata.Record)) error {
	if len(entries) == 0 || !x.sees(entries[0].SessionKey) {
		return nil
	}
	bySeq := map[int64][]int{}
	for i := range entries {
		bySeq[entries[i].Seq] = append(bySeq[entries[i].Seq], i)
	}
	key := entries[0].SessionKey
	copies, err := x.reader.listFiles(ctx, store.FileQuery{
		Service: key.Service, Instance: key.Instance, Format: store.SessionData, Owner: key.Session, Numbers: slices.Collect(maps.Keys(bySeq)),
	})
	if err != nil {
		return err
	}
	files := firstCopies(copies)
	// Checking hits is short work that waits for no client, however large their files are.
	release, err := x.reader.gate.memory.reserveSmall(ctx, x.reader.gate.windowBytes(files))
	if err != nil {
		return err
	}
	defer release()
	_, err = x.reader.gate.load(ctx, files, func(n int, raw []byte, corrupt error) {
		if corrupt != nil {
			x.AddProblem(key, corrupt.Error())
			return
		}
		byRow := map[int64]int{}
		for _, i := range bySeq[files[n].Number] {
			if entries[i].Digest == files[n].Digest {
				byRow[entries[i].Row] = i
			}
		}
		x.reader.readRows(raw, byRow, use)
	})
	if errors.Is(err, store.ErrGone) {
		return ErrRemoved
	}
	return err
}

// AddProblem notes something of a session that the answer leaves out. Several goroutines may call it at once.
func (x *Index) AddProblem(of store.SessionKey, what string) {
	x.problems.Store(fmt.Sprintf("%s on %s: %s", of.Service, of.Instance, what), of)
}

// Problems names what the answer leaves out, sorted, up to [api.MaxProblems]. That discloses their sessions.
func (x *Index) Problems() (problems []string) {
	for problem := range x.problems.Range {
		problems = append(problems, problem.(string))
	}
	slices.Sort(problems)
	problems = problems[:min(len(problems), api.MaxProblems)]
	for _, problem := range problems {
		value, _ := x.problems.Load(problem)
		of := value.(store.SessionKey)
		x.reader.Disclose("problem", Disclosure{Sender: of.Sender, Session: of.Session})
	}
	return problems
}

// readRows gives use the records of a file that are in wanted and are not hidden, each
// with its value in wanted. They are masked first, so that no part of a key can be matched.
func (r *Reader) readRows(raw []byte, wanted map[int64]int, use func(int, *sessiondata.Header, *sessiondata.Record)) {
	file, err := sessiondata.NewReader(r.mask.MaskJSON(raw))
	if err != nil {
		return
	}
	for record := range file.Records() {
		if i, ok := wanted[record.Row]; ok && !r.hide.Hides(&file.Header, record) {
			use(i, &file.Header, record)
		}
		delete(wanted, record.Row)
		if len(wanted) == 0 {
			return
		}
	}
}
