package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/lifecycle"
	"parley/shared/store"
)

// stepped is a real store that calls before ahead of each write, and does not
// write if that fails.
type stepped struct {
	store.Store
	before func(step int) error
	steps  int
}

func atStep[T any](s *stepped, write func() (T, error)) (none T, err error) {
	s.steps++
	if err := s.before(s.steps); err != nil {
		return none, err
	}
	return write()
}

func (s *stepped) PutHeads(ctx context.Context, heads []store.Head) ([]store.Version, error) {
	return atStep(s, func() ([]store.Version, error) { return s.Store.PutHeads(ctx, heads) })
}

func (s *stepped) PutSessions(ctx context.Context, sessions []store.Session) ([]store.Version, error) {
	return atStep(s, func() ([]store.Version, error) { return s.Store.PutSessions(ctx, sessions) })
}

// oneByOne makes a step of each item, since a batch may be applied in part.
func oneByOne[T any](ctx context.Context, s *stepped, items []T, remove func(context.Context, ...T) error) error {
	for _, item := range items {
		if _, err := atStep(s, func() (any, error) { return nil, remove(ctx, item) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *stepped) DeleteRounds(ctx context.Context, heads ...store.Head) error {
	return oneByOne(ctx, s, heads, s.Store.DeleteRounds)
}

func (s *stepped) DeleteSessionFiles(ctx context.Context, sessions ...store.Session) error {
	return oneByOne(ctx, s, sessions, s.Store.DeleteSessionFiles)
}

func (s *stepped) DeleteHeads(ctx context.Context, heads ...store.Head) error {
	return oneByOne(ctx, s, heads, s.Store.DeleteHeads)
}

func (s *stepped) DeleteSessions(ctx context.Context, sessions ...store.Session) error {
	return oneByOne(ctx, s, sessions, s.Store.DeleteSessions)
}

// A sweep of a splitConversation claims in three writes, marks in three, deletes files in
// four, and deletes heads and sessions in four. From the fourth write on, the removal is final.
const sweepSteps, decidingStep = 14, 4

// splitConversation pushes a conversation in halves from two instances, and returns a time after that.
func splitConversation(t *testing.T, s *harness.Stack) (harness.Sender, *harness.Chain, time.Time) {
	t.Helper()
	sender, c := harness.NewSender(), harness.Talk("split", "one", "two")
	s.Ingest.Push(t, sender, c.Data[0], c.Rounds[0])
	s.Ingest.Push(t, sender.As("renamed"), c.Data[1], c.Rounds[1])
	return sender, c, time.Now()
}

func sweepBefore(ctx context.Context, s store.Store, service string, before time.Time) error {
	return lifecycle.Sweep{Store: s, Service: service, DeleteBefore: before, OnChange: func(lifecycle.Change) {}, OnProgress: func(int) {}}.Run(ctx)
}

// sweepAround runs a sweep, and calls meanwhile just before the write with this number.
// The test fails if the sweep never comes to that write.
func sweepAround(t *testing.T, db store.Store, service string, before time.Time, at int, meanwhile func()) {
	t.Helper()
	s := &stepped{Store: db, before: func(step int) error {
		if step == at {
			meanwhile()
		}
		return nil
	}}
	harness.Check(t, sweepBefore(t.Context(), s, service, before))
	if s.steps < at {
		t.Fatalf("the sweep ended after %d writes, before write %d", s.steps, at)
	}
}

// seenAs is what a reader of all instances gets: the status, or the state and the rounds.
func seenAs(ctx context.Context, q *harness.Query, sender harness.Sender, id string) string {
	r, err := q.Do(ctx, http.MethodGet, sender.As("").ViewPath(id), nil)
	if err != nil {
		return err.Error()
	}
	if r.StatusCode != http.StatusOK {
		return fmt.Sprint(r.StatusCode)
	}
	var view harness.View
	if err := json.Unmarshal(r.Body, &view); err != nil {
		return err.Error()
	}
	return fmt.Sprint(view.Summary.State, " ", view.Summary.Rounds)
}

func TestAPushAtAnyStepOfASweepIsKeptOrRetried(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		db := s.Store.Writer(t)
		// The files of a new instance are its own, so it is never made to wait.
		for _, instance := range []string{"renamed", "joined"} {
			for _, at := range []int{1, 2, 3, 4, 5, 6, 7, 11, sweepSteps} {
				sender, c, idle := splitConversation(t, s)
				late := []harness.File{c.Say("three"), c.Round()}
				var outcome harness.Outcome
				sweepAround(t, db, sender.Service, idle, at, func() {
					outcome = s.Ingest.Send(t.Context(), harness.Transport{}, sender.As(instance).Logs(late...))
				})
				// Its session is claimed in the third write.
				if instance == "renamed" && at > 3 && at < sweepSteps && outcome.Stored() {
					t.Errorf("a push at step %d was stored in mid-removal", at)
				}
				if !outcome.Stored() {
					if !outcome.Retryable() || instance == "joined" {
						t.Fatalf("a push from %s at step %d got %+v", instance, at, outcome)
					}
					s.Ingest.Push(t, sender.As(instance), late...)
				}
				want, files := "verified 3", 6
				if at >= decidingStep {
					want, files = "incomplete 1", 2
				}
				what := fmt.Sprintf("after a push from %s at step %d", instance, at)
				harness.Equal(t, "the view "+what, seenAs(t.Context(), s.Query, sender, "split"), want)
				harness.Equal(t, "the files "+what, s.Store.CountFiles(t, sender.Service), files)
			}
		}
	})
}

var errCrashed = errors.New("crashed")

// crashing stops at a step, and writes nothing more.
func crashing(s store.Store, at int) store.Store {
	return &stepped{Store: s, before: func(step int) error {
		if step >= at {
			return errCrashed
		}
		return nil
	}}
}

func TestASweepThatCrashesAtAnyStepIsFinishedOrTakenBackByTheNext(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		db := s.Store.Writer(t)
		var next sync.WaitGroup
		var senders []harness.Sender
		for at := 1; at <= sweepSteps; at++ {
			sender, _, idle := splitConversation(t, s)
			killSweep(t, db, sender.Service, idle, at)
			want := "verified 2"
			if at > decidingStep {
				want = "404"
			}
			harness.Equal(t, fmt.Sprint("the view after a crash at step ", at), seenAs(t.Context(), s.Query, sender, "split"), want)
			senders = append(senders, sender)
			next.Go(func() {
				if err := sweepBefore(t.Context(), db, sender.Service, time.Time{}); err != nil {
					t.Error(err)
				}
			})
		}
		next.Wait()
		whole, _, idle := splitConversation(t, s)
		if err := sweepBefore(t.Context(), crashing(db, sweepSteps+1), whole.Service, idle); err != nil {
			t.Errorf("a sweep has more steps than were tried: %v", err)
		}
		for i, sender := range senders {
			heads, sessions := storedParts(t, db, sender.Service)
			want := []int{2, 2, 4}
			if i >= decidingStep {
				want = []int{0, 0, 0}
			}
			harness.Equal(t, fmt.Sprint("what is left of a crash at step ", i+1), []int{len(heads), len(sessions), s.Store.CountFiles(t, sender.Service)}, want)
			files := harness.Talk("split", "one", "two").Files()
			s.Ingest.Push(t, sender, files...)
			s.Ingest.Push(t, sender.As("renamed"), files...)
		}
	})
}

func TestASweepWithOtherSettingsNeverSplitsAConversation(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		db := s.Store.Writer(t)
		for at := 2; at <= decidingStep; at++ {
			sender, c, idle := splitConversation(t, s)
			sweepAround(t, db, sender.Service, idle, at, func() {
				harness.Check(t, sweepBefore(t.Context(), db, sender.Service, time.Time{}))
				s.Ingest.Push(t, sender.As("renamed"), c.Say("three"), c.Round())
			})
			harness.Equal(t, fmt.Sprint("the view after a second sweep at step ", at), seenAs(t.Context(), s.Query, sender, "split"), "verified 3")
			s.Ingest.Push(t, sender, c.Files()...)
			s.Ingest.Push(t, sender.As("renamed"), c.Files()...)
		}
	})
}

func TestASweepLeavesAConversationToTheSweepThatTookItsClaim(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		db := s.Store.Writer(t)
		sender, _, idle := splitConversation(t, s)
		var rivals []store.Head
		sweepAround(t, db, sender.Service, idle, decidingStep, func() {
			// The rival lifts the claim in four writes, makes its own, and is slow to decide.
			first, _ := storedParts(t, db, sender.Service)
			harness.Equal(t, "the rival stops", errors.Is(sweepBefore(t.Context(), crashing(db, 4+decidingStep), sender.Service, idle), errCrashed), true)
			rivals, _ = storedParts(t, db, sender.Service)
			harness.Equal(t, "the number of heads", len(rivals), 2)
			for i, h := range rivals {
				if h.Removal != store.Claimed || h.Version == first[i].Version {
					t.Fatalf("the rival did not take the claim on %+v", h)
				}
			}
		})
		heads, _ := storedParts(t, db, sender.Service)
		harness.Equal(t, "the rival's claims", heads, rivals)
	})
}

func TestADeletionThatCrashesAtAnyStepIsFinishedByDeleteOrUndelete(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		// It claims in two writes, marks in two, and empties six tombstones.
		const steps, decidingStep = 10, 3
		db, quiet := s.Store.Writer(t), func(int, int) {}
		var next sync.WaitGroup
		filesLeft := map[harness.Sender]int{}
		for at := 1; at <= steps; at++ {
			for _, undelete := range []bool{false, true} {
				sender, _, _ := splitConversation(t, s)
				selector := lifecycle.Selector{Service: sender.Service, Conversation: "split"}
				if err := lifecycle.Delete(t.Context(), crashing(db, at), selector, quiet); !errors.Is(err, errCrashed) {
					t.Fatalf("a crash at step %d gave %v", at, err)
				}
				want := "404"
				filesLeft[sender] = 0
				if at <= decidingStep {
					want = "verified 2"
					if undelete {
						filesLeft[sender] = 4
					}
				}
				harness.Equal(t, fmt.Sprint("the view after a crash at step ", at), seenAs(t.Context(), s.Query, sender, "split"), want)
				next.Go(func() {
					var err error
					if !undelete {
						err = lifecycle.Delete(t.Context(), db, selector, quiet)
					}
					_, lifting := lifecycle.Undelete(t.Context(), db, selector, func() {})
					if err := errors.Join(err, lifting); err != nil {
						t.Error(err)
					}
				})
			}
		}
		next.Wait()
		whole, _, _ := splitConversation(t, s)
		if err := lifecycle.Delete(t.Context(), crashing(db, steps+1), lifecycle.Selector{Service: whole.Service, Conversation: "split"}, quiet); err != nil {
			t.Errorf("a deletion has more steps than were tried: %v", err)
		}
		for sender, want := range filesLeft {
			harness.Equal(t, "the files left", s.Store.CountFiles(t, sender.Service), want)
			s.Ingest.Push(t, sender, harness.Talk("split", "one", "two").Files()...)
		}
	})
}

func TestAPushThatLandsBeforeTheSweepsFirstWriteWins(t *testing.T) {
	s, proxy := onCluster(t)
	sender, c, _ := splitConversation(t, s)
	passTime(t, s.Store.Writer(t), sender.Service, 40*oneDay)
	hold, release := harness.Hold()
	held := proxy.Inject(harness.Bulk, 1, hold)
	sweep := harness.Start(t, suite.Command(t, "parley", onService("sweep", proxy.Store, sender, "--delete-after", "30d")...))
	sweep.Await(t, "the first claim", func() bool { return held.Hits() == 1 })
	s.Ingest.Push(t, sender, c.Say("three"))
	release()
	harness.Equal(t, "the sweep's exit", sweep.Wait(t), 0)
	s.Ingest.Push(t, sender, c.Round())
	harness.Equal(t, "the view", seenAs(t.Context(), s.Query, sender, "split"), "verified 3")
}

// The proxy holds the request itself, which no check in the sweep can then call back.
func TestAStalledSweepSparesWhatWasPushedAfterAnotherFinishedItsWork(t *testing.T) {
	s, proxy := onCluster(t)
	for _, finishers := range [][][]string{{{"sweep"}}, {{"delete", "--conversation", "split", "--yes"}, {"undelete", "--conversation", "split"}}} {
		sender, c, _ := splitConversation(t, s)
		passTime(t, s.Store.Writer(t), sender.Service, 40*oneDay)
		hold, release := harness.Hold()
		held := proxy.Inject(harness.Mentions(`{"delete":`), 1, hold)
		stalled := harness.Start(t, suite.Command(t, "parley", onService("sweep", proxy.Store, sender, "--delete-after", "30d")...))
		stalled.Await(t, "the first deletion", func() bool { return held.Hits() > 0 })
		for _, command := range finishers {
			cliOK(t, onService(command[0], s.Store, sender, command[1:]...)...)
		}
		harness.Equal(t, "the files after "+finishers[0][0], s.Store.CountFiles(t, sender.Service), 0)
		s.Ingest.Push(t, sender, c.Files()...)
		release()
		harness.Equal(t, "the stalled sweep's exit", stalled.Wait(t), 0)
		s.Query.Verified(t, sender, "split")
	}
}

func TestASweepThatTheStoreFailsExitsWithAnError(t *testing.T) {
	s, proxy := onCluster(t)
	sender, _, _ := splitConversation(t, s)
	refused := proxy.Inject(harness.Bulk, harness.Always, harness.Refuse(http.StatusInternalServerError))
	cliFails(t, onService("sweep", proxy.Store, sender, "--delete-after", "0.001s"), "the sweep stopped", "Run it again")
	harness.Equal(t, "whether a write was refused", refused.Hits() > 0, true)
	harness.Equal(t, "the view", seenAs(t.Context(), s.Query, sender, "split"), "verified 2")
}
