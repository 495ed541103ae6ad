package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
)

func TestOnTwoNodes(t *testing.T) {
	cluster := harness.StartCluster(t, harness.ClusterConfig{Nodes: 2})
	master, other := cluster.Nodes[0], cluster.Nodes[1]
	store := master.Reach(cluster.NewStore(t))
	s := suite.Stack(t, store)

	t.Run("a node that is cut off gives no stale answer", func(t *testing.T) {
		old, fresh, c := harness.NewSender(), harness.NewSender(), harness.Talk("c", "one")
		s.Ingest.Push(t, old, c.Files()...)
		cluster.AwaitGreen(t)
		cutOff := other.Reach(store)
		q := suite.Query(t, cutOff)
		q.Verified(t, old, "c")
		awaitProblem(t, &q.Service, "setup", "cluster.no_master_block")

		mend := cluster.Cut()
		harness.Eventually(t, "the node to lose its master", func() bool {
			return cutOff.Try(t, http.MethodGet, "/_cluster/health?master_timeout=1ms", "").StatusCode != http.StatusOK
		})
		promised := time.After(2 * time.Second)
		c.Say("two")
		c.Round()
		for _, sender := range []harness.Sender{old, fresh} {
			harness.Eventually(t, "a push through the other node", func() bool {
				return s.Ingest.Send(t.Context(), harness.Transport{}, sender.Logs(c.Files()...)).Stored()
			})
		}
		<-promised
		for _, path := range []string{old.ViewPath("c"), fresh.ViewPath("c"), "/api/v1/conversations", "/api/v1/usage", "/api/v1/search?q=two"} {
			wantWords(t, path, q.Get(t, path).Problem(t, http.StatusInternalServerError), "lost its master")
		}
		wantWords(t, "readiness", q.Get(t, "/readyz").Want(t, http.StatusServiceUnavailable).Text(), "lost its master")
		harness.Equal(t, "Parley set something", strings.TrimSpace(store.Try(t, http.MethodGet, "/_cluster/settings", "").Text()), `{"persistent":{},"transient":{}}`)

		mend()
		cluster.AwaitGreen(t)
		q.AwaitReady(t)
		harness.Equal(t, "rounds", q.Verified(t, fresh, "c").Summary.Rounds, 2)
		defer setCluster(t, store, `{"cluster.no_master_block":"all"}`)()
		awaitNoProblem(t, &q.Service, "setup")
	})

	t.Run("a lost copy shows, and a second node gets one", func(t *testing.T) {
		other.Kill()
		awaitProblem(t, &s.Ingest.Service, "copies", "replica is missing")
		harness.Equal(t, "replicas", settingOf(t, store, "index.number_of_replicas"), []string{"1"})

		begunAlone, expanding := master.Reach(cluster.NewStore(t)), master.Reach(cluster.NewStore(t))
		suite.Ingest(t, begunAlone)
		harness.Equal(t, "replicas on one node", settingOf(t, begunAlone, "index.number_of_replicas"), []string{"0"})
		suite.Ingest(t, expanding, "--index-replicas=0").Stop(t)
		setIndices(t, expanding, `{"auto_expand_replicas":"0-1"}`)
		suite.Ingest(t, expanding)

		other.Start(t)
		cluster.AwaitGreen(t)
		for _, store := range []harness.Store{begunAlone, expanding} {
			awaitSetting(t, store, "index.number_of_replicas", "1")
			harness.Equal(t, "expansion", settingOf(t, store, "index.auto_expand_replicas"), []string{"false"})
		}
		awaitNoProblem(t, &s.Ingest.Service, "copies")
	})
}

func TestChangedShardsAndReplicasAreNotIgnored(t *testing.T) {
	t.Parallel()
	harness.SkipWithout(t, harness.Elastic)
	store := harness.NewStore(t, harness.Elastic)
	suite.Ingest(t, store).Stop(t)
	for _, own := range []string{"1", "2"} {
		setIndices(t, store, `{"number_of_replicas":`+own+`}`)
		suite.Ingest(t, store).Stop(t)
		harness.Equal(t, "an operator's replicas under auto", settingOf(t, store, "index.number_of_replicas"), []string{own})
	}
	in := suite.Ingest(t, store, "--index-replicas=0", "--index-shards=3")
	harness.Equal(t, "replicas", settingOf(t, store, "index.number_of_replicas"), []string{"0"})
	awaitProblem(t, &in.Service, "setup", "--index-shards is 3", store.Prefix+"-files-v1")

	sharded := harness.NewStore(t, harness.Elastic)
	suite.Ingest(t, sharded, "--index-shards=2", "--index-replicas=2").Stop(t)
	dropIndex(t, sharded, "heads")
	cliOK(t, onStore("reindex", sharded)...)
	var heads map[string]struct{ Settings map[string]any }
	sharded.Ask(t, http.MethodGet, "/"+sharded.Prefix+"-heads/_settings/index.number_of_shards,index.number_of_replicas?flat_settings", "", &heads)
	harness.Equal(t, "an index that reindex made again", heads[sharded.Prefix+"-heads-v1"].Settings, map[string]any{"index.number_of_shards": "2", "index.number_of_replicas": "2"})
}

func TestOnOpenSearchsOwnFeatures(t *testing.T) {
	cluster := harness.StartCluster(t, harness.ClusterConfig{Engine: harness.OpenSearch, Nodes: 2, Settings: []string{"cluster.indices.replication.strategy: SEGMENT", "node.attr.zone: a"}})
	t.Run("where segment replication is the default, a push is readable at once from every copy", func(t *testing.T) {
		store := cluster.NewStore(t)
		in := suite.Ingest(t, store)
		harness.Equal(t, "replication", settingOf(t, store, "index.replication.type"), []string{"DOCUMENT"})
		cluster.AwaitGreen(t)
		queries := []*harness.Query{suite.Query(t, cluster.Nodes[0].Reach(store)), suite.Query(t, cluster.Nodes[1].Reach(store))}
		for range 20 {
			sender := harness.NewSender()
			in.Push(t, sender, harness.Talk("c", "hi").Files()...)
			for _, q := range queries {
				q.Verified(t, sender, "c")
			}
		}
	})
	t.Run("every read pages within max_result_window and max_buckets", func(t *testing.T) { wantPagedWithin(t, cluster.NewStore(t)) })
	t.Run("three balanced zones get a copy each", func(t *testing.T) {
		store := cluster.NewStore(t)
		setCluster(t, store, `{"cluster.routing.allocation.awareness":{"attributes":"zone","force.zone.values":"a,b,c","balance":true}}`)
		wantWorking(t, suite.Stack(t, store))
		harness.Equal(t, "replicas", settingOf(t, store, "index.number_of_replicas"), []string{"2"})
	})
}
