package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/secrets/secretstest"
)

type historyChange struct {
	Conversation, Tool, Command, Path, Operation, Step, Project, Link string
	Seq, Row                                                          int64
	Files                                                             int
	Recorded, Covers, Failed, Cut                                     bool
}

// String leaves out what is usual.
func (c historyChange) String() string {
	text := fmt.Sprintf("%d/%d %s %s %s", c.Seq, c.Row, c.Tool, c.Operation, c.Path)
	for i, is := range []bool{c.Files != 1, c.Recorded, c.Covers, c.Failed, c.Cut} {
		if is {
			text += " " + []string{fmt.Sprintf("x%d", c.Files), "recorded", "covers", "failed", "cut"}[i]
		}
	}
	return strings.Join(strings.Fields(text), " ")
}

type historyPage struct {
	Changes    []historyChange
	NextCursor string `json:"next_cursor"`
	Behind     bool
	Note, Hint string
	Problems   []string
}

// historyAll follows the cursor, from the first answer that is not behind.
func historyAll(t *testing.T, q harness.Client, s harness.Sender, path string, more ...string) (all historyPage) {
	t.Helper()
	get := func(cursor string) (page historyPage) {
		q.Get(t, "/api/v1/history"+senderQuery(s, append(more, "path", path, "cursor", cursor)...)).Want(t, http.StatusOK).Decode(t, &page)
		return page
	}
	harness.Eventually(t, "the index to catch up", func() bool { all = get(""); return !all.Behind })
	for page := all; page.NextCursor != ""; {
		page = get(page.NextCursor)
		all.Changes = append(all.Changes, page.Changes...)
	}
	return all
}

// changeRecord is a part. Each file is an operation, a space and a path below /home/me/shop.
func changeRecord(use, by string, changed int, files ...string) string {
	var changes []string
	for _, file := range files {
		operation, path, _ := strings.Cut(file, " ")
		changes = append(changes, fmt.Sprintf(`{"path":%q,"operation":%q}`, path, operation))
	}
	return fmt.Sprintf(`{"k":"data","data":{"schema":"changes/1","id":"of %s","tool":%[1]q,"captured_by":%q,"root":{"path":"/home/me/shop"},"changed_files":%d,"changes":[%s]}}`,
		use, by, changed, strings.Join(changes, ","))
}

// shopHistory has one data file a minute, from midnight.
func shopHistory(key string) *harness.Chain {
	c := harness.NewChain("c")
	c.Src = "-home-me-shop/c.jsonl"
	land := func(kind string, records ...string) {
		c.Kind, c.Now = kind, c.Now.Add(time.Minute)
		c.Land(records...)
	}
	record := func(parts ...string) string { return `{"parts":[` + strings.Join(parts, ",") + `]}` }
	bash := func(id, command string) string { return toolCall(id, "Bash", map[string]string{"command": command}) }
	failed := func(id string) string { return record(fmt.Sprintf(`{"k":"result","of":%q,"failed":true}`, id)) }
	write := func(id, path string) string {
		return fmt.Sprintf(`{"k":"call","id":%q,"name":"fs_write","data":{"command":"create","path":%q}}`, id, path)
	}
	edit := toolCall("edit", "Edit", map[string]string{"file_path": "/home/me/shop/src/a.go"})
	edited := record(`{"k":"result","of":"edit"}`, changeRecord("edit", "claude-code", 1, "modify src/a.go"))
	sed := bash("sed", "sed -i s/a/b/ src/a.go")

	land("transcript", edit, bash("cat", "cat src/a.go"), toolCall("read", "Read", map[string]string{"file_path": "/home/me/shop/src/a.go"}))
	land("changes", record(changeRecord("edit", "asz-plugin", 1, "modify src/a.go")))
	land("transcript", edited, sed, toolCall("miss", "Edit", map[string]string{"file_path": "/home/me/shop/src/a.go"}))
	land("transcript", failed("miss"), toolCall("other", "Write", map[string]string{"file_path": "/home/me/shop/src/data.go"}),
		toolCall("book", "NotebookEdit", map[string]string{"notebook_path": `C:\shop\Sales.ipynb`}),
		toolCall("never", "Edit", map[string]string{"file_path": "/home/me/shop/fail.go"}), failed("never"))
	land("transcript", edit, edited, sed) // as before a compaction
	land("transcript", record(write("k1", "docs/1.md"), write("k2", "docs/2.md"), write("k3", "docs/3.md")))
	land("transcript", bash("rm", "TOKEN="+key+" rm -rf var/uploads"), bash("make", "make clean"), bash("big", "rm -r build"), bash("no", "rm src/a.go"), failed("no"))
	land("changes", record(changeRecord("rm", "asz-plugin", 2, "delete var/uploads/a.csv", "delete var/uploads/b.csv")),
		record(changeRecord("make", "asz-plugin", 3, "modify out/a", "delete out/b", "delete elsewhere")), record(changeRecord("big", "asz-plugin", 400)),
		record(changeRecord("", "asz-plugin", 1, "create notes.txt")), record(changeRecord("app", "asz-plugin", 1, "modify notes.txt")))
	c.Round()
	return c
}

func TestAFilesHistoryHasEachCallOnce(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, key := harness.NewSender(), secretstest.GitHub("history")
		s.Ingest.Push(t, sender, shopHistory(key).Files()...)
		history := func(path string, more ...string) historyPage {
			return historyAll(t, s.Query.Client, sender, path, more...)
		}
		tried, sed, edit := "7/4 Bash delete src/a.go failed", "3/2 Bash modify src/a.go", "3/1 Edit modify src/a.go recorded"
		for asked, want := range map[string][]string{
			"a.go":                       {tried, sed, edit},
			"/home/me/shop/src/a.go":     {tried, sed, edit},
			"/home/me/blog/src/a.go":     nil,
			"a.go tool edit":             {edit},
			"a.go operation modify":      {sed, edit},
			"a.go failed true":           {tried, "3/3 Edit modify /home/me/shop/src/a.go failed"},
			"a.go from 2026-01-01T00:04": {tried},
			"a.go project blog":          nil,
			"a.go conversation other":    nil,
			"sales.ipynb":                {`4/3 NotebookEdit modify C:\shop\Sales.ipynb`},
			"docs/":                      {"6/1 fs_write write docs/1.md", "6/1 fs_write write docs/2.md", "6/1 fs_write write docs/3.md"},
			"uploads":                    {"8/1 Bash delete var/uploads/a.csv x2 recorded"},
			"var/uploads/b.csv":          {"8/1 Bash delete var/uploads/b.csv recorded"},
			"var/uploads/teapot.jpg":     {"7/1 Bash delete var/uploads covers"},
			"out":                        {"8/2 Bash delete out/b x2 recorded"},
			"out operation modify":       {"8/2 Bash modify out/a recorded"},
			"build":                      {"7/3 Bash delete build cut"},
			"notes.txt":                  {"8/5 modify notes.txt recorded", "8/4 create notes.txt recorded"},
		} {
			for _, limit := range []string{"1", "50"} {
				words := strings.Fields(asked)
				var got []string
				for _, c := range history(words[0], append(words[1:], "limit", limit)...).Changes {
					got = append(got, c.String())
				}
				harness.Equal(t, asked+" by "+limit, got, want)
			}
		}

		page := history("uploads")
		if c := page.Changes[0]; c.Conversation != "c" || c.Project != "shop" || strings.Contains(c.Command, key) || !strings.HasSuffix(c.Command, "] rm -rf var/uploads") {
			t.Errorf("the deletion is %#v", c)
		}
		harness.Equal(t, "the problems", page.Problems, []string{
			fmt.Sprintf("%s on %s: a call of 2026-01-01 00:08 UTC is too large for its files to be listed (session c, seq 8, row 3)", sender.Service, sender.Instance),
		})
		harness.Equal(t, "the problems under the root", history("/home/me/shop/x").Problems, page.Problems)
		harness.Equal(t, "the problems elsewhere", len(history("/home/me/blog/x").Problems), 0)
		for hint, got := range map[string]string{
			"the hour after":         history("uploads", "to", "2026-01-01T00:07:30Z").Hint,
			"the hour before":        history("uploads", "from", "2026-01-01T00:30").Hint,
			"only edits that failed": history("fail.go").Hint,
		} {
			if !strings.Contains(got, hint) {
				t.Errorf("the hint %q lacks %q", got, hint)
			}
		}
		harness.Equal(t, "the step among several", history("2.md").Changes[0].Step, "tool/k2")
		harness.Equal(t, "the hint", history("lib/Data.go").Hint, `no change has the path "lib/Data.go"; did you mean "/home/me/shop/src/data.go"?`)
		for _, bad := range [][]string{{}, {"path", "."}, {"path", "a", "operation", "remove"}, {"path", "a", "cursor", "!"}} {
			s.Query.Get(t, "/api/v1/history"+senderQuery(sender, bad...)).Problem(t, http.StatusBadRequest)
		}

		args := []string{"history", "--url", s.Query.URL, "--service", sender.Service}
		r := suite.Parley(t, append(args, "./var/uploads/")...)
		link := s.Query.URL + "/?" + url.Values{
			"service": {sender.Service}, "instance": {sender.Instance}, "conversation": {"c"}, "session": {"c"}, "seq": {"8"}, "row": {"1"}, "file": {"var/uploads/a.csv"},
		}.Encode()
		lacks := func(text string) bool { return !strings.Contains(r.Stdout+r.Stderr, text) }
		if slices.ContainsFunc([]string{"deleted var/uploads/a.csv", "2 deleted", "rm -rf var/uploads", link, "only with the sender's plugin", "too large"}, lacks) {
			t.Errorf("parley history: %+v", r)
		}
		if out := cliOK(t, append(args, "notes.txt")...); strings.Count(out, "an unnamed tool") != 1 || strings.Count(out, "no call explains it") != 1 {
			t.Errorf("changes without a known tool: %s", out)
		}
		var printed historyPage
		harness.Check(t, json.Unmarshal([]byte(cliOK(t, append(args, "uploads", "--json", "--operation", "delete")...)), &printed))
		harness.Equal(t, "the link in JSON", printed.Changes[0].Link, link)
	})
}
