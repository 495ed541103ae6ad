package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"parley/shared/store"
	"parley/shared/store/connect"
)

// Kind is a storage adapter.
type Kind string

// The kinds of store.
const (
	Elastic Kind = "elastic"
	SQLite  Kind = "sqlite"
)

// Kinds lists every kind of store.
func Kinds() []Kind { return []Kind{Elastic, SQLite} }

const (
	storeVariable = "PARLEY_TEST_STORE"
	noCluster     = storeVariable + " names no cluster; `make test` starts one"
)

// Store is a place for Parley's data.
type Store struct {
	Kind Kind
	// URL and Prefix are the values of --store and --index-prefix.
	URL, Prefix string
	// CAFile is the authority of a cluster with TLS.
	CAFile string
}

// NewStore returns an empty store, without a schema, that goes when the test ends.
func NewStore(t T, kind Kind) Store {
	t.Helper()
	s := Store{Kind: kind, Prefix: "e2e-" + unique()}
	if kind == SQLite {
		s.URL = "sqlite:" + filepath.Join(TempDir(t), "parley.db")
		return s
	}
	s.URL = strings.TrimSuffix(os.Getenv(storeVariable), "/")
	if s.URL == "" {
		t.Fatalf("%s", noCluster)
	}
	t.Cleanup(func() {
		// Elasticsearch deletes only indices that are named in full.
		if indices := s.Indices(t); len(indices) > 0 {
			s.Ask(t, http.MethodDelete, "/"+strings.Join(indices, ","), "", nil)
		}
	})
	return s
}

func unique() string {
	return strings.ToLower(rand.Text()[:10])
}

// Args are the flags that name the store.
func (s Store) Args() []string {
	args := []string{"--store", s.URL, "--index-prefix", s.Prefix}
	if s.CAFile != "" {
		args = append(args, "--store-ca-file", s.CAFile)
	}
	return args
}

func (s Store) client(t T) Client {
	t.Helper()
	if s.CAFile == "" {
		return NewClient(s.URL, nil)
	}
	return NewClient(s.URL, trusting(t, s.CAFile))
}

// Reader opens the store itself, for what no service shows.
func (s Store) Reader(t T) store.Reader {
	t.Helper()
	return s.open(t, connect.Options{ReadOnly: true})
}

// Writer opens it as the commands that take --store do.
func (s Store) Writer(t T) store.Store {
	t.Helper()
	return s.open(t, connect.Options{})
}

func (s Store) open(t T, o connect.Options) store.Store {
	t.Helper()
	settings := connect.Defaults(s.URL)
	settings.IndexPrefix, settings.CAFile = s.Prefix, s.CAFile
	opened, err := settings.Open(o)
	Check(t, err)
	t.Cleanup(func() { Check(t, opened.Close()) })
	return opened
}

// CountFiles is how many files the store holds for a service, every copy included.
func (s Store) CountFiles(t T, service string) int {
	t.Helper()
	var files int64
	for totals, err := range s.Reader(t).Totals(t.Context(), service) {
		Check(t, err)
		files += totals.DataFiles + totals.Rounds
	}
	return int(files)
}

// Corrupt cuts the stored body of one file in half, behind Parley's back.
func (s Store) Corrupt(t T, service string, format store.Format, owner string, number int64) {
	t.Helper()
	w := s.Writer(t)
	files, err := store.Collect(w.Files(t.Context(), store.FileQuery{Service: service, Format: format, Owner: owner, Numbers: []int64{number}, Full: true}))
	Check(t, err)
	bodies, err := store.Collect(w.Bodies(t.Context(), files, store.Window{Files: 1, Bytes: 1}))
	Check(t, err)
	Check(t, w.DeleteFiles(t.Context(), files))
	packed := bodies[0].Packed
	_, err = w.PutFiles(t.Context(), []store.Upload{{File: files[0], Packed: packed[:len(packed)/2]}})
	Check(t, err)
}

// Ask sends a request with a JSON body, or none, straight to the cluster. It
// needs 200, and decodes the answer into result unless that is nil.
func (s Store) Ask(t T, method, path, body string, result any) {
	t.Helper()
	if r := s.Try(t, method, path, body).Want(t, http.StatusOK); result != nil {
		r.Decode(t, result)
	}
}

// Try is Ask for an answer of any status.
func (s Store) Try(t T, method, path, body string) *Response {
	t.Helper()
	// A test's context has ended by the time its cleanups run.
	r, err := s.client(t).With("Content-Type", "application/json").Do(context.WithoutCancel(t.Context()), method, path, []byte(body))
	Check(t, err)
	return r
}

// Indices lists the store's indices on the cluster.
func (s Store) Indices(t T) []string {
	t.Helper()
	var rows []struct{ Index string }
	s.Ask(t, http.MethodGet, "/_cat/indices/"+s.Prefix+"*?format=json&h=index", "", &rows)
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row.Index
	}
	return names
}

// OpenScrolls is the cluster's own count of scroll contexts on the store's indices.
func (s Store) OpenScrolls(t T) int {
	t.Helper()
	var stats struct {
		All struct {
			Total struct {
				Search struct {
					Scrolls int `json:"scroll_current"`
				}
			}
		} `json:"_all"`
	}
	s.Ask(t, http.MethodGet, "/"+s.Prefix+"*/_stats/search", "", &stats)
	return stats.All.Total.Search.Scrolls
}

// LoseFiles deletes the first few data files of a service behind Parley's back.
func (s Store) LoseFiles(t T, service string) {
	t.Helper()
	var found struct {
		Hits struct {
			Hits []struct {
				ID      string `json:"_id"`
				Routing string `json:"_routing"`
			}
		}
	}
	files := "/" + s.Prefix + "-files"
	s.Ask(t, http.MethodPost, files+"/_search", fmt.Sprintf(`{"query":{"term":{"service":%s}}}`, quote(service)), &found)
	for _, h := range found.Hits.Hits {
		s.Ask(t, http.MethodDelete, files+"/_doc/"+h.ID+"?refresh=true&routing="+h.Routing, "", nil)
	}
}
