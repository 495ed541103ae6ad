package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"parley/e2e/internal/harness"
)

// pause keeps a worker from spinning while its replica is being replaced.
const pause = 20 * time.Millisecond

// push sends conversations, each shuffled into batches, and tries each batch until it is acknowledged.
func (s *soak) push(ctx context.Context, random *rand.Rand) {
	sender := harness.NewSender()
	for n := 0; ctx.Err() == nil; n++ {
		c := conversation(fmt.Sprint("c", n), random)
		files := c.Files()
		random.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
		for batch := range slices.Chunk(files, 1+random.IntN(len(files))) {
			if !s.deliver(ctx, random, sender, batch) {
				return
			}
		}
		s.ledger.complete(completeConversation{sender, c})
	}
}

// conversation has one model call in each round.
func conversation(id string, random *rand.Rand) *harness.Chain {
	c := harness.NewChain(id)
	for range 1 + random.IntN(5) {
		for range 1 + random.IntN(3) {
			c.Say(strings.Repeat(fmt.Sprint(random.Uint64()), 1+random.IntN(2000)))
		}
		c.Land(fmt.Sprintf(`{"call":"call-%d","flags":["finished"],"usage":{"out":1},"parts":[{"k":"text","text":"done"}]}`, len(c.Rounds)))
		c.Round()
	}
	return c
}

func (s *soak) deliver(ctx context.Context, random *rand.Rand, sender harness.Sender, batch []harness.File) bool {
	for ; ctx.Err() == nil; time.Sleep(pause) {
		via := harness.Transports()[random.IntN(len(harness.Transports()))]
		// A request under way is left to finish, so that its outcome is ingest's own.
		o := s.ingests[random.IntN(replicas)].Load().Send(s.t.Context(), via, sender.Logs(batch...))
		if o.Stored() {
			s.ledger.acknowledge(sender, batch)
			return true
		}
		s.ledger.failedPushes.Add(1)
		if !o.Retryable() {
			s.t.Errorf("a push over %s got an answer that senders do not retry: %+v", via, o)
			return false
		}
	}
	return false
}

// read asks for complete conversations. An answer may fail, but may not be wrong,
// unless a node was just waking.
func (s *soak) read(ctx context.Context, random *rand.Rand) {
	for ; ctx.Err() == nil; time.Sleep(pause) {
		c, ok := s.ledger.pick(random)
		if !ok {
			continue
		}
		path := c.sender.ViewPath(c.Conversation)
		digestsIn := digestsInView
		want := c.Files()
		if random.IntN(2) == 0 {
			seqs := random.Perm(len(c.Data) + 1)
			seqs = slices.DeleteFunc(seqs, func(seq int) bool { return seq == 0 })
			path = c.sender.FilesPath(c.Conversation, c.Session, seqs...)
			digestsIn = digestsInFrames
			want = c.Data
		}
		began := time.Now()
		r, err := s.queries[random.IntN(replicas)].Load().With("Accept-Encoding", "gzip").Do(s.t.Context(), http.MethodGet, path, nil)
		if err != nil || r.StatusCode >= http.StatusInternalServerError {
			s.ledger.failedReads.Add(1)
			continue
		}
		got, err := digestsIn(r.Body)
		if err != nil || !slices.EqualFunc(got, want, func(digest string, f harness.File) bool { return digest == harness.Digest(f.Body) }) {
			if began.UnixNano() < s.staleUntil.Load() {
				s.ledger.staleReads.Add(1)
				continue
			}
			s.t.Errorf("%s\nwhich is wrong (%v)", r, err)
			return
		}
		s.ledger.correctReads.Add(1)
	}
}

func digestsInView(body []byte) (digests []string, err error) {
	var view harness.View
	if err := json.Unmarshal(body, &view); err != nil {
		return nil, err
	}
	if view.Summary.State != "verified" {
		return nil, fmt.Errorf("it reports %q", view.Summary.Problems)
	}
	for _, f := range view.Files {
		digests = append(digests, f.Digest)
	}
	return digests, nil
}

func digestsInFrames(body []byte) (digests []string, err error) {
	frames, err := harness.ParseFrames(body)
	for _, f := range frames {
		digests = append(digests, f.Digest)
	}
	return digests, err
}
