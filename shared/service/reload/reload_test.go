package reload_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"parley/shared/service/reload"
)

// parse reads the files, joined, as one number.
func parse(contents [][]byte) (int, error) { return strconv.Atoi(string(bytes.Join(contents, nil))) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

type reports chan string

func (r reports) add(value int, err error) {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		r <- fmt.Sprint("missing, kept ", value)
	case err != nil:
		r <- fmt.Sprint("invalid, kept ", value)
	default:
		r <- fmt.Sprint("loaded ", value)
	}
}

// want takes the reports since its last call.
func (r reports) want(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for len(r) > 0 {
		got = append(got, <-r)
	}
	if !slices.Equal(got, want) {
		t.Errorf("reported %q, want %q", got, want)
	}
}

func TestOpenNeedsAGoodFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "n")
	if _, err := reload.Open(parse, path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	if _, err := reload.Open(parse, write(t, path, "x")); !errors.Is(err, strconv.ErrSyntax) {
		t.Errorf("an invalid file gave %v", err)
	}
}

func TestRefreshReportsEachChangeOnceAndKeepsTheLastGoodValue(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "n"), "1")
	v, err := reload.Open(parse, path)
	check(t, err)
	seen := make(reports, 8)
	refresh := func(value int, want ...string) {
		t.Helper()
		v.Refresh(seen.add)
		v.Refresh(seen.add)
		seen.want(t, want...)
		if v.Get() != value {
			t.Errorf("the value is %d, want %d", v.Get(), value)
		}
		if refused := len(want) > 0 && strings.Contains(want[0], "kept"); v.Broken() != refused {
			t.Errorf("after %q, broken is %v", want, v.Broken())
		}
	}
	refresh(1)
	write(t, path, "2")
	refresh(2, "loaded 2")
	write(t, path, "")
	refresh(2, "invalid, kept 2")
	check(t, os.Remove(path))
	refresh(2, "missing, kept 2")
	check(t, os.Symlink(write(t, path+".new", "3"), path))
	refresh(3, "loaded 3")
}

func TestWatchWaitsUntilAllFilesHoldStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tens := write(t, filepath.Join(t.TempDir(), "tens"), "1")
		ones := write(t, filepath.Join(t.TempDir(), "ones"), "1")
		v, err := reload.Open(parse, tens, ones)
		check(t, err)
		seen := make(reports, 8)
		go v.Watch(t.Context(), seen.add)
		polls := func(n time.Duration) {
			time.Sleep(n * 500 * time.Millisecond)
			synctest.Wait()
		}

		polls(3)
		write(t, tens, "2")
		polls(1)
		write(t, ones, "2")
		polls(1)
		seen.want(t)
		polls(1)
		seen.want(t, "loaded 22")

		check(t, os.Remove(tens))
		polls(10)
		seen.want(t, "missing, kept 22")
	})
}

func TestAPipeIsReadOnce(t *testing.T) {
	r, w, err := os.Pipe()
	check(t, err)
	defer r.Close()
	_, err = w.WriteString("7")
	check(t, errors.Join(err, w.Close()))
	v, err := reload.Open(parse, fmt.Sprint("/dev/fd/", r.Fd()))
	check(t, err)
	seen := make(reports, 1)
	v.Refresh(seen.add)
	seen.want(t)
}

func TestRefreshLeavesAFileThatIsStillBeingWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := write(t, filepath.Join(t.TempDir(), "n"), "1")
		v, err := reload.Open(parse, path)
		check(t, err)
		seen := make(reports, 8)
		write(t, path, "2")
		time.AfterFunc(time.Millisecond, func() { write(t, path, "23") })
		v.Refresh(seen.add)
		seen.want(t)
		v.Refresh(seen.add)
		seen.want(t, "loaded 23")
	})
}

func TestALargeFileIsReadAgainOnlyIfItMayHaveChanged(t *testing.T) {
	path, old := filepath.Join(t.TempDir(), "large"), time.Now().Add(-time.Hour)
	save := func(digit string, at time.Time) {
		write(t, path, strings.Repeat("0", 1<<20)+digit)
		check(t, os.Chtimes(path, at, at))
	}
	save("1", old)
	v, err := reload.Open(parse, path)
	check(t, err)
	soon := time.Now().Add(time.Hour)
	for _, c := range []struct {
		digit string
		at    time.Time
		want  int
	}{{"2", old, 1}, {"3", old.Add(time.Second), 3}, {"4", soon, 4}, {"5", soon, 5}} {
		save(c.digit, c.at)
		if v.Refresh(func(int, error) {}); v.Get() != c.want {
			t.Errorf("after writing %s, got %d, want %d", c.digit, v.Get(), c.want)
		}
	}
}
