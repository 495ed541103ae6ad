package audit_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"parley/shared/audit"
	"parley/shared/secrets/secretstest"
)

func open(t *testing.T, path string, stderr io.Writer) *audit.Log {
	log, err := audit.Open(path, "test", stderr)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

// fullDisk takes only so many bytes.
type fullDisk struct {
	strings.Builder
	room int
}

func (d *fullDisk) Write(p []byte) (int, error) {
	n, _ := d.Builder.Write(p[:min(len(p), d.room)])
	if d.room -= n; n < len(p) {
		return n, errors.New("no space left")
	}
	return n, nil
}

func TestWhatACallerTypesIsOneLineWithoutSecrets(t *testing.T) {
	key, own := secretstest.GitHub(""), "our/own+secret"
	r := httptest.NewRequest(http.MethodGet, "/c/"+key+"/"+url.PathEscape(own)+"/a%0Ab?q=searched", nil)
	r.Header.Set("User-Agent", "curl "+key+strings.Repeat("x ", 100_000))
	r.Header.Set("X-Forwarded-For", "unknown, 192.0.2.7:4711, 2001:db8::1")
	out := &fullDisk{room: 1 << 20}
	err := open(t, "", out).Write(audit.Event{
		Action: "view", Request: r, Failure: key, Reason: "leaked " + key, Asked: []audit.Asked{{Service: key, Conversation: own, Team: "a\nb"}},
		HoldsSecret: func(text string) bool { return text == own },
	})
	line := out.String()
	if err != nil || strings.Count(line, "\n") != 1 || len(line) > 3000 || !strings.Contains(line, `"forwarded_ip":["192.0.2.7","2001:db8::1"]`) {
		t.Errorf("%v: %s", err, line)
	}
	for _, secret := range []string{key, "own+secret", "searched"} {
		if strings.Contains(line, secret) {
			t.Errorf("the line holds %s: %s", secret, line)
		}
	}
}

func TestALineAfterAFullDiskStandsAlone(t *testing.T) {
	out := &fullDisk{room: 20}
	log := open(t, "", out)
	for range 2 {
		if err := log.Write(audit.Event{Action: "lost"}); !errors.Is(err, audit.ErrUnwritable) {
			t.Errorf("got %v", err)
		}
	}
	out.room = 1 << 20
	err := log.Write(audit.Event{Action: "kept"})
	if lines := strings.Split(out.String(), "\n"); err != nil || len(lines) != 3 || !strings.HasPrefix(lines[1], `{"@timestamp"`) {
		t.Errorf("%v: %q", err, lines)
	}
}

func TestTheFileIsAppendedToAndMayBeRotated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.log")
	log := open(t, path, nil)
	err := errors.Join(log.Write(audit.Event{}), open(t, path, nil).Write(audit.Event{}), os.Rename(path, path+".1"), log.Write(audit.Event{}))
	rotated, _ := os.ReadFile(path + ".1")
	fresh, _ := os.ReadFile(path)
	if err != nil || strings.Count(string(rotated), "\n") != 2 || strings.Count(string(fresh), "\n") != 1 {
		t.Errorf("%v:\n%s\n%s", err, rotated, fresh)
	}
	if _, err := audit.Open(filepath.Join(path, "below a file"), "test", nil); err == nil {
		t.Error("a path that cannot be written is taken")
	}
}

func TestALongRequestCostsLittleWorkAndRoom(t *testing.T) {
	long, scanned := strings.Repeat("<a> ", 250_000), 0
	r := httptest.NewRequest(http.MethodGet, strings.Repeat("/a", 500_000), nil)
	r.Header.Set("User-Agent", long)
	out := &fullDisk{room: 1 << 20}
	err := open(t, "", out).Write(audit.Event{
		Request: r, Asked: slices.Repeat([]audit.Asked{{Conversation: long[:1000]}}, 1000),
		HoldsSecret: func(text string) bool { scanned += len(text); return false },
	})
	if err != nil || out.Len() > 12<<10 || scanned > 40<<10 {
		t.Errorf("%v: wrote %d bytes, and scanned %d", err, out.Len(), scanned)
	}
}

func TestNobodyWaitsForEverBehindAWriteThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, pipe := io.Pipe()
		defer unread.Close()
		log := open(t, "", pipe)
		go func() { _ = log.Write(audit.Event{}) }()
		synctest.Wait()
		if err := log.Write(audit.Event{}); !errors.Is(err, audit.ErrUnwritable) {
			t.Errorf("got %v", err)
		}
	})
}
