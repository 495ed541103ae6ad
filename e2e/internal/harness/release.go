package harness

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Release returns a suite that runs the binaries of an earlier release, which it builds
// from the repository's history. It skips the test in a checkout that lacks the commit.
func Release(t T, commit string) *Suite {
	t.Helper()
	SkipIfShort(t, "builds an earlier release")
	if err := exec.CommandContext(t.Context(), "git", "-C", Root(t), "cat-file", "-e", commit).Run(); err != nil {
		stop := t.Fatalf
		if test, ok := t.(*testing.T); ok {
			stop = test.Skipf
		}
		stop("this checkout lacks the commit %s; git fetch --unshallow brings it", commit)
	}
	dir := filepath.Dir(Tool(t, "parley="+commit))
	return &Suite{bin: func(T) string { return dir }}
}
