package main

import (
	"database/sql"
	"fmt"
	"net/http"
	"strings"
	"time"

	"parley/e2e/internal/harness"
	derived "parley/shared/index"
	"parley/shared/store"
	"parley/shared/store/connect"
)

// open returns the adapter that the services use, with their client settings, for the floors.
func open(t harness.T, s harness.Store) store.Store {
	settings := connect.Defaults(s.URL)
	settings.IndexPrefix = s.Prefix
	opened, err := settings.Open(connect.Options{})
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, opened.Close()) })
	return opened
}

// newStore returns an empty store and an ingest service that fills it. The indexer
// is off, so that indexing does not slow the reads that are measured.
func (b *bench) newStore(t harness.T, kind harness.Kind) (harness.Store, *harness.Ingest) {
	s := harness.NewStore(t, kind)
	return s, b.suite.Ingest(t, s, "--index=false")
}

// awaitMerges waits for the merges that writes have left running.
func awaitMerges(t harness.T, s harness.Store) {
	if s.Kind != harness.Elastic {
		return
	}
	s.Ask(t, http.MethodPost, "/"+s.Prefix+"*/_flush", "", nil)
	harness.Eventually(t, "merges to end", func() bool { return indexStats(t, s, "*").Merges.Current == 0 })
}

type stats struct {
	Merges  struct{ Current int }
	Refresh struct{ Total float64 }
	Store   struct {
		Bytes float64 `json:"size_in_bytes"`
	}
}

func indexStats(t harness.T, s harness.Store, name string) stats {
	var answer struct {
		All struct{ Primaries stats } `json:"_all"`
	}
	s.Ask(t, http.MethodGet, "/"+s.Prefix+"-"+name+"/_stats/merge,refresh,store", "", &answer)
	return answer.All.Primaries
}

// diskBytes is the size of all that is stored, without replicas, and of the part
// that is derived tables.
func diskBytes(t harness.T, s harness.Store) (all, index float64) {
	if s.Kind == harness.SQLite {
		db, err := sql.Open("sqlite", strings.TrimPrefix(s.URL, "sqlite:"))
		harness.Check(t, err)
		defer func() { harness.Check(t, db.Close()) }()
		harness.Check(t, db.QueryRowContext(t.Context(), `
			SELECT total(pgsize), total(pgsize) FILTER (WHERE tbl_name GLOB '*entr*' OR tbl_name GLOB '*terms*' OR tbl_name GLOB 'call*' OR tbl_name = 'projects')
			FROM dbstat JOIN sqlite_schema USING (name)`).Scan(&all, &index))
		return all, index
	}
	// Until a merge, a segment also holds what only recovery needs, and no merge drops that of the last 30 seconds.
	s.Ask(t, http.MethodPost, "/"+s.Prefix+"*/_flush", "", nil)
	time.Sleep(35 * time.Second)
	for _, step := range []string{"_flush", "_forcemerge?max_num_segments=1", "_refresh", "_flush"} {
		s.Ask(t, http.MethodPost, "/"+s.Prefix+"*/"+step, "", nil)
	}
	for _, table := range derived.Tables() {
		index += indexStats(t, s, string(table.Name)).Store.Bytes
	}
	return indexStats(t, s, "*").Store.Bytes, index
}

type nodeStats struct {
	Nodes map[string]struct {
		Process struct {
			CPU struct {
				Millis float64 `json:"total_in_millis"`
			}
		}
		JVM struct {
			Mem struct {
				Heap float64 `json:"heap_max_in_bytes"`
			}
		}
	}
}

// clusterSeconds is the processor time that the cluster's nodes have used so far.
func clusterSeconds(t harness.T, s harness.Store) (seconds float64) {
	time.Sleep(1100 * time.Millisecond) // A node answers from a sample up to a second old.
	var answer nodeStats
	s.Ask(t, http.MethodGet, "/_nodes/stats/process", "", &answer)
	for _, node := range answer.Nodes {
		seconds += node.Process.CPU.Millis / 1000
	}
	return seconds
}

func describeCluster(t harness.T, s harness.Store) string {
	// The test server has no GET /.
	var info struct {
		Nodes map[string]struct {
			Version string
			// Only Elasticsearch has flavours.
			Flavor string `json:"build_flavor"`
		}
	}
	s.Ask(t, http.MethodGet, "/_nodes/_local/process", "", &info)
	var server string
	for _, node := range info.Nodes {
		server = "Elasticsearch " + node.Version
		if node.Flavor == "" {
			server = "OpenSearch " + node.Version
		}
	}
	var answer nodeStats
	s.Ask(t, http.MethodGet, "/_nodes/stats/jvm", "", &answer)
	var heap float64
	for _, node := range answer.Nodes {
		heap += node.JVM.Mem.Heap
	}
	return fmt.Sprintf("%s, %d node(s), %.1f GiB of heap", server, len(answer.Nodes), heap/(1<<30))
}
