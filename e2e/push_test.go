package e2e

import (
	"fmt"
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

// rootOf writes files under their names, as a storage root.
func rootOf(t *testing.T, files ...harness.File) string {
	t.Helper()
	dir := harness.TempDir(t)
	for _, f := range files {
		name := filepath.Join(dir, f.Name())
		harness.Check(t, os.MkdirAll(filepath.Dir(name), 0o700))
		harness.Check(t, os.WriteFile(name, f.Body, 0o600))
	}
	return dir
}

// renamed moves files under a directory, and gives the data files an extension.
func renamed(dir, extension string, files []harness.File) (moved []harness.File) {
	for _, f := range files {
		moved = append(moved, f.With("asz.file", dir+strings.Replace(f.Name(), ".sd", extension, 1)))
	}
	return moved
}

// unread is a session's file in a format that Parley does not read.
func unread(session, name, version, body string) harness.File {
	format, _, _ := strings.Cut(version, "/")
	return harness.File{Attrs: map[string]any{
		"asz.format": format, "asz.format.version": version, "asz.session": session, "asz.file": session + "/" + name,
	}}.WithBody([]byte(body))
}

// judgment is a stage of a session's first run, and quotes the word "verdict".
func judgment(session, stage string) harness.File {
	return unread(session, "judgments/j000001/"+stage+"-0123456789ab.sj", "sj/1", fmt.Sprintf(`{"schema":"sj/1","session":%q}`+"\n"+`{"text":"verdict"}`+"\n", session))
}

// wantExported needs exactly these files from an export of the sender, and returns its root.
func wantExported(t *testing.T, q *harness.Query, sender harness.Sender, files ...harness.File) string {
	t.Helper()
	dir, got, want := harness.TempDir(t), map[string]string{}, map[string]string{}
	cliOK(t, ofService("export", q, sender, "--instance", sender.Instance, "--out", dir)...)
	for _, name := range namesIn(t, dir) {
		if !strings.HasPrefix(filepath.Base(name), ".") {
			got[name] = string(contentOf(t, filepath.Join(dir, name)))
		}
	}
	for _, f := range files {
		want[f.Name()] = string(f.Body)
	}
	harness.Equal(t, "the export", got, want)
	return dir
}

func TestPushSendsOnlyWhatTheSessionizerWould(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, own := harness.NewSender(), append(harness.Talk("own", "a").Files(), judgment("own", "s9-close"))
		bare := renamed("", ".sk", harness.Talk("bare", "a").Files())
		dir := rootOf(t, slices.Concat(own, bare,
			renamed("_remote/team/", ".sd", harness.Talk("theirs", "a").Files()), renamed("_removed/", ".sd", harness.Talk("gone", "a").Files()),
			renamed("_pull/", ".sd", harness.Talk("own", "frozen").Files()), []harness.File{judgment("open", "s1-open")})...)

		r := suite.Parley(t, "push", dir, "--endpoint", s.Ingest.URL, "--service", sender.Service, "--instance", sender.Instance)
		wantWords(t, "the push", r.Stdout+r.Stderr, "Pushed 3 files", "_remote: copies of other people's", "_removed", "_pull", "bare: metadata-only", "has not closed")
		wantExported(t, s.Query, sender, own...)
		harness.Equal(t, "the files stored", s.Store.CountFiles(t, sender.Service), 3)
		wantWords(t, "verify", cliOK(t, "verify", dir), "Verified 1 conversation:")

		onlyBare := rootOf(t, bare...)
		wantWords(t, "a push of metadata alone", pushRoot(t, s.Ingest, sender, onlyBare), "nothing to push")
		cliOK(t, "verify", onlyBare)
	})
}

func TestPushNamesASessionsServiceByItsTranscript(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		var files []harness.File
		instance, want, got := harness.NewSender().Service, map[string]string{
			"claude-code-local": "Claude Code", "kiro-local": "Kiro", "langsmith-ingest": "LangChain", "mock": "Mock Agent",
		}, map[string]string{}
		for adapter := range want {
			c := harness.NewChain(adapter)
			by := func(adapter string, f harness.File) harness.File {
				return f.WithBody([]byte(strings.Replace(string(f.Body), `"src"`, `"adapter":"`+adapter+`/0.7.0","src"`, 1)))
			}
			c.Kind = "changes"
			files = append(files, by("changes", c.Land()))
			c.Kind = "transcript"
			files = append(files, by(adapter, c.Say("a")), c.Round())
		}
		cliOK(t, "push", rootOf(t, files...), "--endpoint", s.Ingest.URL, "--instance", instance)
		for _, row := range cliList(t, "--url", s.Query.URL, "--instance", instance) {
			got[row.Conversation] = row.Service
			sender := harness.Sender{Service: row.Service, Instance: instance}
			harness.Equal(t, "the data files under "+row.Service, len(s.Query.Files(t, sender, row.Conversation, row.Conversation, 1, 2)), 2)
		}
		harness.Equal(t, "the services", got, want)
	})
}

func TestAFileOfAnUnreadFormatIsServedOnlyThroughExport(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		s, sender, c := suite.Shared(t, kind), harness.NewSender(), harness.Talk("c", "a")
		s.Ingest.Push(t, sender, c.Files()...)
		before := taggedViews(t, s.Query.Client, sender.ViewPath("c"))
		others := []harness.File{
			judgment("c", "s1-open"), judgment("c", "s9-close"), judgment("unclosed", "s1-open"),
			unread("c", "notes/later.bin", "sx/7", "verdict, and no newline"), unread("c", "empty", "sx/7", ""),
		}
		for _, via := range httpAndGRPC() {
			if o := s.Ingest.Send(t.Context(), via, sender.Logs(others...)); !o.Stored() {
				t.Fatalf("%v: %+v", via, o)
			}
		}
		bad := s.Ingest.Send(t.Context(), harness.Transport{}, sender.Logs(others[0].With("asz.session", nil), others[0].With("asz.file.digest", harness.Digest(nil))))
		harness.Equal(t, "those rejected without a session or the right digest", bad.Rejected, 2)

		harness.Equal(t, "the view", taggedViews(t, s.Query.Client, sender.ViewPath("c")), before)
		harness.Equal(t, "the raw files", len(s.Query.RawFiles(t, sender, "c", nil, true).Files), 2)
		wantHits(t, searchAll(t, s.Query.Client, sender, "verdict"))
		s.Query.Get(t, sender.FilesPath("c", "c", -1)).Problem(t, http.StatusBadRequest)
		cliOK(t, ofService("verify", s.Query, sender)...)

		all := slices.Concat(c.Files(), others)
		dir := wantExported(t, s.Query, sender, all...)
		pushRoot(t, s.Ingest, sender, dir)
		harness.Equal(t, "the files after the export came back", s.Store.CountFiles(t, sender.Service), len(all))
		elsewhere := harness.NewSender()
		pushRoot(t, s.Ingest, elsewhere, dir)
		wantExported(t, s.Query, elsewhere, all...)
		one := cliOK(t, ofService("export", s.Query, sender, "--conversation", "c", "--out", harness.TempDir(t))...)
		wantWords(t, "the export of one conversation", one, "Exported 6 files")
	})
}

func TestAFileOfAnUnreadFormatIsRemovedWithItsSession(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		judged := func(id string) []harness.File { return append(harness.Talk(id, "a").Files(), judgment(id, "s9-close")) }
		kept := judged("kept")
		s.Ingest.Push(t, sender, slices.Concat(judged("deleted"), judged("idle"), kept[:2], []harness.File{judgment("alone", "s9-close")})...)
		cliOK(t, onService("delete", s.Store, sender, "--conversation", "deleted", "--yes")...)
		wantBarred(t, s.Ingest, sender, judgment("deleted", "s1-open"))
		harness.Equal(t, "the files after the deletion", s.Store.CountFiles(t, sender.Service), 6)

		passTime(t, s.Store.Writer(t), sender.Service, 40*oneDay)
		s.Ingest.Push(t, sender, kept[2])
		cliOK(t, onService("sweep", s.Store, sender, "--delete-after", "30d")...)
		harness.Equal(t, "the files after the sweep", s.Store.CountFiles(t, sender.Service), 3)
		wantExported(t, s.Query, sender, kept...)
	})
}

func TestPushSinceNeitherBringsBackWhatExpiredNorTouchesWhatIsIdle(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, db := harness.NewSender(), s.Store.Writer(t)
		aged := func(id string, days time.Duration) *sample.Conversation {
			w := sample.New(sample.Options{ID: id, Start: time.Now().Add(-days * oneDay)})
			w.Input("a")
			return w.Finish()
		}
		idle := aged("idle", 20)
		s.Ingest.PushSample(t, sender, idle)
		passTime(t, db, sender.Service, 20*oneDay)
		heads, sessions := storedParts(t, db, sender.Service)

		push := []string{"push", cliRoot(t, aged("expired", 60), idle, aged("recent", 1)), "--endpoint", s.Ingest.URL, "--service", sender.Service, "--instance", sender.Instance, "--since"}
		for since, cause := range map[string]string{"7": "needs a unit", "3m": "minutes or months"} {
			r := suite.Parley(t, append(push, since)...)
			harness.Equal(t, "the exit at "+since, r.Exit, 2)
			wantWords(t, "the refusal", r.Stderr, cause)
		}
		wantWords(t, "the push", suite.Parley(t, append(push, "7d")...).Stderr, "Left out 2 conversations")
		harness.Equal(t, "the list", listedIDs(t, s.Query, sender), []string{"idle", "recent"})
		s.Query.Verified(t, sender, "recent")
		head, err := db.GetHeads(t.Context(), []store.HeadKey{heads[0].HeadKey})
		harness.Check(t, err)
		session, err := db.GetSessions(t.Context(), []store.SessionKey{sessions[0].SessionKey})
		harness.Check(t, err)
		harness.Equal(t, "the idle one's last arrivals", []time.Time{head[0].LastArrival, session[0].LastArrival}, []time.Time{heads[0].LastArrival, sessions[0].LastArrival})
	})
}
