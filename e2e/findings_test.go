package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
	"parley/shared/secrets/secretstest"
	"parley/shared/store"
)

type findingList struct {
	Secrets []struct {
		Rule, Fingerprint string
		Conversations     []string
		Places            []struct {
			Instance, Conversation, In string
			Seq, Row                   int64
		}
	}
	Behind   bool
	Problems []string
}

func printOf(key string) string { return harness.Digest([]byte(key))[:16] }

func findingsNow(t *testing.T, q harness.Client, s harness.Sender, more ...string) (list findingList) {
	t.Helper()
	q.Get(t, "/api/v1/secrets"+senderQuery(s, more...)).Want(t, http.StatusOK).Decode(t, &list)
	return list
}

// allFindings is the first answer that is not behind.
func allFindings(t *testing.T, q harness.Client, s harness.Sender, more ...string) (list findingList) {
	t.Helper()
	harness.Eventually(t, "the findings to catch up", func() bool {
		list = findingsNow(t, q, s, more...)
		return !list.Behind
	})
	return list
}

// holders gives the conversations of each fingerprint.
func (l findingList) holders() map[string]string {
	all := map[string]string{}
	for _, s := range l.Secrets {
		all[s.Fingerprint] = strings.Join(s.Conversations, " ")
	}
	return all
}

func TestAFindingOpensAtItsStep(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		inResult, inDiff, inPrompt := secretstest.GitHub("result"), secretstest.AWS("diff"), secretstest.Google("prompt")
		w := sample.New(sample.Options{ID: "c", Bodies: sample.JoinedBodies, SystemPrompt: strings.Repeat("Be brief. ", 200) + inPrompt})
		w.Input("Look around.")
		first := w.Call(sample.Turn{Tools: []sample.Tool{sample.Bash("env", "TOKEN="+inResult)}})
		script := sample.Bash("./setup", "done")
		script.Changes = []sample.Change{{Path: ".env", After: "ID=" + inDiff + "\n"}}
		second := w.Call(sample.Turn{Tools: []sample.Tool{script}})
		for range 40 {
			w.Use(sample.Bash("true", "nothing"))
		}
		s.Ingest.PushSample(t, sender, w.Finish())

		got := map[string][]string{}
		for _, found := range allFindings(t, s.Query.Client, sender).Secrets {
			for _, p := range found.Places {
				var talk struct{ Node string }
				path := "/api/v1/conversations/c/talk" + senderQuery(sender, "seq", fmt.Sprint(p.Seq), "row", fmt.Sprint(p.Row))
				s.Query.Get(t, path).Want(t, http.StatusOK).Decode(t, &talk)
				got[found.Fingerprint] = append(got[found.Fingerprint], p.In+" "+talk.Node)
			}
			slices.Sort(got[found.Fingerprint])
		}
		harness.Equal(t, "the places", got, map[string][]string{
			printOf(inResult): {"request " + second.ID, "result " + first.Tools[0].ID},
			printOf(inDiff):   {"change " + second.Tools[0].ID},
			printOf(inPrompt): {"request " + first.ID},
		})

		// Where no step stands on it, the place opens as a bare record.
		bare := harness.NewChain("bare")
		bare.Kind = "journal"
		s.Ingest.Push(t, sender, bare.Say(inResult), bare.Round())
		harness.Equal(t, "the places", fmt.Sprint(allFindings(t, s.Query.Client, sender, "conversation", "bare").Secrets[0].Places), "[{"+sender.Instance+" bare message 1 1}]")
		s.Query.Get(t, "/api/v1/conversations/bare/talk"+senderQuery(sender, "seq", "1", "row", "1")).Want(t, http.StatusNotFound)
		wantWords(t, "the record", s.Query.Get(t, "/api/v1/conversations/bare/records/1/1"+senderQuery(sender)).Text(), "[secret: github-pat "+printOf(inResult)[:4]+"]")
	})
}

func TestFindingsObeyFiltersScopeAndRemoval(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender().As("")
		shared, foreign, titled := secretstest.GitHub("shared"), secretstest.AWS("foreign"), secretstest.Google("title")
		a, b, outside := harness.NewChain("a"), harness.NewChain("b"), harness.NewChain("outside")
		a.Title, b.Title, outside.Title = shared, titled, secretstest.Google("foreign title")
		b.Now = b.Now.AddDate(0, 0, 2)
		s.Ingest.Push(t, sender.As("team-a"), a.Say(shared), a.Round())
		s.Ingest.Push(t, sender.As("team-b"), b.Say(shared), b.Round(), harness.NewChain("roundless").Say(shared))
		s.Ingest.Push(t, sender.As("outsider"), outside.Say(shared+" "+foreign), outside.Round())
		tokens := fmt.Sprintf(`tokens: [{name: team, secret: team-secret, can: [read], services: [%q], instances: ["team-*"]}]`, sender.Service)
		scoped := suite.Query(t, s.Store, "--tokens-file", harness.TempFile(t, "tokens.yaml", tokens))
		team := scoped.WithToken("team-secret")

		harness.Equal(t, "keys for anyone", len(allFindings(t, s.Query.Client, sender).Secrets), 4)
		want := func(holders map[string]string, filter ...string) {
			t.Helper()
			list := allFindings(t, team, sender, filter...)
			harness.Equal(t, fmt.Sprint("the findings of ", filter), list.holders(), holders)
			harness.Equal(t, "problems", list.Problems, nil)
		}
		want(map[string]string{printOf(shared): "a b", printOf(titled): "b"})
		want(map[string]string{printOf(shared): "a"}, "conversation", "a", "conversation", "outside")
		want(map[string]string{printOf(shared): "a"}, "to", "2026-01-02")
		want(map[string]string{printOf(titled): "b"}, "rule", "gcp-api-key")
		want(map[string]string{}, "fingerprint", printOf(foreign))
		for _, digits := range []int{3, 4, 16} {
			want(map[string]string{printOf(shared): "a b"}, "fingerprint", strings.ToUpper(printOf(shared)[:digits]))
		}
		harness.Equal(t, "the places", fmt.Sprint(allFindings(t, team, sender, "rule", "github-pat").Secrets[0].Places),
			"[{team-b b message 1 1} {team-b  message 1 1} {team-a a message 1 1}]")
		if detail := team.Get(t, "/api/v1/secrets?fingerprint="+shared).Problem(t, http.StatusBadRequest); strings.Contains(detail, shared) {
			t.Errorf("the refusal repeats the key: %s", detail)
		}
		scoped.AwaitLog(t, `"action":"secrets"`, `"user":{"name":"team"}`)

		// A mark hides the rows before any is deleted.
		key := store.HeadKey{Sender: store.Sender{Service: sender.Service, Instance: "team-b"}, Conversation: "b"}
		_, err := store.UpdateHeads(t.Context(), s.Store.Writer(t), []store.HeadKey{key}, func(h *store.Head) bool {
			h.Removal = store.Deleted
			return true
		})
		harness.Check(t, err)
		want(map[string]string{printOf(shared): "a"})
	})
}

func TestChangedRulesApplyToThePastAndAKeyCountsOnce(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		const badge = "badge-123456"
		st, sender, key := harness.NewStore(t, kind), harness.NewSender(), secretstest.GitHub("counted")
		off := suite.Ingest(t, st, "--secrets", "off")
		off.Push(t, sender, harness.Talk("a", key, key+" "+badge).Files()...)
		ours, theirs := harness.TempFile(t, "rules.yaml", "rules: []"), harness.TempFile(t, "rules.yaml", "rules: []")
		q := suite.Query(t, st, "--secret-rules", ours)
		await := func(holders map[string]string, problem string) {
			t.Helper()
			q.Await(t, fmt.Sprintf("to list %v, and say %q", holders, problem), func() bool {
				list := findingsNow(t, q.Client, sender)
				problems := strings.Join(list.Problems, "\n")
				return !list.Behind && strings.Contains(problems, problem) && (problem == "") == (problems == "") && fmt.Sprint(list.holders()) == fmt.Sprint(holders)
			})
		}
		await(nil, "parley-ingest runs with --secrets off")
		off.Stop(t)

		in := suite.Ingest(t, st, "--secret-rules", theirs)
		await(map[string]string{printOf(key): "a"}, "")
		in.Push(t, sender, harness.Talk("b", key).Files()...)
		await(map[string]string{printOf(key): "a b"}, "")
		harness.Equal(t, "keys found", in.Metric(t, "parley_secrets_found_total"), 1)
		in.AwaitLog(t, "found a new secret", "github-pat", printOf(key), sender.Service)

		changed := []byte("rules: [{name: badge, pattern: 'badge-[0-9]{6}'}]\nexceptions: [{fingerprint: '" + printOf(key) + "'}]")
		harness.Check(t, os.WriteFile(ours, changed, 0o600))
		await(nil, "give both services the same")
		harness.Check(t, os.WriteFile(theirs, changed, 0o600))
		await(map[string]string{printOf(badge): "a"}, "")
		harness.Equal(t, "keys found", in.Metric(t, "parley_secrets_found_total"), 2)
		if log := in.Log() + q.Log(); strings.Contains(log, key) {
			t.Errorf("a log has the key:\n%s", log)
		}
		wantWords(t, "the problems", fmt.Sprint(findingsNow(t, suite.Query(t, st, "--secrets", "off").Client, sender).Problems), "parley-query runs with --secrets off")
	})
}
