package e2e

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/config"
	"parley/shared/sample"
)

// usingTool is a conversation in which a model calls one tool.
// usingTool has calls of its own, which would otherwise count as copies.
func usingTool(id, tool string, start time.Time) *sample.Conversation {
	w := sample.New(sample.Options{ID: id, Seed: uint64(crc32.ChecksumIEEE([]byte(id))), Start: start, Bodies: sample.JoinedBodies})
	w.Input("tidy up")
	call := sample.Bash("rm old", "removed")
	call.Name = tool
	w.Use(call)
	w.Call(sample.Turn{ID: "reply", Text: "Done."})
	return w.Finish()
}

func TestTheToolAndTheAPIReadTimesAlike(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		const zone = "America/New_York"
		sender := harness.NewSender()
		for id, start := range map[string]time.Time{
			"feb": time.Date(2025, 3, 1, 4, 30, 0, 0, time.UTC),  // 28 February, 23:30
			"dst": time.Date(2025, 3, 10, 3, 30, 0, 0, time.UTC), // 23:30 of the day that lacks an hour
			"mar": time.Date(2025, 3, 10, 4, 30, 0, 0, time.UTC), // 10 March, 00:30
			"new": time.Now().Add(-72 * time.Hour),
		} {
			s.Ingest.PushSample(t, sender, usingTool(id, "Bash", start))
		}
		usageOf(t, s.Query.Client, sender)
		searchAll(t, s.Query.Client, sender, "tidy")
		tool := func(args ...string) harness.Result {
			return suite.WithEnv("TZ="+zone).Parley(t, append(args, "--url", s.Query.URL, "--service", sender.Service, "--json")...)
		}
		ids := func(answer string) string {
			return strings.Join(slices.DeleteFunc([]string{"feb", "dst", "mar", "new"}, func(id string) bool { return !strings.Contains(answer, `"`+id+`"`) }), " ")
		}
		check := func(from, to, want string) {
			t.Helper()
			for command, route := range map[string]string{"list": "conversations", "usage": "usage", "search tidy": "search"} {
				query := senderQuery(sender, "from", from, "to", to, "timezone", zone, "q", map[string]string{"search": "tidy"}[route])
				answer := s.Query.Get(t, "/api/v1/"+route+query).Want(t, http.StatusOK).Text()
				printed := tool(append(strings.Fields(command), "--since", from, "--to", to)...).Stdout
				harness.Equal(t, fmt.Sprintf("%s from %s to %s", route, from, to), []string{ids(answer), ids(printed)}, []string{want, want})
			}
		}
		check("2025-03", "2025-03", "dst mar")
		check("20250309", "2025-03-09", "dst")
		check("2025-03-10 00:00", "30 days", "mar")
		check("1741579200", "yesterday", "mar new")
		check("1970-01-02", "1741579200000", "feb dst")
		check("1w", "now", "new")
		harness.Equal(t, "usage between times that list prints", ids(tool("usage", "--since", "2025-03-09 23:00", "--to", "2025-03-09 23:59").Stdout), "dst")
		inUTC := tool("usage", "--day", "2025-03-10", "--timezone", "UTC")
		harness.Equal(t, "usage of a day in UTC", ids(inUTC.Stdout), "dst mar")
		wantWords(t, "usage of a day in UTC", inUTC.Stderr, "Time zone: UTC")

		for from, cause := range map[string]string{"30": "needs a unit", "3m": "minutes or months", "03/10/2025": "day, month and year", "2025-04": "reversed"} {
			wantWords(t, from, s.Query.Get(t, "/api/v1/usage"+senderQuery(sender, "from", from, "to", "2025-03")).Problem(t, http.StatusBadRequest), cause)
			refused := tool("list", "--since", from, "--to", "2025-03")
			harness.Equal(t, "what a refusal prints", refused.Stdout, "")
			wantWords(t, from, refused.Stderr, cause)
		}
	})
}

func TestOnlyParleysOwnRoutesRefuseAParameterThatTheyWouldIgnore(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		s.Ingest.Push(t, sender, harness.Talk("c", "hello").Files()...)
		for _, route := range []string{"senders", "conversations", "usage", "export", "conversations/c/view", "conversations/c/outline", "conversations/c/records/1/1"} {
			path := "/api/v1/" + route + "?service=" + url.QueryEscape(sender.Service)
			s.Query.Get(t, path).Want(t, http.StatusOK)
			for parameter, cause := range map[string]string{
				"colour=x": `unknown parameter "colour"`, "instnace=x": `did you mean "instance"?`, "instance=": "instance is empty", "service=x": "takes one value",
			} {
				wantWords(t, route, s.Query.Get(t, path+"&"+parameter).Problem(t, http.StatusBadRequest), cause)
			}
		}
		for _, path := range []string{sender.ViewPath("c"), sender.As("").ViewPath("c"), sender.FilesPath("c", "c", 1)} {
			s.Query.Get(t, path+"&colour=x&instance=&service=x").Want(t, http.StatusOK)
		}
	})
}

func TestANameThatMatchesNothingGetsAHintWithinTheCallersScope(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		mine := harness.NewSender().As("me@laptop")
		mine.Service += " Code"
		colleague, foreign := mine.As("secret@desk"), harness.Sender{Service: "Hidden Agent " + mine.Service, Instance: mine.Instance}
		s.Ingest.PushSample(t, mine, usingTool("c", "Bash", january(1, 0)))
		for _, sender := range []harness.Sender{colleague, foreign} {
			s.Ingest.PushSample(t, sender, usingTool("d", "DeployProd", january(1, 0)))
			searchAll(t, s.Query.Client, sender, "tidy")
		}
		searchAll(t, s.Query.Client, mine, "tidy")
		q := suite.Query(t, s.Store, "--tokens-file", harness.TempFile(t, "tokens.yaml", fmt.Sprintf(`tokens:
  - {name: me, secret: narrow, can: [reveal], services: [%q], instances: ["me@*"]}
  - {name: admin, secret: wide, can: [read]}`, mine.Service)))

		// said is what the API and the tool say to each read.
		said := func(token string, sender harness.Sender) (texts []string) {
			for _, route := range []string{"conversations", "usage", "senders", "search", "export", "conversations/c/outline"} {
				var answer struct{ Hint, Detail string }
				q.WithToken(token).Get(t, "/api/v1/"+route+senderQuery(sender, "q", map[string]string{"search": "tidy"}[route])).Decode(t, &answer)
				texts = append(texts, answer.Hint+answer.Detail)
			}
			for _, command := range []string{"list", "list --json", "usage --csv", "senders", "search tidy", "view c", "verify", "export --out " + harness.TempDir(t)} {
				texts = append(texts, suite.Parley(t, append(strings.Fields(command), "--url", q.URL, "--token", token, "--service", sender.Service, "--instance", sender.Instance)...).Stderr)
			}
			return texts
		}
		for typo, meant := range map[harness.Sender]string{{Service: strings.ToLower(mine.Service), Instance: mine.Instance}: mine.Service, mine.As("me@latpop"): mine.Instance} {
			for _, text := range said("narrow", typo) {
				wantWords(t, "the answer", text, fmt.Sprintf("did you mean %q?", meant))
			}
		}
		for typo, hidden := range map[harness.Sender]string{{Service: strings.ToLower(foreign.Service), Instance: mine.Instance}: foreign.Service, mine.As("Secret@Desk"): colleague.Instance} {
			wantWords(t, "the wide token's answer", q.WithToken("wide").Get(t, "/api/v1/usage"+senderQuery(typo)).Text(), hidden)
			if text := strings.Join(said("narrow", typo), "\n"); strings.Contains(text, hidden) {
				t.Errorf("a hint names %s:\n%s", hidden, text)
			}
		}

		swept := suite.Parley(t, append(s.Store.Args(), "sweep", "--service", strings.ToLower(mine.Service), "--delete-after", "0.001s", "--dry-run")...)
		wantWords(t, "the sweep's hint", swept.Stderr, fmt.Sprintf("did you mean %q?", mine.Service))

		toolHint := func(token, words, tool string) string {
			var answer struct{ Hint string }
			q.WithToken(token).Get(t, "/api/v1/search"+senderQuery(mine.As(""), "q", words, "tool", tool)).Want(t, http.StatusOK).Decode(t, &answer)
			return answer.Hint
		}
		wantWords(t, "the hint", toolHint("narrow", "absent", "bsah"), `did you mean "Bash"?`)
		wantWords(t, "the wide token's hint", toolHint("wide", "old", "deployprd"), `did you mean "DeployProd"?`)
		scope := fmt.Sprintf(`the token "me" can read only the conversations of the instances ["me@*"] in the services [%q]`, mine.Service)
		harness.Equal(t, "the narrow token's hint", toolHint("narrow", "old", "deployprd"), `no tool is named "deployprd" in the selected conversations; `+scope)
		harness.Equal(t, "the hint for a tool that exists", toolHint("narrow", "absent", "bash"), scope)
		wantWords(t, "the tool's hint", suite.Parley(t, "search", "old", "--tool", "bsah", "--url", q.URL, "--token", "narrow").Stderr, `did you mean "Bash"?`)

		// Only the words lead to a tool that so many calls have followed.
		w := sample.New(sample.Options{ID: "e", Start: january(2, 0)})
		w.Input("go on")
		rare := sample.Bash("unlock ghp_"+"Zk3v9QwX7pLm2RtY8bNc4HdJ6sGf1AeU5oIq", "")
		rare.Name = "Vaults"
		w.Use(rare)
		for range 1000 {
			w.Use(sample.Bash("ls", ""))
		}
		s.Ingest.PushSample(t, mine, w.Finish())
		searchAll(t, s.Query.Client, mine, "unlock")
		wantWords(t, "the hint by words", toolHint("narrow", "unlock", "vault"), `did you mean "Vaults"?`)
		harness.Equal(t, "the hint for the beginning of a key", toolHint("narrow", "Zk3v9", "vault"), toolHint("narrow", "Zk3v8", "vault"))
	})
}

func TestTheToolTakesAUniqueBeginningOfAnIDAndTheAPIOnlyAWholeOne(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		for _, id := range []string{"0f3c9a-1", "0f3d", "0f3d-2"} {
			s.Ingest.PushSample(t, sender, usingTool(id, "Bash", january(1, 0)))
		}
		usageOf(t, s.Query.Client, sender)
		searchAll(t, s.Query.Client, sender, "tidy")
		for _, command := range []string{"view ID", "prompt ID reply", "verify ID --json", "usage --conversation ID", "search tidy --conversation ID", "export --conversation ID --out " + harness.TempDir(t)} {
			line := func(id string) []string {
				return append(strings.Fields(strings.Replace(command, " ID", " "+id, 1)), "--url", s.Query.URL, "--service", sender.Service)
			}
			short := suite.Parley(t, line("0f3c")...)
			harness.Equal(t, command, short.Stdout, cliOK(t, line("0f3c9a-1")...))
			wantWords(t, command, short.Stderr, "0f3c is conversation 0f3c9a-1")
			cliFails(t, line("0f3"), "several conversations", "0f3c9a-1", "0f3d-2")
		}
		var doc struct{ Conversation string }
		harness.Check(t, json.Unmarshal([]byte(cliOK(t, "view", "0f3d", "--json", "--url", s.Query.URL, "--service", sender.Service)), &doc))
		harness.Equal(t, "the conversation whose whole id begins another", doc.Conversation, "0f3d")
		cliFails(t, []string{"view", "0f*", "--url", s.Query.URL, "--service", sender.Service}, "no conversation")

		s.Query.Get(t, "/api/v1/conversations/0f3c/view"+senderQuery(sender)).Problem(t, http.StatusNotFound)
		wantWords(t, "usage", s.Query.Get(t, "/api/v1/usage"+senderQuery(sender, "conversation", "0f3c")).Text(), `"rows":[]`, "as its whole id")
		harness.Equal(t, "a prefix that is not text", s.Query.Get(t, "/api/v1/conversations?idPrefix=%ff").Want(t, http.StatusOK).Text(), `{"conversations":[],"next_cursor":null}`+"\n")
	})
}

func TestARetentionWithoutAClearUnitRemovesNothing(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		s.Ingest.Push(t, sender, harness.Talk("c", "hello").Files()...)
		for _, line := range [][]string{
			slices.Concat([]string{"parley", "sweep", "--service", sender.Service}, s.Store.Args()),
			slices.Concat([]string{"parley"}, upArgs(harness.NewStore(t, harness.SQLite))),
			slices.Concat([]string{"parley-query", "--http-addr", "127.0.0.1:0"}, s.Store.Args()),
		} {
			for idle, cause := range map[string]string{"0.001": "needs a unit", "0.0001m": "minutes or months", "1ms": "milliseconds or months"} {
				for _, cmd := range []*exec.Cmd{
					suite.Command(t, line[0], append(line[1:], "--delete-after", idle)...),
					suite.WithEnv("PARLEY_DELETE_AFTER="+idle).Command(t, line[0], line[1:]...),
					suite.WithEnv("PARLEY_CONFIG="+harness.TempFile(t, "parley.yaml", "coldAfter: "+idle)).Command(t, line[0], line[1:]...),
				} {
					r := harness.Run(t, cmd)
					harness.Equal(t, "the exit status of "+cmd.String(), r.Exit, 2)
					wantWords(t, cmd.String(), r.Stderr, cause)
				}
			}
		}
		s.Query.Verified(t, sender, "c")
	})
}

func TestAMisspeltVariableIsRefusedAndAnotherProgramsIsNot(t *testing.T) {
	t.Parallel()
	programs := [][]string{{"parley-ingest"}, {"parley-query"}, {"parley", "sweep"}}
	variablesOf := func(lines ...[]string) (names []string) {
		for _, line := range lines {
			help := harness.Run(t, suite.Command(t, line[0], append(line[1:], "--help")...))
			for _, flag := range captured(`(?m)^ +(?:-\w, )?--([a-z][a-z-]*)`, help.Stdout, help.Stderr) {
				names = append(names, config.Variable(flag))
			}
		}
		return names
	}
	all := variablesOf(slices.Concat(programs, [][]string{{"parley", "push"}, {"parley", "copy"}, {"parley", "check"}, {"parley", "list"}})...)
	// Kubernetes sets these for a Service.
	for _, service := range []string{"PARLEY", "PARLEY_INGEST", "PARLEY_QUERY"} {
		all = append(all, service+"_PORT", service+"_SERVICE_HOST", service+"_SERVICE_PORT")
	}
	for i, typo := range []string{"PARLEY_TOKEN_FILE", "parley_hide", "PARLEY_DRY_RUNN"} {
		line, own, env := programs[i], variablesOf(programs[i]), []string{typo + "=x"}
		for _, name := range all {
			if !slices.Contains(own, name) {
				env = append(env, name+"=x")
			}
		}
		r := harness.Run(t, suite.WithEnv(env...).Command(t, line[0], line[1:]...))
		harness.Equal(t, "what "+line[0]+" refuses", captured(`unknown variable (\w+)`, r.Stderr), []string{typo})
	}
}

func TestUpAppliesItsRetention(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		store := harness.NewStore(t, kind)
		dry := startUp(t, store, "--demo", "--delete-after", "0.001s", "--config", harness.TempFile(t, "parley.yaml", "dryRun: true"))
		dry.AwaitLog(t, "would remove conversation")
		harness.Equal(t, "conversations after a dry run", len(cliList(t, "--url", dry.url)), 4)
		dry.Stop(t)

		up := startUp(t, store, "--delete-after", "0.001s")
		empty := func() bool { return len(cliList(t, "--url", up.url)) == 0 }
		up.Await(t, "the first sweep", empty)
		cliOK(t, "push", cliRoot(t, sample.Chain(sample.Options{ID: "later"}, 1, 0)), "--endpoint", up.otlp)
		up.Await(t, "a later sweep", empty)
		up.Stop(t)
	})
}
