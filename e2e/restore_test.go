package e2e

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

// wantRestored follows the guide's steps on an empty store. restore must stop ingest.
func wantRestored(t *testing.T, store harness.Store, backUp func(), restore func(*harness.Ingest)) {
	s, sender := suite.Stack(t, store), harness.NewSender()
	active := func(id string, ago time.Duration) *sample.Conversation {
		return sample.Chain(sample.Options{ID: id, Start: time.Now().Add(-ago)}, 2, time.Minute)
	}
	push := func(root string, args ...string) []string {
		return append([]string{"push", root, "--service", sender.Service, "--endpoint", s.Ingest.URL}, args...)
	}
	expired, cold, deleted, later := active("expired", 90*oneDay), active("cold", 9*oneDay), active("deleted", 9*oneDay), active("later", time.Hour)
	cliOK(t, push(cliRoot(t, expired))...)
	cliOK(t, onStore("sweep", store, "--delete-after", "0.001s")...)
	cliOK(t, push(cliRoot(t, cold, deleted))...)
	cliOK(t, onStore("sweep", store, "--cold-after", "0.001s")...)
	kept := wantWorking(t, s)
	backUp()
	cliOK(t, push(cliRoot(t, later))...)
	cliOK(t, onService("delete", store, sender, "--yes", "--conversation", "deleted")...)

	deletions := harness.TempFile(t, "deletions.jsonl", cliOK(t, onStore("delete", store, "--list")...))
	s.Query.Stop(t)
	restore(s.Ingest)
	cliOK(t, onStore("reindex", store)...)
	wantWords(t, "the replay", cliOK(t, onStore("delete", store, "--yes", "--replay", deletions)...), "2 rounds", "Applied 1 deletion")
	s = suite.Stack(t, store)
	wantWhole(t, s.Query, kept)
	stage := func(name string) (ids []string) {
		for _, row := range cliList(t, "--url", s.Query.URL, "--service", sender.Service, "--stage", name) {
			ids = append(ids, row.Conversation)
		}
		return ids
	}
	harness.Equal(t, "the hot conversations of the backup", stage("hot"), nil)
	cliOK(t, push(cliRoot(t, expired, cold, deleted, later), "--since", "2d")...)
	harness.Equal(t, "the hot and the cold conversations", [][]string{stage("hot"), stage("cold")}, [][]string{{"later"}, {"cold"}})
	cliOK(t, ofService("verify", s.Query, sender)...)
}

func TestASQLiteBackupIsRestoredAsTheDocsSay(t *testing.T) {
	t.Parallel()
	store, backup := harness.NewStore(t, harness.SQLite), filepath.Join(harness.TempDir(t), "backup.db")
	path := strings.TrimPrefix(store.URL, "sqlite:")
	wantRestored(t, store, func() {
		db, err := sql.Open("sqlite", path)
		harness.Check(t, err)
		defer db.Close()
		_, err = db.ExecContext(t.Context(), "PRAGMA busy_timeout = 30000; VACUUM INTO ?", backup)
		harness.Check(t, err)
	}, func(in *harness.Ingest) {
		in.Stop(t)
		for _, suffix := range []string{"-wal", "-shm"} {
			harness.Check(t, os.RemoveAll(path+suffix))
		}
		harness.Check(t, os.Rename(backup, path))
	})
}
