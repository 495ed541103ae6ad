package lifecycle_test

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"
)

var errKilled = errors.New("killed")

// process is a command or a push. It runs only while the scheduler lets it take a step.
type process struct {
	name string
	// Of those that wait, the one of the highest rank takes the next step.
	rank        float64
	killed, ran bool
	err         error
}

type turn struct {
	*process
	label string
	goOn  chan struct{}
}

// scheduler interleaves the steps of processes, in virtual time and by its seed alone. It
// lets one run for long and then stalls it for long, since the worst faults need that.
type scheduler struct {
	rand *rand.Rand
	// stalls and kills are the chances of these at each step.
	stalls, kills float64
	// steps counts the steps so far, and trace describes them.
	steps int
	trace []string

	mu        sync.Mutex
	processes []*process
	waiting   []turn
}

// start adds a process, whose work must call step before each access to shared state.
func (s *scheduler) start(name string, work func(step func(label string) error) error) *process {
	p := &process{name: name, rank: s.rand.Float64()}
	s.processes = append(s.processes, p)
	step := func(label string) error {
		t := turn{p, label, make(chan struct{})}
		s.mu.Lock()
		s.waiting = append(s.waiting, t)
		s.mu.Unlock()
		<-t.goOn
		if p.killed {
			return errKilled
		}
		return nil
	}
	go func() {
		if p.err = step("start"); p.err == nil {
			p.err = work(step)
		}
		p.ran = true
	}()
	return p
}

// longestPause is more than any process sleeps at once.
const longestPause = 11 * time.Second

// run takes steps until every process has ended, and calls check after each.
func (s *scheduler) run(check func()) {
	for {
		synctest.Wait()
		check()
		if slices.ContainsFunc(s.processes, s.asleep) {
			// A fixed jump keeps the random length of a back-off out of the schedule.
			time.Sleep(longestPause)
			continue
		}
		if len(s.waiting) == 0 {
			return
		}
		slices.SortFunc(s.waiting, func(a, b turn) int { return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(a.label, b.label)) })
		next, stalls := s.waiting[0], s.stalls
		if strings.HasPrefix(next.label, "delete") || strings.HasPrefix(next.label, "store") || strings.HasPrefix(next.label, "put") {
			stalls *= 5
		}
		pause := time.Microsecond
		switch chance := s.rand.Float64(); {
		case chance < stalls:
			next.rank = s.rand.Float64() * s.waiting[len(s.waiting)-1].rank * 1.5
			pause += time.Duration(s.rand.IntN(2)) * time.Minute
			time.Sleep(pause)
			continue
		case chance < stalls+s.kills && !next.killed:
			next.killed, next.label = true, "is killed"
		}
		time.Sleep(pause)
		s.steps, s.waiting, s.trace = s.steps+1, s.waiting[1:], append(s.trace, next.name+": "+next.label)
		close(next.goOn)
	}
}

// note adds to the description of the last step.
func (s *scheduler) note(outcome string) { s.trace[len(s.trace)-1] += " " + outcome }

func (s *scheduler) asleep(p *process) bool {
	// A sleeping process takes this lock when it wakes.
	s.mu.Lock()
	defer s.mu.Unlock()
	return !p.ran && !slices.ContainsFunc(s.waiting, func(t turn) bool { return t.process == p })
}
