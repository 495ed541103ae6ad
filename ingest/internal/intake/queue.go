package intake

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// A group is full at either of these, and a push of that size is a group by itself. More
	// files would save few refreshes, and be more than a starved store can finish in time.
	fullFiles = 200
	// fullBytes is half of a bulk request, so that the push which fills a group fits too.
	fullBytes = 4 << 20
	// maxCommits bounds the full groups that commit side by side, and the others apart from those.
	maxCommits = 4
	// overdue is how long a commit may keep the next group waiting.
	overdue = time.Second
	// writeTimeout bounds the writes of a push whose context has no deadline.
	writeTimeout = time.Minute
)

// ErrBusy means that a push was not begun, because the store is slower than its senders.
var ErrBusy = errors.New("overloaded: the store is still busy with earlier pushes, and admissionWait is over")

// queue makes groups of pushes, and bounds those that are being written. A lone push commits
// at once, and the small ones that arrive meanwhile share the next commit. Full groups wait
// only for each other, so that a backfill holds nobody up.
type queue struct {
	// commit answers every push of a group.
	commit func(context.Context, []*push)

	mu sync.Mutex
	// open takes small pushes, and waits for the commit of ahead.
	open, ahead *group
	full        []*group
	// running counts the commits under way, by whether their groups are full.
	running struct{ full, partial int }
}

type group struct {
	pushes  []*push
	files   int
	bytes   int64
	started bool
}

func (g *group) isFull() bool { return g.files >= fullFiles || g.bytes >= fullBytes }

// weigh counts a push into the group, or with a sign of -1 out of it.
func (g *group) weigh(p *push, sign int) {
	g.files += sign * len(p.entries)
	for _, e := range p.entries {
		g.bytes += int64(sign * len(e.body))
	}
}

// submit returns when the push is committed. Once that has begun, a sender that leaves does not
// stop it: a round needs its head, and a deleted file must be taken back.
func (q *queue) submit(ctx context.Context, p *push, patience time.Duration) error {
	var ok bool
	if p.deadline, ok = ctx.Deadline(); !ok {
		p.deadline = time.Now().Add(writeTimeout)
	}
	p.answer = make(chan error, 1)
	g := q.join(p)
	select {
	case err := <-p.answer:
		return err
	case <-ctx.Done():
		if q.leave(g, p) {
			return ctx.Err()
		}
	case <-time.After(patience):
		q.change(func() {
			if q.open == g {
				q.ahead = nil
			}
		})
		if q.leave(g, p) {
			return ErrBusy
		}
	}
	// The group lasts until its latest deadline. The commit of a lone push ends with this
	// one, and is given a moment to say where it stood.
	select {
	case err := <-p.answer:
		return err
	case <-time.After(time.Until(p.deadline) + overdue):
		return context.DeadlineExceeded
	}
}

func (q *queue) join(p *push) *group {
	g := new(group)
	g.weigh(p, 1)
	q.change(func() {
		if !g.isFull() {
			if q.open != nil {
				g = q.open
				g.weigh(p, 1)
			}
			q.open = g
		}
		g.pushes = append(g.pushes, p)
		if g.isFull() {
			if q.full = append(q.full, g); q.open == g {
				q.open = nil
			}
		}
	})
	return g
}

// leave takes a push out of its group, and fails if that has begun to commit.
func (q *queue) leave(g *group, p *push) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if g.started {
		return false
	}
	g.weigh(p, -1)
	g.pushes = slices.DeleteFunc(g.pushes, func(other *push) bool { return other == p })
	q.full = slices.DeleteFunc(q.full, func(g *group) bool { return len(g.pushes) == 0 })
	return true
}

// change starts the groups that may start after it.
func (q *queue) change(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	for len(q.full) > 0 && q.running.full < maxCommits {
		q.start(q.full[0], &q.running.full)
		q.full = slices.Delete(q.full, 0, 1)
	}
	if q.open != nil && len(q.open.pushes) > 0 && q.ahead == nil && q.running.partial < maxCommits {
		q.ahead, q.open = q.open, nil
		q.start(q.ahead, &q.running.partial)
	}
}

func (q *queue) start(g *group, running *int) {
	g.started = true
	*running++
	stepAside := func() {
		if q.ahead == g {
			q.ahead = nil
		}
	}
	late := time.AfterFunc(overdue, func() { q.change(stepAside) })
	go func() {
		last := slices.MaxFunc(g.pushes, func(a, b *push) int { return a.deadline.Compare(b.deadline) })
		ctx, cancel := context.WithDeadline(context.Background(), last.deadline)
		defer cancel()
		q.commit(ctx, g.pushes)
		late.Stop()
		q.change(func() {
			*running--
			stepAside()
		})
	}()
}
