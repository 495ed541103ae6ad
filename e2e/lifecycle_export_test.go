package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
	"parley/shared/store"
)

// withBodies is a conversation of two rounds with provider bodies.
func withBodies(id string) *sample.Conversation {
	w := sample.New(sample.Options{ID: id, Title: "Title of " + id, Bodies: sample.JoinedBodies})
	for range 2 {
		w.Input("go on")
		w.Reply("done")
		w.Commit()
	}
	return w.Finish()
}

func pushRoot(t *testing.T, in *harness.Ingest, sender harness.Sender, dir string) string {
	t.Helper()
	return cliOK(t, "push", dir, "--endpoint", in.URL, "--service", sender.Service, "--instance", sender.Instance)
}

// namesIn returns the sorted paths of all files under dir.
func namesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	harness.Check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	slices.Sort(names)
	return names
}

func TestAnExportPushedIntoTheOtherStoreGivesEqualDocumentsAndRows(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		other := map[harness.Kind]harness.Kind{harness.SQLite: harness.Elastic, harness.Elastic: harness.SQLite}[kind]
		from, to, sender := suite.Shared(t, kind), suite.Shared(t, other), harness.NewSender()
		ids := []string{"plain", "team/a b#1?x", "..", "../../outside", "/abs", strings.Repeat("long/", 200)}
		var conversations []*sample.Conversation
		for _, id := range ids[:5] {
			c := withBodies(id)
			from.Ingest.PushSample(t, sender, c)
			conversations = append(conversations, c)
		}
		long := harness.NewChain(ids[5])
		from.Ingest.Push(t, sender, long.Say("a"), long.Round())

		parent := harness.TempDir(t)
		dir := filepath.Join(parent, "a", "b", "out")
		export := ofService("export", from.Query, sender, "--instance", sender.Instance, "--out", dir)
		cliOK(t, export...)
		names := namesIn(t, dir)
		harness.Equal(t, "the files inside and around DIR", []int{len(names), len(namesIn(t, parent))}, slices.Repeat([]int{from.Store.CountFiles(t, sender.Service)}, 2))
		for _, f := range conversations[0].Files() {
			harness.Equal(t, f.Name, contentOf(t, filepath.Join(dir, f.Name)), f.Body)
		}
		harness.Check(t, os.Remove(filepath.Join(dir, names[0])))
		cliOK(t, export...)
		harness.Equal(t, "the files after a second run", namesIn(t, dir), names)
		wantWords(t, "verify", cliOK(t, "verify", dir), "Verified 6 conversations")

		pushRoot(t, to.Ingest, sender, dir)
		for _, id := range ids {
			harness.Equal(t, "the document of "+id, string(to.Query.Verified(t, sender, id).JSON), string(from.Query.View(t, sender, id).JSON))
		}
		for _, id := range ids[:5] {
			condition := sender.Condition().With("conversation", id)
			harness.Equal(t, "the row of "+id, to.Query.List(t, condition, harness.AllTime()), from.Query.List(t, condition, harness.AllTime()))
		}
	})
}

func TestExportCoversEveryInstanceAndNamesWhatItLeavesOut(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, c, lone, gone := harness.NewSender().As("me"), harness.Talk("c", "a"), harness.NewChain("lone"), harness.Talk("gone", "a")
		c.Say("past the head")
		s.Ingest.Push(t, sender, slices.Concat(c.Files(), gone.Files(), []harness.File{lone.Say("a")})...)
		s.Ingest.Push(t, sender.As("../me/x"), c.Files()...)
		// A second copy of seq 1, and a seq 7 whose header gives it the name of seq 1.
		second := harness.NewChain("c").Say("other bytes")
		s.Ingest.Push(t, sender, second, harness.NewChain("c").Say("misfiled").With("asz.seq", 7), harness.DataFile("lone", 2, []byte("no newline")))
		cliOK(t, onService("delete", s.Store, sender, "--conversation", "gone", "--yes")...)

		dir := harness.TempDir(t)
		r := suite.Parley(t, ofService("export", s.Query, sender, "--out", dir)...)
		wantWords(t, "the summary", r.Stdout, "Exported 9 files", "--instance ../me/x")
		wantWords(t, "the notes", r.Stderr, harness.Digest(second.Body), "holds other bytes")
		roots, err := os.ReadDir(dir)
		harness.Check(t, err)
		harness.Equal(t, "the roots, and the files in them", []int{len(roots), len(namesIn(t, dir)), len(namesIn(t, filepath.Join(dir, "me")))}, []int{2, 9, 6})
		harness.Equal(t, "the first copy", contentOf(t, filepath.Join(dir, "me", c.Data[0].Name())), c.Data[0].Body)

		path := "/api/v1/export?service=" + sender.Service + "&copies="
		wantWords(t, "every copy", s.Query.Get(t, path+"all").Text(), string(c.Data[0].Body), string(second.Body), `"files":10`)
		s.Query.Get(t, path+"both").Want(t, http.StatusBadRequest)

		one := harness.TempDir(t)
		cliOK(t, ofService("export", s.Query, sender, "--instance", "../me/x", "--conversation", "c", "--out", one)...)
		harness.Equal(t, "one conversation", namesIn(t, one), []string{c.Rounds[0].Name(), c.Data[0].Name(), c.Data[1].Name()})
		cliFails(t, ofService("export", s.Query, sender, "--conversation", "gone", "--out", one), "no round of conversation gone")
		cliFails(t, ofService("export", s.Query, sender, "--instance", "nobody", "--out", one), "nothing is stored")
	})
}

func TestExportOutlastsTheViewTimeoutAndShowsACut(t *testing.T) {
	s, proxy := onCluster(t)
	sender, dir := harness.NewSender(), harness.TempDir(t)
	s.Ingest.Push(t, sender, chainOf("c", 5).Files()...)
	q := suite.Query(t, proxy.Store, "--read-window", "2", "--view-request-timeout", "1ms")
	// The first page of bodies passes, and nothing after it.
	scrolling := false
	fault := proxy.Inject(func(c *harness.Call) bool {
		scrolling = scrolling || harness.NextPage(c)
		return scrolling
	}, harness.Always, harness.Refuse(http.StatusForbidden))
	cliFails(t, ofService("export", q, sender, "--out", dir), "stopped after 2 files", "cut short", "Run it again")
	fault.Lift()
	wantWords(t, "the second run", cliOK(t, ofService("export", q, sender, "--out", dir)...), "Exported 6 files")
}

func TestUnderHideExportIsRefusedAndVerifyWorks(t *testing.T) {
	s, sender := onAnyStore(t), harness.NewSender()
	pushRoot(t, s.Ingest, sender, cliRoot(t, withBodies("c")))
	q, dir := suite.Query(t, s.Store, "--hide", "system_prompt"), filepath.Join(harness.TempDir(t), "out")
	q.Get(t, "/api/v1/export?service="+sender.Service).Problem(t, http.StatusForbidden)
	cliFails(t, ofService("export", q, sender, "--out", dir), "hide is system_prompt")
	if _, err := os.Stat(dir); err == nil {
		t.Error("the refused export made its directory")
	}
	wantWords(t, "verify", cliOK(t, ofService("verify", q, sender, "c")...), "4 provider bodies")
}

func TestVerifyListsTheProblemsOfEveryConversation(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, holed := harness.NewSender(), withBodies("holed")
		dir := cliRoot(t, withBodies("sound"), holed, withBodies("rotten"))
		lost := slices.IndexFunc(holed.Files(), func(f sample.File) bool { return strings.Contains(f.Name, "provider_body") })
		harness.Check(t, os.Remove(filepath.Join(dir, holed.Files()[lost].Name)))
		// The chain vouches for this body's bytes, so only a rebuild finds the fault.
		forged := harness.NewChain("forged")
		forged.Kind = "provider_body"
		body := forged.Land(fmt.Sprintf(`{"id":"b.request","parts":[{"k":"data","data":{"schema":"provider_body/1","role":"request","sha256":%q,"bytes":2,"depth":0,"segments":[{"lit":"{}"}]}}]}`, harness.Digest(nil)))
		s.Ingest.Push(t, sender, body, forged.Round())
		s.Query.Verified(t, sender, "forged")
		pushRoot(t, s.Ingest, sender, dir)
		rotten := store.FileQuery{Service: sender.Service, Format: store.SessionData, Owner: "rotten", Through: 1, Full: true}
		rewriteFiles(t, s.Store.Writer(t), []store.FileQuery{rotten}, func(u *store.Upload) { u.Packed = store.Pack([]byte("rot")) })

		holes := []string{"conversation holed", "is missing", "where there is no provider body", "cannot be rebuilt"}
		stored, local := suite.Parley(t, ofService("verify", s.Query, sender)...), suite.Parley(t, "verify", dir)
		harness.Equal(t, "the exits", []int{stored.Exit, local.Exit}, []int{1, 1})
		wantWords(t, "the local problems", local.Stdout, holes...)
		wantWords(t, "the stored problems", stored.Stdout, append(holes, "conversation forged", "the rebuilt body has the digest", "seq 1 of session rotten is corrupt")...)
		wantWords(t, "the summary", stored.Stderr, "in 4 conversations")
		cliOK(t, ofService("verify", s.Query, sender, "--conversation", "sound")...)
		cliOK(t, "verify", dir, "--conversation", "sound")
		cliFails(t, ofService("verify", s.Query, sender, "mistyped"), "no stored conversation")
		cliFails(t, ofService("export", s.Query, sender, "--out", harness.TempDir(t)), "session rotten is corrupt", "1 file could not be exported")
	})
}

func TestVerifyHoldsAFileWithoutARoundToItsClosingLine(t *testing.T) {
	t.Parallel()
	dir, body := harness.TempDir(t), string(harness.NewChain("lone").Say("original").Body)
	for content, want := range map[string]string{body: "Verified", strings.Replace(body, "original", "tampered", 1): "closing line", body[:len(body)-20]: "breaks off"} {
		harness.Check(t, os.WriteFile(filepath.Join(dir, "a.sd"), []byte(content), 0o600))
		wantWords(t, "verify", suite.Parley(t, "verify", dir).Stdout, want)
	}
}

func TestVerifyAcceptsTheSessionizersOwnRoots(t *testing.T) {
	t.Parallel()
	for _, rounds := range conformanceFiles(t, "*/*/_conversations") {
		cliOK(t, "verify", filepath.Dir(rounds))
	}
}

func TestSendersSaysWhyAConversationIsNotListed(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, lone := harness.NewSender().As("a"), harness.NewChain("waiting")
		logs := sender.Logs(append(harness.Talk("c", "a").Files(), lone.Say("a"), lone.Say("b"))...)
		logs.ResourceLogs().At(0).Resource().Attributes().PutStr("telemetry.sdk.version", "0.6.1")
		s.Ingest.Send(t.Context(), harness.Transport{}, logs)
		s.Ingest.Send(t.Context(), harness.Transport{}, sender.As("b").Logs(lone.Data[0].With("asz.file.digest", harness.Digest(nil))))

		wantWords(t, "the table", cliOK(t, ofService("senders", s.Query, sender)...),
			"0.6.1", "1 session with files but no round", "waiting: 2 data files", "1 file rejected", lone.Data[0].Name()+": digest")
		type row struct {
			Instance                        string
			Conversations, Sessions, Rounds int
			DataFiles                       int `json:"data_files"`
			Rejected                        int `json:"rejection_count"`
		}
		var rows []row
		harness.Check(t, json.Unmarshal([]byte(cliOK(t, ofService("senders", s.Query, sender, "--json")...)), &rows))
		harness.Equal(t, "the counts", rows, []row{{"a", 1, 2, 1, 3, 0}, {"b", 0, 0, 0, 0, 1}})
	})
}

func TestExportVerifyAndSendersStayWithinTheToken(t *testing.T) {
	s, sender := onAnyStore(t), harness.NewSender().As("mine")
	for _, instance := range []string{"mine", "theirs"} {
		lone := harness.NewChain("lone").Say("a")
		s.Ingest.Send(t.Context(), harness.Transport{}, sender.As(instance).Logs(slices.Concat(
			harness.Talk("shared", "a").Files(), harness.Talk(instance, "a").Files(), []harness.File{lone, lone.With("asz.lines", 9)})...))
	}
	const secret = "open-sesame"
	q := suite.Query(t, s.Store, "--tokens-file", harness.TempFile(t, "tokens.yaml", "tokens: [{name: reader, secret: "+secret+", can: [reveal], instances: [mine]}]"))
	cliFails(t, ofService("senders", q, sender), "--token")
	for command, args := range map[string][]string{"senders": nil, "verify": {"--json"}, "export": {"--out", harness.TempDir(t)}} {
		if out := cliOK(t, ofService(command, q, sender, append(args, "--token", secret)...)...); strings.Contains(out, "theirs") || !strings.Contains(out, "mine") {
			t.Errorf("%s printed %s", command, out)
		}
	}
}
