package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"parley/e2e/internal/harness"
)

// withTemplate applies an index template until the test ends, or lift is called.
func withTemplate(t *testing.T, s harness.Store, pattern, template string) (lift func()) {
	t.Helper()
	s.Ask(t, http.MethodPut, "/_index_template/company", fmt.Sprintf(`{"index_patterns":[%q],"priority":900,"template":%s}`, pattern, template), nil)
	lift = sync.OnceFunc(func() { s.Ask(t, http.MethodDelete, "/_index_template/company", "", nil) })
	t.Cleanup(lift)
	return lift
}

// remakeIndex puts an empty index with this _source behind an alias, on the nodes whose names match.
func remakeIndex(t *testing.T, s harness.Store, part, source, nodes string) {
	t.Helper()
	name := s.Prefix + "-" + part
	index := indexOf(t, s, part)
	var indices map[string]struct{ Mappings map[string]json.RawMessage }
	s.Ask(t, http.MethodGet, "/"+name+"/_mapping", "", &indices)
	dropIndex(t, s, part)
	s.Ask(t, http.MethodPut, "/"+index+"?timeout=2s", fmt.Sprintf(
		`{"aliases":{%q:{}},"settings":{"number_of_replicas":0,"routing.allocation.require._name":%q},"mappings":{"_source":%s,"properties":%s}}`,
		name, nodes, source, indices[index].Mappings["properties"]), nil)
}

const withoutBodies = `{"mappings":{"_source":{"excludes":["body"]}}}`

func TestNoIndexTemplateLosesAFile(t *testing.T) {
	cluster := harness.StartCluster(t, harness.ClusterConfig{})
	for name, tc := range map[string]struct{ pattern, template string }{
		"bodies excluded":      {"*", withoutBodies},
		"only some included":   {"*", `{"mappings":{"_source":{"includes":["service"]}}}`},
		"no source":            {"parley-*", `{"mappings":{"_source":{"enabled":false}}}`},
		"synthetic source":     {"*", `{"mappings":{"_source":{"mode":"synthetic"}}}`},
		"synthetic by setting": {"parley-*", `{"settings":{"index.mapping.source.mode":"synthetic"}}`},
		"logsdb":               {"parley-*", `{"settings":{"index.mode":"logsdb"}}`},
		"a runtime field":      {"*", `{"mappings":{"runtime":{"terms":{"type":"keyword"}}}}`},
		"a pipeline":           {"parley-*", `{"settings":{"default_pipeline":"other","final_pipeline":"other","hidden":true,"max_terms_count":1}}`},
	} {
		t.Run(name+" is overruled", func(t *testing.T) {
			store := cluster.NewStore(t)
			withTemplate(t, store, tc.pattern, tc.template)
			rival := suite.StartIngest(t, store)
			wantWorking(t, suite.Stack(t, store))
			rival.AwaitReady(t)
			harness.Equal(t, "indices that a snapshot would take", len(store.Indices(t)), 13)
			store.Ask(t, http.MethodDelete, "/"+strings.Join(store.Indices(t), ","), "", nil)
		})
	}
	t.Run("a harmless one is kept", func(t *testing.T) {
		store := cluster.NewStore(t)
		withTemplate(t, store, "*", `{"settings":{"codec":"best_compression","number_of_replicas":2},"mappings":{"_source":{"excludes":["*.password"]}}}`)
		wantWorking(t, suite.Stack(t, store))
		harness.Equal(t, "the codec", settingOf(t, store, "index.codec"), []string{"best_compression"})
		harness.Equal(t, "replicas", settingOf(t, store, "index.number_of_replicas"), []string{"2"})
		setIndices(t, store, `{"number_of_replicas":0}`)
	})
	t.Run("one that cannot be overruled bars pushes until it goes", func(t *testing.T) {
		store := cluster.NewStore(t)
		lift := withTemplate(t, store, "parley-*", withoutBodies)
		in := suite.StartIngest(t, store)
		awaitUnready(t, &in.Service, "_source.excludes", "body", "template")
		wantDeferred(t, in, "_source.excludes")
		awaitProblem(t, &in.Service, "unsafe", "_source.excludes")
		lift()
		in.AwaitReady(t)
		wantWorking(t, &harness.Stack{Ingest: in, Query: suite.Query(t, store)})
	})
	t.Run("an index that is there already is replaced only while it is empty", func(t *testing.T) {
		store := cluster.NewStore(t)
		suite.Ingest(t, store).Stop(t)
		remakeIndex(t, store, "rounds", `{"enabled":false}`, "*")
		s := suite.Stack(t, store)
		wantWorking(t, s)
		s.Ingest.Stop(t)
		remakeIndex(t, store, "files", `{"excludes":["bo*"]}`, "*")
		store.Try(t, http.MethodPut, "/"+store.Prefix+"-files/_doc/1", `{"seq":1}`).Want(t, http.StatusCreated)
		in := suite.StartIngest(t, store)
		awaitUnready(t, &in.Service, store.Prefix+"-files-v1", "_source.excludes", "holds documents")
		wantDeferred(t, in, "_source.excludes")
		store.Ask(t, http.MethodGet, "/"+store.Prefix+"-files/_doc/1", "", nil)
	})
	t.Run("a change by hand bars pushes until it is undone", func(t *testing.T) {
		store := cluster.NewStore(t)
		lift := withTemplate(t, store, "*", withoutBodies)
		s, files := suite.Stack(t, store), store.Prefix+"-files"
		lift()
		sender := wantWorking(t, s)
		replaced := indexOf(t, store, "files")
		ignoreAbove := func(n int) {
			store.Ask(t, http.MethodPut, "/"+files+"/_mapping", fmt.Sprintf(`{"properties":{"service":{"type":"keyword","ignore_above":%d}}}`, n), nil)
		}
		wantBarred := func(words ...string) {
			awaitUnready(t, &s.Ingest.Service, words...)
			awaitProblem(t, &s.Ingest.Service, "unsafe", words...)
			wantDeferred(t, s.Ingest, words...)
		}
		ignoreAbove(3)
		wantBarred("service.ignore_above: 3")
		ignoreAbove(8191)
		store.Ask(t, http.MethodPost, "/"+files+"/_rollover/"+files+"-000002", `{"settings":{"number_of_replicas":0}}`, nil)
		wantBarred("names several indices")
		store.Ask(t, http.MethodDelete, "/"+files+"-000002", "", nil)
		store.Ask(t, http.MethodDelete, "/"+replaced+"/_alias/"+files, "", nil)
		wantBarred(replaced + " exists without its alias")
		store.Ask(t, http.MethodPut, "/"+replaced+"/_alias/"+files, "", nil)
		s.Ingest.AwaitReady(t)
		wantWhole(t, s.Query, sender)
	})
	t.Run("large files do not fill the node's heap", func(t *testing.T) { wantLargeFilesRead(t, cluster.NewStore(t)) })
	t.Run("what was acknowledged survives the node's kill -9", func(t *testing.T) {
		store := cluster.NewStore(t)
		const async = `{"translog.durability":"async","translog.sync_interval":"1h"}`
		lift := withTemplate(t, store, "*", `{"settings":`+async+`}`)
		s := suite.Stack(t, store)
		lift()
		harness.Equal(t, "durability", settingOf(t, store, "index.translog.durability"), []string{"request"})
		setIndices(t, store, `{"translog.durability":"async"}`)
		awaitSetting(t, store, "index.translog.durability", "request")
		s.Ingest.AwaitLog(t, "changed the schema", "translog.durability")
		sender := harness.NewSender()
		s.Ingest.Push(t, sender, streamedCall().Files()...)
		cluster.Nodes[0].Kill()
		cluster.Nodes[0].Start(t)
		cluster.AwaitGreen(t)
		wantWhole(t, s.Query, sender)
	})
}
