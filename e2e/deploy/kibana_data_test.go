package deploy

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

// pushSample returns once the conversation is indexed.
func pushSample(t *testing.T, ingest *harness.Ingest, sender harness.Sender, w *sample.Writer) {
	ingest.PushSample(t, sender, w.Finish())
	harness.Eventually(t, "the indexer", func() bool { return ingest.Metric(t, "parley_index_backlog_files") == 0 })
}

// pushUsage stores each kind of usage whose plain sum is not what was billed. Some expires, and some is deleted.
func pushUsage(t *testing.T, s harness.Store, ingest *harness.Ingest, sender harness.Sender) {
	push := func(from harness.Sender, id, dialect string, records ...string) {
		c := harness.NewChain(id)
		c.Dialect = dialect
		ingest.Push(t, from, c.Land(records...), c.Round())
	}
	call := func(id, flag, usage string) string {
		return fmt.Sprintf(`{"call":%q,"model":"m","flags":[%q],"usage":{%s}}`, id, flag, usage)
	}
	run := func(args ...string) {
		succeeded(t, suite.Parley(t, slices.Concat(args, s.Args(), []string{"--service", sender.Service})...))
	}
	first := call("msg_1", "finished", `"in":1,"out":20,"cache_read":300,"cache_write":4000`)
	push(sender, "expired", "claude-code/1", first)
	run("sweep", "--delete-after", "0.001s")
	for _, instance := range []string{"laptop", "renamed"} {
		push(sender.As(instance), "fork", "claude-code/1", first, call("cut", "streaming", `"in":10,"out":2`), call("notice", "synthetic", ""))
	}
	push(sender, "deleted", "langsmith/1", call("a", "finished", `"in":50100,"out":600,"cache_read":50000`))
	push(sender, "kiro", "kiro/1", `{"id":"t","flags":["turn_duration"],"parts":[{"k":"data","data":{"type":"usage_summary","promptTurnSummaries":[{"unit":"credit","usage":0.25}]}}]}`)
	run("delete", "--conversation", "deleted", "--yes")
}

// fillForKibana stores conversations with usage, 300 more files of 2 MiB, and a rejection.
// It also returns the one row of the API's usage by day.
func fillForKibana(t *testing.T) (s harness.Store, day map[string]any) {
	s = harness.NewStore(t, harness.Elastic)
	ingest, sender := suite.Ingest(t, s), harness.Sender{Service: "common", Instance: "laptop"}
	pushUsage(t, s, ingest, sender)
	query := suite.Query(t, s)
	var usage struct {
		Behind bool
		Rows   []map[string]any
	}
	harness.Eventually(t, "the indexer", func() bool {
		query.Get(t, "/api/v1/usage?groupBy=day").Want(t, http.StatusOK).Decode(t, &usage)
		return !usage.Behind
	})
	query.Stop(t)

	// No data view is over the search index, and the rest has no usage.
	ingest.Stop(t)
	ingest = suite.Ingest(t, s, "--index=false")
	long := harness.NewChain("long")
	for range 300 {
		long.Say(strings.Repeat("common ", 300_000))
	}
	long.Round()
	for files := range slices.Chunk(long.Files(), 10) {
		ingest.Push(t, sender, files...)
	}
	spoiled := long.Data[1].With("asz.file.digest", strings.Repeat("0", 64))
	harness.Equal(t, "rejected", ingest.Send(t.Context(), harness.Transport{}, sender.Logs(spoiled)).Rejected, 1)
	return s, usage.Rows[0]
}
