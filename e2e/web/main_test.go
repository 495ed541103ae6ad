package web

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

var suite *harness.Suite

func TestMain(m *testing.M) {
	harness.RunTests(m, &suite)
}

// site is a running Parley and a sender that no other test uses.
type site struct {
	*harness.Stack
	t      *testing.T
	sender harness.Sender
}

// newSite makes the test parallel, and skips it if there is no browser.
func newSite(t *testing.T) site {
	t.Helper()
	t.Parallel()
	browserPath(t)
	return site{suite.Shared(t, harness.SQLite), t, harness.NewSender()}
}

// alone gives the site a store and processes of its own.
func (s site) alone() site {
	s.Stack = suite.Stack(s.t, harness.NewStore(s.t, harness.SQLite))
	return s
}

// unindexed is like alone, but what is pushed waits for an indexer.
func (s site) unindexed() site {
	store := harness.NewStore(s.t, harness.SQLite)
	s.Stack = &harness.Stack{Store: store, Ingest: suite.Ingest(s.t, store, "--index=false"), Query: suite.Query(s.t, store)}
	return s
}

// awaitIndex waits until all that the sender pushed can be found, for as long as calls are being added.
func (s site) awaitIndex() {
	s.t.Helper()
	var answer struct {
		Behind bool
		Total  struct{ Calls int }
	}
	for answer.Behind = true; answer.Behind; {
		before := answer.Total
		harness.Eventually(s.t, "the index to catch up", func() bool {
			s.Query.Get(s.t, "/api/v1/usage?service="+url.QueryEscape(s.sender.Service)).Want(s.t, http.StatusOK).Decode(s.t, &answer)
			return !answer.Behind || answer.Total.Calls > before.Calls+1000
		})
	}
}

// servedWith gives the site another query service on the same store.
func (s site) servedWith(args ...string) site {
	s.Stack = &harness.Stack{Store: s.Store, Ingest: s.Ingest, Query: suite.Query(s.t, s.Store, args...)}
	return s
}

// push sends files with the attributes that the Sessionizer gives them.
func (s site) push(files []sample.File) {
	s.t.Helper()
	root := s.t.TempDir()
	for _, f := range files {
		name := filepath.Join(root, filepath.FromSlash(f.Name))
		harness.Check(s.t, os.MkdirAll(filepath.Dir(name), 0o750))
		harness.Check(s.t, os.WriteFile(name, f.Body, 0o600))
	}
	r := suite.Parley(s.t, "push", root, "--endpoint", s.Ingest.URL, "--service", s.sender.Service, "--instance", s.sender.Instance)
	if r.Exit != 0 {
		s.t.Fatalf("parley push: %s", r.Stderr)
	}
}

// pushLines pushes a conversation of one data file and one round, spelled by hand.
func (s site) pushLines(id, kind string, records, nodes []string) {
	s.t.Helper()
	s.pushHeaded(id, fmt.Sprintf(`"kind":%q,"dialect":"test/1","src":"."`, kind), records, nodes)
}

// pushHeaded is like pushLines, with further members of the data file's header.
func (s site) pushHeaded(id, members string, records, nodes []string) {
	s.t.Helper()
	header := fmt.Sprintf(`{"h":1,"schema":"sd/1","seq":1,%s,"session":%q}`, members, id)
	data := closed(`{"t":"end","records":%d,"digest":%q}`, len(records), append([]string{header}, records...))

	header = fmt.Sprintf(`{"t":"header","schema":"sf/1","conversation":%q,"session":%[1]q,"round":1,"from_seq":1,"through_seq":1,"input_digest":%q,"parser":"v1","policy":"v1"}`,
		id, harness.Digest([]byte("\x00"+harness.Digest(data))))
	round := closed(`{"t":"commit","counts":{"nodes":%d},"digest":%q}`, len(nodes), append([]string{header}, nodes...))
	s.Ingest.Push(s.t, s.sender, harness.DataFile(id, 1, data), harness.RoundFile(id, 1, round))
}

// closed ends lines with a last one that holds a count and their digest.
func closed(last string, count int, lines []string) []byte {
	body := []byte(strings.Join(lines, "\n") + "\n")
	return fmt.Appendf(body, last+"\n", count, harness.Digest(body))
}

// link is the page's URL for the sender, with further names and values.
func (s site) link(params ...string) string {
	query := url.Values{"service": {s.sender.Service}, "instance": {s.sender.Instance}}
	for i := 0; i < len(params); i += 2 {
		query.Set(params[i], params[i+1])
	}
	return s.Query.URL + "/?" + query.Encode()
}

// read pushes a conversation and opens it in a new browser.
func (s site) read(w *sample.Writer, params ...string) *page {
	s.t.Helper()
	c := w.Finish()
	s.push(c.Files())
	return visit(s.t, s.link(append(params, "conversation", c.ID)...))
}
