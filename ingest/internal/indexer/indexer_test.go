package indexer_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"parley/ingest/internal/indexer"
	"parley/ingest/internal/intake"
	"parley/shared/format/wire"
	"parley/shared/index"
	"parley/shared/secrets"
	"parley/shared/store"
	"parley/shared/store/storetest"
	"parley/shared/store/storetest/teststore"
)

// pushTime is how long a slowSink takes.
const pushTime = 100 * time.Millisecond

// slowSink stores so many bytes with each push.
type slowSink int64

func (bytes slowSink) Push(context.Context, []wire.Incoming, time.Duration) (intake.Outcome, error) {
	time.Sleep(pushTime)
	return intake.Outcome{Bytes: int64(bytes)}, nil
}

func TestTheIndexerWaitsForHeavyPushesButNotForEver(t *testing.T) {
	file := storetest.Upload(store.Sender{Service: "s", Instance: "i"}, store.SessionData, "s", 1, "body")
	// The process has one zstd decoder, whose channels must belong to no bubble.
	if _, err := (&store.Body{File: file.File, Packed: file.Packed}).Unpack(nil); err != nil {
		t.Fatal(err)
	}
	// Pushes go on from the start, and the indexer begins after one second.
	for _, c := range []struct {
		bytes               int64
		others              int
		push, waiting, done time.Duration
	}{
		{bytes: 8 << 20, push: 1500 * time.Millisecond, waiting: 1600 * time.Millisecond, done: 1800 * time.Millisecond},
		{bytes: 8 << 20, push: 20 * time.Second, waiting: 10900 * time.Millisecond, done: 11100 * time.Millisecond},
		{bytes: 1, others: 50, push: 1500 * time.Millisecond, waiting: 1600 * time.Millisecond, done: 1800 * time.Millisecond},
		{bytes: 200 << 10, push: 20 * time.Second, waiting: 900 * time.Millisecond, done: 1100 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, ctx, began := teststore.SQLite(t).Store, t.Context(), time.Now()
			if _, err := s.PutFiles(ctx, []store.Upload{file}); err != nil {
				t.Fatal(err)
			}
			if _, err := s.PutTasks(ctx, index.Tasks(storetest.FilesOf(file), began)); err != nil {
				t.Fatal(err)
			}
			ix := indexer.New(s, secrets.Default, zerolog.Nop(), prometheus.NewRegistry())
			var running sync.WaitGroup
			t.Cleanup(running.Wait)
			for range 1 + c.others {
				running.Go(func() {
					for range c.push / pushTime {
						_, _ = ix.YieldTo(slowSink(c.bytes)).Push(ctx, nil, 0)
					}
				})
			}
			running.Go(func() {
				time.Sleep(time.Second)
				ix.Run(ctx)
			})
			for i, at := range []time.Duration{c.waiting, c.done} {
				time.Sleep(time.Until(began.Add(at)))
				if left, err := store.Collect(s.Backlogs(ctx, store.Scope{})); err != nil || len(left) != 1-i {
					t.Errorf("%s into %s of pushes of %d bytes, the backlog is %v, %v", at, c.push, c.bytes, left, err)
				}
			}
		})
	}
}
