package main

import (
	"encoding/json"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
	"parley/shared/store"
)

const (
	listRows = 1000
	// fleetBatch is how many conversations go in one request.
	fleetBatch = 150
)

const listOperation = `query ($condition: ConversationListCondition!, $duration: Duration!) {
	listConversations(condition: $condition, duration: $duration) {
		errorReason
		conversations {
			conversation serviceInstanceId serviceInstanceName title round talks steps streams segments unresolved
			changes linesAdded linesRemoved llmCalls subagents bashRuns from to
		}
	}
}`

// list measures listConversations, with every field, over the last 30 days of a fleet.
func (b *bench) list(t harness.T, kind harness.Kind) {
	now := time.Now()
	duration := harness.Window(now.AddDate(0, 0, -30), now)
	list := listRequest(t, fleetCondition(), duration)
	start := func(scale float64) (harness.Store, *harness.Query, trial) {
		s, in := b.newStore(t, kind)
		members := pushFleet(t, in, scale*b.scale, now)
		pushOddOnes(t, in, members, now)
		in.Stop(t)
		awaitMerges(t, s)
		q := b.suite.Query(t, s)
		harness.Equal(t, "the rows listed", len(q.List(t, fleetCondition(), duration).Conversations), min(members+1, listRows))
		list.client = q.Client
		return s, q, list.trial(t)
	}
	tenthStore, tenthQuery, listTenth := start(0.1)
	s, q, listWhole := start(1)

	var whole, tenth, search time.Duration
	interleave(10*b.repeats, 10*b.repeats, map[*time.Duration]trial{
		&whole: listWhole, &tenth: listTenth, &search: headSearch(t, open(t, s), sample.FleetService, listRows),
	})
	b.targets.atMost(kind, "`listConversations` on `fleet`, 1,000 rows", whole, 3, "search for 1,000 heads", search)
	b.targets.growth(kind, "fleet", whole, tenth, q.PeakRSS(t), tenthQuery.PeakRSS(t))
	b.filters(t, s, tenthStore, duration)
}

func fleetCondition() harness.Vars {
	return harness.Sender{Service: sample.FleetService}.Condition().With("limit", listRows)
}

func listRequest(t harness.T, condition, duration harness.Vars) request {
	operation, err := json.Marshal(harness.Vars{"query": listOperation, "variables": harness.Vars{"condition": condition, "duration": duration}})
	harness.Check(t, err)
	return request{path: "/graphql", body: operation}
}

// pushFleet stores a fleet as it is generated, and returns how many conversations it has.
func pushFleet(t harness.T, in *harness.Ingest, scale float64, end time.Time) (members int) {
	var group errgroup.Group
	group.SetLimit(2)
	batch := newBatch()
	flush := func() {
		request := encode(batch.Logs)
		group.Go(func() error { return export(t, in, request) })
		batch = newBatch()
	}
	for m := range sample.Fleet(1, scale, end) {
		w := newWorkload(t, harness.Sender{Service: m.Service, Instance: m.Instance}, m.Conversation)
		for _, f := range w.Files() {
			batch.Add(store.Sender(w.sender), w.outgoing[f.Name])
		}
		members++
		if members%fleetBatch == 0 {
			flush()
		}
	}
	flush()
	harness.Check(t, group.Wait())
	return members
}
