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

// ledger records what ingest acknowledged, and how the requests ended.
type ledger struct {
	failedPushes, failedReads, staleReads, correctReads atomic.Int64

	mu           sync.Mutex
	pushes       int
	acknowledged []ackedFile
	completed    []completeConversation
}

// ackedFile is an acknowledged file.
type ackedFile struct {
	key    store.FileQuery
	digest string
}

// completeConversation is a conversation of which every file was acknowledged.
type completeConversation struct {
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
		l.acknowledged = append(l.acknowledged, ackedFile{key, harness.Digest(f.Body)})
	}
}

func (l *ledger) complete(c completeConversation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.completed = append(l.completed, c)
}

// pick favours the newest conversation, whose acknowledgement is the freshest.
func (l *ledger) pick(random *rand.Rand) (completeConversation, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.completed) == 0 {
		return completeConversation{}, false
	}
	return l.completed[min(random.IntN(2*len(l.completed)), len(l.completed)-1)], true
}

// awaitIndexer cuts short the leases of dead workers, which may last minutes, until the backlog is empty.
// It spares a task that has changed lately: an attempt that loses its lease passes for a crash.
func awaitIndexer(t harness.T, direct *harness.Stack) {
	s, seen := direct.Store.Writer(t), map[store.Task]time.Time{}
	harness.Eventually(t, "the backlog to empty", func() bool {
		tasks, err := s.DueTasks(t.Context(), time.Now().Add(time.Hour), 1000)
		harness.Check(t, err)
		leased := slices.DeleteFunc(slices.Clone(tasks), func(task store.Task) bool {
			state := store.Task{SeqKey: task.SeqKey, Version: task.Version}
			if seen[state].IsZero() {
				seen[state] = time.Now()
			}
			return time.Until(task.Due) <= 0 || time.Since(seen[state]) < 10*time.Second
		})
		for i := range leased {
			leased[i].Due = time.Now()
		}
		_, err = s.SwapTasks(t.Context(), leased)
		harness.Check(t, err)
		return len(tasks) == 0
	})
}

// audit checks every acknowledged file and complete conversation, and prints the totals.
// The direct stack reaches the store without the proxy, and so meets no faults.
func (l *ledger) audit(t harness.T, direct *harness.Stack) {
	reader := direct.Store.Reader(t)
	kept := 0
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
	awaitIndexer(t, direct)
	for _, c := range l.completed {
		var usage struct{ Total struct{ Calls int } }
		var found struct{ Hits []struct{} }
		only := "?" + url.Values{"service": {c.sender.Service}, "conversation": {c.Conversation}}.Encode()
		direct.Query.Get(t, "/api/v1/usage"+only).Want(t, http.StatusOK).Decode(t, &usage)
		direct.Query.Get(t, "/api/v1/search"+only+"&q=done").Want(t, http.StatusOK).Decode(t, &found)
		harness.Equal(t, "the calls and hits of "+c.Conversation, []int{usage.Total.Calls, len(found.Hits)}, []int{len(c.Rounds), len(c.Rounds)})
		harness.Equal(t, "the files of "+c.Conversation, len(direct.Query.Verified(t, c.sender, c.Conversation).Files), len(c.Files()))
		rows := direct.Query.List(t, c.sender.Condition().With("conversation", c.Conversation), harness.AllTime()).Conversations
		if len(rows) != 1 || rows[0].Round != len(c.Rounds) {
			t.Errorf("%s has %d rounds, and is listed as %+v", c.Conversation, len(c.Rounds), rows)
		}
	}
	fmt.Printf("%6d  pushes acknowledged, and %d failed retryably\n", l.pushes, l.failedPushes.Load())
	fmt.Printf("%6d  reads whole, %d failed visibly, and %d were stale from a waking node\n", l.correctReads.Load(), l.failedReads.Load(), l.staleReads.Load())
	fmt.Printf("%6d  conversations verified, listed, found and counted\n", len(l.completed))
	fmt.Printf("%6d  of %d acknowledged files are stored exactly once, with their digests\n", kept, len(l.acknowledged))
	if kept == 0 || l.correctReads.Load() == 0 {
		t.Errorf("the run proved nothing")
	}
}
