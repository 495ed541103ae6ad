package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

func TestSendersShowsWhoIsRefusedWithinTheReadersScope(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, shared *harness.Stack) {
		laptop, files := harness.NewSender().As("dev@laptop"), harness.Talk("c", "hi").Files()
		s := suite.Stack(t, shared.Store, "--tokens-file", harness.TempFile(t, "tokens.yaml", `tokens:
  - {name: laptops, secret: push-secret, can: [push], instances: ["dev@*"]}
  - {name: admin, secret: wide-secret, can: [read]}
  - {name: ci, secret: narrow-secret, can: [read], instances: ["ci@*"]}`))
		push := func(secret string, via harness.Transport, sender harness.Sender) bool {
			return s.Ingest.Presenting("Authentication", secret).Send(t.Context(), via, sender.Logs(files...)).Stored()
		}
		senders := func(secret string) string {
			return cliOK(t, ofService("senders", s.Query, laptop, "--token", secret)...)
		}
		wantRow := func(table, row string) {
			t.Helper()
			if !regexp.MustCompile(row).MatchString(table) || strings.Contains(table, "-secret") {
				t.Errorf("want %s and no secret in\n%s", row, table)
			}
		}

		harness.Equal(t, "stored", push("push-secret", harness.Transport{}, laptop), true)
		push("revoked-secret", harness.Transport{GRPC: true}, laptop)
		push("revoked-secret", harness.Transport{}, laptop.As("revoked-secret"))
		for i := range 22 {
			push("", harness.Transport{JSON: true}, laptop.As(fmt.Sprint("stranger-", i)))
		}
		push("", harness.Transport{}, laptop.As("x\x1b[2J\nforged\u202e"))
		push("push-secret", harness.Transport{}, laptop.As("ci@runner"))
		var list struct {
			Senders []struct {
				Rejected int `json:"rejection_count"`
			}
			Unlisted int
		}
		harness.Eventually(t, "the refusals", func() bool {
			answer := s.Query.WithToken("wide-secret").Get(t, "/api/v1/senders?service="+laptop.Service).Want(t, http.StatusOK)
			answer.Decode(t, &list)
			return list.Unlisted == 3 && strings.Contains(answer.Text(), "ci@runner")
		})
		harness.Equal(t, "senders, and the first one's rejected files", []int{len(list.Senders), list.Senders[0].Rejected}, []int{22, 0})

		table := senders("wide-secret")
		wantRow(table, `dev@laptop +\S+ \S+ +(<1m|\d+m \d+s) +REFUSED`)
		wantRow(table, `ci@runner +- +- +REFUSED`)
		wantWords(t, "the causes", table, "unauthenticated: the token is not known (name not verified)", `forbidden: the scope of the token "laptops" lacks`)
		wantWords(t, "a stranger's name", table, `x\u001b[2J`)
		harness.Equal(t, "its control characters", regexp.MustCompile("\x1b|\nforged|\u202e").FindString(table), "")
		narrow := senders("narrow-secret")
		wantRow(narrow, "ci@runner")
		harness.Equal(t, "beyond the scope", regexp.MustCompile("dev@|stranger").FindString(narrow), "")

		push("push-secret", harness.Transport{}, laptop)
		wantRow(senders("wide-secret"), `dev@laptop .* stored`)
	})
}

// wantRefusalsBeside needs an upgraded store to keep a refusal while the earlier release writes and reads rejections.
func wantRefusalsBeside(t *testing.T, before *harness.Stack, in *harness.Ingest, q *harness.Query) {
	t.Helper()
	senders := func(q *harness.Query) string { return q.Get(t, "/api/v1/senders").Want(t, http.StatusOK).Text() }
	in.Post(t, "/v1/logs", "text/plain", nil)
	harness.Eventually(t, "the refusal", func() bool { return strings.Contains(senders(q), `"refusals"`) })
	before.Ingest.Send(t.Context(), harness.Transport{}, harness.NewSender().Logs(harness.Talk("c", "hi").Data[0].With("asz.lines", 99)))
	for _, pod := range []*harness.Query{q, before.Query} {
		wantWords(t, "the senders", senders(pod), `"reason":"unsupported"`, `"reason":"lines"`)
	}
}
