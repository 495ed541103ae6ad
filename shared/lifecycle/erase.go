package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// A remover may stall while another run finishes its work and a sender pushes the same
// files again. It must not then delete those files. So a remover deletes only for the
// length of a lease after it last saw its marks unchanged. A run that takes a removal
// over rewrites the marks, which ends the renewals, and waits for the lease to run out.
const (
	lease      = 5 * time.Second
	leaseRenew = lease / 5
	// takeoverWait adds time for a request that the store had already received.
	takeoverWait = lease + time.Second
	// leaseAttempts bounds how often one batch starts over.
	leaseAttempts = 10
)

var errLeaseLost = fmt.Errorf("the removal marks keep changing, or the store takes over %s to confirm them", lease)

func wait(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// eraseFiles deletes the files of documents that have their final mark. It skips a
// document that another run has rewritten, since that run takes over. It returns the rest.
func eraseFiles(ctx context.Context, s Store, docs docSet) (docSet, error) {
	for range leaseAttempts {
		asked := time.Now()
		var err error
		docs, err = unchanged(ctx, s, docs)
		if err != nil {
			return docs, err
		}
		err = eraseUnderLease(ctx, s, docs, asked)
		if !errors.Is(err, errLeaseLost) {
			return docs, err
		}
	}
	return docs, errLeaseLost
}

func eraseUnderLease(ctx context.Context, s Store, docs docSet, confirmed time.Time) error {
	left := lease - time.Since(confirmed)
	if left <= 0 {
		return errLeaseLost
	}
	var renewing sync.WaitGroup
	defer renewing.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	leaseEnd := time.AfterFunc(left, func() { cancel(errLeaseLost) })
	defer leaseEnd.Stop()
	renewing.Go(func() { cancel(renew(ctx, s, docs, leaseEnd)) })

	heads, sessions := docs.keys()
	err := s.DeleteSessionFiles(ctx, sessions...)
	if err == nil {
		err = s.DeleteRounds(ctx, heads...)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// renew extends the lease for as long as every document stays at its version.
func renew(ctx context.Context, r Reader, docs docSet, leaseEnd *time.Timer) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(leaseRenew):
		}
		asked := time.Now()
		held, err := unchanged(ctx, r, docs)
		if err != nil {
			return err
		}
		if held.size() < docs.size() {
			return errLeaseLost
		}
		leaseEnd.Reset(lease - time.Since(asked))
	}
}

// unchanged returns the documents that are still at their versions.
func unchanged(ctx context.Context, r Reader, docs docSet) (same docSet, err error) {
	headKeys, sessionKeys := docs.keys()
	heads, err := r.GetHeads(ctx, headKeys)
	if err != nil {
		return same, fmt.Errorf("confirm the marks: %w", err)
	}
	sessions, err := r.GetSessions(ctx, sessionKeys)
	if err != nil {
		return same, fmt.Errorf("confirm the marks: %w", err)
	}
	for i := range heads {
		if heads[i].Version == docs.heads[i].Version {
			same.heads = append(same.heads, heads[i])
		}
	}
	for i := range sessions {
		if sessions[i].Version == docs.sessions[i].Version {
			same.sessions = append(same.sessions, sessions[i])
		}
	}
	return same, nil
}

// eraseFilesAndDocs deletes the documents' files and then the documents. Heads go last,
// because after a crash the next run finds the sessions and the rounds through them.
// It returns the documents that no other run took over.
func eraseFilesAndDocs(ctx context.Context, s Store, docs docSet, progress func(erased int)) (emptied docSet, err error) {
	done := 0
	for batch := range docs.batches {
		held, err := eraseFiles(ctx, s, batch)
		if err != nil {
			return emptied, err
		}
		emptied.add(held)
		done += batch.size()
		progress(done)
	}
	if err := s.DeleteSessions(ctx, emptied.sessions...); err != nil {
		return emptied, err
	}
	return emptied, s.DeleteHeads(ctx, emptied.heads...)
}
