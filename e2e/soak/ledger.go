package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/store"
)

// ledger is what the senders were promised.
type ledger struct {
	failedPushes, failedReads, staleReads, wholeReads atomic.Int64

	mu           sync.Mutex
	pushes       int
	acknowledged []promise
	wholes       []whole
}

// promise is an acknowledged file.
type promise struct {
	key    store.FileQuery
	digest string
}

// whole is a conversation of which every file was acknowledged.
type whole struct {
	sender harness.Sender
	*harness.Chain
}

func (l *ledger) acknowledge(sender harness.Sender, files []harness.File) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pushes++
	for _, f := range files {
		format, number := store.SessionData, f.Attrs["asz.seq"]
		if number == nil {
			format, number = store.SessionFlow, f.Attrs["asz.round"]
		}
		// A session has its conversation's id.
		key := store.FileQuery{Service: sender.Service, Format: format, Owner: f.Attrs["asz.session"].(string), Numbers: []int64{int64(number.(int))}}
		l.acknowledged = append(l.acknowledged, promise{key, harness.Digest(f.Body)})
	}
}

func (l *ledger) complete(c whole) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wholes = append(l.wholes, c)
}

// pick favours the newest conversation, whose acknowledgement is the freshest.
func (l *ledger) pick(random *rand.Rand) (whole, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.wholes) == 0 {
		return whole{}, false
	}
	return l.wholes[min(random.IntN(2*len(l.wholes)), len(l.wholes)-1)], true
}

// awaitIndexer cuts short the leases of dead workers, which may last minutes, until the backlog is empty.
func awaitIndexer(t harness.T, calm *harness.Stack) {
	s := calm.Store.Writer(t)
	harness.Eventually(t, "the backlog to empty", func() bool {
		tasks, err := s.DueTasks(t.Context(), time.Now().Add(time.Hour), 1000)
		harness.Check(t, err)
		held := slices.DeleteFunc(slices.Clone(tasks), func(task store.Task) bool { return time.Until(task.Due) < 30*time.Second })
		for i := range held {
			held[i].Due = time.Now()
		}
		_, err = s.SwapTasks(t.Context(), held)
		harness.Check(t, err)
		return len(tasks) == 0
	})
}

// audit checks every promise, with the faults out of the way, and prints the totals.
func (l *ledger) audit(t harness.T, calm *harness.Stack) {
	reader, kept := calm.Store.Reader(t), 0
	for _, p := range l.acknowledged {
		files, err := store.Collect(reader.Files(t.Context(), p.key))
		harness.Check(t, err)
		if len(files) != 1 || files[0].Digest != p.digest {
			t.Errorf("%+v was acknowledged, and the store holds %+v", p, files)
			continue
		}
		for body, err := range reader.Bodies(t.Context(), files, store.Window{Files: 1, Bytes: 1}) {
			harness.Check(t, err)
			_, err = body.Unpack(nil)
			harness.Check(t, err)
			kept++
		}
	}
	awaitIndexer(t, calm)
	for _, c := range l.wholes {
		var usage struct{ Total struct{ Calls int } }
		var found struct{ Hits []struct{} }
		only := "?" + url.Values{"service": {c.sender.Service}, "conversation": {c.Conversation}}.Encode()
		calm.Query.Get(t, "/api/v1/usage"+only).Want(t, http.StatusOK).Decode(t, &usage)
		calm.Query.Get(t, "/api/v1/search"+only+"&q=done").Want(t, http.StatusOK).Decode(t, &found)
		harness.Equal(t, "the calls and hits of "+c.Conversation, []int{usage.Total.Calls, len(found.Hits)}, []int{len(c.Rounds), len(c.Rounds)})
		harness.Equal(t, "the files of "+c.Conversation, len(calm.Query.Verified(t, c.sender, c.Conversation).Files), len(c.Files()))
		rows := calm.Query.List(t, c.sender.Condition().With("conversation", c.Conversation), harness.AllTime()).Conversations
		if len(rows) != 1 || rows[0].Round != len(c.Rounds) {
			t.Errorf("%s has %d rounds, and is listed as %+v", c.Conversation, len(c.Rounds), rows)
		}
	}
	fmt.Printf("%6d  pushes acknowledged, and %d failed retryably\n", l.pushes, l.failedPushes.Load())
	fmt.Printf("%6d  reads whole, %d failed visibly, and %d were stale from a waking node\n", l.wholeReads.Load(), l.failedReads.Load(), l.staleReads.Load())
	fmt.Printf("%6d  conversations verified, listed, found and counted\n", len(l.wholes))
	fmt.Printf("%6d  of %d acknowledged files are stored exactly once, with their digests\n", kept, len(l.acknowledged))
	if kept == 0 || l.wholeReads.Load() == 0 {
		t.Errorf("the run proved nothing")
	}
}
