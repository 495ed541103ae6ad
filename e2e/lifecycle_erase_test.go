package e2e

import (
	"database/sql"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/secrets/secretstest"
	"parley/shared/store"
)

const (
	erased      = "Erased the deleted bytes"
	bytesRemain = "Deleted bytes remain"
)

// erasing waits for an erasure as long as the tool does by default.
func erasing() *harness.Suite { return suite.WithEnv("PARLEY_ERASE_WAIT=") }

// secret is the conversation c, of which a test looks for traces on a store's disk.
type secret struct {
	*harness.Stack
	sender harness.Sender
	// traces are too random for a store to compress.
	traces []string
	// places holds a path for each index, or for each of SQLite's files.
	places map[string]string
}

// pushSecret hides it among so many others that a cluster sees no need to merge it away.
func pushSecret(t *testing.T, s *harness.Stack) *secret {
	t.Helper()
	x := &secret{Stack: s, sender: harness.NewSender(), places: placesOf(t, s.Store)}
	title, word, call := noisyText(1, 24), "zz"+strings.ToLower(noisyText(2, 16)), noisyText(3, 24)
	var files []harness.File
	add := func(id, title, word, call string) {
		c := harness.NewChain(id)
		c.Title = title
		c.Say(word + " " + secretstest.GitHub(word))
		c.Land(fmt.Sprintf(`{"from":"agent","call":"msg_%s","model":"m","flags":["finished"],"usage":{"in":1,"out":1}}`, call))
		c.Land(workedIn("/" + word + "/shop"))
		c.Round()
		files = append(files, c.Files()...)
	}
	add("c", title, word, call)
	for i := range 30 {
		add(fmt.Sprint("beside-", i), "title", "word", fmt.Sprint(i))
	}
	s.Ingest.Push(t, x.sender, files...)
	harness.Eventually(t, "its words to be found", func() bool { return len(searchAll(t, s.Query.Client, x.sender, word)) > 0 })

	x.traces = []string{call, title, word[2:], printOf(secretstest.GitHub(word))[4:]}
	r := s.Store.Reader(t)
	// The third file is so plain that its frame can end as another conversation's does.
	stored, err := store.Collect(r.Files(t.Context(), store.FileQuery{Service: x.sender.Service, Format: store.SessionData, Owner: "c", Numbers: []int64{1, 2}}))
	harness.Check(t, err)
	for body, err := range r.Bodies(t.Context(), stored, store.Window{Files: 2, Bytes: mib}) {
		harness.Check(t, err)
		// The end of a frame has the file's digest and the frame's checksum.
		text := base64.RawStdEncoding.EncodeToString(body.Packed)
		x.traces = append(x.traces, string(body.Packed[len(body.Packed)-20:]), text[len(text)-16:], text[len(text)-32:len(text)-16])
	}
	if s.Store.Kind == harness.Elastic {
		s.Store.Ask(t, http.MethodPost, "/"+s.Store.Prefix+"-*/_forcemerge?max_num_segments=1", "", nil)
		harness.Equal(t, "the indices that hold it", x.holders(t), []string{"files", "heads", "projects", "rounds", "search", "secrets", "usage"})
	} else if x.holders(t) == nil {
		t.Fatal("no file holds it to begin with")
	}
	return x
}

func placesOf(t *testing.T, s harness.Store) map[string]string {
	t.Helper()
	if path, ok := strings.CutPrefix(s.URL, "sqlite:"); ok {
		return map[string]string{"file": path, "log": path + "-wal"}
	}
	var indices []struct{ Index, UUID string }
	s.Ask(t, http.MethodGet, "/_cat/indices/"+s.Prefix+"-*?format=json&h=index,uuid", "", &indices)
	var stats struct {
		Nodes map[string]struct {
			FS struct{ Data []struct{ Path string } }
		}
	}
	s.Ask(t, http.MethodGet, "/_nodes/stats/fs", "", &stats)
	places := map[string]string{}
	for _, node := range stats.Nodes {
		if _, err := os.ReadDir(node.FS.Data[0].Path); err != nil || len(stats.Nodes) > 1 {
			t.Skip("the cluster is not one node whose data directory can be read here")
		}
		for _, x := range indices {
			part, _, _ := strings.Cut(strings.TrimPrefix(x.Index, s.Prefix+"-"), "-")
			places[part] = filepath.Join(node.FS.Data[0].Path, "indices", x.UUID)
		}
	}
	return places
}

// holders names the places that have a trace in any of their files.
func (x *secret) holders(t *testing.T) (names []string) {
	t.Helper()
	for name, root := range x.places {
		// Closing one of SQLite's files in this process would drop the locks that it has on it.
		content := harness.Run(t, exec.Command("find", root, "-type", "f", "-exec", "cat", "{}", "+")).Stdout
		if slices.ContainsFunc(x.traces, func(trace string) bool { return strings.Contains(content, trace) }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (x *secret) deletion(through harness.Store) []string {
	return onService("delete", through, x.sender, "--conversation=c", "--yes")
}

// wantErased needs the secret gone, its neighbours whole, and nothing more owed.
func (x *secret) wantErased(t *testing.T) {
	t.Helper()
	harness.Equal(t, "the places that hold it", x.holders(t), nil)
	x.Query.Verified(t, x.sender, "beside-0")
	harness.Equal(t, "whether a sweep has bytes to erase", strings.Contains(cliOK(t, onStore("sweep", x.Store)...), "bytes"), false)
}

func TestDeleteErasesFromSQLitesFiles(t *testing.T) {
	t.Parallel()
	x := pushSecret(t, suite.Stack(t, harness.NewStore(t, harness.SQLite)))
	wantWords(t, "the report", cliOK(t, x.deletion(x.Store)...), erased)
	x.wantErased(t)
}

func TestRetentionErasesFromSQLitesFiles(t *testing.T) {
	t.Parallel()
	x := pushSecret(t, suite.Stack(t, harness.NewStore(t, harness.SQLite)))
	wantWords(t, "the report", cliOK(t, onStore("sweep", x.Store, "--delete-after=0.001s")...), erased)
	x.traces = x.traces[1:] // Retention keeps the call's id with its usage.
	harness.Equal(t, "the files that hold it", x.holders(t), nil)
}

// beginBackup reads SQLite's file as a backup does, until end is called.
func beginBackup(t *testing.T, s harness.Store) (end func()) {
	t.Helper()
	db, err := sql.Open("sqlite", strings.TrimPrefix(s.URL, "sqlite:"))
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, db.Close()) })
	tx, err := db.BeginTx(t.Context(), nil)
	harness.Check(t, err)
	harness.Check(t, tx.QueryRow(`SELECT count(*) FROM files`).Scan(new(int)))
	return func() { harness.Check(t, tx.Rollback()) }
}

func TestAnErasureThatABackupPutsOffIsFinishedAfterIt(t *testing.T) {
	t.Parallel()
	for _, finisher := range []string{"ingest", "a sweep"} {
		t.Run("by "+finisher, func(t *testing.T) {
			t.Parallel()
			x := pushSecret(t, suite.Stack(t, harness.NewStore(t, harness.SQLite)))
			end := beginBackup(t, x.Store)
			wantWords(t, "the report", cliOK(t, x.deletion(x.Store)...), "Deleted.", bytesRemain, "backup")
			x.Ingest.Push(t, x.sender, harness.Talk("meanwhile", "a").Files()...)
			if x.holders(t) == nil {
				t.Fatal("the backup kept nothing on the disk")
			}
			if finisher == "ingest" {
				end()
				x.Ingest.AwaitLog(t, "erased the bytes")
			} else {
				x.Ingest.Stop(t)
				end()
				wantWords(t, "the sweep", cliOK(t, onStore("sweep", x.Store)...), erased)
			}
			x.wantErased(t)
		})
	}
}

func TestASweepFinishesAnErasureOnACluster(t *testing.T) {
	harness.SkipWithout(t, harness.Elastic)
	harness.SkipIfShort(t, "waits for a cluster to let go of its history")
	t.Parallel()
	x := pushSecret(t, suite.Stack(t, harness.NewStore(t, harness.Elastic)))
	var reader struct {
		ID string `json:"_scroll_id"`
	}
	x.Store.Ask(t, http.MethodPost, "/"+x.Store.Prefix+"-files/_search?scroll=5m&size=1", "", &reader)
	wantWords(t, "the report", cliOK(t, x.deletion(x.Store)...), "Deleted.", bytesRemain, "parley sweep")
	harness.Equal(t, "whether a dry run erases", strings.Contains(cliOK(t, onStore("sweep", x.Store, "--dry-run")...), "eleted bytes"), false)

	sweep := harness.Start(t, erasing().Command(t, "parley", onStore("sweep", x.Store)...))
	sweep.Await(t, "to wait for the scroll", func() bool { return strings.Contains(sweep.Log(), "a scroll") })
	if !slices.Contains(x.holders(t), "files") {
		t.Error("the scroll kept nothing on the disk")
	}
	x.Store.Ask(t, http.MethodDelete, "/_search/scroll", fmt.Sprintf(`{"scroll_id":%q}`, reader.ID), nil)
	harness.Equal(t, "the sweep's exit", sweep.Wait(t), 0)
	wantWords(t, "the sweep", sweep.Log(), erased)
	x.wantErased(t)
}
