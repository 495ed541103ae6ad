package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"parley/e2e/internal/harness"
)

const billingPrices = `prices:
  - {model: chat, in: 2, out: 8, cacheRead: 0.5, cacheWrite: 2.5}
  - {model: long, in: 2, out: 8, cacheRead: 0.5, tiers: [{above: 200000, in: 4, out: 12, cacheRead: 1}]}
  - {model: kiro, credit: 0.04}
`

// billingCase is some conversations, in their order of arrival, whose plain sum is not what was billed.
type billingCase struct {
	name    string
	chains  []*harness.Chain
	expired []string
	// query is the parameters that give the rows in want.
	query, want []string
	sender      harness.Sender
}

func recorded(id, dialect string, records ...string) *harness.Chain {
	c := harness.NewChain(id)
	c.Dialect = dialect
	c.Land(records...)
	c.Round()
	return c
}

func billingCases() []billingCase {
	claude := func(id string, records ...string) *harness.Chain { return recorded(id, "claude-code/1", records...) }
	done := func(id, usage string) string { return callRecord(id, "chat", usage, "finished") }
	long := func(id, usage string) string { return callRecord(id, "long", usage, "finished") }
	at := func(stamp, record string) string {
		when, _ := time.Parse(time.DateTime, stamp)
		return timed(when, record)
	}
	first, second := done("msg_1", `"in":1000,"out":100`), done("msg_2", `"out":200,"cache_read":4000`)
	family := []*harness.Chain{claude("parent", first, second), claude("fork", first, second, done("msg_3", `"out":500`))}
	familyRows := []string{"fork: 1+0 calls, 0/500/0/0 tokens, cost 0.004 []", "parent: 2+0 calls, 1000/300/4000/0 tokens, cost 0.0064 []"}
	evenings := []*harness.Chain{claude("c",
		at("2026-09-06 03:59:59", done("msg_1", `"out":1`)), at("2026-09-06 04:00:00", done("msg_2", `"out":10`)),
		at("2026-09-07 02:59:59", done("msg_3", `"out":100`)), at("2026-09-07 03:00:00", done("msg_4", `"out":1000`)))}
	march := []*harness.Chain{
		claude("early", at("2026-03-02 09:00:00", done("msg_1", `"out":2000000`))), claude("late", at("2026-03-30 09:00:00", done("msg_2", `"out":3000000`))),
	}
	byMonth, marchRows := []string{"groupBy", "month"}, []string{"2026-03: 2+0 calls, 0/5000000/0/0 tokens, cost 40 []"}
	return []billingCase{{
		name: "LangChain's input includes the cache",
		chains: []*harness.Chain{
			claude("claude", done("a", `"in":500,"out":50,"cache_read":9000,"cache_write":400`)),
			recorded("langchain", "langsmith/1", done("a", `"in":9900,"out":50,"cache_read":9000,"cache_write":400`)),
		},
		want: []string{"claude: 1+0 calls, 500/50/9000/400 tokens, cost 0.0069 []", "langchain: 1+0 calls, 500/50/9000/400 tokens, cost 0.0069 []"},
	}, {
		name: "a fork repeats calls", chains: family, want: familyRows,
	}, {
		name: "a fork outlives its parent", chains: family, expired: []string{"parent"}, want: familyRows,
	}, {
		name:   "an unfinished call has only its input",
		chains: []*harness.Chain{claude("c", first, callRecord("msg_2", "chat", `"in":3000,"out":2,"cache_read":8000,"cache_write":2000`))},
		want:   []string{"c: 1+1 calls, 4000/100/8000/2000 tokens, cost at least 0.0178 []"},
	}, {
		name: "a notice is no call",
		chains: []*harness.Chain{claude("c",
			callRecord("lost", "<synthetic>", "", "synthetic"), callRecord("limit", "<synthetic>", "", "synthetic", "finished"), first)},
		query: []string{"groupBy", "model"}, want: []string{"chat: 1+0 calls, 1000/100/0/0 tokens, cost 0.0028 []"},
	}, {
		name: "a long prompt costs more",
		chains: []*harness.Chain{
			claude("one", long("msg_1", `"in":100000,"cache_read":300000`)),
			claude("two", long("msg_2", `"in":50000,"cache_read":150000`), long("msg_3", `"in":50000,"cache_read":150000`)),
		},
		want: []string{"one: 1+0 calls, 100000/0/300000/0 tokens, cost 0.7 []", "two: 2+0 calls, 100000/0/300000/0 tokens, cost 0.35 []"},
	}, {
		name: "an evening is not tomorrow", chains: evenings, query: []string{"groupBy", "day", "timezone", "America/Los_Angeles"},
		want: []string{"2026-09-05: 2+0 calls, 0/11/0/0 tokens, cost 8.8e-05 []", "2026-09-06: 2+0 calls, 0/1100/0/0 tokens, cost 0.0088 []"},
	}, {
		name: "a day has no midnight", chains: evenings, query: []string{"groupBy", "day", "timezone", "America/Santiago", "day", "2026-09-06"},
		want: []string{"2026-09-06: 2+0 calls, 0/110/0/0 tokens, cost 0.00088 []"},
	}, {
		name: "the early one of a month expires", chains: march, expired: []string{"early"}, query: byMonth, want: marchRows,
	}, {
		name: "the late one of a month expires", chains: march, expired: []string{"late"}, query: byMonth, want: marchRows,
	}, {
		name:   "Kiro has credits",
		chains: []*harness.Chain{recorded("c", "kiro/1", creditsRecord("a", 0.125), creditsRecord("b", 0.0042))},
		query:  []string{"groupBy", "model"}, want: []string{"kiro: 0+0 calls, 0/0/0/0 tokens, 0.1292 credits, cost 0.005168 []"},
	}}
}

// pushBillingCases gives each case a service. Their first conversations share a request, and so on.
func pushBillingCases(t *testing.T, in *harness.Ingest) []billingCase {
	t.Helper()
	cases := billingCases()
	var requests [2][]plog.Logs
	for i := range cases {
		cases[i].sender = harness.NewSender()
		for turn, c := range cases[i].chains {
			requests[turn] = append(requests[turn], cases[i].sender.Logs(c.Files()...))
		}
	}
	for _, logs := range requests {
		pushTogether(t, in, logs)
	}
	return cases
}

func pushTogether(t *testing.T, in *harness.Ingest, logs []plog.Logs) {
	t.Helper()
	if o := in.Send(t.Context(), harness.Transport{}, harness.Join(logs...)); !o.Stored() {
		t.Fatalf("a push got %+v", o)
	}
}

// wantBilled needs a query service with billingPrices.
func wantBilled(t *testing.T, s harness.Store, q *harness.Query, cases []billingCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			wantUsage(t, usageOf(t, q.Client, c.sender, c.query...), c.want...)
			for _, id := range c.expired {
				expire(t, s, c.sender.Service, id)
				q.Get(t, c.sender.ViewPath(id)).Problem(t, http.StatusNotFound)
				wantUsage(t, usageOf(t, q.Client, c.sender, c.query...), c.want...)
			}
		})
	}
}

func TestUsageIsWhatWasBilled(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		q := suite.Query(t, s.Store, "--prices-file", harness.TempFile(t, "prices.yaml", billingPrices))
		cases := pushBillingCases(t, s.Ingest)
		wantBilled(t, s.Store, q, cases)

		tool := func(zone, name string, args ...string) string {
			c := cases[slices.IndexFunc(cases, func(c billingCase) bool { return c.name == name })]
			r := suite.WithEnv("TZ="+zone).Parley(t, ofService("usage", q, c.sender, args...)...)
			return strings.Join(strings.Fields(r.Stdout+r.Stderr), " ")
		}
		wantWords(t, "the days", tool(":America/Santiago", "a day has no midnight", "--by", "day", "--since", "2026-09-06"),
			"COST 2026-09-06 2 0 0 110 ", " 2026-09-07 1 0 0 1,000 ", "Time zone: America/Santiago")
		wantWords(t, "the dearest", tool("UTC", "a fork outlives its parent", "--sort", "cost", "--limit", "1"), "TITLE parent ", "0.0064 (expired) Total", "0.0104 1 more row")
		wantWords(t, "an expired one", tool("UTC", "a fork outlives its parent", "--conversation", "parent"), "0.0064 (expired)")
		wantWords(t, "the lower bound", tool("UTC", "an unfinished call has only its input"), "at least 0.0178")
	})
}
