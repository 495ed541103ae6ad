package e2e

import (
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

// parleyReading runs the tool with this text on its standard input.
func parleyReading(t *testing.T, input string, args ...string) harness.Result {
	t.Helper()
	cmd := suite.Command(t, "parley", args...)
	cmd.Stdin = strings.NewReader(input)
	return harness.Run(t, cmd)
}

func TestListedDeletionsCanBeAppliedToAnotherStore(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		// Another service stands for the restored store.
		sender, restored := harness.NewSender(), harness.NewSender()
		held, unheld, first, lone := harness.Talk("held", "a"), harness.Talk("un“held”\t", "a"), harness.Talk("first", "a"), harness.NewChain("lone")
		second, old := onSession("second", first, "a"), harness.Talk("old", "a")
		s.Ingest.Push(t, sender, slices.Concat(held.Files(), unheld.Files(), first.Files(), second.Rounds)...)
		s.Ingest.Push(t, sender.As("laptop"), append(old.Files(), lone.Say("a"))...)
		for _, selector := range [][]string{{"--conversation", "held"}, {"--conversation", unheld.Conversation}, {"--conversation", "first"}, {"--instance", "laptop"}} {
			cliOK(t, onService("delete", s.Store, sender, append(selector, "--yes")...)...)
		}
		list := strings.ReplaceAll(cliOK(t, onService("delete", s.Store, sender, "--list")...), sender.Service, restored.Service)
		harness.Equal(t, "the lines", strings.Count(list, "\n"), 5)

		s.Ingest.Push(t, restored.As("unknown to the list"), slices.Concat(held.Files(), first.Files(), harness.Talk("held longer", "a").Files())...)
		s.Ingest.Push(t, restored.As("laptop"), slices.Concat(old.Files(), harness.Talk("later", "a").Files())...)
		replay := onStore("delete", s.Store, "--yes", "--replay")
		cliFails(t, append(replay, harness.TempFile(t, "cut", list+list[:20])), "line 6", "Nothing was deleted")
		harness.Equal(t, "the files after a list with a fault", s.Store.CountFiles(t, restored.Service), 10)

		file := harness.TempFile(t, "deletions", "\ufeff"+strings.ReplaceAll(list, "\n", "\r\n"))
		wantWords(t, "the replay", cliOK(t, append(replay, file)...), "Session first stays", "3 rounds, and 2 data files", "Applied 5 deletions")
		wantWords(t, "a second replay", parleyReading(t, list, append(replay, "-")...).Stdout, "0 rounds", "Applied 5 deletions")
		harness.Equal(t, "the list afterwards", cliOK(t, onService("delete", s.Store, restored, "--list")...), list)
		harness.Equal(t, "the conversations", listedIDs(t, s.Query, restored.As("")), []string{"held longer", "later"})
		harness.Equal(t, "the files", s.Store.CountFiles(t, restored.Service), 5)
		wantBarred(t, s.Ingest, restored, slices.Concat(unheld.Files(), first.Rounds)...)
		wantBarred(t, s.Ingest, restored.As("laptop"), lone.Data...)
		s.Ingest.Push(t, restored, slices.Concat(second.Files(), old.Files())...)
		cliOK(t, onService("undelete", s.Store, restored, "--conversation", unheld.Conversation)...)
		s.Ingest.Push(t, restored, unheld.Files()...)
	})
}

func TestDeleteTakesTheBeginningOfAnIDAndNamesWhatStays(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, c := harness.NewSender(), harness.Talk("0f3c9a-one", "a")
		s.Ingest.Push(t, sender, slices.Concat(c.Files(), harness.Talk("0f3d", "a").Files())...)
		s.Ingest.Push(t, sender.As("Laptop"), c.Files()...)
		remove := func(args ...string) []string { return onService("delete", s.Store, sender, args...) }

		cliFails(t, remove("--conversation", "0f3"), "several", "0f3c9a-one", "0f3d")
		cliFails(t, remove("--conversation", "0f3c", "--yes"), "whole id", "0f3c9a-one")
		cliFails(t, remove("--instance", "laptop", "--yes"), "nothing is stored", `"Laptop"`)
		cliFails(t, onStore("delete", s.Store, "--service", strings.ToUpper(sender.Service), "--conversation", "0f3d"), `"`+sender.Service+`"`)
		wantWords(t, "what comes before the question", parleyReading(t, "n\n", remove("--instance", "Laptop", "--conversation", "0f3")...).Stdout, "is conversation 0f3c9a-one")
		harness.Equal(t, "the files", s.Store.CountFiles(t, sender.Service), 6)

		wantWords(t, "the deletion of an instance", cliOK(t, remove("--instance", "Laptop", "--yes")...),
			"1 conversation remain under other instances: "+sender.Instance, "--conversation 0f3c9a-one --store ")
		wantWords(t, "the deletion", parleyReading(t, "y\n", remove("--conversation", "0f3c")...).Stdout, "Deleted.", "--conversation 0f3c9a-one")
		wantAbsent(t, s.Query, sender, c)

		wantWords(t, "the hint", suite.Parley(t, onService("undelete", s.Store, sender, "--instance", "laptop")...).Stderr, `"Laptop"`)
		undelete := onService("undelete", s.Store, sender, "--conversation", "0f")
		cliFails(t, undelete, "nothing was lifted", "whole id")
		wantWords(t, "undelete", parleyReading(t, "y\n", undelete...).Stdout, "is conversation 0f3c9a-one", "Lifted")
		s.Ingest.Push(t, sender, c.Files()...)
	})
}
