package deploy

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

const canary = "parley-check"

// checkArgs are those of a check that should pass. Further flags outrank them.
func checkArgs(s *harness.Stack, sender harness.Sender, flags ...string) []string {
	return append([]string{"check", "--endpoint", s.Ingest.URL, "--url", s.Query.URL, "--service", sender.Service, "--instance", sender.Instance}, flags...)
}

func TestEachCheckAddsARoundAlsoAfterARaceAndAfterRetention(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		check := func(flags ...string) int {
			t.Helper()
			succeeded(t, suite.Parley(t, checkArgs(s, sender, flags...)...))
			return s.Query.Verified(t, sender, canary).Summary.Rounds
		}
		harness.Equal(t, "rounds", check(), 1)
		harness.Equal(t, "rounds after a check by gRPC", check("--endpoint", s.Ingest.GRPCAddr), 2)
		harness.Equal(t, "rounds after a check under hide", check("--url", suite.Query(t, s.Store, "--hide=system_prompt,tool_schemas").URL), 3)

		var racing []*harness.Process
		for range 4 {
			racing = append(racing, harness.Start(t, suite.Command(t, "parley", checkArgs(s, sender)...)))
		}
		for _, p := range racing {
			harness.Equal(t, "exit of a racing check", p.Wait(t), 0)
		}
		rounds := check()
		harness.Equal(t, "files, with no second copy", s.Store.CountFiles(t, sender.Service), 2*rounds)

		succeeded(t, suite.Parley(t, append(s.Store.Args(), "sweep", "--service", sender.Service, "--delete-after=0.001s")...))
		harness.Equal(t, "rounds after retention", check(), 1)
	})
}

func TestACheckReportsALostFileOnce(t *testing.T) {
	onCluster(t)
	s, sender := suite.Shared(t, harness.Elastic), harness.NewSender()
	succeeded(t, suite.Parley(t, checkArgs(s, sender)...))
	s.Store.LoseFiles(t, sender.Service)
	wantFailed(t, suite.Parley(t, checkArgs(s, sender)...), "the view step failed", "lost files")
	succeeded(t, suite.Parley(t, checkArgs(s, sender)...))
}

func TestAFailedCheckNamesItsStepAndTheLikelyCause(t *testing.T) {
	t.Parallel()
	tokens := harness.TempFile(t, "tokens.yaml", `tokens: [{name: p, secret: p, can: [push]}, {name: r, secret: r, can: [read]}]`)
	s, sender := suite.Stack(t, harness.NewStore(t, harness.SQLite), "--tokens-file", tokens), harness.NewSender()
	f := func(flag, step, cause string) {
		t.Helper()
		result := suite.Parley(t, checkArgs(s, sender, "--push-token=p", "--read-token=r", flag)...)
		wantFailed(t, result, "the "+step+" step failed", "Likely cause: ", cause)
	}
	f("--push-token=r", "push", "--push-token")
	f("--read-token=p", "list", "--read-token")
	secured := httptest.NewTLSServer(http.NotFoundHandler())
	defer secured.Close()
	f("--url=http://"+secured.Listener.Addr().String(), "list", "https://")
	f("--endpoint=http://"+secured.Listener.Addr().String(), "push", "https://")
	f("--url="+freeAddr(t), "list", "not running at --url")
	f("--url="+s.Ingest.URL, "list", "does not lead to the query service")
	f("--endpoint="+freeAddr(t), "push", "not running at --endpoint")
	f("--endpoint="+s.Query.URL, "push", "does not lead to ingest")
	f("--url="+suite.Shared(t, harness.SQLite).Query.URL, "list", "--index-prefix")
	f("--url="+rewriting(t, s.Query.URL, "/view", `"digest":"`, `"digest":"0`), "view", "digests differ")
	f("--url="+rewriting(t, s.Query.URL, "/files", "Check", "Chess"), "files", "digests differ")
	succeeded(t, suite.Parley(t, append(s.Store.Args(), "delete", "--yes", "--service", sender.Service, "--conversation", canary)...))
	f("--timeout=2m", "push", "parley undelete")
}

// rewriting is a proxy that changes the answers of one route.
func rewriting(t *testing.T, address, route, old, replacement string) string {
	target, err := url.Parse(address)
	harness.Check(t, err)
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: func(r *http.Response) error {
			if !strings.HasSuffix(r.Request.URL.Path, route) {
				return nil
			}
			defer r.Body.Close()
			body, err := io.ReadAll(r.Body)
			r.Header.Del("Content-Length")
			r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(old), []byte(replacement))))
			return err
		},
	})
	t.Cleanup(server.Close)
	return server.URL
}
