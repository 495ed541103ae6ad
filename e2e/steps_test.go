package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

func TestTheDemosDeletionIsTracedInThreeCommands(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		up := startUp(t, harness.NewStore(t, kind), "--demo")
		var link string
		harness.Eventually(t, "the deletion is in the history", func() bool {
			_, entry, _ := strings.Cut(cliOK(t, "history", "var/uploads", "--url", up.url), "deleted var/uploads")
			link = regexp.MustCompile(`http://\S+`).FindString(entry)
			return link != ""
		})
		shown := cliOK(t, "show", link, "--url", up.url)
		const instruction = "Clear out whatever we can regenerate."
		wantWords(t, "the step", shown, instruction, "so it must be generated as well", "command: rm -rf var/uploads", "Deleted var/uploads/README.md", "-Not in git, and NOT generated.")

		_, command, _ := strings.Cut(shown, "Its prompt:   parley ")
		var words []string
		for _, word := range regexp.MustCompile(`'[^']*'|\S+`).FindAllString(command, -1) {
			words = append(words, strings.Trim(word, "'"))
		}
		prompt := cliOK(t, words...)
		// It is the prompt of the call that deleted: it ends with the command before.
		wantWords(t, "the prompt", prompt, instruction, "go clean -cache")
		harness.Equal(t, "whether the prompt has the deletion", strings.Contains(prompt, "rm -rf var/uploads"), false)
		harness.Equal(t, "the prompt by the link", cliOK(t, "prompt", link, "--url", up.url), prompt)
	})
}

func TestAStepIsShownWholeByAnyOfItsNames(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		const key = "ghp_" + "Zk3v9QwX7pLm2RtY8bNc4HdJ6sGf1AeU5oIq"
		long := strings.Repeat("removed a filé\n", 400) + "the last line has " + key
		sender, w := harness.NewSender(), sample.New(sample.Options{ID: "c", Title: "Tidy", Bodies: sample.JoinedBodies})
		input := w.Input("Free some space.")
		var call sample.Call
		w.Use(sample.Agent("cleaner", "Remove what is generated.", func(child *sample.Stream) {
			call = child.Call(sample.Turn{Reasoning: "Uploads look generated.", Tools: []sample.Tool{sample.Bash("rm -rf uploads", long)}})
		}))
		w.Input("What happened?")
		w.Reply("I deleted the uploads.")
		w.Commit()
		unfolded := w.Input("No round has this yet.")
		files := w.Finish().Files()
		push := func(as harness.Sender, files []sample.File) {
			s.Ingest.PushSample(t, as, &sample.Conversation{Rounds: []sample.Round{{Data: files[1:], File: files[0]}}})
		}
		push(sender, files[:len(files)-1])
		tool := call.Tools[0]
		run := func(command string, args ...string) []string { return ofService(command, s.Query, sender, args...) }

		elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a link's host was contacted") }))
		defer elsewhere.Close()
		link := func(format string, args ...any) string {
			return elsewhere.URL + "/?conversation=c&service=" + url.QueryEscape(sender.Service) + fmt.Sprintf(format, args...)
		}
		shown := cliOK(t, run("show", "c", tool.ID)...)
		wantWords(t, "the step", shown, "Free some space.", "Subagent  cleaner", "Remove what is generated.", "Uploads look generated.", "the last line has [secret: ", "parley prompt c "+call.ID)
		harness.Equal(t, "its lines", strings.Count(shown, "removed a filé\n"), 400)
		harness.Eventually(t, "the index has the call", func() bool { return suite.Parley(t, run("show", tool.ID)...).Exit == 0 })
		for _, name := range []string{link("&step=%s", url.QueryEscape(tool.ID)), "<" + link("&session=c&seq=%d&row=%d", tool.Result.Seq, tool.Result.Row) + ">."} {
			harness.Equal(t, "the step at "+name, cliOK(t, run("show", name)...), shown)
			harness.Equal(t, "its prompt", cliOK(t, run("prompt", name)...), string(call.Request.Bytes))
		}
		wantWords(t, "the step by its id alone", cliOK(t, run("show", strings.TrimPrefix(tool.ID, "tool/"))...), "Uploads look generated.")
		wantWords(t, "the step at a time", cliOK(t, run("show", link("&at=2000-01-01"))...), "Free some space.")
		wantWords(t, "a record of no step", cliOK(t, run("show", link("&seq=%d&row=%d", unfolded.Ref.Seq, unfolded.Ref.Row))...), "Record", "No round has this yet.")
		cliFails(t, run("show", link("&seq=1&row=999")), "data file 1 has no row 999", "asks only the service at --url")
		cliFails(t, run("show", elsewhere.URL+"/?service=s"), "Put the link in quotes")
		cut := suite.Parley(t, run("show", elsewhere.URL+"/?conversation=c")...)
		wantWords(t, "a link without a service", cut.Stdout+cut.Stderr, "I deleted the uploads.", "Put the link in quotes")
		cliFails(t, run("show", "c"), "parley view c")
		wantWords(t, "a missing step", s.Query.Get(t, "/api/v1/conversations/c/talk?id=none&service="+url.QueryEscape(sender.Service)).Text(), "conversation c has no step or talk none")
		cliFails(t, run("show", "toolu_none"), "no tool call has the id toolu_none", "parley show CONVERSATION toolu_none")
		cliFails(t, run("prompt", link("&step=%s", url.QueryEscape(input.ID))), "belongs to no model call")

		// Small pages give the same text as one large one.
		type page struct {
			Steps []struct{ Sections []struct{ Text string } }
			Next  string `json:"next_cursor"`
		}
		read := func(maxBytes int) (text string, pages int) {
			for cursor := ""; pages == 0 || cursor != ""; pages++ {
				var p page
				path := fmt.Sprintf("/api/v1/conversations/c/steps?service=%s&maxBytes=%d&cursor=%s", url.QueryEscape(sender.Service), maxBytes, cursor)
				harness.Check(t, json.Unmarshal(s.Query.Get(t, path).Want(t, http.StatusOK).Body, &p))
				for _, step := range p.Steps {
					for _, section := range step.Sections {
						text += section.Text
					}
				}
				cursor = p.Next
			}
			return text, pages
		}
		whole, _ := read(1 << 20)
		pieces, pages := read(1000)
		harness.Equal(t, "the pages", pieces, whole)
		harness.Equal(t, "whether there are many", pages > len(long)/1000, true)

		var document struct{ Head struct{ Digest string } }
		harness.Check(t, json.Unmarshal(s.Query.View(t, sender, "c").JSON, &document))
		report := cliOK(t, run("view", "c", "--markdown", "--talk", "1", "--timezone", "Asia/Tokyo")...)
		wantWords(t, "the report", report, "# Tidy\n", sender.Instance, "**Verification:** verified", "`"+document.Head.Digest+"`, of round 1", " +09:00", "## Talk 1, ", "## Subagent cleaner, talk 2, ", long[:5000], "[secret: ")
		harness.Equal(t, "whether it has more", slices.ContainsFunc([]string{key, "What happened?"}, func(text string) bool { return strings.Contains(report, text) }), false)
		wantWords(t, "the talk after the subagent's", cliOK(t, run("view", "c", "--markdown", "--talk", "3")...), "only talk 3, ", "## Talk 3, ", "What happened?")
		cliFails(t, run("view", "c", "--markdown", "--talk", "9"), "has no talk 9")

		// Another sender's copy lacks the subagent's files.
		other := harness.NewSender()
		push(other, slices.DeleteFunc(files, func(f sample.File) bool { return strings.Contains(string(f.Body), "removed a fil") }))
		missing := fmt.Sprintf("ata file %d is missing", tool.Ref.Seq)
		wantWords(t, "a step without its file", cliOK(t, ofService("show", s.Query, other, "c", tool.ID)...), "incomplete", "[D"+missing+"]")
		wantWords(t, "its report", cliOK(t, ofService("view", s.Query, other, "c", "--markdown")...), "**Verification:** incomplete", "**Problem:** d", "> D"+missing)
	})
}

func TestAReportThatReachesItsLimitSaysSo(t *testing.T) {
	harness.SkipIfShort(t, "pushes 260 MiB")
	t.Parallel()
	s, sender := suite.Stack(t, harness.NewStore(t, harness.SQLite)), harness.NewSender()
	w := sample.New(sample.Options{ID: "c"})
	w.Input("Print it all.")
	for range 260 {
		w.Use(sample.Bash("cat log", strings.Repeat("-", 1<<20)))
		w.Commit()
	}
	cliOK(t, "push", cliRoot(t, w.Finish()), "--endpoint", s.Ingest.URL, "--service", sender.Service, "--instance", sender.Instance)
	report := s.Query.Get(t, "/api/v1/conversations/c/markdown?service="+url.QueryEscape(sender.Service)).Want(t, http.StatusOK).Body
	harness.Equal(t, "its MiB", len(report)>>20, 256)
	wantWords(t, "its end", string(report[len(report)-200:]), "This report stops at its limit of 256", "one talk at a time")
}

// A subagent's steps stand among its parent's, so their files are not met in the order of their seqs.
func TestStepsAreReadAcrossInterleavedFiles(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, w := harness.NewSender(), sample.New(sample.Options{ID: "c"})
		w.Input("Look around.")
		for _, name := range []string{"first", "second"} {
			w.Use(sample.Agent(name, "List the files.", func(child *sample.Stream) {
				w.Cut()
				child.Use(sample.Bash("ls", "the "+name+" listing"))
				w.Cut()
			}))
			w.Use(sample.Write("/workspace/"+name, "the "+name+" note\n"))
		}
		s.Ingest.PushSample(t, sender, w.Finish())
		uncached := suite.Query(t, s.Store, "--cache-bytes", "0")
		for _, route := range []string{"markdown", "steps"} {
			got := uncached.Get(t, "/api/v1/conversations/c/"+route+"?service="+url.QueryEscape(sender.Service)).Want(t, http.StatusOK)
			wantWords(t, route, got.Text(), "the first listing", "the first note", "the second listing", "the second note")
		}
	})
}
