package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

type madeToken struct{ Secret, Entry string }

func newToken(t *testing.T, args ...string) (made madeToken) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(cliOK(t, append([]string{"token", "new", "--json"}, args...)...)), &made))
	return made
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	harness.Check(t, err)
	return string(data)
}

func TestTheCommandsServePeopleWithTheTokensThatTheyMake(t *testing.T) {
	all, finance := newToken(t), newToken(t, "finance", "--can", "usage", "--expires", "90d")
	admin, nobody := newToken(t, "admin", "--can", "reveal"), newToken(t, "new hire", "--can", "read", "--instances", "cy@*")
	ended := newToken(t, "ended", "--expires", "2200-01-01")
	tokens := harness.TempFile(t, "tokens.yaml", strings.Join([]string{
		"tokens:", all.Entry, finance.Entry, admin.Entry, nobody.Entry, strings.Replace(ended.Entry, "2200-01-01", "2020-01-01", 1), "",
	}, "\n"))
	cliOK(t, "token", "check", tokens)
	people := harness.TempFile(t, "people.yaml", "people:\n  - {name: ann@example.com, team: payments, instances: ['ann@*']}\n")
	store := harness.NewStore(t, harness.SQLite)
	up := startUp(t, store, "--tokens-file", tokens, "--people-file", people)

	key := "ghp_" + strings.Repeat("aB3xY7kQ9mZ2", 3)[:30] + "Lw8Rt5"
	for _, instance := range []string{"ann@laptop", "ci-7"} {
		c := harness.Talk("talk-of-"+instance[:2], "hello "+key)
		harness.NewExporter(t, harness.NewClient(up.otlp, nil).WithToken(all.Secret), "127.0.0.1:0").Push(t, harness.Sender{Service: "s", Instance: instance}, c.Files()...)
	}
	root := cliRoot(t, sample.Demo(harness.NewChain("").Now)[0])
	push := []string{"push", root, "--endpoint", up.otlp, "--service", "s", "--instance", "ann@desk", "--token"}
	cliOK(t, append(push, all.Secret)...)
	cliFails(t, append(push, ended.Secret), "expired")

	as := func(token madeToken, line string) []string {
		return append(strings.Fields(line), "--url", up.url, "--token", token.Secret)
	}
	harness.Eventually(t, "the files to be indexed", func() bool { return !strings.Contains(suite.Parley(t, as(all, "usage")...).Stderr, "behind") })
	shows := func(token madeToken, line, pattern, absent string) {
		t.Helper()
		r := suite.Parley(t, as(token, line)...)
		if text := r.Stdout + r.Stderr; r.Exit != 0 || !regexp.MustCompile(pattern).MatchString(text) || strings.Contains(text, absent) {
			t.Errorf("%s: want %q and no %q, got %+v", line, pattern, absent, r)
		}
	}
	shows(all, "list --person ANN@example.com", `INSTANCE +PERSON(?s:.*)talk-of-an +s +ann@laptop +ann@example.com`, "ci-7")
	shows(all, "list --instance ci-7", `INSTANCE +LAST ACTIVE`, "PERSON")
	shows(all, "search hello --team payments", `s on ann@laptop \(ann@example.com\)\n`, "ci-7")
	shows(all, "search hello --person ci-7", `s on ci-7\n`, "ann@")
	shows(all, "secrets --team payments", `github-pat .* talk-of-an\n`, "2 conversations")
	shows(all, "senders --person ANN@example.com", `ann@laptop`, "ci-7")
	shows(all, "senders", `ann@laptop +ann@example.com(?s:.*)ci-7 +ci-7`, "Left out")
	shows(all, "view talk-of-an", `\nPerson +ann@example.com \(payments\), on ann@laptop\n`, "Instance")
	shows(all, "view talk-of-ci", `\nInstance +ci-7\n`, "Person")
	find := suite.Command(t, "parley", as(admin, "secrets --find -")...)
	find.Stdin = strings.NewReader(key)
	wantWords(t, "the places", harness.Run(t, find).Stdout, "from ann@laptop (ann@example.com)\n", "from ci-7\n")

	shows(finance, "usage --team payments", `sample-flaky-test`, "talk-of-ci")
	shows(finance, "usage --team sales", `No calls match`, "sample-flaky-test")
	shows(finance, "usage --by model --conversation sample-flaky-test", `example-large`, "parley:")
	auditLog := strings.TrimSuffix(strings.TrimPrefix(store.URL, "sqlite:"), ".db") + ".audit.jsonl"
	for line := range strings.Lines(readFile(t, auditLog)) {
		if strings.Contains(line, `"finance"`) && strings.Contains(line, `"failure"`) {
			t.Errorf("parley usage made a request that was refused: %s", line)
		}
	}
	for _, line := range []string{"list", "view talk-of-an", "prompt talk-of-an c", "search hello", "secrets", "senders", "verify talk-of-an", "export --service s --out " + t.TempDir()} {
		cliFails(t, as(finance, line), "finance", "cannot read")
		cliFails(t, as(ended, line), "expired")
	}
	cliFails(t, as(ended, "usage --conversation c"), "expired")

	for _, line := range []string{"list", "list --json", "list --title x", "search hello", "usage", "secrets", "senders"} {
		shows(nobody, line, `cy@\*`, "No conversations yet")
	}
	cliFails(t, as(nobody, "view talk-of-an"), "cy@*")
	wantWords(t, "the audit log", readFile(t, auditLog), "talk-of-an", `"new hire"`)
	wantWords(t, "the greeting", up.Log(), auditLog)
	if strings.Contains(up.Log(), "parley.audit\"") {
		t.Errorf("audit lines are on the terminal:\n%s", up.Log())
	}
}

func TestUpPassesOnSignOnAndLogsItsSweep(t *testing.T) {
	store, log := harness.NewStore(t, harness.SQLite), filepath.Join(harness.TempDir(t), "audit.jsonl")
	secret := strings.Repeat("hush", 8)
	// This ingest is no provider, so the provider is as good as down.
	issuer := suite.Ingest(t, store).URL
	signOn := []string{"--oidc-issuer", issuer, "--oidc-client-id", "parley", "--oidc-client-secret", secret, "--public-url", "https://parley.example.com"}
	up := harness.Start(t, suite.Command(t, "parley", upArgs(store, slices.Concat(signOn, []string{"--audit-log", log, "--delete-after", "30d", "--log-level", "debug"})...)...))
	up.AwaitLog(t, "Removed 0 conversations")
	wantWords(t, "the greeting", up.Log(), "https://parley.example.com/\n", "nobody can read until")
	url := regexp.MustCompile(`list --url (\S+)`).FindStringSubmatch(up.Log())[1]
	wantWords(t, "the refusal", harness.NewClient(url, nil).Get(t, "/api/v1/conversations").Want(t, http.StatusUnauthorized).Text(), "https://parley.example.com/auth/login")
	up.Await(t, "to log its sweep", func() bool { return strings.Contains(readFile(t, log), `"action":"sweep"`) })
	wantWords(t, "the audit log", readFile(t, log), `"action":"list"`, "the schedule of parley up")
	if runtime.GOOS == "linux" {
		pid := regexp.MustCompile(`pid=(\d+)`).FindStringSubmatch(up.AwaitLog(t, "parley-query", "pid="))[1]
		if line := readFile(t, fmt.Sprintf("/proc/%s/cmdline", pid)); strings.Contains(line+up.Log(), secret) {
			t.Errorf("the client's secret is in the log, or in %q", line)
		}
	}

	// The refusal comes before anything listens.
	cliFails(t, upArgs(store, append(signOn, "--grpc-addr", ":0", "--allow-anonymous")...), "--grpc-addr", "anyone could push", "parley token new")
	cliFails(t, upArgs(store, "--audit-log", filepath.Join(log, "below")), "--audit-log")
}

func TestASweepWhoseReaderLeavesStillLogsItsEnd(t *testing.T) {
	s := withoutIndexer().Stack(t, harness.NewStore(t, harness.SQLite))
	sender, log := harness.NewSender(), filepath.Join(harness.TempDir(t), "audit.jsonl")
	s.Ingest.Push(t, sender, harness.Talk("idle", "hello").Files()...)
	passTime(t, s.Store.Writer(t), sender.Service, 40*oneDay)
	reader, writer, err := os.Pipe()
	harness.Check(t, err)
	defer writer.Close()
	harness.Check(t, reader.Close())
	sweep := suite.Command(t, "parley", onService("sweep", s.Store, sender, "--cold-after", "30d", "--audit-log", log)...)
	sweep.Stdout = writer
	harness.Check(t, sweep.Run())
	wantWords(t, "the audit log", readFile(t, log), `"phase":"end"`, `"as":"cold"`, `"conversations":["idle"]`)
}
