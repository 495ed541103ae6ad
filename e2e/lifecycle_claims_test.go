package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/lifecycle"
	"parley/shared/sample"
	"parley/shared/store"
)

// killSweep leaves a service's marks as a sweep does that is killed before a write.
func killSweep(t *testing.T, db store.Store, service string, before time.Time, at int) {
	t.Helper()
	if err := sweepBefore(t.Context(), crashing(db, at), service, before); !errors.Is(err, errCrashed) {
		t.Fatalf("a crash at step %d gave %v", at, err)
	}
}

// ageClaims moves the times of a service's marks into the past, or the future.
func ageClaims(t *testing.T, db store.Store, service string, by time.Duration) {
	t.Helper()
	heads, sessions := storedParts(t, db, service)
	heads = slices.DeleteFunc(heads, func(h store.Head) bool { return h.Claimed.IsZero() })
	sessions = slices.DeleteFunc(sessions, func(d store.Session) bool { return d.Claimed.IsZero() })
	for i := range heads {
		heads[i].Claimed = heads[i].Claimed.Add(-by)
	}
	for i := range sessions {
		sessions[i].Claimed = sessions[i].Claimed.Add(-by)
	}
	_, err := db.PutHeads(t.Context(), heads)
	harness.Check(t, err)
	_, err = db.PutSessions(t.Context(), sessions)
	harness.Check(t, err)
}

func TestAKilledSweepHoldsNoNeighbourAndItsMarksExpire(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		db := s.Store.Writer(t)
		for _, c := range []struct {
			at   int
			age  time.Duration
			want string
		}{
			{decidingStep, time.Minute, "verified 3"},
			{decidingStep, -oneDay, "verified 3"}, // The sweep's clock was ahead.
			{decidingStep + 1, time.Minute, "incomplete 1"},
			{sweepSteps, time.Minute, "incomplete 1"},
		} {
			sender, split, idle := splitConversation(t, s)
			sender = sender.As("renamed")
			killSweep(t, db, sender.Service, idle, c.at)
			files := slices.Concat([]harness.File{split.Say("three"), split.Round()}, harness.Talk("neighbour", "one").Files())

			// Whatever the machine's speed, the marks are not old yet.
			ageClaims(t, db, sender.Service, -20*time.Second)
			if o := s.Ingest.Send(t.Context(), harness.Transport{}, sender.Logs(files...)); !o.Retryable() {
				t.Errorf("a push beside the fresh marks of step %d got %+v", c.at, o)
			}
			s.Query.Verified(t, sender, "neighbour")

			ageClaims(t, db, sender.Service, c.age)
			s.Ingest.Push(t, sender, files...)
			harness.Equal(t, fmt.Sprint("the view after the marks of step ", c.at), seenAs(t.Context(), s.Query, sender, "split"), c.want)
		}
	})
}

func TestParleyPushWaitsForARemovalToEnd(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		db, sender := s.Store.Writer(t), harness.NewSender()
		line := []string{"push", cliRoot(t, sample.Chain(sample.Options{ID: "held"}, 2, time.Minute)), "--endpoint", s.Ingest.URL, "--service", sender.Service, "--instance", "me"}
		wantWords(t, "the summary", cliOK(t, line...), "under the service "+sender.Service+" and the instance me")
		killSweep(t, db, sender.Service, time.Now(), 4)
		ageClaims(t, db, sender.Service, -20*time.Second)

		push := harness.Start(t, suite.Command(t, "parley", line...))
		push.Await(t, "a retry", func() bool { return strings.Contains(push.Log(), "Retrying") })
		ageClaims(t, db, sender.Service, time.Minute)
		harness.Equal(t, "the push's exit", push.Wait(t), 0)
		s.Query.Verified(t, sender.As("me"), "held")
	})
}

func TestAnOldTombstoneBesideAClaimHidesNothing(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		db, sender, c := s.Store.Writer(t), harness.NewSender(), harness.Talk("twice", "one", "two")
		s.Ingest.Push(t, sender, c.Files()...)
		s.Ingest.Push(t, sender.As("old name"), c.Files()...)
		harness.Check(t, lifecycle.Delete(t.Context(), db, lifecycle.Selector{Service: sender.Service, Instance: "old name"}, func(int, int) {}))
		killSweep(t, db, sender.Service, time.Now(), 2)

		heads, _ := storedParts(t, db, sender.Service)
		harness.Equal(t, "the marks", slices.Sorted(slices.Values([]store.Removal{heads[0].Removal, heads[1].Removal})), []store.Removal{store.Claimed, store.Deleted})
		harness.Equal(t, "the view", seenAs(t.Context(), s.Query, sender, "twice"), "verified 2")
	})
}

func TestASweepThatStallsAtAnyStepSparesWhatFollowsADeleteAndAnUndelete(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		db := s.Store.Writer(t)
		for _, at := range []int{decidingStep, decidingStep + 1, 7, 9, 11, sweepSteps - 1} {
			sender, c, idle := splitConversation(t, s)
			stalled := &stepped{Store: db, before: func(step int) error {
				if step == at {
					selector := lifecycle.Selector{Service: sender.Service, Conversation: "split"}
					harness.Check(t, lifecycle.Delete(t.Context(), db, selector, func(int, int) {}))
					_, err := lifecycle.Undelete(t.Context(), db, selector, func() {})
					harness.Check(t, err)
					s.Ingest.Push(t, sender, c.Data[0], c.Rounds[0])
					s.Ingest.Push(t, sender.As("renamed"), c.Data[1], c.Rounds[1])
				}
				return nil
			}}
			harness.Check(t, sweepBefore(t.Context(), stalled, sender.Service, idle))
			harness.Equal(t, fmt.Sprint("the view after a stall at step ", at), seenAs(t.Context(), s.Query, sender, "split"), "verified 2")
		}
	})
}

func TestASweepFinishesAKilledDeletion(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		db := s.Store.Writer(t)
		// Before the fourth write only the heads have tombstones, and before the fifth all files are there.
		for _, at := range []int{4, 5} {
			sender, c, _ := splitConversation(t, s)
			err := lifecycle.Delete(t.Context(), crashing(db, at), lifecycle.Selector{Service: sender.Service, Conversation: "split"}, func(int, int) {})
			harness.Equal(t, "whether the deletion was killed", errors.Is(err, errCrashed), true)
			harness.Equal(t, "the files before", s.Store.CountFiles(t, sender.Service), 4)
			harness.Check(t, sweepBefore(t.Context(), db, sender.Service, time.Time{}))
			harness.Equal(t, fmt.Sprint("the files left of step ", at), s.Store.CountFiles(t, sender.Service), 0)
			wantBarred(t, s.Ingest, sender, c.Files()...)
		}
	})
}
