package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/store"
)

// barrier holds its callers until the test opens it.
type barrier struct {
	arrivals atomic.Int64
	open     chan struct{}
}

func newBarrier() *barrier { return &barrier{open: make(chan struct{})} }

func (b *barrier) pass(ctx context.Context) error {
	b.arrivals.Add(1)
	select {
	case <-b.open:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// heldSweep is a real store that holds a sweep before it claims, and before it deletes files.
type heldSweep struct {
	store.Store
	claims, deletions *barrier
}

func (s heldSweep) PutHeads(ctx context.Context, heads []store.Head) ([]store.Version, error) {
	if err := s.claims.pass(ctx); err != nil {
		return nil, err
	}
	return s.Store.PutHeads(ctx, heads)
}

func (s heldSweep) DeleteSessionFiles(ctx context.Context, sessions ...store.Session) error {
	if err := s.deletions.pass(ctx); err != nil {
		return err
	}
	return s.Store.DeleteSessionFiles(ctx, sessions...)
}

func TestPushesAndReadsBesideTwoSweepsLoseNothingAndSeeNoHalf(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		s := suite.Stack(t, harness.NewStore(t, kind))
		sender := harness.NewSender()
		pushGroup := func(name string) (chains []*harness.Chain) {
			var files []harness.File
			for i := range 6 {
				chains = append(chains, harness.Talk(fmt.Sprint(name, i), "one", "two"))
				files = append(files, chains[i].Files()...)
			}
			s.Ingest.Push(t, sender, files...)
			return chains
		}
		// The next push of each group comes before the claims, among them, after them, or never.
		early, racing, late, untouched := pushGroup("early"), pushGroup("racing"), pushGroup("late"), pushGroup("untouched")
		idle := time.Now()
		seen := func(c *harness.Chain) string { return seenAs(t.Context(), s.Query, sender, c.Conversation) }
		stored := func(c *harness.Chain) bool {
			if len(c.Rounds) == 2 {
				c.Say("three")
				c.Round()
			}
			o := s.Ingest.Send(t.Context(), harness.Transport{}, sender.Logs(c.Data[2], c.Rounds[2]))
			if !o.Stored() && !o.Retryable() {
				t.Fatalf("a push got %+v", o)
			}
			return o.Stored()
		}

		claims, deletions := newBarrier(), newBarrier()
		var background sync.WaitGroup
		t.Cleanup(background.Wait)
		var ended atomic.Int64
		for range 2 {
			db := s.Store.Writer(t)
			background.Go(func() {
				defer ended.Add(1)
				// SQLite scrubs its file on closing, beside the other sweep and the services.
				err := sweepBefore(t.Context(), heldSweep{db, claims, deletions}, sender.Service, idle)
				if err := errors.Join(err, db.Close()); err != nil {
					t.Errorf("a sweep failed: %v", err)
				}
			})
		}
		harness.Eventually(t, "both sweeps to find every conversation idle", func() bool { return claims.arrivals.Load() == 2 })
		for _, c := range early {
			harness.Equal(t, "whether a push before the claims is stored", stored(c), true)
		}

		var wholeReads, absentReads atomic.Int64
		background.Go(func() {
			for i := 0; ended.Load() < 2 && t.Context().Err() == nil; i++ {
				switch got := seen(untouched[i%len(untouched)]); got {
				case "verified 2":
					wholeReads.Add(1)
				case "404":
					absentReads.Add(1)
					time.Sleep(5 * time.Millisecond) // These reads are so quick that they would take a core.
				default:
					t.Errorf("a reader saw %s", got)
					return
				}
			}
		})
		harness.Eventually(t, "the reader to see a whole conversation", func() bool { return wholeReads.Load() > 0 })
		close(claims.open)
		waiting := slices.DeleteFunc(slices.Clone(racing), stored)

		harness.Eventually(t, "a sweep to come to the files", func() bool { return deletions.arrivals.Load() > 0 })
		for _, c := range late {
			harness.Eventually(t, c.Conversation+" to be hidden", func() bool { return seen(c) == "404" })
			harness.Equal(t, "whether a push in mid-removal is stored", stored(c), false)
		}
		harness.Eventually(t, "the reader to miss a conversation", func() bool { return absentReads.Load() > 0 })
		close(deletions.open)
		for _, c := range slices.Concat(waiting, late) {
			harness.Eventually(t, "the push to be stored", func() bool { return stored(c) })
		}
		background.Wait()

		wantKept := func(chains []*harness.Chain, states ...string) {
			t.Helper()
			for _, c := range chains {
				wantServed(t, s.Query, sender, c.Conversation, c.Session, c.Data[2])
				if got := seen(c); !slices.Contains(states, got) {
					t.Errorf("conversation %s is %s, want one of %q", c.Conversation, got, states)
				}
			}
		}
		wantKept(early, "verified 3")
		wantKept(racing, "verified 3", "incomplete 1")
		wantKept(late, "incomplete 1")
		harness.Equal(t, "the conversations left", len(listedIDs(t, s.Query, sender)), len(early)+len(racing)+len(late))
	})
}
