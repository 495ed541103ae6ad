package e2e

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
)

// wantSmallReads needs each kind of small read of a conversation that says "needle".
func wantSmallReads(t *testing.T, q *harness.Query, sender harness.Sender, id string) {
	t.Helper()
	// A read that waited for a stalled reader would get its turn only after 30 s.
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for _, path := range []string{
		sender.ViewPath(id),
		sender.FilesPath(id, id, 1),
		"/api/v1/conversations/" + id + "/records/1/1" + senderQuery(sender),
		"/api/v1/search" + senderQuery(sender, "q", "needle"),
	} {
		r, err := q.Do(ctx, http.MethodGet, path, nil)
		harness.Check(t, err)
		wantWords(t, path, r.Want(t, http.StatusOK).Text(), "a needle")
	}
}

func TestSmallReadsPassLargeAndStalledOnes(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		s.Ingest.Push(t, sender, harness.Talk("small", "a needle").Files()...)
		searchAll(t, s.Query.Client, sender, "needle")
		s.Ingest.Push(t, sender, longView("long").Files()...)
		q := suite.Query(t, s.Store, "--admission-bytes", "4MiB", "--cache-bytes", "0")

		// Each needs more than all the memory, and keeps what it got until it is read.
		export := "/api/v1/export" + senderQuery(sender, "conversation", "long")
		stalled := []io.Reader{stall(t, q, export), stall(t, q, sender.ViewPath("long"))}
		queued := make(chan *harness.Response, 1)
		go func() {
			r, _ := q.Do(t.Context(), http.MethodGet, export, nil) // A failure gives nil, or a part.
			queued <- r
		}()
		harness.Eventually(t, "a second export to begin", func() bool { return strings.Count(q.Log(), "export") >= 2 })

		wantSmallReads(t, q, sender, "small")
		harness.Equal(t, "exports that ran beyond the memory", len(queued), 0)
		for _, answer := range stalled {
			_, err := io.Copy(io.Discard, answer)
			harness.Check(t, err)
		}
		r := <-queued
		if r == nil || !strings.Contains(r.Text(), `"end":true`) {
			t.Errorf("the export that waited got %v", r)
		}
	})
}

func TestAStalledSmallReadIsCutOffOnlyWhenAnotherWaitsForItsMemory(t *testing.T) {
	s, sender := onAnyStore(t), harness.NewSender()
	// The record is more than a connection's buffers hold.
	s.Ingest.Push(t, sender, append(harness.Talk("small", "a needle").Files(), harness.Talk("wide", strings.Repeat("x", 12*mib)).Files()...)...)
	searchAll(t, s.Query.Client, sender, "needle")
	q := suite.Query(t, s.Store, "--admission-bytes", "4MiB")
	record := "/api/v1/conversations/wide/records/1/1" + senderQuery(sender)

	alone := stall(t, q, record)
	time.Sleep(1500 * time.Millisecond) // There is no event to wait for, since nothing may happen.
	_, err := io.Copy(io.Discard, alone)
	harness.Check(t, err)

	inTheWay := stall(t, q, record)
	wantSmallReads(t, q, sender, "small")
	// It left room for those, but not for its like, which would otherwise wait for 30 s.
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	r, err := q.Do(ctx, http.MethodGet, record, nil)
	harness.Check(t, err)
	r.Want(t, http.StatusOK)
	if _, err := io.Copy(io.Discard, inTheWay); err == nil {
		t.Error("the stalled answer ended as if whole")
	}
}
