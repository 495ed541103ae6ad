package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
	"parley/shared/secrets/secretstest"
	"parley/shared/store"
)

// cliFind searches for a value, which must show in none of the output.
func cliFind(t *testing.T, value string, wantExit int, args ...string) harness.Result {
	t.Helper()
	cmd := suite.Command(t, "parley", append([]string{"secrets", "--find", "-"}, args...)...)
	cmd.Stdin = strings.NewReader(value + "\r\n")
	r := harness.Run(t, cmd)
	if r.Exit != wantExit || strings.Contains(r.Stdout+r.Stderr, value) {
		t.Fatalf("want exit %d and no value, got %+v", wantExit, r)
	}
	return r
}

func TestFindReadsEveryStoredByteAndSaysWhatItCouldNot(t *testing.T) {
	suite.OnEachBulkStore(t, func(t *testing.T, s *harness.Stack) {
		const value = "plum/Orchard 4471"
		sender := harness.NewSender()
		other := harness.Sender{Service: sender.Service + "-2", Instance: "ci"}
		tokens := harness.TempFile(t, "tokens.yaml", fmt.Sprintf(`tokens: [{name: a, secret: sees, can: [reveal], services: ["%s*"]}, {name: b, secret: reads, can: [read]}]`, sender.Service))
		through := []string{"--url", suite.Query(t, s.Store, "--tokens-file", tokens).URL, "--token", "sees"}

		said, fork, encoded, clean := harness.Talk("said", "hello", "?key="+url.QueryEscape(value)), harness.NewChain("fork"), harness.NewChain("encoded"), harness.Talk("clean", "hello")
		fork.Session = "said"
		encoded.Land(fmt.Sprintf(`{"parts":[{"k":"unknown","encoding":"base64","data":%q}]}`, base64.StdEncoding.EncodeToString([]byte("x"+value))))
		s.Ingest.Push(t, sender, slices.Concat(said.Files(), clean.Files(), harness.Talk("copied", "first").Files(), []harness.File{
			fork.Round(), encoded.Data[0], harness.DataFile("damaged", 1, []byte("no header: "+value)),
			unread("judged", "judgments/"+value+".txt", "sj/1", value), harness.RoundFile("round", 1, []byte(value)),
		})...)
		s.Ingest.Push(t, sender, harness.NewChain("copied").Say(value))
		s.Ingest.Push(t, other, harness.Talk("far", value).Files()...)

		var report struct {
			Files  int
			Places []struct {
				Conversation, Session, In string
				Seq, Row                  int
				Later                     bool `json:"later_copy"`
			}
		}
		harness.Check(t, json.Unmarshal([]byte(cliFind(t, value, 3, append(through, "--json")...).Stdout), &report))
		var places []string
		for _, p := range report.Places {
			places = append(places, fmt.Sprint(p))
		}
		slices.Sort(places)
		harness.Equal(t, "places", places, []string{
			"{ damaged file 1 0 false}", "{ encoded record 1 1 false}", "{ judged file 0 0 false}", "{copied copied record 1 1 true}",
			"{far far record 1 1 false}", "{fork said record 2 1 false}", "{round  round 0 0 false}", "{said said record 2 1 false}",
		})
		harness.Equal(t, "files read", report.Files, s.Store.CountFiles(t, sender.Service)+s.Store.CountFiles(t, other.Service))
		wantWords(t, "the places", cliFind(t, value, 3, through...).Stdout, "--conversation said\n", "/?conversation=said&instance=dev%40laptop&row=1&seq=2&", "parley export --service")

		wantWords(t, "a clean conversation", cliFind(t, value, 0, append(through, "--conversation", "clea")...).Stderr, "Not found in 2 files")
		wantWords(t, "a typo", cliFind(t, value, 1, append(through, "--instance", "cj")...).Stderr, "nothing was read")
		wantWords(t, "a reader", cliFind(t, value, 1, append(through, "--token", "reads", "--service", sender.Service)...).Stderr, "can: [reveal]")
		cliFind(t, "another value", 0, through...)
		s.Store.Corrupt(t, sender.Service, store.SessionData, "clean", 1)
		wantWords(t, "a corrupt file", cliFind(t, "another value", 1, through...).Stderr, "Not read:", "session clean", "incomplete")
	})
}

func TestTheToolListsMasksAndRevealsAKey(t *testing.T) {
	t.Parallel()
	key, own := secretstest.GitHub("tool"), "acme_"+secretstest.Random("tool", 20)
	fingerprint := harness.Digest([]byte(key))[:16]
	tokens := harness.TempFile(t, "tokens.yaml", `tokens: [{name: a, secret: sees, can: [reveal]}, {name: b, secret: reads, can: [push, read]}]`)
	rules := harness.TempFile(t, "rules.yaml", `rules: [{name: acme, pattern: 'acme_\w{20}'}]`)
	up := startUp(t, harness.NewStore(t, harness.SQLite), "--tokens-file", tokens, "--secret-rules", rules)
	as := func(token string, args ...string) []string { return append(args, "--url", up.url, "--token", token) }

	w := sample.New(sample.Options{ID: "leak", Title: "Use " + key, Bodies: sample.JoinedBodies})
	w.Input("deploy with " + key + " and " + own)
	w.Reply("done")
	w.Commit()
	cliOK(t, "push", cliRoot(t, w.Finish()), "--endpoint", up.otlp, "--token", "reads")
	harness.Eventually(t, "the indexer", func() bool { return strings.Contains(cliOK(t, as("reads", "secrets", "--json")...), `"behind": false`) })
	wantWords(t, "the list", cliOK(t, as("reads", "secrets")...), fingerprint+"  github-pat", "acme", "leak")
	places := cliOK(t, as("reads", "secrets", strings.ToUpper(fingerprint[:4]))...)
	wantWords(t, "the places", places, "--conversation leak\n", "message", up.url+"/?conversation=leak&")
	harness.Equal(t, "another key among the places", strings.Contains(places, "acme"), false)

	call := regexp.MustCompile(`call/\w+`).FindString(cliOK(t, as("reads", "view", "leak")...))
	for _, read := range [][]string{{"list"}, {"view", "leak"}, {"view", "leak", "--json"}, {"prompt", "leak", call}, {"search", "deploy"}} {
		masked, revealed := suite.Parley(t, as("sees", read...)...), suite.Parley(t, as("sees", append(read, "--reveal")...)...)
		wantWords(t, read[0], masked.Stdout, "[secret: github-pat "+fingerprint[:4]+"]")
		wantWords(t, read[0]+" --reveal", revealed.Stdout, key)
		harness.Equal(t, "notes of "+read[0], []int{strings.Count(masked.Stderr, "--reveal"), strings.Count(revealed.Stderr, "--reveal")}, []int{1, 0})
		cliFails(t, as("reads", append(read, "--reveal")...), "can: [reveal]")
	}
	cliFails(t, as("reads", "export", "--service", "parley-sample", "--out", t.TempDir()), "can: [reveal]")
}

func TestFindReadsATitleThatIsInNoFile(t *testing.T) {
	const value = "plum/Orchard 4471"
	s, sender, files := onAnyStore(t), harness.NewSender(), harness.Talk("titled", "hello").Files()
	files[len(files)-1] = files[len(files)-1].With("asz.conversation.title", "use "+value)
	s.Ingest.Push(t, sender, files...)
	if r := cliFind(t, value, 3, "--url", s.Query.URL, "--service", sender.Service); !strings.Contains(r.Stdout, "title") {
		t.Errorf("got %+v", r)
	}
}

func TestTheToolNeitherPrintsAKeyNorCallsItAbsent(t *testing.T) {
	s, sender, key := onAnyStore(t), harness.NewSender(), secretstest.GitHub("tool")
	files := harness.Talk("titled", "use "+key).Files()
	files[len(files)-1] = files[len(files)-1].With("asz.conversation.title", "use "+key)
	s.Ingest.Push(t, sender, files...)
	allFindings(t, s.Query.Client, sender)
	for _, c := range []struct {
		args []string
		want string
	}{
		{ofService("search", s.Query, sender, key), "secrets --find"},
		{ofService("search", s.Query, sender, key, "--reveal"), "secrets --find"},
		{ofService("search", s.Query, sender, "[secret: github-pat 3f9a]"), "fingerprint"},
		{ofService("secrets", s.Query, sender, "--rule", "github-path"), `"github-pat"`},
		{onService("delete", s.Store, sender, "--conversation", "titled", "--yes", "--erase-wait", "0"), "use [secret: github-pat"},
	} {
		if r := suite.Parley(t, c.args...); r.Exit != 0 || !strings.Contains(r.Stdout+r.Stderr, c.want) {
			t.Errorf("%q: want %q, got %+v", c.args, c.want, r)
		}
	}
}
