package connect_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"parley/shared/store/connect"
)

func parse(t *testing.T, args ...string) *connect.Settings {
	t.Helper()
	s, fs := new(connect.Settings), pflag.NewFlagSet("", pflag.ContinueOnError)
	s.Declare(fs)
	s.DeclareIndices(fs)
	if err := fs.Parse(args); err != nil {
		t.Fatal(err)
	}
	return s
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestABadValueNamesItsSettingAndNoPassword(t *testing.T) {
	check := func(want string, args ...string) {
		t.Helper()
		s := parse(t, args...)
		_, err := s.Open(connect.Options{})
		if said := fmt.Sprint(err, s); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(said, "hunter2") {
			t.Errorf("%v: got %s, want %q", args, said, want)
		}
	}
	const cluster = "--store=https://127.0.0.1:1"
	check("--store is required")
	for _, address := range []string{"localhost:9200", "ftp://u:hunter2@host", "http://", "http://u:hunter2%zz@host", "http://u:hunter2@host:port", "u:hunter2@host"} {
		check("--store must be http(s)://", "--store", address)
	}
	check("--store must not hold", "--store=http://u:12/hunter2@host")
	check("--store must not hold", "--store=http://host?password=hunter2")
	check("--store takes one address", "--store=http://a,http://b")
	check("needs the path of a file", "--store=sqlite:")
	check("needs the path of a file", "--store=sqlite::memory:")
	check("is a directory", "--store=sqlite:"+t.TempDir())
	for _, dir := range []string{filepath.Join(t.TempDir(), "absent"), writeFile(t, "")} {
		check("the directory of "+dir, "--store=sqlite:"+dir+"/parley.db")
	}
	for _, prefix := range []string{"", "Parley", "a,b", "a*", "-a", strings.Repeat("a", 201)} {
		check("--index-prefix", cluster, "--index-prefix="+prefix)
	}
	check("--index-shards", cluster, "--index-shards=0")
	check("--index-replicas", cluster, "--index-replicas=-1")
	check("--store-password needs --store-user", cluster, "--store-password=hunter2")
	check("--store-user needs --store-password", cluster, "--store-user=u")
	check("--store-api-key", cluster, "--store-api-key=hunter2", "--store-user=u")
	check("give them once", "--store=https://u:hunter2@127.0.0.1:1", "--store-password=hunter2")
	check("--store-ca-file", cluster, "--store-ca-file", filepath.Join(t.TempDir(), "absent"))
	check("holds no PEM certificate", cluster, "--store-ca-file", writeFile(t, "hunter2"))
	check("needs an https://", "--store=http://127.0.0.1:1", "--store-ca-file=ca.pem")
}

func TestSettingsPrintWithoutCredentials(t *testing.T) {
	s := parse(t, "--store=https://u:hunter2@host:9200/es/", "--store-api-key=hunter2")
	if got := fmt.Sprintf("%v %+v", s, *s); got != "https://host:9200/es https://host:9200/es" {
		t.Errorf("got %s", got)
	}
}

// The server stands for a gateway that refuses everyone, and tells what it was sent.
func TestCredentialsAndTheAuthorityReachTheConnection(t *testing.T) {
	sent := make(chan string, 1)
	gateway := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path, _, _ := strings.Cut(r.URL.Path, "/health")
		sent <- path + " " + r.Header.Get("Authorization")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	gateway.Config.ErrorLog = log.New(io.Discard, "", 0)
	gateway.StartTLS()
	defer gateway.Close()
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw}))
	trust := "--store-ca-file=" + writeFile(t, "\ufeff"+strings.ReplaceAll(certificate, "\n", "\r\n"))
	failure := func(args ...string) string {
		s, err := parse(t, args...).Open(connect.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		return fmt.Sprint(s.Check(t.Context()))
	}
	check := func(want string, args ...string) {
		t.Helper()
		if said := failure(append(args, trust)...); !strings.Contains(said, "401") || strings.Contains(said, "hunter2") {
			t.Fatalf("%v: %s", args, said)
		}
		if got := <-sent; !strings.EqualFold(got, want) {
			t.Errorf("%v: sent %q, want %q", args, got, want)
		}
	}
	host := gateway.Listener.Addr().String()
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("u:hunter2/"))
	check("/_cluster ", "--store", gateway.URL+"/")
	check("/es/_cluster "+basic, "--store", gateway.URL+"/es", "--store-user=u", "--store-password=hunter2/\n")
	check("/_cluster "+basic, "--store=https://u:hunter2%2F@"+host)
	check("/_cluster "+basic, "--store=https://u@"+host, "--store-password=hunter2/")
	check("/_cluster ApiKey hunter2", "--store", gateway.URL, "--store-api-key=hunter2\r\n")
	if said := failure("--store=https://u:hunter2@" + host); !strings.Contains(said, "certificate") || strings.Contains(said, "hunter2") {
		t.Errorf("without the authority: %s", said)
	}
}
