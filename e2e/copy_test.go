package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
	"parley/shared/store"
)

func copyArgs(from, to harness.Store, more ...string) []string {
	return onStore("copy", from, append([]string{"--to", to.URL, "--to-index-prefix", to.Prefix}, more...)...)
}

// wantSameAnswers needs the same lists, senders, views, search hits and usage from both.
func wantSameAnswers(t *testing.T, got, want *harness.Query) {
	t.Helper()
	paths := []string{"/api/v1/senders", "/api/v1/search?q=the&limit=100", "/api/v1/usage?groupBy=conversation,model"}
	for stage, cold := range map[string]string{"hot": "", "cold": "&coldStage=true"} {
		var list struct {
			Conversations []struct{ Service, Conversation string }
		}
		paths = append(paths, "/api/v1/conversations?stage="+stage)
		want.Get(t, paths[len(paths)-1]).Want(t, http.StatusOK).Decode(t, &list)
		if len(list.Conversations) == 0 {
			t.Fatalf("no conversation is %s", stage)
		}
		for _, c := range list.Conversations {
			paths = append(paths, harness.Sender{Service: c.Service}.ViewPath(c.Conversation)+cold)
		}
	}
	awaitIndexed(t, got)
	awaitIndexed(t, want)
	for _, path := range paths {
		harness.Equal(t, path, got.Get(t, path).Want(t, http.StatusOK).Text(), want.Get(t, path).Want(t, http.StatusOK).Text())
	}
}

func TestCopyMovesAnInstallationToAClusterToMoreShardsAndBack(t *testing.T) {
	t.Parallel()
	harness.SkipWithout(t, harness.Elastic)
	first, sender := suite.Stack(t, harness.NewStore(t, harness.SQLite)), harness.NewSender()
	resumed, deleted, forked := harness.Talk("resumed", "the first"), harness.Talk("deleted", "the secret"), harness.Talk("forked", "the one")
	first.Ingest.Push(t, sender, resumed.Files()...)
	spent := harness.NewChain("spent")
	first.Ingest.Push(t, sender, spent.Land(finishedCall("a", "only-kept", 7)), spent.Round())
	cliOK(t, onStore("sweep", first.Store, "--delete-after", "0.001s")...)
	cliOK(t, "push", cliRoot(t, sample.Demo(time.Now())...), "--endpoint", first.Ingest.URL, "--service", sender.Service, "--instance", sender.Instance)
	cliOK(t, onStore("sweep", first.Store, "--cold-after", "0.001s")...)
	judgment := harness.DataFile("forked", 1, []byte("{}\n")).With("asz.format", "sj").With("asz.file", "forked/judgments/one.sj")
	first.Ingest.Push(t, sender, slices.Concat(forked.Files(), deleted.Files(), []harness.File{resumed.Say("the second"), resumed.Round(), judgment})...)
	first.Ingest.Push(t, sender, harness.Talk("forked", "the other").Files()...)
	first.Ingest.Push(t, sender.As("twin"), forked.Files()...)
	cliOK(t, onService("delete", first.Store, sender, "--yes", "--conversation", "deleted")...)
	wantBarred(t, first.Ingest, sender, deleted.Rounds...)

	cluster := harness.NewStore(t, harness.Elastic)
	proxy := harness.NewProxy(t, cluster)
	hold, _ := harness.Hold()
	held := proxy.Inject(func(c *harness.Call) bool { return harness.Bulk(c) && harness.Mentions(`"head_id"`)(c) }, 1, hold)
	killed := harness.Start(t, suite.Command(t, "parley", copyArgs(first.Store, proxy.Store)...))
	killed.Await(t, "to reach the rounds", func() bool { return held.Hits() == 1 })
	killed.Kill()
	second := &harness.Stack{Store: cluster, Query: suite.Query(t, cluster)}
	harness.Equal(t, "the conversations that show without their rounds", listedIDs(t, second.Query, sender), nil)
	wantWords(t, "the second run", cliOK(t, copyArgs(first.Store, cluster)...), "Checked: the target holds everything", "1 deletion")
	harness.Equal(t, "whether usage is behind", usageNow(t, second.Query.Client, sender).Behind, true)
	second.Ingest = suite.Ingest(t, cluster)
	wantSameAnswers(t, second.Query, first.Query)

	// The two addresses lead to one store.
	cliFails(t, copyArgs(cluster, proxy.Store), "is the source")
	wide, last := harness.NewStore(t, harness.Elastic), harness.NewStore(t, harness.SQLite)
	writes := proxy.Inject(func(c *harness.Call) bool {
		return c.Method == http.MethodPut || strings.HasSuffix(c.URL.Path, "/_bulk") || strings.HasSuffix(c.URL.Path, "/_refresh")
	}, 1, harness.Refuse(http.StatusForbidden))
	cliOK(t, copyArgs(proxy.Store, wide, "--to-index-shards", "3", "--to-index-replicas", "0")...)
	harness.Equal(t, "the writes to the source", writes.Hits(), 0)
	var indices []struct{ Pri, Rep string }
	wide.Ask(t, http.MethodGet, "/_cat/indices/"+wide.Prefix+"-files?format=json", "", &indices)
	harness.Equal(t, "the shards and replicas", indices[0].Pri+" "+indices[0].Rep, "3 0")
	cliFails(t, copyArgs(cluster, wide, "--to-index-shards", "4"), "--to-index-shards is 4", "another --to-index-prefix")
	cliOK(t, copyArgs(wide, last)...)
	third := suite.Stack(t, last)
	wantSameAnswers(t, third.Query, second.Query)
	harness.Equal(t, "the usage of what had expired", usageOf(t, third.Query.Client, sender, "conversation", "spent").Total.CacheRead, 7)
	wantBarred(t, second.Ingest, sender.As("new"), deleted.Files()...)
	harness.Equal(t, "the files", last.CountFiles(t, ""), first.Store.CountFiles(t, ""))

	// Each side goes on, and the next copy keeps what both did.
	second.Ingest.Push(t, sender, harness.Talk("late", "a").Files()...)
	cliOK(t, onService("delete", cluster, sender, "--yes", "--conversation", "forked")...)
	cliOK(t, onService("delete", last, sender, "--yes", "--conversation", "resumed")...)
	rewriteFiles(t, cluster.Writer(t), []store.FileQuery{{Service: sender.Service, Format: store.SessionData, Owner: "late", Full: true}},
		func(u *store.Upload) { u.Packed = store.Pack([]byte("rotten")) })
	faulty := suite.Parley(t, copyArgs(cluster, last)...)
	harness.Equal(t, "the status of a copy with a corrupt file", faulty.Exit, 1)
	wantWords(t, "its output", faulty.Stdout+faulty.Stderr, "seq 1 of session late is corrupt", "Erased the deleted bytes")
	wantAbsent(t, third.Query, sender, forked)
	wantAbsent(t, third.Query, sender, resumed)
	second.Ingest.Push(t, sender, harness.Talk("late", "a").Files()...)
	wantWords(t, "the last run", cliOK(t, copyArgs(cluster, last)...), "Copied 1 file", "Left out 2 files")
	third.Query.Verified(t, sender, "late")

	link := harness.Store{URL: "sqlite:" + filepath.Join(harness.TempDir(t), "link.db"), Prefix: "other"}
	harness.Check(t, os.Symlink(strings.TrimPrefix(last.URL, "sqlite:"), strings.TrimPrefix(link.URL, "sqlite:")))
	cliFails(t, copyArgs(last, link), "is the source")
}

func TestCopyReadsAStoreOfAnEarlierRelease(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, old, _ *harness.Suite, s harness.Store) {
		sender, deleted, in := harness.NewSender(), harness.Talk("deleted", "a"), old.Ingest(t, s)
		in.Push(t, sender, slices.Concat(harness.Talk("kept", "a", "b").Files(), deleted.Files())...)
		harness.Equal(t, "the earlier delete", old.Parley(t, onService("delete", s, sender, "--yes", "--conversation", "deleted")...).Exit, 0)
		to := harness.NewStore(t, harness.SQLite)
		wantWords(t, "the copy", cliOK(t, copyArgs(s, to)...), "holds everything, 4 files", "1 deletion")
		harness.Equal(t, "the deletions", cliOK(t, onStore("delete", to, "--list")...), cliOK(t, onStore("delete", s, "--list")...))
		suite.Query(t, to).Verified(t, sender, "kept")
		status, err := s.Reader(t).Status(t.Context())
		harness.Check(t, err)
		harness.Equal(t, "the gaps that an upgrade of the source would open", len(status.Gaps), 0)
	})
}
