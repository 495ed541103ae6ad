package intake

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"parley/shared/store"
)

const (
	// maxWaiting bounds the senders of each reason that wait to be written. Others lose their name.
	maxWaiting = store.MaxRefusals / 2
	// A write is followed by a pause, so that callers without a token cannot load the store.
	leastPause      = time.Second
	pauseForEachRow = 50 * time.Millisecond
	refusalTimeout  = 5 * time.Second
)

// Refusals keeps each sender's latest refusal of each reason in the store. It may drop
// one: a refused sender comes again.
type Refusals struct {
	write func(context.Context, []store.Rejection)
	wake  chan struct{}

	mu sync.Mutex
	// waiting is by reason, so that a flood of one leaves room for the others.
	waiting map[string]map[store.Sender]store.Rejection
}

// Refusals returns a recorder that writes to the Intake's store once it runs.
func (in *Intake) Refusals() *Refusals {
	return newRefusals(func(ctx context.Context, rows []store.Rejection) {
		err := in.state.Load().barred
		if err == nil {
			err = in.store.PutRejections(ctx, rows)
		}
		if err != nil {
			in.log.Warn().Err(err).Int("refusals", len(rows)).Msg("cannot record refused pushes")
		}
	})
}

func newRefusals(write func(context.Context, []store.Rejection)) *Refusals {
	return &Refusals{write: write, wake: make(chan struct{}, 1), waiting: map[string]map[store.Sender]store.Rejection{}}
}

// Note takes a refusal, whose reason is one of store.RefusalReasons. It does not wait for the store.
func (r *Refusals) Note(sender store.Sender, reason, detail string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waiting[reason] == nil {
		r.waiting[reason] = map[store.Sender]store.Rejection{}
	}
	rows := r.waiting[reason]
	if _, known := rows[sender]; !known && len(rows) >= maxWaiting {
		sender = store.Sender{}
	}
	rows[sender] = store.Rejection{Sender: sender, Reason: reason, Detail: detail, Arrived: now()}
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Run writes refusals until the context ends, and then those that still wait.
func (r *Refusals) Run(ctx context.Context) {
	defer r.flush(ctx)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-r.wake:
			select {
			case <-ctx.Done():
			case <-time.After(max(leastPause, time.Duration(r.flush(ctx))*pauseForEachRow)):
			}
		}
	}
}

func (r *Refusals) flush(ctx context.Context) int {
	var rows []store.Rejection
	r.mu.Lock()
	for _, ofReason := range r.waiting {
		rows = slices.AppendSeq(rows, maps.Values(ofReason))
	}
	clear(r.waiting)
	r.mu.Unlock()
	if len(rows) > 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refusalTimeout)
		defer cancel()
		r.write(ctx, rows)
	}
	return len(rows)
}
