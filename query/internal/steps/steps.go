// Package steps gives a conversation's steps whole, from their records: in pages, or as a report in Markdown.
package steps

import (
	"context"
	"errors"
	"slices"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/document"
	"parley/query/internal/view"
	"parley/shared/format/sessionflow"
	"parley/shared/store"
)

// Service reads steps.
type Service struct{ Documents *document.Service }

// reading is the steps that were asked for, in one state of a conversation.
type reading struct {
	api.Evidence
	steps []view.Step

	reader       *access.Reader
	conversation *access.Conversation
	// files are by ascending seq.
	files []access.File
}

func (s Service) open(ctx context.Context, r *access.Reader, req *api.StepsRequest) (*reading, error) {
	if err := req.Check(); err != nil {
		return nil, access.Invalid("%v", err)
	}
	rd := &reading{reader: r, Evidence: api.Evidence{Service: req.Service, Conversation: req.Conversation}}
	var err error
	rd.conversation, rd.files, err = s.Documents.Structure(ctx, r, req.Selector, func(d *view.Document, expiries []store.Expiry) (err error) {
		rd.describe(d, expiries)
		rd.steps, err = choose(d, req)
		return err
	})
	switch {
	case !errors.Is(err, view.ErrNoNode):
	case req.Row != 0:
		err = rd.openRecord(ctx, req)
	case req.ID != "":
		err = access.NotFound("conversation %s has no step %s", req.Conversation, req.ID)
	default:
		err = access.NotFound("conversation %s has no talk %s", req.Conversation, req.Talk)
	}
	if err != nil {
		return nil, err
	}
	for _, instance := range rd.conversation.Instances() {
		rd.Senders = append(rd.Senders, api.Holder{Instance: instance, Whose: r.Whose(store.Sender{Service: req.Service, Instance: instance})})
	}
	return rd, nil
}

func choose(d *view.Document, req *api.StepsRequest) ([]view.Step, error) {
	switch {
	case req.Row != 0 && req.Session != "" && req.Session != d.Head().Session:
		return nil, view.ErrNoNode
	case req.Row != 0:
		return d.StepsOn(req.Seq, req.Row)
	case req.ID != "":
		return d.NamedSteps(req.ID)
	case req.Talk != "" && req.Talk != api.EveryTalk:
		return d.TalkSteps(req.Talk)
	}
	return d.AllSteps(), nil
}

func (rd *reading) describe(d *view.Document, expiries []store.Expiry) {
	head := d.Head()
	rd.Session, rd.Title, rd.Round, rd.Digest = head.Session, rd.reader.MaskText(head.Title), head.Round, head.Digest
	problems, gone := d.Problems(expiries)
	summary := api.Document{Summary: api.Summary{State: head.State, Problems: problems}}
	if gone.Any() {
		rd.Expired = &api.Expired{Round: gone.Round, Seq: gone.Seq, At: gone.At.UnixMilli()}
		summary.Expired = &api.Expired{Problems: problems}
	}
	rd.State, problems = summary.Health()
	rd.Problems = problems[:min(len(problems), api.MaxProblems)]
}

// openRecord is for a record on which no step stands. It need not be in a round yet.
func (rd *reading) openRecord(ctx context.Context, req *api.StepsRequest) (err error) {
	if req.Session != "" {
		rd.Session = req.Session
	}
	rd.conversation, err = rd.reader.Open(ctx, access.Ref{Selector: req.Selector}, "record", func(l *access.Listing) (err error) {
		rd.files, err = l.DataFiles(ctx, rd.Session, access.Seqs{Only: []int64{req.Seq}})
		return err
	})
	if err != nil {
		return err
	}
	rd.steps = []view.Step{{Ref: sessionflow.Ref{Seq: req.Seq, Row: req.Row}}}
	found, release, err := rd.load(ctx, rd.steps)
	if err != nil {
		return err
	}
	defer release()
	if lack := found.at(rd.steps[0].Ref).lack; lack != "" {
		return access.NotFound("conversation %s has no record at seq %d row %d: %s", req.Conversation, req.Seq, req.Row, lack)
	}
	return nil
}

// batchBytes bounds the files that are read at once, unless one step needs more.
const batchBytes = 8 << 20

// each gives use the steps whole, with their index, until it returns false.
func (rd *reading) each(ctx context.Context, steps []view.Step, use func(int, api.Step) bool) error {
	for first := 0; first < len(steps); {
		batch := rd.batch(steps[first:])
		more, err := func() (bool, error) {
			found, release, err := rd.load(ctx, batch)
			if err != nil {
				return false, err
			}
			defer release()
			for i := range batch {
				if ctx.Err() != nil || !use(first+i, found.step(&batch[i])) {
					return false, ctx.Err()
				}
			}
			return true, nil
		}()
		if !more {
			return err
		}
		first += len(batch)
	}
	return nil
}

// batch returns the first steps, as many as batchBytes of files give.
func (rd *reading) batch(steps []view.Step) []view.Step {
	var bytes int64
	counted := map[int64]bool{}
	for i := range steps {
		before := bytes
		for _, ref := range refsOf(&steps[i]) {
			if f := rd.file(ref.Seq); f != nil && !counted[ref.Seq] {
				counted[ref.Seq] = true
				bytes += f.Bytes
			}
		}
		if i > 0 && bytes > max(before, batchBytes) {
			return steps[:i]
		}
	}
	return steps
}

func refsOf(s *view.Step) []sessionflow.Ref {
	return slices.Concat([]sessionflow.Ref{s.Ref}, s.Results, s.Changes, s.Executions)
}
