package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"parley/e2e/internal/harness"
)

// wantLargeFilesRead reads more at once than a private node of 512 MiB could hold.
func wantLargeFilesRead(t *testing.T, store harness.Store) {
	const views, files = 8, 7
	in, sender, session := withoutIndexer().Ingest(t, store), harness.NewSender(), harness.NewChain("s")
	for i := range files {
		in.Push(t, sender, session.Land(string(bytes.ReplaceAll(noise(byte(i), 15*mib-1000), []byte("\n"), []byte(" ")))))
	}
	for i := range views {
		c := *session
		c.Conversation = fmt.Sprint("c", i)
		in.Push(t, sender, c.Round())
	}
	// With no cache, each view reads all the files, and with this much memory none waits.
	q := suite.Query(t, store, "--cache-bytes", "0", "--admission-bytes", "4GiB")
	var reading sync.WaitGroup
	for i := range views {
		reading.Go(func() {
			if r, err := q.Do(t.Context(), http.MethodGet, sender.ViewPath(fmt.Sprint("c", i)), nil); err != nil || r.StatusCode != http.StatusOK {
				t.Errorf("%v (%v)", r, err)
			}
		})
	}
	reading.Wait()
	if read := q.Metric(t, metricBodiesRead); read < views*files {
		t.Errorf("only %v bodies were read", read)
	}

	undo := setCluster(t, store, `{"indices.breaker.total.limit":"1mb"}`)
	wantWords(t, "the problem", q.Get(t, sender.ViewPath("c0")).Problem(t, http.StatusServiceUnavailable), "circuit_breaking_exception", "more heap")
	undo()
	q.Get(t, sender.FilesPath("c0", "s", 1)).Want(t, http.StatusOK)
}
