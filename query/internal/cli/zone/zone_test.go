package zone_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parley/query/internal/cli/zone"
)

func local(t *testing.T, tz string) *time.Location {
	t.Helper()
	t.Setenv("TZ", tz)
	found, err := zone.Local()
	if err != nil {
		t.Fatalf("TZ=%s: %v", tz, err)
	}
	return found
}

func wantNames(t *testing.T, names map[string]string) {
	t.Helper()
	for tz, want := range names {
		if got := local(t, tz).String(); got != want {
			t.Errorf("TZ=%s is named %q, want %q", tz, got, want)
		}
	}
}

func TestANameOrAnOffsetIsFoundForTZ(t *testing.T) {
	wantNames(t, map[string]string{
		"": "UTC", "UTC0": "UTC", "America/Santiago": "America/Santiago", ":Asia/Kolkata": "Asia/Kolkata", "EST5EDT": "EST5EDT",
		"JST-9": "+09:00", "UTC+3": "-03:00", "<+0545>-5:45": "+05:45",
	})
}

func TestAZoneFileIsNamedByItsRules(t *testing.T) {
	const santiago = "/usr/share/zoneinfo/America/Santiago"
	data, err := os.ReadFile(santiago)
	if err != nil {
		t.Skip("the system has no zone files")
	}
	dir := t.TempDir()
	link, copied, misnamed := filepath.Join(dir, "link"), filepath.Join(dir, "localtime"), filepath.Join(dir, "Japan")
	for _, err := range []error{os.Symlink(santiago, link), os.WriteFile(copied, data, 0o600), os.WriteFile(misnamed, data, 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	const want = "America/Santiago"
	wantNames(t, map[string]string{santiago: want, ":" + link: want, copied: want, misnamed: want})
}

func TestRulesThatNoZoneHasAreKeptWithoutAName(t *testing.T) {
	found := local(t, "AAA-1BBB,M2.1.0,M8.1.0")
	const layout = "01 -07:00"
	got := time.Date(2026, 3, 1, 0, 0, 0, 0, found).Format(layout) + ", " + time.Date(2026, 9, 1, 0, 0, 0, 0, found).Format(layout)
	if got != "03 +02:00, 09 +01:00" || found.String() != "" {
		t.Errorf("got %s in %q", got, found)
	}
}

func TestAnUnreadableZoneIsNotTakenForUTC(t *testing.T) {
	for _, tz := range []string{"Europe/Berln", "Etc/GMT+55", "CET-1CEST,M3", "/no/such/file", "/"} {
		t.Setenv("TZ", tz)
		if found, err := zone.Local(); err == nil || !strings.Contains(err.Error(), tz) {
			t.Errorf("TZ=%s: got %v, %v", tz, found, err)
		}
	}
}
