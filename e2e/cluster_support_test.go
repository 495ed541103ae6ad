package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

// Tests that start a cluster of their own are not parallel, so that one runs at a time.

const metricProblems = "parley_store_problems"

// awaitUnready waits until /readyz fails with all the words.
func awaitUnready(t *testing.T, s *harness.Service, words ...string) {
	t.Helper()
	s.Await(t, fmt.Sprintf("to be unready with %q", words), func() bool {
		r := s.Get(t, "/readyz")
		return r.StatusCode == http.StatusServiceUnavailable && !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(r.Text(), w) })
	})
}

// awaitProblem waits for a problem in the metric, and in the log with all the words.
func awaitProblem(t *testing.T, s *harness.Service, kind string, words ...string) {
	t.Helper()
	s.AwaitLog(t, append(words, `"kind":"`+kind+`"`)...)
	s.Await(t, "to count a problem of the kind "+kind, func() bool { return s.Metric(t, metricProblems, "kind="+kind) > 0 })
}

func awaitNoProblem(t *testing.T, s *harness.Service, kind string) {
	t.Helper()
	s.Await(t, "to count no problem of the kind "+kind, func() bool { return s.Metric(t, metricProblems, "kind="+kind) == 0 })
}

// wantDeferred needs a push to fail retryably, with all the words.
func wantDeferred(t *testing.T, in *harness.Ingest, words ...string) {
	t.Helper()
	o := in.Send(t.Context(), harness.Transport{}, harness.NewSender().Logs(harness.Talk("c", "hi").Files()...))
	harness.Equal(t, "the status of a push", o.Status, http.StatusServiceUnavailable)
	wantWords(t, "the refusal", o.Message, words...)
}

// wantWorking pushes a conversation, and needs it in a view, a list, a search and usage.
func wantWorking(t *testing.T, s *harness.Stack) harness.Sender {
	t.Helper()
	sender := harness.NewSender()
	s.Ingest.Push(t, sender, streamedCall().Files()...)
	wantWhole(t, s.Query, sender)
	return sender
}

// wantWhole needs what wantWorking pushed.
func wantWhole(t *testing.T, q *harness.Query, sender harness.Sender) {
	t.Helper()
	q.Verified(t, sender, "c")
	harness.Equal(t, "the list", listedIDs(t, q, sender), []string{"c"})
	harness.Equal(t, "hits", len(searchAll(t, q.Client, sender, "piece")), 3)
	wantUsage(t, usageOf(t, q.Client, sender, "groupBy", "conversation"), "c: 2+2 calls, 200/159/5007/1000 tokens, cost null [example-1 other]")
}

// settingOf returns each value that the store's indices have for a setting, once.
func settingOf(t *testing.T, s harness.Store, key string) (values []string) {
	t.Helper()
	var indices map[string]struct{ Settings map[string]any }
	s.Ask(t, http.MethodGet, "/"+s.Prefix+"-*/_settings?flat_settings&expand_wildcards=all", "", &indices)
	for _, index := range indices {
		values = append(values, fmt.Sprint(index.Settings[key]))
	}
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

func awaitSetting(t *testing.T, s harness.Store, key, want string) {
	t.Helper()
	harness.Eventually(t, key+" to be "+want, func() bool { return slices.Equal(settingOf(t, s, key), []string{want}) })
}

func setIndices(t *testing.T, s harness.Store, settings string) {
	t.Helper()
	s.Ask(t, http.MethodPut, "/"+s.Prefix+"-*/_settings", settings, nil)
}

// setCluster changes settings of a test's own cluster until undo is called.
func setCluster(t *testing.T, s harness.Store, settings string) (undo func()) {
	t.Helper()
	s.Ask(t, http.MethodPut, "/_cluster/settings", `{"persistent":`+settings+`}`, nil)
	return func() { s.Ask(t, http.MethodPut, "/_cluster/settings", `{"persistent":{"*":null}}`, nil) }
}

func dropIndex(t *testing.T, s harness.Store, part string) {
	t.Helper()
	s.Ask(t, http.MethodDelete, "/"+indexOf(t, s, part), "", nil)
}

// indexOf names the index behind a part's alias.
func indexOf(t *testing.T, s harness.Store, part string) string {
	t.Helper()
	var aliased map[string]any
	s.Ask(t, http.MethodGet, "/_alias/"+s.Prefix+"-"+part, "", &aliased)
	return slices.Collect(maps.Keys(aliased))[0]
}

func onStore(command string, s harness.Store, args ...string) []string {
	return slices.Concat([]string{command}, s.Args(), args)
}
