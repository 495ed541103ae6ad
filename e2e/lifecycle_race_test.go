package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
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

func (s *stepped) DeleteRounds(ctx context.Context, keys ...store.HeadKey) error {
	return oneByOne(ctx, s, keys, s.Store.DeleteRounds)
}

func (s *stepped) DeleteSessionFiles(ctx context.Context, keys ...store.SessionKey) error {
	return oneByOne(ctx, s, keys, s.Store.DeleteSessionFiles)
}

func (s *stepped) DeleteHeads(ctx context.Context, heads ...store.Head) error {
	return oneByOne(ctx, s, heads, s.Store.DeleteHeads)
}

func (s *stepped) DeleteSessions(ctx context.Context, sessions ...store.Session) error {
	return oneByOne(ctx, s, sessions, s.Store.DeleteSessions)
}

// A sweep of a splitConversation claims in three writes, marks in three, deletes files
// in four and takes the documents away in four. The fourth write decides.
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
				harness.Check(t, sweepBefore(t.Context(), &stepped{Store: db, before: func(step int) error {
					if step == at {
						outcome = s.Ingest.Send(t.Context(), harness.Transport{}, sender.As(instance).Logs(late...))
					}
					return nil
				}}, sender.Service, idle))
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
			if err := sweepBefore(t.Context(), crashing(db, at), sender.Service, idle); !errors.Is(err, errCrashed) {
				t.Fatalf("a crash at step %d gave %v", at, err)
			}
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
			harness.Check(t, sweepBefore(t.Context(), &stepped{Store: db, before: func(step int) error {
				if step == at {
					harness.Check(t, sweepBefore(t.Context(), db, sender.Service, time.Time{}))
					s.Ingest.Push(t, sender.As("renamed"), c.Say("three"), c.Round())
				}
				return nil
			}}, sender.Service, idle))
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
		harness.Check(t, sweepBefore(t.Context(), &stepped{Store: db, before: func(step int) error {
			if step == decidingStep {
				// The rival claims it, and is slow to decide.
				harness.Equal(t, "the rival stops", errors.Is(sweepBefore(t.Context(), crashing(db, decidingStep), sender.Service, idle), errCrashed), true)
				rivals, _ = storedParts(t, db, sender.Service)
			}
			return nil
		}}, sender.Service, idle))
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
				if filesLeft[sender] = 0; at <= decidingStep {
					if want = "verified 2"; undelete {
						filesLeft[sender] = 4
					}
				}
				harness.Equal(t, fmt.Sprint("the view after a crash at step ", at), seenAs(t.Context(), s.Query, sender, "split"), want)
				next.Go(func() {
					var err error
					if !undelete {
						err = lifecycle.Delete(t.Context(), db, selector, quiet)
					}
					_, lifting := lifecycle.Undelete(t.Context(), db, selector, quiet)
					if err := errors.Join(err, lifting); err != nil {
						t.Error(err)
					}
				})
			}
		}
		next.Wait()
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

func TestAStalledSweepSparesWhatWasPushedAfterAnotherFinishedItsWork(t *testing.T) {
	s, proxy := onCluster(t)
	sender, c, _ := splitConversation(t, s)
	passTime(t, s.Store.Writer(t), sender.Service, 40*oneDay)
	hold, release := harness.Hold()
	held := proxy.Inject(harness.Mentions(`{"delete":`), harness.Always, hold)
	stalled := harness.Start(t, suite.Command(t, "parley", onService("sweep", proxy.Store, sender, "--delete-after", "30d")...))
	stalled.Await(t, "the first deletion", func() bool { return held.Hits() > 0 })
	if o := s.Ingest.Send(t.Context(), harness.Transport{}, sender.Logs(c.Files()...)); !o.Retryable() {
		t.Errorf("a push in mid-removal got %+v", o)
	}

	wantWords(t, "the second sweep", cliOK(t, onService("sweep", s.Store, sender)...), "Finished 1 removal")
	s.Ingest.Push(t, sender, c.Files()...)
	release()
	harness.Equal(t, "the stalled sweep's exit", stalled.Wait(t), 0)
	s.Query.Verified(t, sender, "split")
}

func TestASweepThatTheStoreFailsExitsWithAnError(t *testing.T) {
	s, proxy := onCluster(t)
	sender, _, _ := splitConversation(t, s)
	proxy.Inject(harness.Bulk, harness.Always, harness.Refuse(http.StatusInternalServerError))
	cliFails(t, onService("sweep", proxy.Store, sender, "--delete-after", "1ms"), "the sweep stopped", "Run it again")
	harness.Equal(t, "the view", seenAs(t.Context(), s.Query, sender, "split"), "verified 2")
}

func TestPushesAndReadsBesideTwoSweepsLoseNothingAndSeeNoHalf(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		const conversations = 24
		sender, db := harness.NewSender(), s.Store.Writer(t)
		var chains []*harness.Chain
		var files []harness.File
		for i := range conversations {
			chains = append(chains, harness.Talk(fmt.Sprint("c", i), "one", "two"))
			files = append(files, chains[i].Files()...)
		}
		s.Ingest.Push(t, sender, files...)
		passTime(t, db, sender.Service, 40*oneDay)
		pushed, untouched := chains[:conversations/2], chains[conversations/2:]

		sweep := onService("sweep", s.Store, sender, "--delete-after", "30d")
		sweeps := []*harness.Process{harness.Start(t, suite.Command(t, "parley", sweep...)), harness.Start(t, suite.Command(t, "parley", sweep...))}
		var reading sync.WaitGroup
		defer reading.Wait()
		reading.Go(func() {
			for i := 0; i < 1000 && sweeps[0].Running(); i++ {
				if seen := seenAs(t.Context(), s.Query, sender, untouched[i%len(untouched)].Conversation); seen != "verified 2" && seen != "404" {
					t.Errorf("a reader saw %s", seen)
				}
			}
		})
		for _, c := range pushed {
			logs := sender.Logs(c.Say("three"), c.Round())
			harness.Eventually(t, "the push to be stored", func() bool {
				o := s.Ingest.Send(t.Context(), harness.Transport{}, logs)
				if !o.Stored() && !o.Retryable() {
					t.Fatalf("a push got %+v", o)
				}
				return o.Stored()
			})
		}
		for _, p := range sweeps {
			harness.Equal(t, "a sweep's exit", p.Wait(t), 0)
		}
		for _, c := range pushed {
			wantServed(t, s.Query, sender, c.Conversation, c.Session, c.Data[2])
			if seen := seenAs(t.Context(), s.Query, sender, c.Conversation); !slices.Contains([]string{"verified 3", "incomplete 1"}, seen) {
				t.Errorf("conversation %s is %s", c.Conversation, seen)
			}
		}
		harness.Equal(t, "the conversations left", len(listedIDs(t, s.Query, sender)), len(pushed))
	})
}
