package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"parley/e2e/internal/harness"
)

func TestACrowdOnAStalledStoreIsStoredOrToldToComeBack(t *testing.T) {
	harness.SkipIfShort(t, "pushes much")
	t.Parallel()
	harness.SkipWithout(t, harness.Elastic)
	store := harness.NewStore(t, harness.Elastic)
	proxy, sender := harness.NewProxy(t, store), harness.NewSender()
	in := withoutIndexer().Ingest(t, proxy.Store, "--admission-wait", "2s")
	countRefreshes := func() int {
		var stats struct {
			All struct {
				Primaries struct{ Refresh struct{ Total int } }
			} `json:"_all"`
		}
		store.Ask(t, http.MethodGet, "/"+store.Prefix+"-*/_stats/refresh", "", &stats)
		return stats.All.Primaries.Refresh.Total
	}
	commits := func() int { return int(in.Metric(t, "parley_ingest_commits_total")) }
	before := countRefreshes()
	hold, release := harness.Hold()
	proxy.Inject(harness.Bulk, harness.Always, hold)

	// Eight groups hold at most 800 such pushes.
	const senders, admitted = 900, 800
	outcomes, files, stored := make(chan harness.Outcome, senders), harness.Talk("c", "hi").Files(), 0
	for n := range senders {
		go func() {
			outcomes <- in.Send(t.Context(), harness.Transport{GRPC: n%10 == 0}, sender.As(fmt.Sprint("dev-", n)).Logs(files...))
		}()
	}
	for n := range senders {
		if n == senders-admitted {
			harness.Equal(t, "at most eight commits are under way", commits() <= 8, true)
			release()
		}
		switch o := <-outcomes; {
		case o.Stored():
			stored++
		case o.Throttled():
			wantWords(t, "the refusal", o.Message, "admissionWait")
		default:
			t.Fatalf("a push failed: %+v", o)
		}
	}
	harness.Equal(t, "the files stored, of "+fmt.Sprint(stored, " pushes"), store.CountFiles(t, sender.Service), 2*stored)
	// A commit asks for six, and the node may add its own.
	if refreshes := countRefreshes() - before; stored == 0 || refreshes > 20*commits() {
		t.Errorf("%d refreshes for %d pushes in %d commits", refreshes, stored, commits())
	}
}
