package cli

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parley/query/internal/cli/terminal"
)

func parley(t *testing.T, args ...string) (stdout, stderr string, exit int) {
	var out, log strings.Builder
	exit = Run(t.Context(), args, &terminal.Console{Writer: &out}, &terminal.Console{Writer: &log})
	return out.String(), log.String(), exit
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantInOrder(t *testing.T, text string, wants ...string) {
	t.Helper()
	rest, found := text, false
	for _, want := range wants {
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("no %q, or not in its place, in:\n%s", want, text)
		}
	}
}

func wantFailure(t *testing.T, exit int, args []string, wants ...string) {
	t.Helper()
	stdout, stderr, got := parley(t, args...)
	if got != exit || stdout != "" {
		t.Errorf("%q: exit %d, want %d; printed %q", args, got, exit, stdout)
	}
	wantInOrder(t, stderr, wants...)
}

func TestAMistakeInTheCommandLineIsNamed(t *testing.T) {
	f := func(line string, wants ...string) {
		t.Helper()
		wantFailure(t, exitUsage, strings.Fields(line), append(wants, "--help")...)
	}
	f("lsit", "Did you mean", "list")
	f("view", "CONVERSATION is missing")
	f("prompt c", "CALL is missing")
	f("list extra", `unexpected argument "extra"`)
	f("view c --json --yaml", "json", "yaml")
	f("list --since soon", "--since")
	f("list --service=", "--service is empty")
	f("search rm -rf", "-rf", "put -- before")
	f("search push --force", "--force", "put -- before")
	f("search a --tool=", "--tool is empty")
	f("usage --conversation a --conversation b", "--conversation takes one value")
	f("delete --service s --conversation a --conversation b", "--conversation takes one value")
	f("secrets --find - --since 1d", "--since does not apply")
	f("push . --batch-bytes 0", "--batch-bytes")
}

func TestAFailureSaysWhatToTry(t *testing.T) {
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	closed.Close()
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	private := httptest.NewTLSServer(http.NotFoundHandler())
	defer private.Close()

	wantFailure(t, exitFailure, []string{"list", "--url", closed.Addr().String()}, closed.Addr().String(), "parley up")
	wantFailure(t, exitFailure, []string{"list", "--url", other.URL}, "404", "--url")
	wantFailure(t, exitFailure, []string{"list", "--url", private.URL}, "certificate", "--ca-file")
	wantFailure(t, exitFailure, []string{"push", t.TempDir(), "--endpoint", other.URL}, "holds no .sd or .sf file", "storage root")
}

func TestAnUntrustedCertificateIsNamedOnBothTransports(t *testing.T) {
	private := httptest.NewUnstartedServer(http.NotFoundHandler())
	private.EnableHTTP2 = true
	private.StartTLS()
	defer private.Close()
	empty := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }))
	defer empty.Close()
	root := t.TempDir()
	check(t, os.WriteFile(filepath.Join(root, "a.sd"), []byte(`{"h":1,"seq":1,"session":"a"}`), 0o600))

	for _, endpoint := range []string{private.URL, "grpcs://" + private.Listener.Addr().String()} {
		wantFailure(t, exitFailure, []string{"push", root, "--endpoint", endpoint}, "x509", "name it with --ca-file")
		wantFailure(t, exitFailure, []string{"check", "--endpoint", endpoint, "--url", empty.URL}, "the push step failed", "--server-name")
	}
}

func TestARefusedExportGetsTheHintOfItsReason(t *testing.T) {
	for reason, hint := range map[string]string{
		"hide is on, also for one who may reveal": "No token lifts hide.",
		"the token cannot reveal":                 "can: [reveal]",
		"the token cannot read":                   "Give a token that can read",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, `{"detail":%q}`, reason)
		}))
		wantFailure(t, exitFailure, []string{"export", "--service", "s", "--out", t.TempDir(), "--url", server.URL}, reason, hint)
		server.Close()
	}
}

func TestAValueGivenAsAnArgumentIsRefusedAndNotRepeated(t *testing.T) {
	for _, line := range []string{"--find HUSH", "--find=HUSH", "--find - HUSH", "HUSH", "3f9a HUSH", "--find="} {
		_, stderr, exit := parley(t, append([]string{"secrets"}, strings.Fields(line)...)...)
		if exit != exitUsage || !strings.Contains(stderr, "--find -") || strings.Contains(stderr, "HUSH") {
			t.Errorf("%s: exit %d: %s", line, exit, stderr)
		}
	}
}

func TestAnEmptyListOfSecretsSaysWhatItLacks(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"secrets":[],"behind":true,"problems":["seq 1 is set aside"]}`)
	}))
	defer server.Close()
	_, stderr, _ := parley(t, "secrets", "--url", server.URL)
	wantInOrder(t, stderr, "some may be missing", "Left out: seq 1 is set aside", "behind")
}

func TestAMarkerIsNoticedAcrossWrites(t *testing.T) {
	w := markerWatch{Writer: io.Discard}
	for i, b := range []byte("some text, then [secret: ") {
		if w.seen {
			t.Fatalf("seen at %d", i)
		}
		fmt.Fprintf(&w, "%c", b)
	}
	if !w.seen {
		t.Error("not seen")
	}
}

func TestSettingsComeFromTheEnvironmentAndTheFileButOtherFlagsDoNot(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"conversations":[{"conversation":"c","title":%q}]}`, r.Header.Get("Authorization")+" "+r.URL.RawQuery)
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "parley.yaml")
	check(t, os.WriteFile(file, []byte("\ufeffurl: "+server.URL+"\r\ntoken: from-file\r\nendpoint: for-push:1\r\nservice: for-push\r\n"), 0o600))
	t.Setenv("PARLEY_JSON", "true")
	t.Setenv("PARLEY_TOKEN", "from-env\n")

	stdout, stderr, _ := parley(t, "list", "--config", file)
	wantInOrder(t, stdout+stderr, "CONVERSATION", "Bearer from-env limit=1000\n")

	check(t, os.WriteFile(file, []byte("json: true\n"), 0o600))
	wantFailure(t, exitUsage, []string{"list", "--url", server.URL, "--config", file}, `unknown key "json"`)
}

func TestARemovalDoesNotPassOverASettingThatSeemsToLimitIt(t *testing.T) {
	sweep := []string{"sweep", "--store", "sqlite:" + filepath.Join(t.TempDir(), "none.db"), "--delete-after", "30d"}
	deletion := []string{"delete", "--store", sweep[2], "--service", "one", "--instance", "i", "--yes"}
	wantFailure(t, exitUsage, append(sweep, "--delete-after", "1s"), "--delete-after takes one value")
	wantFailure(t, exitUsage, []string{"delete", "--store", sweep[2], "--replay", "a", "--replay", "b"}, "--replay takes one value")
	blank := filepath.Join(t.TempDir(), "parley.yaml")
	check(t, os.WriteFile(blank, []byte("dryRun:\n"), 0o600))
	wantFailure(t, exitUsage, append(sweep, "--config", blank), "dryRun has no value")
	for variable, line := range map[string][]string{"PARLEY_CONVERSATION": deletion, "PARLEY_INSTANCE": sweep} {
		t.Setenv(variable, "one")
		wantFailure(t, exitUsage, line, variable, "does not limit a removal")
		t.Setenv(variable, "")
	}
	t.Setenv("PARLEY_SERVICE", "one")
	wantFailure(t, exitUsage, sweep, "PARLEY_SERVICE", "does not limit a removal", "type --service")
	wantFailure(t, exitFailure, append(sweep, "--service", "one"), "open the store")
	t.Setenv("PARLEY_DRYRUN", "true")
	wantFailure(t, exitUsage, append(sweep, "--service", "one"), "write it as PARLEY_DRY_RUN")
	t.Setenv("PARLEY_DRY_RUN", "true")
	wantFailure(t, exitUsage, deletion, "holds back only a sweep")
}
