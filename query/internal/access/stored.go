package access

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"parley/query/api"
	"parley/shared/store"
)

// Stored gives the files of a service or a sender exactly as they are stored. It lists
// them in groups, each with the files of one sender and one owner.
type Stored struct {
	reader *Reader
	asked  api.ExportRequest
}

// Stored begins an export. No filter stands between the stored bytes and the caller, so
// it refuses a reader from whom anything is hidden, or for whom secrets are masked.
func (r *Reader) Stored(ctx context.Context, asked api.ExportRequest) (*Stored, error) {
	if r.hide.Any() {
		return nil, WithheldError(fmt.Sprintf("export is refused, because it gives the stored bytes and hide is %s; export through a query service without hide", r.hide))
	}
	r, err := r.Reveal(api.SenderFilter{Service: asked.Service, Instance: asked.Instance})
	if err != nil {
		return nil, fmt.Errorf("export is refused, because it gives the stored bytes, and %w", err)
	}
	if !slices.Contains([]string{"", "first", api.AllCopies}, asked.Copies) {
		return nil, Invalid("copies %.100q is neither first nor all", asked.Copies)
	}
	s := &Stored{reader: r, asked: asked}
	if asked.Conversation != "" {
		return s, nil
	}
	return s, s.announce(ctx)
}

const asExport = "export"

// announce records all that the export of a service or a sender is about to give, so that
// one line has it. Only what arrives meanwhile is recorded later.
func (s *Stored) announce(ctx context.Context) error {
	r := s.reader
	r.Disclose(asExport)
	for h, err := range r.Heads(ctx, store.HeadQuery{Service: s.asked.Service, Instance: s.asked.Instance}) {
		if err != nil {
			return err
		}
		r.Disclose(asExport, headDisclosures(h)...)
	}
	for session, err := range r.Sessions(ctx, store.SessionQuery{Service: s.asked.Service, Instance: s.asked.Instance}) {
		if err != nil {
			return err
		}
		r.Disclose(asExport, Disclosure{Sender: session.Sender, Session: session.Session})
	}
	return nil
}

// Conversation lists a conversation's opaque and data files, and then its rounds.
func (s *Stored) Conversation(ctx context.Context, id string) ([][]File, error) {
	c, err := s.reader.locate(ctx, Ref{Selector: api.Selector{Service: s.asked.Service, Instance: s.asked.Instance, Conversation: id}})
	if err != nil {
		return nil, err
	}
	// The rounds are read first, so that none of them covers a data file that came too late for the list.
	rounds, err := c.roundCopies(ctx, 1)
	if err != nil {
		return nil, err
	}
	rounds = slices.DeleteFunc(rounds, func(f store.File) bool { return f.Number > c.headOf(f.Instance).Round })
	var groups [][]File
	for _, session := range c.sessions() {
		copies, err := c.dataCopies(ctx, session, Seqs{})
		if err != nil {
			return nil, err
		}
		opaque, err := c.visibleCopies(ctx, opaqueFiles(c.ref.Service, c.ref.Instance, session))
		if err != nil {
			return nil, err
		}
		groups = append(groups, s.bySender(append(opaque, copies...))...)
	}
	if err := c.confirm(ctx); err != nil {
		return nil, err
	}
	if err := c.disclose(ctx, asExport); err != nil {
		return nil, err
	}
	return append(groups, s.bySender(rounds)...), nil
}

// opaqueFiles selects the files of a session that no other read may list. They carry no flags
// that hide could go by.
func opaqueFiles(service, instance, session string) store.FileQuery {
	return store.FileQuery{Service: service, Instance: instance, Format: store.SessionData, Owner: session, Through: -1, Full: true}
}

// bySender splits one owner's files into a group for each instance.
func (s *Stored) bySender(files []store.File) (groups [][]File) {
	var instances []string
	sent := map[string][]store.File{}
	for _, f := range files {
		if sent[f.Instance] == nil {
			instances = append(instances, f.Instance)
		}
		sent[f.Instance] = append(sent[f.Instance], f)
	}
	for _, instance := range instances {
		groups = append(groups, s.group(sent[instance]))
	}
	return groups
}

// group keeps the copies that were asked for, from one sender's files in the store's order.
func (s *Stored) group(copies []store.File) []File {
	if s.asked.Copies != api.AllCopies {
		return firstCopies(copies)
	}
	all := make([]File, len(copies))
	for i := range copies {
		all[i].File = copies[i]
	}
	return all
}

// Sessions yields the data files of each session, whether or not a round names it, but
// for the sessions in skip.
func (s *Stored) Sessions(ctx context.Context, skip map[store.SessionKey]bool) iter.Seq2[[]File, error] {
	return func(yield func([]File, error) bool) {
		owners, err := s.reader.Owners(ctx, store.HeadQuery{Service: s.asked.Service, Instance: s.asked.Instance})
		if err != nil {
			yield(nil, err)
			return
		}
		for session, err := range s.reader.Sessions(ctx, store.SessionQuery{Service: s.asked.Service, Instance: s.asked.Instance}) {
			var files []File
			if err == nil && !skip[session.SessionKey] && !owners.removed(session.SessionKey) {
				files, err = s.session(ctx, &session)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if len(files) > 0 && !yield(files, nil) {
				return
			}
		}
	}
}

// session lists a session's files, or none if a removal has touched it since it was read.
func (s *Stored) session(ctx context.Context, session *store.Session) ([]File, error) {
	copies, err := s.reader.listFiles(ctx, store.FileQuery{
		Service: session.Service, Instance: session.Instance, Format: store.SessionData, Owner: session.Session, From: 1,
	})
	if err != nil {
		return nil, err
	}
	opaque, err := s.reader.listFiles(ctx, opaqueFiles(session.Service, session.Instance, session.Session))
	if err != nil {
		return nil, err
	}
	now, err := s.reader.gate.store.GetSessions(ctx, []store.SessionKey{session.SessionKey})
	if err != nil {
		return nil, fmt.Errorf("read session %s: %w", session.Session, err)
	}
	if !now[0].Removal.Intact() || !now[0].FirstArrival.Equal(session.FirstArrival) {
		return nil, nil
	}
	s.reader.Disclose(asExport, Disclosure{Sender: session.Sender, Session: session.Session})
	return s.group(append(opaque, copies...)), nil
}

// Read gives the bytes of one group to use, in order, and reuses them afterwards. A
// corrupt file comes with an error in place of its bytes.
func (s *Stored) Read(ctx context.Context, files []File, use func(f *File, raw []byte, corrupt error) error) error {
	release, err := s.reader.gate.streams.reserve(ctx, s.reader.gate.windowBytes(files))
	if err != nil {
		return err
	}
	defer release()
	// The store reads only files that ascend strictly, so each later copy begins another read.
	for from, to := 0, 1; to <= len(files); to++ {
		if to == len(files) || files[to].Number == files[to-1].Number {
			if err := s.reader.gate.each(ctx, files[from:to], use); err != nil {
				return err
			}
			from = to
		}
	}
	return nil
}
