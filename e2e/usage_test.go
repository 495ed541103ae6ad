package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

func TestAStreamedCallCountsOnceAndWhatIsUnknownIsNotZero(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		q, _ := pricedQuery(t, s)
		sender := harness.NewSender()
		s.Ingest.Push(t, sender, streamedCall().Files()...)
		wantUsage(t, usageOf(t, q.Client, sender, "groupBy", "model"),
			"example-1: 1+1 calls, 200/159/5000/1000 tokens, cost at least 0.008235 []",
			"example-2: 0+1 calls, 0/0/0/0 tokens, cost null []",
			"other: 1+0 calls, 0/0/7/0 tokens, cost null [other]")
		wantUsage(t, usageOf(t, q.Client, sender, "groupBy", "conversation"), "c: 2+2 calls, 200/159/5007/1000 tokens, cost at least 0.008235 [other]")

		type call struct {
			Call     string
			Seq, Row int
			Cost     *float64
		}
		var answer struct{ Calls []call }
		q.Get(t, "/api/v1/conversations/c/usage"+senderQuery(sender, "toSeq", "2")).Want(t, http.StatusOK).Decode(t, &answer)
		harness.Equal(t, "the calls", answer.Calls, []call{{"a", 2, 1, new(0.008235)}})
		q.Get(t, "/api/v1/conversations/other/usage"+senderQuery(sender)).Problem(t, http.StatusNotFound)
	})
}

func TestNeitherOrderNorRepeatsNorCopiesChangeSearchOrUsage(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		inOrder, c := harness.NewSender(), streamedCall()
		s.Ingest.Push(t, inOrder, c.Files()...)
		want := usageOf(t, s.Query.Client, inOrder, "groupBy", "conversation,model,day")
		wantSame := func(sender harness.Sender) {
			t.Helper()
			harness.Equal(t, "usage", usageOf(t, s.Query.Client, sender, "groupBy", "conversation,model,day"), want)
			wantHits(t, searchAll(t, s.Query.Client, sender, "piece"), "c 2/1 message [piece]", "c 1/2 message [piece]", "c 1/1 message [piece]")
		}

		sender := harness.NewSender()
		for _, f := range []harness.File{c.Rounds[2], c.Rounds[0], c.Data[2], c.Data[1], c.Data[0], c.Rounds[1]} {
			s.Ingest.Push(t, sender, f)
			usageOf(t, s.Query.Client, sender)
		}
		wantSame(sender)

		sender = harness.NewSender()
		var pushes sync.WaitGroup
		for _, in := range []*harness.Ingest{s.Ingest, suite.Ingest(t, s.Store)} {
			pushes.Go(func() {
				if o := in.Send(t.Context(), harness.Transport{}, sender.Logs(c.Files()...)); !o.Stored() {
					t.Errorf("got %+v", o)
				}
			})
		}
		pushes.Wait()
		s.Ingest.Push(t, sender, c.Data[1].With("asz.through_time", "2027-01-01T00:00:00Z"))
		s.Ingest.Push(t, sender, c.Data[1].WithBody([]byte(strings.NewReplacer("159", "999", "piece", "rival").Replace(string(c.Data[1].Body)))))
		wantSame(sender)
		wantHits(t, searchAll(t, s.Query.Client, sender, "rival"))
	})
}

// viewTokens adds up every usage in a document.
func viewTokens(t *testing.T, view harness.View) (sum tokenCounts) {
	type node struct {
		Usage    tokenCounts
		Children []json.RawMessage
	}
	var document struct{ Talks, Loose []json.RawMessage }
	harness.Check(t, json.Unmarshal(view.JSON, &document))
	for rest := slices.Concat(document.Talks, document.Loose); len(rest) > 0; {
		var n node
		harness.Check(t, json.Unmarshal(rest[0], &n))
		sum = tokenCounts{sum.In + n.Usage.In, sum.Out + n.Usage.Out, sum.CacheRead + n.Usage.CacheRead, sum.CacheWrite + n.Usage.CacheWrite}
		rest = append(rest[1:], n.Children...)
	}
	return sum
}

func wantTokensOfView(t *testing.T, q *harness.Query, sender harness.Sender, conversation string) {
	t.Helper()
	total, want := usageOf(t, q.Client, sender).Total, viewTokens(t, q.Verified(t, sender, conversation))
	if got := (tokenCounts{total.In, total.Out, total.CacheRead, total.CacheWrite}); got != want || want.Out == 0 {
		t.Errorf("usage has %+v, and the view %+v", got, want)
	}
}

func TestTotalsEqualTheViewsAlsoWhenTwoInstancesPushTheSameCalls(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, whole := harness.NewSender(), sample.Typical(sample.Options{ID: "c", CutBytes: 20_000}, 0.07)
		begun := *whole
		begun.Rounds = whole.Rounds[:1]
		s.Ingest.PushSample(t, sender.As("old"), &begun)
		s.Ingest.PushSample(t, sender.As("new"), whole)
		for _, instance := range []string{"old", ""} {
			wantTokensOfView(t, s.Query, sender.As(instance), "c")
		}
		byInstance := usageOf(t, s.Query.Client, sender.As(""), "groupBy", "instance")
		harness.Equal(t, "calls in all", byInstance.Total.Calls, byInstance.Rows[0].Calls+byInstance.Rows[1].Calls)
	})
}

func TestTotalsEqualTheViewsOfTheConformanceCases(t *testing.T) {
	documents := conformanceFiles(t, "*/expected.json")
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		senders := map[string]harness.Sender{}
		for _, document := range documents {
			senders[filepath.Dir(document)] = pushStorageRoot(t, s.Ingest, filepath.Join(filepath.Dir(document), "root"))
		}
		for dir, sender := range senders {
			t.Run(filepath.Base(dir), func(t *testing.T) { wantTokensOfView(t, s.Query, sender, caseConversation(t, dir)) })
		}
	})
}

func TestLargeCountsAreExact(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, month, absurd := harness.NewSender(), harness.NewChain("month"), harness.NewChain("vast")
		s.Ingest.Push(t, sender, month.Land(finishedCall("a", "m", 5_000_000_000), finishedCall("b", "m", 92_500_074)), month.Round(),
			absurd.Land(finishedCall("a", "m", 1<<62), finishedCall("b", "m", 1)), absurd.Round())
		wantUsage(t, usageOf(t, s.Query.Client, sender),
			"month: 2+0 calls, 0/0/5092500074/0 tokens, cost null [m]", "vast: 2+0 calls, 0/0/4611686018427387905/0 tokens, cost null [m]")
		wantWords(t, "the JSON", cliOK(t, "usage", "--json", "--url", s.Query.URL, "--service", sender.Service), "5092500074", "4611686018427387905")
	})
}

func TestDaysFollowTheZoneAndACorrectedPriceCorrectsThePast(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		q, pricesFile := pricedQuery(t, s)
		sender, c := harness.NewSender(), harness.NewChain("c")
		for i, hour := range []int{12, 19, 25} {
			c.Now = january(1, 0).Add(time.Duration(hour) * time.Hour)
			s.Ingest.Push(t, sender, c.Land(finishedCall(fmt.Sprint(i), "example-1", 1e6)))
		}
		wantUsage(t, usageOf(t, q.Client, sender, "groupBy", "day"),
			"2026-01-01: 2+0 calls, 0/0/2000000/0 tokens, cost 0.6 []", "2026-01-02: 1+0 calls, 0/0/1000000/0 tokens, cost 0.3 []")
		harness.Check(t, os.WriteFile(pricesFile, []byte(testPrices+`  - {model: "example-*", from: 2026-01-02, cacheRead: 2}`), 0o600))
		for _, zone := range []string{"Asia/Kolkata", "+05:30"} {
			wantUsage(t, usageOf(t, q.Client, sender, "groupBy", "day", "timezone", zone),
				"2026-01-01: 1+0 calls, 0/0/1000000/0 tokens, cost 0.3 []", "2026-01-02: 2+0 calls, 0/0/2000000/0 tokens, cost 2.3 []")
		}
		wantUsage(t, usageOf(t, q.Client, sender, "from", "2026-01-01T19:00:00Z"), ": 2+0 calls, 0/0/2000000/0 tokens, cost 2.3 []")
		wantWords(t, "the answer", q.Get(t, "/api/v1/usage"+senderQuery(sender)).Text(), `"key":null`)
		wantWords(t, "the table", cliOK(t, "usage", "--url", q.URL, "--service", sender.Service, "--by", "day", "--timezone", "Asia/Kolkata", "--from", "2026-01-02"),
			"ESTIMATED COST", "2026-01-02", "2,000,000", "2.30")
		harness.Check(t, os.Remove(pricesFile))
		harness.Equal(t, "the metric of a lost file", q.Metric(t, "parley_file_broken", "file=prices"), 1)
	})
}

func TestUsageKeepsToATokensScopeAndToTheConversationsAsked(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		for i, instance := range []string{"outsider", "team-a", "team-b", "team-b"} {
			c := harness.NewChain([]string{"a", "a", "b", "c"}[i])
			s.Ingest.Push(t, sender.As(instance), c.Land(finishedCall(instance, "m", 1<<i)), c.Round())
		}
		tokens := fmt.Sprintf(`tokens: [{name: team, secret: team-secret, can: [read], services: [%q], instances: ["team-*"]}]`, sender.Service)
		q := suite.Query(t, s.Store, "--tokens-file", harness.TempFile(t, "tokens.yaml", tokens)).WithToken("team-secret")
		wantUsage(t, usageOf(t, q, harness.Sender{}, "groupBy", "model"), "m: 3+0 calls, 0/0/14/0 tokens, cost null [m]")
		wantUsage(t, usageOf(t, q, harness.Sender{}, "groupBy", "conversation,instance", "conversation", "a", "conversation", "c"),
			"a / team-a: 1+0 calls, 0/0/2/0 tokens, cost null [m]", "c / team-b: 1+0 calls, 0/0/8/0 tokens, cost null [m]")
		wantUsage(t, usageOf(t, q, sender.As("outsider")))
		q.Get(t, "/api/v1/conversations/a/usage"+senderQuery(sender.As("outsider"))).Problem(t, http.StatusNotFound)
	})
}

func TestUsageAsCSVHoldsNoFormula(t *testing.T) {
	s, sender, c := onAnyStore(t), harness.NewSender().As("+me"), harness.NewChain("@c")
	c.Title = "=title"
	s.Ingest.Push(t, sender, c.Land(finishedCall("a", `=HYPERLINK("x",1)`, 5)), c.Round())
	usageOf(t, s.Query.Client, sender)
	harness.Equal(t, "the CSV", cliOK(t, "usage", "--csv", "--by", "conversation,model", "--url", s.Query.URL, "--service", sender.Service),
		"conversation,model,calls,unknown,in,out,cache_read,cache_write,estimated_cost,unpriced,credits,lower_bound,person,title,expired\n"+
			`'@c,"'=HYPERLINK(""x"",1)",1,0,0,0,5,0,,"'=HYPERLINK(""x"",1)",0,false,'+me,'=title,false`+"\n")
}

func TestAMistakeInThePricesStopsStartup(t *testing.T) {
	s := onAnyStore(t)
	args := append(s.Store.Args(), "--http-addr", "127.0.0.1:0", "--prices-file", harness.TempFile(t, "prices.yaml", "prices: [{model: m, input: 3}]"))
	r := harness.Run(t, suite.Command(t, "parley-query", args...))
	if wantWords(t, "the message", r.Stderr, "--prices-file", "unknown key", "input"); r.Exit == 0 {
		t.Error("it exited with 0")
	}
}

func TestExpiredUsageKeepsItsNames(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, kept, deleted := harness.NewSender(), harness.NewChain("kept"), harness.NewChain("deleted")
		deleted.Session, kept.Src, deleted.Src = kept.Session, "-Users-ann-my-shop/s.jsonl", "-Users-ann-my-shop/s.jsonl"
		for _, c := range []*harness.Chain{kept, deleted} {
			s.Ingest.Push(t, sender, c.Land(finishedCall("a", "m", 1), workedIn("/Users/ann/my/shop")), c.Round())
		}
		keys := func(more ...string) (keys []string) {
			for _, row := range usageOf(t, s.Query.Client, sender, append(more, "groupBy", "conversation,project")...).Rows {
				keys = append(keys, strings.SplitN(row.String(), ":", 2)[0])
			}
			return keys
		}
		// The deletion spares the session, though its tombstone names it.
		cliOK(t, onService("delete", s.Store, sender, "--conversation", "deleted", "--yes")...)
		expire(t, s.Store, sender.Service, "kept")
		harness.Equal(t, "the rows", keys(), []string{"kept / shop"})
		empty := s.Query.Get(t, "/api/v1/usage"+senderQuery(sender, "conversation", "kept", "project", "shop", "month", "2001-01")).Want(t, http.StatusOK).Text()
		harness.Equal(t, "whether an empty month doubts the names", strings.Contains(empty, "hint"), false)

		s.Ingest.Push(t, sender, kept.Land(finishedCall("b", "m", 1)), kept.Round())
		harness.Equal(t, "the rows once it has gone on without its directory", keys(), []string{"kept / my-shop", "kept / shop"})

		// A renamed laptop's copies show in no row, so a deletion must name it.
		s.Ingest.Push(t, sender.As("renamed"), kept.Files()...)
		usageOf(t, s.Query.Client, sender.As("renamed"))
		wantWords(t, "its usage", s.Query.Get(t, "/api/v1/usage"+senderQuery(sender.As("renamed"))).Text(), `"rows":[]`, "its calls are copies")
		expire(t, s.Store, sender.Service, "kept")
		wantWords(t, "the deletion", cliOK(t, onService("delete", s.Store, sender, "--instance", sender.Instance, "--yes")...), "1 expired session", "other instances: renamed", "--conversation kept")
	})
}
