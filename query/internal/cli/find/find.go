// Package find reads every stored byte for one value. It reads exports, so the value never
// leaves this machine.
package find

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/store"
)

// placesPerOwner bounds the places that are listed of one sender's session, or of its rounds.
const placesPerOwner = 100

// What a place can be in, beside api.InFile and the role of a provider body.
const (
	InRecord = "record"
	InRound  = "round"
)

// Report is the outcome of a search. It never holds the value.
type Report struct {
	// Places has one entry for each conversation that names a place's session.
	Places []Place `json:"places"`
	// Unlisted counts further places, in the sessions and conversations that Places names.
	Unlisted int `json:"unlisted"`
	// Problems holds the first api.MaxProblems of what could not be read.
	Problems     []string `json:"problems"`
	ProblemCount int      `json:"problem_count"`
	Files        int64    `json:"files"`
	Bytes        int64    `json:"bytes"`
}

// Place is where the value stands.
type Place struct {
	api.Place
	// File is the served name.
	File string `json:"file"`
	// Later marks a copy that came after another file of its number, and which no view shows.
	Later bool `json:"later_copy,omitempty"`
}

// Search looks for one value, in one export after another.
type Search struct {
	Client *api.Client
	Value  *Value
	// OnFile is called after each file.
	OnFile func()
	Report
}

// Read searches one export. stored is how many files the store is known to hold for it. What
// cannot be read is added to the report, so it fails only if it is refused or interrupted.
func (s *Search) Read(ctx context.Context, request api.ExportRequest, stored int64) error {
	e := &export{Search: s, service: request.Service, found: map[owner]int{}, named: map[string][]string{}}
	request.Copies = api.AllCopies
	err := s.Client.Export(ctx, request, func(f *api.ExportedFile) error {
		e.read(ctx, f)
		s.OnFile()
		return nil
	})
	e.readBodies(ctx)
	switch status := api.StatusOf(err); {
	case ctx.Err() != nil:
		return ctx.Err()
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return err
	case err != nil:
		e.problem("what follows the first %s: %v", human.Count(e.came, "file"), err)
	case e.came < stored:
		e.problem("%s of the %s stored, which a push or a removal has not finished, or which need 'parley reindex'",
			human.Number(stored-e.came), human.Count(stored, "file"))
	}
	e.readTitles(ctx, request)
	e.finish()
	return nil
}

// readTitles adds the conversations that have no other place. A title comes beside its round, and need not be in it.
func (e *export) readTitles(ctx context.Context, of api.ExportRequest) {
	revealing := *e.Client
	revealing.Reveal = true
	holds := map[string]bool{}
	for held := range e.found {
		holds[held.conversation] = true
		for _, id := range e.named[held.session] {
			holds[id] = true
		}
	}
	asked := api.ListRequest{SenderFilter: api.SenderFilter{Service: of.Service, Instance: of.Instance}, Conversation: of.Conversation}
	for c, err := range revealing.List(ctx, asked) {
		if err != nil {
			e.problem("the titles: %v", err)
		} else if !holds[c.Conversation] && e.Value.In([]byte(c.Title)) {
			e.add(Place{Place: api.Place{Service: c.Service, Instance: c.Instance, Conversation: new(c.Conversation), In: api.InTitle}})
		}
	}
}

// export is the search of one service.
type export struct {
	*Search
	service string
	came    int64
	// last is the file before, and copy counts the files of its number before it.
	last   api.ExportHeader
	copy   int
	bodies bodyFiles

	places []Place
	found  map[owner]int
	// named has the conversations that name each session. Rounds come after their data files.
	named map[string][]string
}

type owner struct{ instance, session, conversation string }

func (e *export) read(ctx context.Context, f *api.ExportedFile) {
	e.came++
	e.copy++
	if f.Number == 0 || f.Number != e.last.Number || f.Owner != e.last.Owner || f.Instance != e.last.Instance || f.Format != e.last.Format {
		e.copy = 0
	}
	if f.Owner != e.last.Owner {
		e.readBodies(ctx)
	}
	e.last = f.ExportHeader
	if len(f.OtherCopies) > 0 {
		e.problem("%s of %s, which this earlier query service does not export", human.Count(len(f.OtherCopies), "other version"), f.File)
	}
	if f.Error != "" {
		e.problem("a file of %s: %s", f.Instance, f.Error)
		return
	}
	e.Files++
	e.Bytes += f.Bytes

	place := Place{Place: api.Place{Service: e.service, Instance: f.Instance, Session: f.Owner, In: api.InFile}, File: f.File, Later: e.copy > 0}
	holds := e.Value.In(f.Body) || e.Value.In([]byte(f.File))
	switch {
	case f.FormatVersion != "":
	case f.Format == string(store.SessionFlow):
		place.Session, place.Conversation, place.In = "", new(f.Owner), InRound
		if h, _ := sessionflow.ReadHeader(f.Body); !slices.Contains(e.named[h.Session], f.Owner) {
			e.named[h.Session] = append(e.named[h.Session], f.Owner)
		}
	default:
		place.Seq = f.Number
		rows := map[int64]bool{}
		if holds {
			rows = e.readRecords(place, f.Body)
			holds = len(rows) == 0
		}
		e.keepBodies(place, f.Body, rows)
	}
	if holds {
		e.add(place)
	}
}

// readRecords adds the records that hold the value, and returns their rows.
func (e *export) readRecords(place Place, body []byte) map[int64]bool {
	rows := map[int64]bool{}
	file, err := sessiondata.NewReader(body)
	if err != nil {
		return rows
	}
	for r := range file.Records() {
		if e.Value.In(r.Line) {
			rows[r.Row] = true
			e.addRecord(place, r)
		}
	}
	return rows
}

func (e *export) addRecord(p Place, r *sessiondata.Record) {
	p.In, p.Row, p.Time = InRecord, r.Row, r.At().Millis()
	if m, _ := providerbody.ReadManifest(r); m.Role == sessionflow.RoleRequest || m.Role == sessionflow.RoleResponse {
		p.In = m.Role
	}
	e.add(p)
}

func (e *export) add(p Place) {
	of := owner{p.Instance, p.Session, *cmp.Or(p.Conversation, new(""))}
	if e.found[of]++; e.found[of] > placesPerOwner {
		e.Unlisted++
		return
	}
	e.places = append(e.places, p)
}

// finish gives the places their conversations, and masks the value in any name.
func (e *export) finish() {
	for _, p := range e.places {
		conversations := e.named[p.Session]
		if p.Conversation != nil {
			conversations = []string{*p.Conversation}
		}
		for _, name := range []*string{&p.Service, &p.Instance, &p.Session, &p.File} {
			*name = e.Value.mask(*name)
		}
		if conversations == nil {
			e.Places = append(e.Places, p)
		}
		for _, id := range conversations {
			p.Conversation = new(e.Value.mask(id))
			e.Places = append(e.Places, p)
		}
	}
}

func (e *export) problem(format string, args ...any) {
	if e.ProblemCount++; e.ProblemCount <= api.MaxProblems {
		e.Problems = append(e.Problems, e.Value.mask("in "+e.service+", "+fmt.Sprintf(format, args...)))
	}
}
