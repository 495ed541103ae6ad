package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"parley/e2e/internal/harness"
)

// tlsFlags makes a self-signed certificate for the loopback address.
func tlsFlags(t *testing.T) []string {
	t.Helper()
	certificate, key := harness.SelfSigned(t)
	return []string{"--tls-cert", harness.TempFile(t, "tls.crt", certificate), "--tls-key", harness.TempFile(t, "tls.key", key)}
}

func TestEveryListenerSpeaksTLSAndNothingElse(t *testing.T) {
	s := suite.Stack(t, onAnyStore(t).Store, tlsFlags(t)...)
	inPlainText := func(c harness.Client) harness.Client {
		return harness.NewClient(strings.Replace(c.URL, "https", "http", 1), nil)
	}
	plain := harness.NewExporter(t, inPlainText(s.Ingest.Client), s.Ingest.GRPCAddr)
	for _, via := range httpAndGRPC() {
		sender, files := harness.NewSender(), harness.Talk("c", "hi").Files()
		harness.Equal(t, "acknowledged in plain text", plain.Send(t.Context(), via, sender.Logs(files...)).Acknowledged(), false)
		harness.Equal(t, "stored over TLS", s.Ingest.Send(t.Context(), via, sender.Logs(files...)).Stored(), true)
		s.Query.Verified(t, sender, "c")
		s.Query.WithHTTP2().Verified(t, sender, "c")
		if r, err := inPlainText(s.Query.Client).Do(t.Context(), http.MethodGet, sender.ViewPath("c"), nil); err == nil && r.StatusCode == http.StatusOK {
			t.Error("a view was served in plain text")
		}
	}
}

func TestWithoutTokensAServiceWillNotListenBeyondLoopback(t *testing.T) {
	store := onAnyStore(t).Store
	for _, args := range [][]string{
		{"parley-query", "--http-addr", ":0"},
		{"parley-ingest", "--http-addr", "0.0.0.0:0", "--grpc-addr", "127.0.0.1:0"},
		{"parley-ingest", "--http-addr", "127.0.0.1:0", "--grpc-addr", "0.0.0.0:0"},
	} {
		r := harness.Run(t, suite.Command(t, args[0], append(args[1:], store.Args()...)...))
		if r.Exit == 0 {
			t.Errorf("%v exited with 0", args)
		}
		wantWords(t, "the refusal", r.Stderr, "--allow-anonymous", "--tokens-file")
	}
}

func TestAWebPageCannotReachAnOpenService(t *testing.T) {
	s := onAnyStore(t)
	sender, files := harness.NewSender(), harness.Talk("c", "hi").Files()
	anonymous := suite.Stack(t, s.Store, "--allow-anonymous")
	for _, header := range [][2]string{{"Host", "rebound.example:12800"}, {"Host", "localhost.example"}, {"Origin", "https://page.example"}, {"Origin", "null"}} {
		push := func(in *harness.Ingest) harness.Outcome {
			return in.Presenting(header[0], header[1]).Send(t.Context(), harness.Transport{JSON: true}, sender.Logs(files...))
		}
		wantRefusedPush(t, push(s.Ingest), http.StatusForbidden, codes.PermissionDenied)
		wantRefusedReads(t, s.Query.With(header[0], header[1]), sender, http.StatusForbidden)
		harness.Equal(t, "stored with --allow-anonymous", push(anonymous.Ingest).Stored(), true)
		anonymous.Query.With(header[0], header[1]).Verified(t, sender, "c")
	}
	s.Query.With("Host", "localhost:12800").With("Origin", "http://localhost:12800").Verified(t, sender, "c")
}

// nginxCommand runs one site as one process, which writes only to a folder of its own.
func nginxCommand(t *testing.T, site string) *exec.Cmd {
	t.Helper()
	// nginx ignores the user unless it is root, and then wants one that exists.
	config := "daemon off; master_process off; user root; pid pid; events {}\nhttp { access_log off;\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += fmt.Sprintf("%[1]s_temp_path %[1]s;\n", kind)
	}
	path := harness.TempFile(t, "nginx.conf", config+site+"}\n")
	return exec.Command(harness.Tool(t, "nginx"), "-p", filepath.Dir(path), "-e", "stderr", "-c", path)
}

// behindProxy puts the guide's nginx file before a stack.
func behindProxy(t *testing.T, s *harness.Stack) harness.Service {
	t.Helper()
	// nginx cannot report a port that it picked.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	addr := listener.Addr().String()
	site := strings.NewReplacer("listen 12800", "listen "+addr, "http://127.0.0.1:4318", s.Ingest.URL, "http://127.0.0.1:12801", s.Query.URL).
		Replace(string(contentOf(t, filepath.Join("..", "docs", "guide", "one-address.nginx.conf"))))
	if !strings.Contains(site, "listen "+addr) {
		t.Fatal("the file no longer has the address that this test replaces")
	}
	nginx := nginxCommand(t, site)
	harness.Check(t, listener.Close())
	front := harness.Service{Process: harness.Start(t, nginx), Client: harness.NewClient("http://"+addr, nil).WithToken("s3cret")}
	front.Await(t, "an answer", func() bool {
		_, err := front.Do(t.Context(), http.MethodGet, "/readyz", nil)
		return err == nil
	})
	return front
}

func TestTheDocumentedProxyOpensNoServiceThatHasNoTokens(t *testing.T) {
	wantRefusedReads(t, behindProxy(t, onAnyStore(t)).With("Host", "localhost"), harness.NewSender(), http.StatusForbidden)
}

func TestTheDocumentedProxyGivesBothServicesOneAddress(t *testing.T) {
	tokens := harness.TempFile(t, "tokens.yaml", `tokens: [{name: all, secret: s3cret, can: [push, read]}]`)
	s := suite.Stack(t, onAnyStore(t).Store, "--tokens-file", tokens)
	front := behindProxy(t, s)

	// The id would not survive a proxy that rewrote paths, nor the size nginx's default limit.
	const id = "team/../a//b %2F"
	sender, c := harness.NewSender(), harness.Talk(id, noisyText(1, 12*mib))
	exporter := harness.NewExporter(t, front.Client, s.Ingest.GRPCAddr)
	exporter.Push(t, sender, c.Files()...)
	harness.Equal(t, "metrics taken", exporter.SendMetrics(t.Context(), harness.Transport{}, nil).Stored(), true)
	harness.Equal(t, "the list", front.List(t, sender.Condition(), harness.AllTime()).IDs(), []string{id})
	front.With("Accept-Encoding", "gzip").Verified(t, sender, id)
	wantServed(t, &harness.Query{Service: front}, sender, id, id, c.Data...)
	wantRefusedReads(t, front.WithToken("wrong"), sender, http.StatusUnauthorized)
}
