package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

var updateGolden = flag.Bool("update", false, "rewrite the documents in testdata/golden")

// goldenTools has a tool of each kind, and a call whose result comes a round later.
func goldenTools() *sample.Conversation {
	w := sample.New(sample.Options{ID: "tools", Title: "Raise the limit"})
	w.Input("Raise the limit to 10.")
	w.Call(sample.Turn{Reasoning: "It is in the config.", Text: "Editing it.", Tools: []sample.Tool{
		sample.Edit("app.conf", "name = shop\nlimit = 5\n", "5", "10"),
		{Name: "mcp__tracker__close", Args: map[string]int{"ticket": 7}, Result: "denied", Failed: true, Took: 2 * time.Second},
	}})
	remove := sample.Bash("rm app.lock", "")
	remove.Changes = []sample.Change{{Path: "app.lock", Before: "held\n"}}
	remove.Meanwhile = func() { w.Commit() }
	w.Use(remove)
	w.Reply("The limit is 10.")
	w.EndTalk()
	return w.Finish()
}

// goldenSubagent has two streams, two segments, a context reset and a tool without a result.
func goldenSubagent() *sample.Conversation {
	w := sample.New(sample.Options{ID: "subagent"})
	w.Input("Who calls it?")
	w.Use(sample.Agent("Find callers", "List the callers.", func(s *sample.Stream) { s.Reply("Only main.") }))
	w.Commit()
	w.Compact("Only main calls it.")
	w.Wait(time.Hour)
	w.Input("Build it.")
	w.Use(sample.Tool{Name: "Bash", Args: map[string]string{"command": "make"}, NoResult: true})
	return w.Finish()
}

// goldenPrompt has provider bodies, a system prompt, and text that JSON and YAML must escape.
func goldenPrompt() *sample.Conversation {
	w := sample.New(sample.Options{ID: "prompt", Title: "no", Bodies: sample.JoinedBodies, SystemPrompt: "Be brief."})
	w.Inject("Be brief.", "system_prompt")
	w.Input("key: \"<é😀>\" # \\ \x1b[0m")
	w.Reply("Two lines,\n  the second indented.\n")
	return w.Finish()
}

// goldenDamaged lacks the data file of its second talk.
func goldenDamaged() *sample.Conversation {
	w := sample.New(sample.Options{ID: "damaged"})
	w.Input("Kept.")
	w.Commit()
	w.Input("Lost.")
	c := w.Finish()
	c.Rounds[1].Data = nil
	return c
}

func TestSamplesGiveTheirGoldenDocuments(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		check := func(name string, got []byte) {
			t.Helper()
			path := filepath.Join("testdata", "golden", name)
			if *updateGolden {
				if s.Store.Kind == harness.SQLite {
					harness.Check(t, os.WriteFile(path, got, 0o600))
				}
				return
			}
			harness.Equal(t, path+", which -update rewrites,", strings.Split(string(got), "\n"), strings.Split(string(contentOf(t, path)), "\n"))
		}
		conversations := []*sample.Conversation{goldenTools(), goldenSubagent(), goldenPrompt(), goldenDamaged()}
		sender := pushStorageRoot(t, s.Ingest, cliRoot(t, conversations...))
		for _, c := range conversations {
			check(c.ID+".json", indented(t, s.Query.View(t, sender, c.ID)))
		}
		check("prompt.yaml", s.Query.With("Accept", viewYAML).Get(t, sender.ViewPath("prompt")).Want(t, http.StatusOK).Body)
		hiding := suite.Query(t, s.Store, "--hide", "system_prompt")
		check("prompt-hidden.json", indented(t, hiding.View(t, sender, "prompt")))
	})
}

// indented changes only a document's white space, so key order and escapes stay under test.
func indented(t *testing.T, view harness.View) []byte {
	t.Helper()
	var out bytes.Buffer
	harness.Check(t, json.Indent(&out, bytes.TrimSpace(view.JSON), "", "  "))
	return slices.Concat(out.Bytes(), []byte("\n"))
}
