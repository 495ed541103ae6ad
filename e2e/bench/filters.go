package main

import (
	"fmt"
	"math"
	"net/url"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

const (
	oldTitle    = "Before all others"
	fleetTokens = `tokens:
  - {name: all, secret: reads-all, can: [read]}
  - {name: one, secret: reads-one, can: [read], instances: ["dev@host-001"]}
  - {name: glob, secret: reads-glob, can: [read], instances: ["*@host-001"]}
`
)

// pushOddOnes adds what a fleet lacks: an old conversation with a title of its own, and
// for every hundred members a session without a round.
func pushOddOnes(t harness.T, in *harness.Ingest, members int, end time.Time) {
	old := harness.NewChain("old")
	old.Title, old.Now = oldTitle, end.AddDate(0, 0, -30).Add(time.Minute)
	files := []harness.File{old.Say("hi"), old.Round()}
	for i := range 1 + members/100 {
		files = append(files, harness.NewChain(fmt.Sprint("roundless-", i)).Say("hi"))
	}
	in.Push(t, harness.Sender{Service: sample.FleetService, Instance: "odd"}, files...)
}

// filters counts the store's requests for first pages that select from a fleet, and from a tenth of it.
func (b *bench) filters(t harness.T, whole, tenth harness.Store, duration harness.Vars) {
	tokens := harness.TempFile(t, "tokens.yaml", fleetTokens)
	pods := []*harness.Query{b.suite.Query(t, whole, "--tokens-file", tokens), b.suite.Query(t, tenth, "--tokens-file", tokens)}
	compare := func(measure, secret string, r request) {
		var requests [2]int
		var took [2]time.Duration
		for i, q := range pods {
			r.client = q.WithToken(secret)
			requests[i], took[i] = b.storeRequests(t, whole.Kind, q, r)
		}
		b.targets.check(whole.Kind, measure+" on `fleet`", "no more store requests than on a tenth", requests[0] <= requests[1],
			"%d / %d, in %s / %s ms", requests[0], requests[1], millis(took[0]), millis(took[1]))
	}
	for _, list := range []struct{ which, secret, title string }{
		{"with a title that all match", "reads-all", "sample"},
		{"with a title that some match", "reads-all", "merge"},
		{"with a title that the oldest matches", "reads-all", oldTitle},
		{"with a title that none matches", "reads-all", "no such title"},
		{"under a one-instance token", "reads-one", ""},
		{"under a token with a glob", "reads-glob", ""},
	} {
		compare("`/conversations` "+list.which, list.secret, request{path: "/api/v1/conversations?title=" + url.QueryEscape(list.title)})
		compare("`listConversations` "+list.which, list.secret, listRequest(t, fleetCondition().With("title", list.title), duration))
	}
	compare("`/senders`", "reads-all", request{path: "/api/v1/senders"})
}

// storeRequests returns the fewest HTTP requests or SQL statements of any run, which
// leaves out the service's own checks of the store, and the median time.
func (b *bench) storeRequests(t harness.T, kind harness.Kind, q *harness.Query, r request) (fewest int, took time.Duration) {
	metric := "parley_store_request_duration_seconds"
	if kind == harness.Elastic {
		metric = "parley_store_http_requests_total"
	}
	fewest = math.MaxInt
	interleave(2, b.repeats, map[*time.Duration]trial{&took: func() time.Duration {
		before := q.Metric(t, metric)
		defer func() { fewest = min(fewest, int(q.Metric(t, metric)-before)) }()
		return r.time(t)
	}})
	return fewest, took
}
