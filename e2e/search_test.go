package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

type searchHit struct {
	Service, Instance, Conversation, Session, Stream, Kind, Tool, Snippet string
	Seq, Row, Time                                                        int64
	Matches                                                               []struct{ Start, End int }
}

type searchPage struct {
	Hits       []searchHit
	NextCursor string `json:"next_cursor"`
	Behind     bool
	Problems   []string
}

// senderQuery is a query string for a sender, with more names and values in turn.
func senderQuery(s harness.Sender, more ...string) string {
	params := url.Values{}
	for pair := range slices.Chunk(append([]string{"service", s.Service, "instance", s.Instance}, more...), 2) {
		if pair[1] != "" {
			params.Add(pair[0], pair[1])
		}
	}
	return "?" + params.Encode()
}

func searchNow(t *testing.T, q harness.Client, s harness.Sender, words string, more ...string) (page searchPage) {
	t.Helper()
	q.Get(t, "/api/v1/search"+senderQuery(s, append(more, "q", words)...)).Want(t, http.StatusOK).Decode(t, &page)
	return page
}

// searchAll follows the cursor, from the first answer that is not behind.
func searchAll(t *testing.T, q harness.Client, s harness.Sender, words string, more ...string) []searchHit {
	t.Helper()
	var page searchPage
	harness.Eventually(t, "the index to catch up", func() bool {
		page = searchNow(t, q, s, words, more...)
		return !page.Behind
	})
	hits := page.Hits
	for page.NextCursor != "" {
		page = searchNow(t, q, s, words, append(more, "cursor", page.NextCursor)...)
		hits = append(hits, page.Hits...)
	}
	return hits
}

// wantHits describes each hit by its conversation, position, kind, tool and marked text.
func wantHits(t *testing.T, hits []searchHit, want ...string) {
	t.Helper()
	var got []string
	for _, h := range hits {
		text := fmt.Sprintf("%s %d/%d %s %s", h.Conversation, h.Seq, h.Row, h.Kind, h.Tool)
		for _, m := range h.Matches {
			text += " [" + string(utf16.Decode(utf16.Encode([]rune(h.Snippet))[m.Start:m.End])) + "]"
		}
		got = append(got, strings.Join(strings.Fields(text), " "))
	}
	harness.Equal(t, "the hits", got, want)
}

func toolCall(id, name string, args any) string {
	data, _ := json.Marshal(args)
	return fmt.Sprintf(`{"from":"agent","parts":[{"k":"call","id":%q,"name":%q,"data":%s}]}`, id, name, data)
}

func toolResult(id, text string) string {
	return fmt.Sprintf(`{"parts":[{"k":"result","of":%q,"text":%q}]}`, id, text)
}

func TestLongValuesHideNothingFromSearch(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, c := harness.NewSender(), harness.NewChain("c")
		path, command := strings.Repeat("/dir-name", 33)+".go", strings.Repeat("x", 40_000)
		c.Title = strings.Repeat("t", 40_000)
		c.Land(
			toolCall("a", "Bash", map[string]string{"command": command}),
			toolCall("b", "Read", map[string]string{"file_path": path}),
			toolResult("b", strings.Repeat("filler ", 715)+"needle"),
			toolCall(command, command, map[string]string{command: strings.Repeat("a.b", 13_000) + ";last"}),
		)
		c.Round()
		s.Ingest.Push(t, sender, c.Files()...)
		wantHits(t, searchAll(t, s.Query.Client, sender, path), "c 1/2 call Read ["+path+"]")
		wantHits(t, searchAll(t, s.Query.Client, sender, "needle"), "c 1/3 result Read [needle]")
		harness.Equal(t, "hits of the long command", len(searchAll(t, s.Query.Client, sender, command)), 2)
		harness.Equal(t, "hits at the end of a long value", len(searchAll(t, s.Query.Client, sender, "last")), 1)
		harness.Equal(t, "the list", s.Query.List(t, sender.Condition(), harness.AllTime()).IDs(), []string{"c"})
		wantServed(t, s.Query, sender, "c", "c", c.Data...)
	})
}

func TestKeysInToolArgumentsAreTextAndNeverFields(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		mappings := func() (all map[string]any) {
			if s.Store.Kind == harness.Elastic {
				s.Store.Ask(t, http.MethodGet, "/"+s.Store.Prefix+"-*/_mapping", "", &all)
			}
			return all
		}
		before, sender, c := mappings(), harness.NewSender(), harness.NewChain("c")
		many := map[string]int{}
		for i := range 2000 {
			many[fmt.Sprint("key", i)] = i
		}
		c.Land(toolCall("1", "T", many), toolCall("2.a", "T", json.RawMessage(`{"a":1}`)),
			toolCall("2", "T", json.RawMessage(`{"a":{"b":2}}`)), toolCall("", "T", json.RawMessage(`{"a.b":"x"}`)))
		s.Ingest.Push(t, sender, c.Files()...)
		wantHits(t, searchAll(t, s.Query.Client, sender, "key1999"), "1/1 call T [key1999]")
		wantHits(t, searchAll(t, s.Query.Client, sender, "a b"), "1/4 call T [a] [b]", "1/3 call T [a] [b]")
		harness.Equal(t, "the mappings", mappings(), before)
	})
}

func TestSearchTakesEveryScriptAndPunctuationAsText(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, c := harness.NewSender(), harness.NewChain("c")
		c.Say("😀删除配置文件")
		c.Land(`{"parts":[{"k":"result","data":{"out":"\u5220\u9664\u914d\u7f6e\u6587\u4ef6"}}]}`)
		c.Say(`RM -rf src/pkg/a_b.go C:\tmp\x`)
		c.Say(`rm rf, a b.go, C tmp x, 置配`)
		c.Round()
		s.Ingest.Push(t, sender, c.Files()...)
		for words, want := range map[string][]string{
			"配置":            {"c 2/1 result [配置]", "c 1/1 message [配置]"},
			"rm -rf":        {"c 3/1 message [RM] [-rf]"},
			`"rm rf"`:       {"c 4/1 message [rm rf]"},
			"a_b.go":        {"c 3/1 message [a_b.go]"},
			`C:\tmp\x`:      {`c 3/1 message [C:\tmp\x]`},
			"rm OR nothing": nil, "r*": nil, `"`: nil, `""`: nil, "NEAR(rm rf)": nil, "terms:rm": nil, "' OR 1=1 --": nil, "\x00": nil, "\xff": nil,
		} {
			wantHits(t, searchAll(t, s.Query.Client, sender, words), want...)
		}
	})
}

func TestSearchFiltersByToolKindAndTimeInAnyOrderOfArrival(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, c := harness.NewSender(), harness.NewChain("c")
		c.Now = january(1, 0)
		calls := c.Land(toolCall("b", "Bash", "rm notes.txt"), toolCall("e", "Edit", "other"))
		c.Now = january(2, 0)
		c.Land(toolResult("b", "removed notes.txt"), toolResult("e", "no notes.txt"))
		c.Kind, c.Now = "changes", january(3, 0)
		c.Land(`{"parts":[{"k":"data","data":{"schema":"changes/1","tool":"b","root":{"path":"/repo"},"changes":[{"path":"notes.txt"}]}}]}`)
		find := func(more ...string) []searchHit { return searchAll(t, s.Query.Client, sender, "notes.txt", more...) }

		s.Ingest.Push(t, sender, c.Data[1:]...)
		wantHits(t, find(), "3/1 change [notes.txt]", "2/2 result [notes.txt]", "2/1 result [notes.txt]")
		wantHits(t, find("tool", "Bash"))
		s.Ingest.Push(t, sender, calls, c.Round())
		wantHits(t, find("tool", "Bash", "limit", "1"), "c 3/1 change Bash [notes.txt]", "c 2/1 result Bash [notes.txt]", "c 1/1 call Bash [notes.txt]")
		wantHits(t, find("tool", "Edit", "kind", "result"), "c 2/2 result Edit [notes.txt]")
		wantHits(t, find("kind", "call"), "c 1/1 call Bash [notes.txt]")
		wantHits(t, find("from", "2026-01-02T00:00:00.001Z", "to", "2026-01-03T00:00:00Z"), "c 3/1 change Bash [notes.txt]")
	})
}

func TestSearchFindsWhatPeopleMean(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, c := harness.NewSender(), harness.NewChain("c")
		const drop, name = `{"id":"r1","parts":[{"k":"text","text":"drop the scratch database"}]}`, `{"from":"runtime","parts":[{"k":"data","data":{"customTitle":"payroll hotfix"}}]}`
		c.Title, c.Now = "Réconciliation of the ledger", january(1, 0)
		c.Land(drop, name, toolCall("a", "Bash", "fetchCustomerOrders --dry"), toolCall("b", "Bash", "ledger --dry"), toolResult("b", "done"))
		c.Now = january(2, 0)
		c.Land(drop, name, strings.Replace(drop, "r1", "r2", 1), `{"parts":[{"k":"result","of":"a","failed":true,"text":"couldn’t run the migrations"}]}`)
		c.Round()
		// The repeat is indexed before the record itself.
		s.Ingest.Push(t, sender, c.Data[1])
		searchAll(t, s.Query.Client, sender, "drop")
		s.Ingest.Push(t, sender, c.Files()...)
		for _, c := range []struct{ words, filters, want string }{
			{"customerOrd", "", "c 1/3 call Bash [CustomerOrd]"},
			{"couldn't migration", "", "c 2/4 result Bash [couldn’t] [migration]"},
			{"scratch", "", "c 2/3 message [scratch]; c 1/1 message [scratch]"},
			{"payroll", "", "c 1/2 title [payroll]"},
			{"reconcil ledger", "", "c 0/0 title [Réconcil] [ledger]"},
			{"ledger", "", "c 0/0 title [ledger]; c 1/4 call Bash [ledger]"},
			{"ledger", "to 2026-01-01", "c 1/4 call Bash [ledger]"},
			{"", "tool bASH failed true", "c 2/4 result Bash"},
			{"", "kind call failed true", "c 1/3 call Bash"},
			{"--dry", "failed true", "c 1/3 call Bash [--dry]"},
			{"", "kind call", "c 1/4 call Bash; c 1/3 call Bash"},
			{"", "kind title", "c 0/0 title; c 1/2 title"},
		} {
			for _, limit := range []string{"1", "50"} {
				wantHits(t, searchAll(t, s.Query.Client, sender, c.words, append(strings.Fields(c.filters), "limit", limit)...), strings.Split(c.want, "; ")...)
			}
		}
		wantWords(t, "an empty answer", s.Query.Get(t, "/api/v1/search"+senderQuery(sender, "q", "ustomer")).Text(), `"hits":[]`, "search leaves out provider bodies")
		wantWords(t, "a hint", s.Query.Get(t, "/api/v1/search"+senderQuery(sender, "q", "'migrat*' fetch()")).Text(), `did you mean \"migrat fetch\"?`)
		wantWords(t, "the tools", s.Query.Get(t, "/api/v1/tools"+senderQuery(sender)).Text(), `["Bash"]`)
	})
}

func TestASessionBelongsToTheLowestConversationThatNamesIt(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		for _, id := range []string{"m", "b", "z"} {
			c := harness.NewChain(id)
			c.Session = "shared"
			s.Ingest.Push(t, sender, c.Say("word"), c.Round())
		}
		wantHits(t, searchAll(t, s.Query.Client, sender, "word"), "b 1/1 message [word]")
		wantHits(t, searchAll(t, s.Query.Client, sender, "word", "conversation", "m"))
		cliOK(t, append(s.Store.Args(), "delete", "--yes", "--service", sender.Service, "--conversation", "b")...)
		wantHits(t, searchAll(t, s.Query.Client, sender, "word", "conversation", "m"), "m 1/1 message [word]")
	})
}

func TestPagesHoldEachHitInScopeOnce(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		var want []string
		for _, instance := range []string{"team-a", "outsider", "team-b"} {
			c := harness.NewChain("c")
			c.Land(slices.Repeat([]string{`{"parts":[{"k":"text","text":"word"}]}`}, 130)...)
			s.Ingest.Push(t, sender.As(instance), c.Data[0], c.Round())
		}
		for row := 130; row > 0; row-- {
			want = append(want, fmt.Sprint("team-b", row), fmt.Sprint("team-a", row))
		}
		tokens := fmt.Sprintf(`tokens: [{name: team, secret: team-secret, can: [read], services: [%q], instances: ["team-*"]}]`, sender.Service)
		q := suite.Query(t, s.Store, "--tokens-file", harness.TempFile(t, "tokens.yaml", tokens))
		var got []string
		for _, h := range searchAll(t, q.WithToken("team-secret"), harness.Sender{}, "word", "limit", "25") {
			got = append(got, fmt.Sprint(h.Instance, h.Row))
		}
		harness.Equal(t, "the hits", got, want)
		wantHits(t, searchAll(t, q.WithToken("team-secret"), sender.As("outsider"), "word"))
		q.Get(t, "/api/v1/search?q=word").Problem(t, http.StatusUnauthorized)
	})
}

func TestPromptsAndProviderBodiesAreNeverFound(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, w := harness.NewSender(), sample.New(sample.Options{ID: "c", Bodies: sample.JoinedBodies, SystemPrompt: "You are confidential."})
		w.Input("hello")
		w.Instructions()
		w.Inject("confidential tools", "tool_schemas")
		reply := w.Reply("unmistakable")
		cliOK(t, "push", cliRoot(t, w.Finish()), "--endpoint", s.Ingest.URL, "--service", sender.Service, "--instance", sender.Instance)
		wantHits(t, searchAll(t, s.Query.Client, sender, "confidential"))
		wantHits(t, searchAll(t, s.Query.Client, sender, "unmistakable"), fmt.Sprintf("c %d/%d message [unmistakable]", reply.Ref.Seq, reply.Ref.Row))
	})
}

func TestTheBacklogOutlivesAnIngestThatIsKilled(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		store, sender, c := harness.NewStore(t, kind), harness.NewSender(), harness.Talk("c", "word", "word")
		in, q := suite.Ingest(t, store, "--index=false"), suite.Query(t, store)
		in.Push(t, sender, c.Files()...)
		harness.Equal(t, "the answer", searchNow(t, q.Client, sender, "word"), searchPage{Hits: []searchHit{}, Behind: true})
		harness.Equal(t, "usage is behind", usageNow(t, q.Client, sender).Behind, true)
		harness.Equal(t, "another sender is behind", searchNow(t, q.Client, sender.As("other"), "word").Behind, false)
		harness.Equal(t, "the backlog", in.Metric(t, "parley_index_backlog_files"), 2)
		in.Kill()

		in = suite.Ingest(t, store)
		wantHits(t, searchAll(t, q.Client, sender, "word"), "c 2/1 message [word]", "c 1/1 message [word]")
		harness.Equal(t, "the backlog", in.Metric(t, "parley_index_backlog_files"), 0)
	})
}

func TestOnlyTheBacklogCanFailAPush(t *testing.T) {
	t.Parallel()
	harness.SkipWithout(t, harness.Elastic)
	store, sender, c := harness.NewStore(t, harness.Elastic), harness.NewSender(), harness.Talk("c", "word")
	proxy := harness.NewProxy(t, store)
	in, q := suite.Ingest(t, proxy.Store), suite.Query(t, store)
	refuse := func(index string) *harness.Injection {
		writes := func(c *harness.Call) bool { return harness.Bulk(c) && harness.Mentions(store.Prefix+index)(c) }
		return proxy.Inject(writes, harness.Always, harness.Refuse(http.StatusInternalServerError))
	}
	backlog, entries := refuse("-backlog"), refuse("-search")
	wantRetryable(t, in.Send(t.Context(), harness.Transport{}, sender.Logs(c.Files()...)))
	backlog.Lift()
	in.Push(t, sender, c.Files()...)
	in.AwaitLog(t, "indexing failed")
	harness.Equal(t, "the index is behind", searchNow(t, q.Client, sender, "word").Behind, true)
	entries.Lift()
	wantHits(t, searchAll(t, q.Client, sender, "word"), "c 1/1 message [word]")
}

func TestADeletedConversationStaysOutOfSearchAndIsNamedInNoUsage(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		s := suite.Stack(t, harness.NewStore(t, kind))
		sender, gone, kept := harness.NewSender(), harness.NewChain("gone"), harness.NewChain("kept")
		for i := range 2000 {
			gone.Land(finishedCall(fmt.Sprint(i), "m", 1))
		}
		s.Ingest.Push(t, sender, kept.Land(finishedCall("a", "m", 1)), kept.Round(), gone.Round())
		searchAll(t, s.Query.Client, sender, "done")
		s.Ingest.Push(t, sender, gone.Data...)
		harness.Eventually(t, "the indexer to be at work", func() bool {
			return len(searchNow(t, s.Query.Client, sender, "done", "conversation", "gone", "limit", "1").Hits) > 0
		})
		wantGone := func() {
			t.Helper()
			wantHits(t, searchNow(t, s.Query.Client, sender, "done").Hits, "kept 1/1 message [done]")
			wantUsage(t, usageNow(t, s.Query.Client, sender.As("")),
				"(deleted): 2000+0 calls, 0/0/2000/0 tokens, cost null [m]", "kept: 1+0 calls, 0/0/1/0 tokens, cost null [m]")
		}

		killDeletion(t, s.Store, sender, gone)
		harness.Equal(t, "the list", listedIDs(t, s.Query, sender), []string{"kept"})
		wantGone()
		cliOK(t, onService("delete", s.Store, sender, "--conversation", "gone", "--yes")...)
		harness.Equal(t, "files rejected", s.Ingest.Send(t.Context(), harness.Transport{}, sender.Logs(gone.Data[7])).Rejected, 1)
		searchAll(t, s.Query.Client, sender, "done")
		wantGone()
		harness.Equal(t, "the sessions with derived rows", derivedSessions(t, s.Store, sender), []string{"kept"})
	})
}

func TestABadSearchOrUsageRequestNamesItsFault(t *testing.T) {
	s := onAnyStore(t)
	for path, want := range map[string]string{
		"search":                                "q is required",
		"search?q=+":                            "q is required",
		"search?q=a&kind=b":                     "reasoning",
		"search?q=a&limit=0":                    "limit 0",
		"search?q=a&cursor=!":                   "cursor",
		"usage?groupBy=week":                    "groupBy week",
		"usage?timezone=Mars":                   `"Mars"`,
		"usage?timezone=Local":                  `"Local"`,
		"usage?timezone=%2B00:07":               "quarter hours",
		"usage?from=soon":                       "from soon",
		"conversations/c/usage":                 "service is required",
		"search?q=" + strings.Repeat("-", 4097): "4096",
		"usage?" + strings.Repeat("conversation=c&", 101): "100",
	} {
		wantWords(t, path, s.Query.Get(t, "/api/v1/"+path).Problem(t, http.StatusBadRequest), want)
	}
}

func TestParleySearchPrintsHitsSafely(t *testing.T) {
	s, sender := onAnyStore(t), harness.NewSender()
	s.Ingest.Push(t, sender, harness.Talk("c", "rm -rf old", "\x1b[2Jrm -rf new").Files()...)
	hits := searchAll(t, s.Query.Client, sender, "rm -rf")
	search := []string{"search", "--url", s.Query.URL, "--service", sender.Service}
	text := cliOK(t, append(search, "--limit", "1", "--", "rm", "-rf")...)
	if wantWords(t, "the output", text, "seq 2 row 1", `\u001b[2Jrm -rf new`, s.Query.URL+"/?conversation=c&"); strings.Contains(text, "old") {
		t.Errorf("the limit is ignored: %s", text)
	}
	var page searchPage
	harness.Check(t, json.Unmarshal([]byte(cliOK(t, append(search, "--json", "rm -rf")...)), &page))
	harness.Equal(t, "the JSON", page.Hits, hits)
}
