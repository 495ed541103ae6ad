package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/secrets/secretstest"
)

// workedIn is a record that names the agent's directory.
func workedIn(dir string) string {
	return fmt.Sprintf(`{"from":"runtime","flags":["injected"],"parts":[{"k":"data","data":{"type":"environment","snapshot":{"workingDirectory":%q}}}]}`, dir)
}

type projectPage struct {
	Conversations, Hits []struct{ Conversation, Project string }
	NextCursor          string `json:"next_cursor"`
	Behind              bool
	Hint                string
}

func projectsNow(t *testing.T, q harness.Client, route string, s harness.Sender, more ...string) (page projectPage) {
	t.Helper()
	q.Get(t, "/api/v1/"+route+senderQuery(s, more...)).Want(t, http.StatusOK).Decode(t, &page)
	return page
}

func TestProjectsAreShownFilteredAndRenamed(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, key := harness.NewSender(), secretstest.GitHub("project")
		for _, in := range []struct{ id, instance, src, dir string }{
			{"a", "ann.lee@mac", "-Users-ann-lee-shop/a.jsonl", ""},
			{"b", "bob@pc", "-home-bob-code-shop/b.jsonl", "/home/bob/code/shop"},
			{"c", "bob@pc", "-home-bob-webshop/c.jsonl", ""},
			{"d", "ann.lee@mac", "mock", ""},
			{"e", "ann.lee@mac", "mock", "/srv/" + key},
			{"f", "ann.lee@mac", "-srv-Shop/f.jsonl", "/srv/Shop"},
		} {
			c := harness.NewChain(in.id)
			c.Src, c.Title, sender.Instance = in.src, key, in.instance
			c.Say("rotate the ledger")
			c.Land(workedIn(in.dir))
			c.Round()
			s.Ingest.Push(t, sender, c.Files()...)
		}
		sender.Instance = ""
		file := harness.TempFile(t, "people.yaml", "projects: []")
		tokens := harness.TempFile(t, "tokens.yaml", fmt.Sprintf(`tokens:
  - {name: all, secret: all-secret, can: [read], services: [%[1]s]}
  - {name: ann, secret: ann-secret, can: [read], services: [%[1]s], instances: ["ann*"]}`, sender.Service))
		query := suite.Query(t, s.Store, "--people-file", file, "--tokens-file", tokens)
		all, ann := query.WithToken("all-secret"), query.WithToken("ann-secret")
		searchAll(t, all, sender, "ledger")

		// want follows the cursor through pages of the list and of search.
		want := func(q harness.Client, project, limit, rows, hint string) {
			t.Helper()
			for route, words := range map[string]string{"conversations": "", "search": "ledger"} {
				var got []string
				var page projectPage
				for more := true; more; more = page.NextCursor != "" {
					page = projectsNow(t, q, route, sender, "q", words, "project", project, "limit", limit, "cursor", page.NextCursor)
					for _, row := range append(page.Conversations, page.Hits...) {
						got = append(got, row.Conversation+":"+row.Project)
					}
					harness.Equal(t, "behind", page.Behind, false)
				}
				slices.Sort(got)
				said, _, _ := strings.Cut(page.Hint, "the token")
				harness.Equal(t, route+" of "+project, strings.Join(got, " ")+strings.TrimRight(said, "; "), rows+hint)
			}
		}
		masked := "[secret: github-pat " + printOf(key)[:4] + "]"
		want(all, "", "9", "a:shop b:shop c:webshop d: e:"+masked+" f:shop", "")
		want(all, "SHOP", "1", "a:shop b:shop f:shop", "")
		want(all, "(none)", "1", "d:", "")
		want(all, "webshp", "1", "", `no conversation is of the project "webshp"; did you mean "webshop"?`)
		want(ann, "webshop", "1", "", `no conversation is of the project "webshop"; did you mean "shop"?`)
		harness.Equal(t, "the rows under the key itself", len(projectsNow(t, all, "conversations", sender, "project", key).Conversations), 0)
		var services struct{ Projects []string }
		ann.Get(t, "/api/v1/services").Decode(t, &services)
		harness.Equal(t, "Ann's projects", services.Projects, []string{masked, "shop"})
		var found findingList
		all.Get(t, "/api/v1/secrets"+senderQuery(sender, "project", "webshop")).Decode(t, &found)
		harness.Equal(t, "the titles with a key", found.holders(), map[string]string{printOf(key): "c"})

		harness.Check(t, os.WriteFile(file, []byte(`projects: [{name: Store, from: ["*shop"]}]`), 0o600))
		want(all, "store", "3", "a:Store b:Store c:Store f:Store", "")
		want(all, "webshop", "1", "", `the people file makes "webshop" part of the project "Store"`)
		wantWords(t, "the list", cliOK(t, ofService("list", query, sender, "--token", "ann-secret", "--project", "store")...), "PROJECT", "Store")
		wantWords(t, "the hits", cliOK(t, ofService("search", query, sender, "--token", "ann-secret", "--project", "store", "ledger")...), "project Store")
	})
}
