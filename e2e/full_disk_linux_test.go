package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

// onSmallDisk runs the test again in a mount namespace of its own, and there returns
// the directory of a small file system. In the first run it returns "".
func onSmallDisk(t *testing.T, size string) string {
	const variable = "SMALL_DISK"
	if dir := os.Getenv(variable); dir != "" {
		return dir
	}
	if err := exec.Command("unshare", "-rm", "true").Run(); err != nil {
		t.Skipf("this machine gives no mount namespace: %v", err)
	}
	cmd := exec.Command("unshare", "-rm", "sh", "-c", `mount -t tmpfs -o size=`+size+` tmpfs "$SMALL_DISK" && exec "$@"`, "-", os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"="+t.TempDir())
	if r := harness.Run(t, cmd); r.Exit != 0 {
		t.Errorf("%s%s", r.Stdout, r.Stderr)
	}
	return ""
}

func TestAFullSQLiteDiskIsNamedAndHasAWayOut(t *testing.T) {
	harness.SkipIfShort(t, "needs unshare")
	t.Parallel()
	dir := onSmallDisk(t, "200m")
	if dir == "" {
		return
	}
	ballast := filepath.Join(dir, "ballast")
	harness.Check(t, os.WriteFile(ballast, make([]byte, 64*mib), 0o600))
	store := harness.Store{Kind: harness.SQLite, URL: "sqlite:" + filepath.Join(dir, "parley.db"), Prefix: "parley"}
	s, filler := suite.Stack(t, store), harness.NewSender()
	kept := wantWorking(t, s)
	for seq := 1; ; seq++ {
		o := s.Ingest.Send(t.Context(), harness.Transport{}, filler.Logs(harness.DataFile("c", seq, noise(byte(seq), 4*mib))))
		if !o.Stored() || seq > 50 {
			wantRetryable(t, o)
			wantWords(t, "the refusal", o.Message, "disk is full", "free 64 MiB")
			break
		}
	}
	awaitUnready(t, &s.Ingest.Service, "disk is full")
	awaitProblem(t, &s.Ingest.Service, "full")
	s.Query.Verified(t, kept, "c")
	sweep := onService("sweep", store, filler, "--delete-after=0.001s")
	r := suite.Parley(t, sweep...)
	wantWords(t, "the failure", r.Stderr, "disk is full", "free 64 MiB")
	harness.Equal(t, "it is to be run again", strings.Contains(r.Stderr, "Run it again"), false)

	harness.Check(t, os.Remove(ballast))
	cliOK(t, sweep...)
	s.Ingest.AwaitReady(t)
	// More than was freed on the disk, so the file's own space is used again.
	for seq := 1; seq <= 25; seq++ {
		s.Ingest.Push(t, filler, harness.DataFile("again", seq, noise(byte(seq), 4*mib)))
	}
	wantWhole(t, s.Query, kept)
}
