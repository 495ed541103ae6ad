package access

import (
	"context"
	"fmt"

	"parley/query/api"
	"parley/shared/store"
)

// readBacklog reports whether the table may lack rows of files in the scope that it will
// have later. It adds a problem for each file that is set aside instead.
func (x *Index) readBacklog(ctx context.Context, scope store.Scope) (behind bool, err error) {
	s := x.reader.gate.store
	// A gap opens before a backlog is replaced by an empty one, and closes after that has
	// been filled. So the status is read on both sides of the backlog.
	status, err := s.Status(ctx)
	if err != nil || x.lacksRows(status) {
		return true, err
	}
	var aside int64
	for b, err := range s.Backlogs(ctx, scope) {
		if err != nil {
			return true, fmt.Errorf("read the backlog: %w", err)
		}
		if x.reader.grant.Allows(b.Sender) {
			behind = behind || b.Files+b.Sessions > 0
			aside += b.SetAside
		}
	}
	if aside > 0 && x.scope != nil {
		named, err := x.nameSetAside(ctx, min(aside, api.MaxProblems))
		if err != nil {
			return true, fmt.Errorf("read the backlog: %w", err)
		}
		// The others are being tried again.
		behind = behind || !named
	}
	if behind {
		return true, nil
	}
	status, err = s.Status(ctx)
	return x.lacksRows(status), err
}

func (x *Index) lacksRows(status store.Status) bool {
	return status.Older || status.Lacks(x.table) || x.asked.Project != "" && status.Lacks(store.PartProjects)
}

// nameSetAside reports whether it found so many files.
func (x *Index) nameSetAside(ctx context.Context, files int64) (bool, error) {
	for t, err := range x.reader.gate.store.SetAside(ctx, *x.scope) {
		if err != nil {
			return false, err
		}
		if x.reader.grant.Allows(t.Sender) {
			x.AddProblem(t.SessionKey, fmt.Sprintf("seq %d of session %s is not indexed, because %s", t.Seq, t.Session, t.SetAside))
			if files--; files == 0 {
				return true, nil
			}
		}
	}
	return false, nil
}
