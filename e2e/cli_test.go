package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

// cliRoot writes conversations as a storage root.
func cliRoot(t *testing.T, conversations ...*sample.Conversation) string {
	dir := harness.TempDir(t)
	root, err := os.OpenRoot(dir)
	harness.Check(t, err)
	defer root.Close()
	for _, c := range conversations {
		for _, f := range c.Files() {
			harness.Check(t, root.MkdirAll(filepath.Dir(f.Name), 0o700))
			harness.Check(t, root.WriteFile(f.Name, f.Body, 0o600))
		}
	}
	return dir
}

// cliOK needs a command to succeed, and returns its output.
func cliOK(t *testing.T, args ...string) string {
	t.Helper()
	r := suite.Parley(t, args...)
	if r.Exit != 0 {
		t.Fatalf("parley %q: %+v", args, r)
	}
	return r.Stdout
}

// cliFails needs a command to fail with all these words.
func cliFails(t *testing.T, args []string, words ...string) {
	t.Helper()
	r := suite.Parley(t, args...)
	if r.Exit != 1 || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(r.Stderr, w) }) {
		t.Fatalf("parley %q: got %+v, want exit 1 and %q", args, r, words)
	}
}

type cliRow struct {
	Service, Instance, Conversation string
	Round, From, To                 int64
}

func cliList(t *testing.T, args ...string) (rows []cliRow) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(cliOK(t, append([]string{"list", "--json"}, args...)...)), &rows))
	return rows
}

func TestAPushedRootIsListedViewedAndPrompted(t *testing.T) {
	const id = "team/a b#1?x%2F"
	w := sample.New(sample.Options{ID: id, Title: "Rename the package", Bodies: sample.JoinedBodies})
	w.Input("rename it")
	w.Use(sample.Bash("git mv a b", "moved"))
	w.Commit()
	call := w.Call(sample.Turn{ID: "msg_1", Text: "It is renamed."})
	w.Capture(false)
	uncaptured := w.Reply("Anything else?")
	root := cliRoot(t, w.Finish())

	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		for _, endpoint := range []string{s.Ingest.URL, s.Ingest.GRPCAddr} {
			cliOK(t, "push", root, "--endpoint", endpoint, "--service", sender.Service, "--instance", sender.Instance)
		}
		where := []string{"--url", s.Query.URL, "--service", sender.Service}
		read := func(args ...string) string { return cliOK(t, slices.Concat(args, where)...) }

		if rows := cliList(t, where...); len(rows) != 1 || rows[0].Conversation != id || rows[0].Instance != sender.Instance || rows[0].Round != 2 {
			t.Errorf("listed %+v", rows)
		}
		if text := read("list") + read("view", id); !regexp.MustCompile(`(?s)TITLE.*Rename the package.*verified.*rename it.*git mv a b.*call/msg_1.*It is renamed`).MatchString(text) {
			t.Errorf("the table and the transcript are:\n%s", text)
		}
		document := s.Query.Verified(t, sender, id).JSON
		harness.Equal(t, "view --json", read("view", id, "--json"), string(document))
		harness.Equal(t, "view --yaml", harness.YAMLOutline(t, []byte(read("view", id, "--yaml"))), harness.JSONOutline(t, document))

		harness.Equal(t, "request", read("prompt", id, call.ID), string(call.Request.Bytes))
		harness.Equal(t, "response", read("prompt", id, "msg_1", "--response"), string(call.Response.Bytes))
		cliFails(t, append([]string{"prompt", id, uncaptured.ID}, where...), "no request was captured")
		cliFails(t, append([]string{"prompt", id, call.Talk}, where...), "no model call")
	})
}

func TestAServiceIsNeededOnlyWhereAnIDIsAmbiguous(t *testing.T) {
	s := suite.Shared(t, harness.SQLite)
	first, second := harness.NewSender(), harness.NewSender()
	id := "held by " + first.Service
	view := []string{"view", id, "--url", s.Query.URL}
	cliFails(t, view, "no conversation "+id, "parley list")

	s.Ingest.Push(t, first, harness.Talk(id, "one").Files()...)
	s.Ingest.Push(t, first.As("another"), harness.Talk(id, "one").Files()...)
	cliOK(t, view...)

	s.Ingest.Push(t, second, harness.Talk(id, "two").Files()...)
	cliFails(t, view, "--service", first.Service, second.Service)
	if text := cliOK(t, append(view, "--service", second.Service)...); !strings.Contains(text, "  two\n") {
		t.Error(text)
	}
}

func TestListShowsEveryConversationHoweverManyAndOld(t *testing.T) {
	const many = 1003
	s, sender := suite.Shared(t, harness.SQLite), harness.NewSender()
	var files []harness.File
	for i := range many {
		c := harness.NewChain(strconv.Itoa(i))
		c.Now = c.Now.AddDate(-5, 0, 0)
		c.Say("hello")
		files = append(files, c.Round())
	}
	s.Ingest.Push(t, sender, files...)
	where := []string{"--url", s.Query.URL, "--service", sender.Service}
	harness.Equal(t, "all rows", len(cliList(t, where...)), many)
	harness.Equal(t, "rows under --limit", len(cliList(t, append(where, "--limit", "1001")...)), 1001)
	harness.Equal(t, "recent rows", cliList(t, append(where, "--since", "30d")...), []cliRow{})
}

func TestPushNamesEveryRejectedFileAndStoresTheRest(t *testing.T) {
	s := suite.Shared(t, harness.SQLite)
	ingest := suite.Ingest(t, s.Store, "--max-file-bytes", "4KiB", "--max-request-records", "200")
	w := sample.New(sample.Options{ID: "oversize"})
	for range 150 {
		w.Input(strings.Repeat("x", 5000))
		w.Commit()
	}
	oversize := w.Finish()
	root := cliRoot(t, oversize, sample.Chain(sample.Options{ID: "small"}, 2, 0))
	words := []string{"150 of 303 files rejected", "maxFileBytes"}
	for _, r := range oversize.Rounds {
		words = append(words, r.Data[0].Name)
	}
	for _, endpoint := range []string{ingest.URL, ingest.GRPCAddr} {
		sender := harness.NewSender()
		cliFails(t, []string{"push", root, "--endpoint", endpoint, "--service", sender.Service, "--instance", sender.Instance}, words...)
		s.Query.Verified(t, sender, "small")
	}
}

func TestPushWaitsForIngestToStart(t *testing.T) {
	s, sender := suite.Shared(t, harness.SQLite), harness.NewSender()
	gone := suite.Ingest(t, s.Store)
	gone.Stop(t)
	root := cliRoot(t, sample.Chain(sample.Options{ID: "c"}, 1, 0))
	push := harness.Start(t, suite.Command(t, "parley", "push", root, "--endpoint", gone.GRPCAddr, "--retry-for", "2m", "--service", sender.Service, "--instance", sender.Instance))
	push.AwaitLog(t, "Retrying")
	suite.Ingest(t, s.Store, "--grpc-addr", gone.GRPCAddr)
	harness.Equal(t, "exit status", push.Wait(t), 0)
	s.Query.Verified(t, sender, "c")
}

func upArgs(store harness.Store, more ...string) []string {
	const free = "127.0.0.1:0"
	return slices.Concat([]string{"up", "--http-addr", free, "--ingest-http-addr", free, "--grpc-addr", free}, store.Args(), more)
}

// running is a parley up that has said where it listens.
type running struct {
	*harness.Process
	url, otlp string
}

func startUp(t *testing.T, store harness.Store, args ...string) running {
	up := harness.Start(t, suite.WithEnv("XDG_STATE_HOME="+harness.TempDir(t)).Command(t, "parley", upArgs(store, args...)...))
	address := func(label string) string {
		words := strings.Fields(up.AwaitLog(t, label))
		return strings.TrimSuffix(words[len(words)-1], "/")
	}
	return running{up, address("Web page"), address("OTLP over HTTP")}
}

// listening reports whether either service takes connections.
func (r running) listening() bool {
	return slices.ContainsFunc([]string{r.url, r.otlp}, func(url string) bool {
		conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
		return err == nil && conn.Close() == nil
	})
}

func TestTheDemoIsLoadedOnceHoweverOftenItRuns(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		store := harness.NewStore(t, kind)
		var lists [2][]cliRow
		for i := range lists {
			up := startUp(t, store, "--demo")
			lists[i] = cliList(t, "--url", up.url)
			api := harness.NewClient(up.url, nil)
			api.Get(t, "/").Want(t, 200)
			var me map[string]any
			api.Get(t, "/api/v1/me").Want(t, 200).Decode(t, &me)
			harness.Equal(t, "where the page says to push", me["push_url"], any(up.otlp))
			for _, row := range lists[i] {
				api.Verified(t, harness.Sender{Service: row.Service, Instance: row.Instance}, row.Conversation)
			}
			harness.Check(t, syscall.Kill(up.PID(), syscall.SIGINT))
			harness.Equal(t, "exit status", up.Wait(t), 0)
			harness.Equal(t, "listening afterwards", up.listening(), false)
		}
		harness.Equal(t, "samples", len(lists[0]), 4)
		harness.Equal(t, "the second run's list", lists[1], lists[0])
	})
}

func TestTheDemoHasPricesOfItsOwnUnlessItIsGivenSome(t *testing.T) {
	store := harness.NewStore(t, harness.SQLite)
	unpriced := func(args ...string) []string {
		api := harness.NewClient(startUp(t, store, append(args, "--demo")...).url, nil)
		var usage struct {
			Total  struct{ Unpriced []string }
			Behind bool
		}
		harness.Eventually(t, "the samples to be indexed", func() bool {
			api.Get(t, "/api/v1/usage?groupBy=model").Want(t, 200).Decode(t, &usage)
			return !usage.Behind
		})
		return usage.Total.Unpriced
	}
	harness.Equal(t, "unpriced models", unpriced(), []string{})
	own := harness.TempFile(t, "prices.yaml", "prices: [{model: example-large, in: 1, out: 1, cacheRead: 1, cacheWrite: 1}]")
	harness.Equal(t, "unpriced models with a file", unpriced("--prices-file", own), []string{"example-small"})
}

func TestAnInterruptedDemoIsFinishedForItsOwnTime(t *testing.T) {
	store := harness.NewStore(t, harness.SQLite)
	begun := sample.Demo(harness.NewChain("").Now.AddDate(0, 0, -9))[0]
	sender := harness.Sender{Service: sample.DemoService, Instance: sample.DemoInstance}
	partial := &sample.Conversation{Rounds: begun.Rounds[:1]}
	cliOK(t, "push", cliRoot(t, partial), "--endpoint", suite.Ingest(t, store).URL, "--service", sender.Service, "--instance", sender.Instance)

	up := startUp(t, store, "--demo")
	harness.Equal(t, "rounds", harness.NewClient(up.url, nil).Verified(t, sender, begun.ID).Summary.Rounds, len(begun.Rounds))
}

func TestUpEndsWithEitherService(t *testing.T) {
	for _, name := range []string{"parley-ingest", "parley-query"} {
		up := startUp(t, harness.NewStore(t, harness.SQLite), "--log-level", "debug")
		pid := regexp.MustCompile(`pid=(\d+)`).FindStringSubmatch(up.AwaitLog(t, name, "pid="))[1]
		child, err := strconv.Atoi(pid)
		harness.Check(t, err)
		harness.Check(t, syscall.Kill(child, syscall.SIGKILL))
		harness.Equal(t, "exit status", up.Wait(t), 1)
		harness.Equal(t, "listening afterwards", up.listening(), false)
		if !strings.Contains(up.Log(), name+" ended") {
			t.Errorf("the log does not say that %s ended", name)
		}
	}
}

func TestTheServicesDoNotOutliveAKilledUp(t *testing.T) {
	up := startUp(t, harness.NewStore(t, harness.SQLite))
	harness.Equal(t, "listening before", up.listening(), true)
	up.Kill()
	harness.Eventually(t, "both services to end", func() bool { return !up.listening() })
}

func TestUpSaysWhyItCannotStart(t *testing.T) {
	store := harness.NewStore(t, harness.SQLite)
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	defer busy.Close()
	cliFails(t, upArgs(store, "--ingest-http-addr", busy.Addr().String()), "already in use", busy.Addr().String(), "--ingest-http-addr")
	cliFails(t, upArgs(store, "--hide", "everything"), "parley-query", "everything")
	cliFails(t, upArgs(store, "--store", "postgres://db"), "--store must be")

	binary, err := os.ReadFile(suite.Binary(t, "parley"))
	harness.Check(t, err)
	alone := filepath.Join(harness.TempDir(t), "parley")
	harness.Check(t, os.WriteFile(alone, binary, 0o700))
	if r := harness.Run(t, exec.Command(alone, upArgs(store)...)); r.Exit != 1 || !strings.Contains(r.Stderr, "not installed beside") {
		t.Errorf("parley alone: %+v", r)
	}
}

func TestUpPassesOnTokensAndWithholding(t *testing.T) {
	tokens := harness.TempFile(t, "tokens.yaml", "tokens:\n  - {name: me, secret: open-sesame, can: [push, read]}\n")
	config := harness.TempFile(t, "parley.yaml", fmt.Sprintf("tokensFile: %q\ntoken: open-sesame\nhide: [system_prompt]\n", tokens))
	up := startUp(t, harness.NewStore(t, harness.SQLite), "--demo", "--config", config)

	cliFails(t, []string{"list", "--url", up.url}, "PARLEY_TOKEN")
	cliFails(t, []string{"push", cliRoot(t, sample.Chain(sample.Options{}, 1, 0)), "--endpoint", up.otlp}, "access denied", "PARLEY_TOKEN")
	read := []string{"--url", up.url, "--config", config}
	call := regexp.MustCompile(`call/\w+`).FindString(cliOK(t, append([]string{"view", "sample-flaky-test"}, read...)...))
	if request := cliOK(t, append([]string{"prompt", "sample-flaky-test", call}, read...)...); !strings.Contains(request, "[withheld: system_prompt]") {
		t.Errorf("the system prompt is not withheld from %.300s", request)
	}
}

func TestUpTakesEverySettingOfTheServices(t *testing.T) {
	for _, name := range []string{"parley-ingest", "parley-query"} {
		help := harness.Run(t, suite.Command(t, name, "--help")).Stdout
		flags := regexp.MustCompile(`(?m)^ {6}(--[a-z-]+)`).FindAllStringSubmatch(help, -1)
		if len(flags) == 0 {
			t.Fatalf("no flags in the help of %s", name)
		}
		for _, flag := range flags {
			if r := suite.Parley(t, "up", flag[1]+"=1", "--help"); strings.Contains(r.Stderr, "unknown flag") && flag[1] != "--version" {
				t.Errorf("%s of %s is missing from passedSettings in query/internal/cli: %s", flag[1], name, r.Stderr)
			}
		}
	}
}
