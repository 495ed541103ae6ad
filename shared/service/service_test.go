package service_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"parley/shared/audit"
	"parley/shared/service"
)

func program(handler http.HandlerFunc, ready service.Check) service.Program {
	return service.Program{
		Name: "test", About: "About it.", HTTPAddr: "127.0.0.1:0", Flags: func(*pflag.FlagSet) {},
		Run: func(ctx context.Context, s *service.Service) error { return s.Serve(ctx, handler, ready) },
	}
}

func echo(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto, " ", r.RequestURI) }

func alwaysReady(context.Context) error { return nil }

// statuses stands for the status pipe.
type statuses chan service.Status

func (s statuses) Write(line []byte) (int, error) {
	var status service.Status
	err := json.Unmarshal(line, &status)
	s <- status
	return len(line), err
}

// start returns the address, and a function that stands for SIGTERM. The program
// must exit with 0 by the end of the test.
func start(t *testing.T, p service.Program, args ...string) (string, context.CancelFunc) {
	ctx, stop := context.WithCancel(t.Context())
	listening, exited := make(statuses, 2), make(chan int, 1)
	go func() { exited <- p.Execute(ctx, args, io.Discard, io.Discard, listening) }()
	t.Cleanup(func() {
		if code := <-exited; code != 0 {
			t.Errorf("exit status %d", code)
		}
	})
	select {
	case status := <-listening:
		return status.Addrs["http"], stop
	case <-time.After(time.Minute):
		t.Fatal("it does not listen")
		return "", stop
	}
}

// get returns the status and the body, or the error.
func get(transport *http.Transport, url string) string {
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func await(t *testing.T, transport *http.Transport, url, want string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(get(transport, url), want); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s: got %.200q, want %q", url, get(transport, url), want)
		}
	}
}

func TestWhatEndsBeforeServing(t *testing.T) {
	check := func(code int, want string, args ...string) {
		t.Helper()
		var out strings.Builder
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if got := program(echo, alwaysReady).Execute(ctx, args, &out, &out, nil); got != code || !strings.Contains(out.String(), want) {
			t.Errorf("%q: exit %d with %q", args, got, out.String())
		}
	}
	check(0, "--tokens-file file", "--help")
	check(0, "test "+service.Version(), "--version")
	check(2, "--nope", "--nope")
	check(2, "--log-level", "--log-level=loud")
	check(2, `unexpected argument "serve"`, "serve")
	check(1, "--allow-anonymous", "--http-addr=:0")
	check(1, "--tls-key", "--tls-cert=cert.pem")
	check(1, "--tokens-file", "--tokens-file="+filepath.Join(t.TempDir(), "absent"))
}

func TestAFailureGoesToTheParentInPlaceOfTheLog(t *testing.T) {
	for arg, want := range map[string]string{"--nope": "test: unknown flag: --nope", "--tls-cert=cert.pem": "test cannot run: --tls-cert and"} {
		var log strings.Builder
		told := make(statuses, 1)
		code := program(echo, alwaysReady).Execute(t.Context(), []string{arg}, &log, &log, told)
		close(told)
		if got := (<-told).Failure; code == 0 || !strings.HasPrefix(got, want) || log.Len() > 0 {
			t.Errorf("%s: exit %d, told %q, logged %q", arg, code, got, log.String())
		}
	}
}

func TestHealthStandsInFrontOfUntouchedPaths(t *testing.T) {
	addr, _ := start(t, program(echo, func(context.Context) error { return errors.New("no store") }))
	plain, h2c := new(http.Transport), &http.Transport{Protocols: new(http.Protocols)}
	h2c.Protocols.SetUnencryptedHTTP2(true)
	await(t, plain, "http://"+addr+"/healthz", "200 ok")
	await(t, plain, "http://"+addr+"/readyz", "503 not ready: no store")
	await(t, plain, "http://"+addr+"/metrics", "go_goroutines")
	await(t, plain, "http://"+addr+"//a/../healthz", "200 HTTP/1.1 //a/../healthz")
	await(t, h2c, "http://"+addr+"/a%2Fb", "200 HTTP/2.0 /a%2Fb")
}

func TestShutdownFailsReadinessAndFinishesRequests(t *testing.T) {
	entered, finish, answered := make(chan struct{}), make(chan struct{}), make(chan string)
	addr, stop := start(t, program(func(w http.ResponseWriter, r *http.Request) {
		close(entered)
		<-finish
		fmt.Fprint(w, r.Context().Err())
	}, alwaysReady), "--shutdown-delay=2s")
	go func() { answered <- get(new(http.Transport), "http://"+addr) }()
	<-entered
	stop()
	await(t, new(http.Transport), "http://"+addr+"/readyz", "503 not ready: shutting down")
	await(t, new(http.Transport), "http://"+addr+"/readyz", "connection refused")
	close(finish)
	if got := <-answered; got != "200 <nil>" {
		t.Error(got)
	}
}

// issue writes a new certificate and its key to one file, and returns a client that trusts only it.
func issue(t *testing.T, path string) *http.Transport {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	pair := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(certErr, keyErr, os.WriteFile(path, pair, 0o600)); err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pair)
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
}

func TestARenewedCertificateIsServed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pair.pem")
	first := issue(t, path)
	addr, _ := start(t, program(echo, alwaysReady), "--tls-cert", path, "--tls-key", path)
	await(t, first, "https://"+addr, "200 HTTP/2.0")
	second := issue(t, path)
	await(t, second, "https://"+addr, "200 HTTP/2.0")
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	await(t, second, "https://"+addr+"/metrics", `parley_file_broken{file="tls"} 1`)
}

func TestTheAuditLogIsOnStandardErrorAtAnyLogLevel(t *testing.T) {
	p := program(echo, alwaysReady)
	p.Run = func(_ context.Context, s *service.Service) error { return s.Audit.Write(audit.Event{Action: "view"}) }
	var stderr strings.Builder
	p.Execute(t.Context(), []string{"--log-level", "error"}, io.Discard, &stderr, nil)
	if got := stderr.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, `"action":"view"`) {
		t.Errorf("got %s", got)
	}
}
