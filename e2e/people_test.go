package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

func TestThePeopleFileNamesAndFiltersAsItIsNow(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		for _, instance := range []string{"ann@desk", "ann@laptop", "bob@desk", "ci"} {
			sender.Instance = instance
			s.Ingest.Push(t, sender, harness.Talk(sender.Service+instance, "rotate the ledger").Files()...)
		}
		const first = "people:\n- {name: ann@example.com, team: Zürich, instances: [ann@*]}\n- {name: bob@example.com, team: search, instances: [bob@*]}"
		file := harness.TempFile(t, "people.yaml", first)
		query := suite.Query(t, s.Store, "--people-file", file)
		want := func(filter, rows, hint string) {
			t.Helper()
			for _, route := range []string{"/api/v1/conversations?", "/api/v1/search?q=ledger&"} {
				var answer struct {
					Conversations, Hits []struct{ Instance, Person, Team string }
					Behind              bool
					Hint                string
				}
				harness.Eventually(t, "the index", func() bool {
					answer.Conversations, answer.Hits, answer.Hint = nil, nil, ""
					query.Get(t, route+"service="+strings.ReplaceAll(sender.Service, " ", "+")+filter).Want(t, http.StatusOK).Decode(t, &answer)
					return !answer.Behind
				})
				var got []string
				for _, row := range append(answer.Conversations, answer.Hits...) {
					got = append(got, fmt.Sprint(row))
				}
				slices.Sort(got)
				harness.Equal(t, route+filter, strings.Join(got, "")+answer.Hint, rows+hint)
			}
		}
		const ann, bob = "{ann@desk ann@example.com Zürich}{ann@laptop ann@example.com Zürich}", "{bob@desk bob@example.com search}"
		want("", ann+bob+"{ci ci }", "")
		want("&person=Ann@Example.com", ann, "")
		want("&team=ZU%CC%88RICH", ann, "")
		want("&person=ci", "{ci ci }", "")
		want("&team=search&person=ann@example.com", "", "")
		want("&team=serch", "", `no sender is of the team "serch"; did you mean "search"?`)

		harness.Check(t, os.WriteFile(file, []byte(strings.Replace(first, "Zürich", "search", 1)), 0o600))
		moved := strings.ReplaceAll(ann, "Zürich", "search") + bob
		want("&team=search", moved, "")
		harness.Check(t, os.WriteFile(file, []byte(first+"\n- {"), 0o600))
		want("&team=search", moved, "")
		harness.Equal(t, "broken", query.Metric(t, "parley_file_broken", "file=people"), 1)
	})
}

// lastAuditLine gives the outcome and Parley's own fields.
func lastAuditLine(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	harness.Check(t, err)
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	var line struct {
		Event  struct{ Action, Outcome string }
		User   struct{ Name string }
		Parley json.RawMessage
	}
	harness.Check(t, json.Unmarshal([]byte(lines[len(lines)-1]), &line))
	return fmt.Sprintf("%s %s %s %s", line.User.Name, line.Event.Action, line.Event.Outcome, line.Parley)
}

func TestNothingIsServedThatTheAuditLogLacks(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "logs")
	harness.Check(t, os.Mkdir(directory, 0o700))
	log := filepath.Join(directory, "audit.log")
	tokens := harness.TempFile(t, "tokens.yaml", `tokens:
  - {name: all, secret: all-secret, can: [push, read], instances: [i]}
  - {name: old, secret: old-secret, can: [push], expires: 2020-01-01}`)
	s := suite.Stack(t, onAnyStore(t).Store, "--tokens-file", tokens, "--audit-log", log)
	sender := harness.NewSender()
	sender.Instance = "i"
	ingest, query := s.Ingest.Presenting("Authentication", "all-secret"), s.Query.WithToken("all-secret")
	ingest.Push(t, sender, append(harness.Talk("front", "hi").Files(), harness.Talk("behind", "hi").Files()...)...)
	named := fmt.Sprintf(`"service":%q,"instance":"i"`, sender.Service)

	// The route takes any session under any conversation's name.
	query.Files(t, sender, "front", "behind", 1)
	harness.Equal(t, "a read", lastAuditLine(t, log), `all files success {"credential":"token","revealed":false,"asked":[{`+named+`,"conversation":"front","session":"behind"}],`+
		`"disclosed":[{"as":"files",`+named+`,"conversations":["behind","front"],"sessions":["behind","front"]}]}`)

	s.Ingest.Presenting("Authentication", "old-secret").Send(t.Context(), harness.Transport{GRPC: true}, sender.Logs(harness.Talk("late", "hi").Files()...))
	harness.Equal(t, "a push", lastAuditLine(t, log), `old push failure {"credential":"token","revealed":false,"asked":[{`+named+`}]}`)

	small := suite.Query(t, s.Store, "--audit-log", log, "--max-view-bytes", "1KiB")
	condition := fmt.Sprintf(`(condition: {service: {serviceName: %q}, conversation: "front"})`, sender.Service)
	wantGraphError(t, small.TryGraphQL(t, `{ getConversationView`+condition+` { yaml } }`, nil))
	harness.Equal(t, "a field that fails after its conversation is found", lastAuditLine(t, log),
		fmt.Sprintf(`anonymous graphql failure {"credential":"none","revealed":false,"asked":[{"service":%q,"conversation":"front"}]}`, sender.Service))

	harness.Check(t, os.RemoveAll(directory))
	for _, path := range []string{sender.ViewPath("front"), sender.FilesPath("front", "front", 1), "/api/v1/conversations"} {
		harness.Equal(t, path, query.Get(t, path).Problem(t, http.StatusServiceUnavailable), "the audit log cannot be written, so nothing is served")
	}
	query.TryGraphQL(t, `{ listServices { name } }`, nil).Want(t, http.StatusServiceUnavailable)
	harness.Equal(t, "failures", s.Query.Metric(t, "parley_audit_failures_total"), 4)
	harness.Check(t, os.Mkdir(directory, 0o700))
	query.Verified(t, sender, "front")
}
