package intake

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// line is a queue whose commits each take a set time on a fake clock.
type line struct {
	queue
	began   time.Time
	senders sync.WaitGroup

	notes            sync.Mutex
	commits, answers map[string]int
}

func newLine(took func(group []*push) time.Duration) *line {
	l := &line{began: time.Now(), commits: map[string]int{}, answers: map[string]int{}}
	l.commit = func(ctx context.Context, group []*push) {
		l.note(l.commits, fmt.Sprint(len(group), " pushes"))
		select {
		case <-time.After(took(group)):
		case <-ctx.Done():
		}
		answer(group, ctx.Err())
	}
	return l
}

func taking(d time.Duration) func([]*push) time.Duration {
	return func([]*push) time.Duration { return d }
}

func (l *line) note(counts map[string]int, what string) {
	l.notes.Lock()
	defer l.notes.Unlock()
	counts[fmt.Sprint(what, " at ", time.Since(l.began))]++
}

// send submits n pushes of two files each, one after the other, without waiting for their answers.
func (l *line) send(ctx context.Context, n, bytes int, patience time.Duration) {
	body := make([]byte, bytes)
	for range n {
		l.senders.Go(func() {
			switch err := l.submit(ctx, &push{entries: []*entry{{body: body}, {}}}, patience); {
			case err == nil:
				l.note(l.answers, "stored")
			case errors.Is(err, ErrBusy):
				l.note(l.answers, "busy")
			default:
				l.note(l.answers, err.Error())
			}
		})
		synctest.Wait()
	}
}

func TestQueue(t *testing.T) {
	const small, patience, quick = 1000, 10 * time.Second, 100 * time.Millisecond
	type counts = map[string]int
	within := func(t *testing.T, d time.Duration) context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), d)
		t.Cleanup(cancel)
		return ctx
	}
	for name, c := range map[string]struct {
		took             func([]*push) time.Duration
		send             func(*testing.T, *line)
		commits, answers counts
	}{
		"a lone push does not wait, and those behind it share a commit": {
			taking(quick), func(t *testing.T, l *line) { l.send(t.Context(), 100, small, patience) },
			counts{"1 pushes at 0s": 1, "99 pushes at 100ms": 1}, counts{"stored at 100ms": 1, "stored at 200ms": 99},
		},
		"a group is full by its bytes too": {
			taking(quick), func(t *testing.T, l *line) { l.send(t.Context(), 6, fullBytes/2, patience) },
			counts{"1 pushes at 0s": 1, "2 pushes at 0s": 2, "1 pushes at 100ms": 1}, counts{"stored at 100ms": 5, "stored at 200ms": 1},
		},
		"a backfill holds no small push": {
			func(group []*push) time.Duration {
				return time.Duration(len(group[0].entries[0].body)/fullBytes)*5*time.Second + quick
			},
			func(t *testing.T, l *line) {
				l.send(t.Context(), 5, fullBytes, patience)
				l.send(t.Context(), 1, small, patience)
			},
			counts{"1 pushes at 0s": 5, "1 pushes at 5.1s": 1}, counts{"stored at 100ms": 1, "stored at 5.1s": 4, "stored at 10.2s": 1},
		},
		"a slow commit holds the next for a second": {
			taking(30 * time.Second), func(t *testing.T, l *line) { l.send(t.Context(), 3, small, patience) },
			counts{"1 pushes at 0s": 1, "2 pushes at 1s": 1}, counts{"stored at 30s": 1, "stored at 31s": 2},
		},
		"on a starved store those admitted finish, and the rest are refused in time": {
			taking(40 * time.Second), func(t *testing.T, l *line) { l.send(t.Context(), 3001, small, patience) },
			counts{"1 pushes at 0s": 1, "100 pushes at 0s": 4}, counts{"stored at 40s": 401, "busy at 10s": 2600},
		},
		"a push without patience is refused only at the bound": {
			taking(quick), func(t *testing.T, l *line) { l.send(t.Context(), 6, small, 0) },
			counts{"1 pushes at 0s": 4}, counts{"stored at 100ms": 4, "busy at 0s": 2},
		},
		"a sender that leaves before its commit is not written": {
			taking(quick), func(t *testing.T, l *line) {
				l.send(t.Context(), 2, small, patience)
				l.send(within(t, quick/2), 3, small, patience)
			},
			counts{"1 pushes at 0s": 1, "1 pushes at 100ms": 1},
			counts{"stored at 100ms": 1, "stored at 200ms": 1, "context deadline exceeded at 50ms": 3},
		},
		"one push's deadline is not another's": {
			taking(20 * time.Second), func(t *testing.T, l *line) {
				l.send(t.Context(), 2, small, patience)
				l.send(within(t, 5*time.Second), 1, small, patience)
			},
			counts{"1 pushes at 0s": 1, "2 pushes at 1s": 1},
			counts{"stored at 20s": 1, "stored at 21s": 1, "context deadline exceeded at 6s": 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := newLine(c.took)
				c.send(t, l)
				l.senders.Wait()
				synctest.Wait()
				if !maps.Equal(l.commits, c.commits) || !maps.Equal(l.answers, c.answers) {
					t.Errorf("commits %v, want %v\nanswers %v, want %v", l.commits, c.commits, l.answers, c.answers)
				}
				if l.running.full+l.running.partial > 0 || l.ahead != nil || slices.ContainsFunc(l.full, (*group).isFull) {
					t.Errorf("the queue is not idle: %+v", l.running)
				}
			})
		})
	}
}

// Together submits pushes so that they share one commit. It is for the tests of intake_test.
func (in *Intake) Together(pushes ...func()) {
	in.queue.change(func() { in.queue.ahead = new(group) })
	var senders sync.WaitGroup
	for _, push := range pushes {
		senders.Go(push)
	}
	for waiting := true; waiting; time.Sleep(time.Millisecond) {
		in.queue.change(func() {
			if g := in.queue.open; g != nil && len(g.pushes) == len(pushes) {
				in.queue.ahead, waiting = nil, false
			}
		})
	}
	senders.Wait()
}
