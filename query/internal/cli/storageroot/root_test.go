package storageroot_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"parley/query/internal/cli/storageroot"
	"parley/shared/sample"
)

func check(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t rapid.TB, dir string, files ...sample.File) {
	t.Helper()
	w, err := storageroot.Create(dir)
	check(t, err)
	defer w.Close()
	for _, f := range files {
		check(t, w.Write(f.Name, f.Body))
	}
}

func readAll(t rapid.TB, dir string) (files []sample.File) {
	t.Helper()
	root, err := storageroot.Open(dir)
	check(t, err)
	for _, e := range root.Entries {
		body, err := root.Read(e)
		check(t, err)
		files = append(files, sample.File{Name: e.Name, Body: body})
	}
	return files
}

func talk(opts sample.Options) *sample.Conversation {
	w := sample.New(opts)
	w.Input("one")
	w.Use(sample.Agent("helper", "look", func(s *sample.Stream) { s.Reply("seen") }))
	w.Commit()
	w.Input("two")
	return w.Finish()
}

func TestFilesAreListedInSendingOrder(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }
	older := talk(sample.Options{ID: "z", Start: day(1)}).Files()
	apart := talk(sample.Options{ID: "a", Session: "m", Start: day(2)}).Files()
	newer := talk(sample.Options{ID: "team/b", Start: day(3)}).Files()
	data := len(apart) - 2
	var want []sample.File
	for _, files := range [][]sample.File{older, apart[:data], newer, apart[data:]} {
		want = append(want, files...)
	}
	dir := t.TempDir()
	write(t, dir, want...)
	for _, other := range []string{"push.state", "z/cursor.json", "z/._transcript-000001.sd"} {
		check(t, os.WriteFile(filepath.Join(dir, other), []byte("x"), 0o600))
	}
	if diff := cmp.Diff(want, readAll(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestADamagedHeaderTakesItsKeysFromThePath(t *testing.T) {
	dir := t.TempDir()
	const data, round = "s/streams/main/transcript-unknown-000007.sd", "_conversations/c/d/rounds/r000012-0a.sf"
	write(t, dir, sample.File{Name: data, Body: []byte("junk")}, sample.File{Name: round})
	root, err := storageroot.Open(dir)
	check(t, err)
	want := []storageroot.Entry{
		{Name: data, Size: 4, Session: "s", Number: 7},
		{Name: round, Round: true, Session: "c/d", Conversation: "c/d", Number: 12},
	}
	if len(root.Entries) != 2 || root.Entries[0] != want[0] || root.Entries[1] != want[1] {
		t.Errorf("got %+v, want %+v", root.Entries, want)
	}
}

func TestAnyNameIsWrittenInsideTheRootAndFoundAgain(t *testing.T) {
	base := t.TempDir()
	segment := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"..", ".", "", "\x00", `..\`, "\xff", strings.Repeat("长", 100)}))
	rapid.Check(t, func(t *rapid.T) {
		outer, err := os.MkdirTemp(base, "")
		check(t, err)
		name := strings.Join(rapid.SliceOfN(segment, 1, 4).Draw(t, "segments"), "/") + ".sd"
		dir := filepath.Join(outer, "root")
		write(t, dir, sample.File{Name: name, Body: []byte("x")})
		beside, err := os.ReadDir(outer)
		check(t, err)
		if found := readAll(t, dir); len(found) != 1 || len(beside) != 1 {
			t.Fatalf("%q: found %v inside, and %v beside the root", name, found, beside)
		}
	})
}

func TestALinkOutOfTheRootIsNotFollowed(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	check(t, os.Symlink(outside, filepath.Join(dir, "s")))
	w, err := storageroot.Create(dir)
	check(t, err)
	defer w.Close()
	if err := w.Write("s/x.sd", nil); err == nil {
		t.Error("wrote through the link")
	}
	root, err := storageroot.Open(dir)
	check(t, err)
	if diff := cmp.Diff([]string{"s"}, root.Links); diff != "" {
		t.Error(diff)
	}
}

func TestWritingAgainKeepsTheFirstBytes(t *testing.T) {
	dir := t.TempDir()
	file := sample.File{Name: "s/x.sd", Body: []byte("first")}
	write(t, dir, file, file)
	w, err := storageroot.Create(dir)
	check(t, err)
	defer w.Close()
	if err := w.Write(file.Name, []byte("second")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v, want ErrExist", err)
	}
	if diff := cmp.Diff([]sample.File{file}, readAll(t, dir)); diff != "" {
		t.Error(diff)
	}
}
