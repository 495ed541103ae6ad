package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
)

func TestARowHoldsItsRoundsAttributes(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		full := stampedRound("full", 7, january(3, 0)).With("asz.session.from_time", "2026-01-01T05:30:00.0019+05:30").With("asz.conversation.title", "Fix it")
		for i, name := range []string{"talks", "steps", "streams", "segments", "unresolved", "changes", "lines_added", "lines_removed", "llm_calls", "subagents"} {
			full = full.With("asz.conversation."+name, i+1)
		}
		bare := harness.RoundFile("bare", 1, nil).With("asz.session.through_time", "yesterday")
		bare.Time = january(2, 0)
		began := time.Now()
		s.Ingest.Push(t, sender, full.With("asz.conversation.bash_runs", 0), bare, harness.RoundFile("untimed", 1, nil),
			harness.DataFile("no round", 1, nil), stampedRound("round zero", 0, january(2, 0)))

		list := s.Query.List(t, sender.Condition(), harness.AllTime())
		if len(list.Conversations) != 3 {
			t.Fatalf("listed %+v", list)
		}
		if untimed := list.Conversations[0]; untimed.To < began.UnixMilli() || untimed.To > time.Now().UnixMilli() {
			t.Errorf("a round without a time is not listed at its arrival: %+v", untimed)
		}
		harness.Equal(t, "the rows", list.Conversations[1:], []harness.Row{{
			Conversation: "full", ServiceInstanceID: instanceID(sender), ServiceInstanceName: sender.Instance, Title: "Fix it",
			Round: 7, Talks: 1, Steps: 2, Streams: 3, Segments: 4, Unresolved: 5,
			Changes: new(6), LinesAdded: new(7), LinesRemoved: new(8), LLMCalls: new(9), Subagents: new(10), BashRuns: new(0),
			From: january(1, 0).UnixMilli() + 1, To: january(3, 0).UnixMilli(),
		}, {
			Conversation: "bare", ServiceInstanceID: instanceID(sender), ServiceInstanceName: sender.Instance,
			Round: 1, To: january(2, 0).UnixMilli(),
		}})
	})
}

func TestTheListSelectsRoundsThenMakesRows(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		laptop := harness.NewSender()
		ci, service := laptop.As("ci"), laptop.As("").Condition()
		titled := func(conversation string, number int, at time.Time, title string) harness.File {
			return stampedRound(conversation, number, at).With("asz.conversation.title", title)
		}
		s.Ingest.Push(t, laptop,
			titled("long", 1, january(1, 12), "Old title"), titled("long", 2, january(5, 12), "Old title"), titled("long", 3, january(9, 12), "ÉCOLE 100%"),
			stampedRound("b", 1, january(4, 12)), stampedRound("a", 1, january(4, 12)),
			stampedRound("skewed", 1, january(8, 12)), stampedRound("skewed", 2, january(2, 12)),
			stampedRound("split", 1, january(6, 12)))
		s.Ingest.Push(t, ci, stampedRound("split", 2, january(7, 12)), stampedRound("future", 1, january(3, 12)), stampedRound("future", 2, january(1, 0).AddDate(100, 0, 0)))

		past := harness.Window(january(1, 0), january(31, 0))
		check := func(what string, condition, duration harness.Vars, want ...string) {
			t.Helper()
			list := s.Query.List(t, condition, duration)
			var got []string
			for _, row := range list.Conversations {
				got = append(got, fmt.Sprintf("%s/%d", row.Conversation, row.Round))
			}
			harness.Equal(t, what, got, want)
			harness.Equal(t, what+": errorReason", list.ErrorReason, nil)
		}
		all := []string{"long/3", "skewed/2", "split/2", "a/1", "b/1", "future/1"}
		check("by newest row, at the highest round", service, past, all...)
		check("a past window", service, harness.Window(january(5, 0), january(6, 23)), "split/1", "long/2")
		check("a window between rounds", service, harness.Window(january(1, 13), january(2, 11)))
		check("a window that holds only the lower round", service, harness.Window(january(8, 0), january(8, 23)), "skewed/1")
		check("a window backwards", service, harness.Window(january(31, 0), january(1, 0)))
		check("one instance", ci.Condition(), past, "split/2", "future/1")
		check("one conversation", service.With("conversation", " a "), past, "a/1")
		check("a blank conversation", service.With("conversation", " "), past, all...)
		check("null inputs", service.With("instance", nil).With("conversation", nil).With("title", nil).With("limit", nil), past, all...)
		check("a title in another case", service.With("title", " école 100% "), past, "long/3")
		check("a title that is no pattern", service.With("title", "É*"), past)
		check("an earlier round's title", service.With("title", "old"), past)
		check("a limit", service.With("limit", 2), past, all[:2]...)
		check("a limit below 1", service.With("limit", -1), past, all...)
		check("a limit after the filter", service.With("limit", 1).With("title", "old"), harness.Window(january(1, 0), january(8, 23)), "long/2")
		check("a cold stage that is not there", service, past.With("coldStage", true), all...)
		check("an unknown service", harness.NewSender().Condition(), past)
		check("an unknown instance", laptop.As("nobody").Condition(), past)
		check("another service's instance", service.With("instance", harness.Vars{"serviceName": "other", "instanceName": "ci"}), past)
		check("another layer", harness.Vars{"service": harness.Vars{"serviceName": laptop.Service, "layer": "VIRTUAL_DATABASE"}}, past)
		for step, at := range map[string]string{"DAY": "2026-01-09", "HOUR": "2026-01-09 12", "MINUTE": "2026-01-09 1200", "SECOND": "2026-01-09 120000"} {
			check("the end unit of "+step, service, harness.Vars{"start": at, "end": at, "step": step}, "long/3")
		}
		check("the unit after the end", service, harness.Vars{"start": "2026-01-09 11", "end": "2026-01-09 11", "step": "HOUR"})

		capped := suite.Query(t, s.Store, "--conversation-list-max-limit", "2").List(t, service.With("limit", 10), past)
		harness.Equal(t, "rows under the ceiling", capped.IDs(), []string{"long", "skewed"})
		if capped.ErrorReason == nil {
			t.Fatal("the list does not say that it was cut")
		}
		wantWords(t, "errorReason", *capped.ErrorReason, "conversationListMaxLimit")
	})
}

func TestABusyConversationHidesNoOther(t *testing.T) {
	suite.OnEachBulkStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		rounds := []harness.File{stampedRound("quiet", 1, january(1, 12)).With("asz.conversation.title", "Yesterday")}
		for n := 1; n <= 10_001; n++ {
			rounds = append(rounds, stampedRound("busy", n, january(2, 0).Add(time.Duration(n)*time.Second)))
		}
		pushInBatches(t, s.Ingest, sender, rounds)
		condition := sender.Condition().With("limit", 10)
		harness.Equal(t, "the list", s.Query.List(t, condition, harness.AllTime()).IDs(), []string{"busy", "quiet"})
		harness.Equal(t, "the filtered list", s.Query.List(t, condition.With("title", "yesterday"), harness.AllTime()).IDs(), []string{"quiet"})
		earlier := s.Query.List(t, condition, harness.Window(january(1, 0), january(2, 0).Add(10_000*time.Second)))
		harness.Equal(t, "a past list", earlier.IDs(), []string{"busy", "quiet"})
		harness.Equal(t, "its round", earlier.Conversations[0].Round, 10_000)
	})
}

func TestConversationsThatShareATimeAreEachListedOnce(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		var rounds []harness.File
		var ids []string
		for n := range 1050 {
			ids = append(ids, fmt.Sprintf("c%04d", n))
			rounds = append(rounds, stampedRound(ids[n], 1, january(1, 0)))
		}
		s.Ingest.Push(t, sender, rounds...)
		harness.Equal(t, "the whole list", s.Query.List(t, sender.Condition().With("limit", 10_000), harness.AllTime()).IDs(), ids)
		byDefault := s.Query.List(t, sender.Condition(), harness.AllTime())
		harness.Equal(t, "the default list", byDefault.IDs(), ids[:1000])
		if byDefault.ErrorReason == nil {
			t.Error("the list does not say that it was cut")
		}
	})
}

func TestDurationsAreInTheZoneThatTheServerReports(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		s.Ingest.Push(t, sender,
			harness.RoundFile("a", 1, nil).With("asz.session.through_time", "2026-03-10T23:45:00Z"),
			harness.RoundFile("b", 1, nil).With("asz.session.through_time", "2026-03-11T05:15:00+05:30"))
		check := func(q *harness.Query, zone, day, minute, otherDay string) {
			var data struct{ GetTimeInfo struct{ Timezone string } }
			q.GraphQL(t, `{ getTimeInfo { timezone } }`, nil, &data)
			harness.Equal(t, "the zone", data.GetTimeInfo.Timezone, zone)
			list := func(at, step string) []string {
				return q.List(t, sender.Condition(), harness.Vars{"start": at, "end": at, "step": step}).IDs()
			}
			harness.Equal(t, day, list(day, "DAY"), []string{"a", "b"})
			harness.Equal(t, minute, list(day+" "+minute, "MINUTE"), []string{"a", "b"})
			harness.Equal(t, otherDay, list(otherDay, "DAY"), nil)
		}
		check(suite.WithEnv("TZ=Asia/Kolkata").Query(t, s.Store), "+0000", "2026-03-10", "2345", "2026-03-11")
		check(suite.WithEnv("TZ=America/Denver").Query(t, s.Store, "--timezone", "Asia/Kolkata"), "+0530", "2026-03-11", "0515", "2026-03-10")
	})
}

func TestARowIsFoundByTheIDThatItShows(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		for id, title := range map[string]string{"7C1e-add5-0001": "", "90ab-add5-0002": "Tidy up", "x7": "Add a test"} {
			c := harness.NewChain(id)
			c.Title = title
			c.Say("hello")
			c.Round()
			s.Ingest.Push(t, sender, c.Files()...)
		}
		for typed, want := range map[string]string{
			"7c1e": "7C1e-add5-0001", "add": "7C1e-add5-0001 x7", "90ab": "", "90ab-add": "90ab-add5-0002", "X7": "x7",
		} {
			var ids []string
			for _, row := range cliList(t, "--url", s.Query.URL, "--service", sender.Service, "--title", " "+typed) {
				ids = append(ids, row.Conversation)
			}
			harness.Equal(t, "the rows for "+typed, strings.Join(ids, " "), want)
		}
	})
}
