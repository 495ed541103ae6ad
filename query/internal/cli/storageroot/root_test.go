package storageroot_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// said is a conversation on that day of January, with its files under a directory.
func said(under, id string, day int) (files []sample.File) {
	for _, f := range talk(sample.Options{ID: id, Start: time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC)}).Files() {
		files = append(files, sample.File{Name: under + f.Name, Body: f.Body})
	}
	return files
}

// skeletons turns the first n data files into skeletons.
func skeletons(files []sample.File, n int) []sample.File {
	for i := range files {
		if stem, ok := strings.CutSuffix(files[i].Name, ".sd"); ok && i < n {
			files[i].Name = stem + ".sk"
		}
	}
	return files
}

func named(names ...string) (files []sample.File) {
	for _, name := range names {
		files = append(files, sample.File{Name: name, Body: []byte("{}\n")})
	}
	return files
}

func open(t *testing.T, files ...[]sample.File) *storageroot.Root {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, slices.Concat(files...)...)
	root, err := storageroot.Open(dir)
	check(t, err)
	return root
}

func wantEntries(t *testing.T, root *storageroot.Root, files ...[]sample.File) {
	t.Helper()
	got, want := map[string]bool{}, map[string]bool{}
	for _, e := range root.Entries {
		got[e.Name] = true
	}
	for _, f := range slices.Concat(files...) {
		want[f.Name] = true
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyWhatTheSessionizerSendsIsListed(t *testing.T) {
	// An export has a root for each instance.
	for _, under := range []string{"", "me@laptop/"} {
		own, resumed, interrupted := said(under, "own", 1), skeletons(said(under, "resumed", 1), 1), said(under, "interrupted", 1)
		runs := under + "own/judgments/j00000"
		judged := named(runs+"1/s1-open-0123456789ab.sj", runs+"1/s9-close-0123456789ab.sj")
		root := open(t, own, judged, resumed, interrupted, skeletons(said(under, "interrupted", 1), 1), skeletons(said(under, "bare", 1), 99),
			said(under+"_remote/team/", "theirs", 1), said(under+"_later/", "own", 1), said(under+"own/copy/", "own", 1)[:1],
			named(runs+"1/run.json", runs+"1/g1-regroup-0123456789ab.sj", runs+"1/work/s2-x-0123456789ab.sj", runs+"2/s1-open-0123456789ab.sj", under+"stray.sd"))
		wantEntries(t, root, own, judged, resumed[1:], interrupted)
		want := map[storageroot.Reason][]string{
			"copies of other people's conversations": {under + "_remote"},
			"not a session's directory":              {under + "_later"},
			storageroot.Misplaced:                    {said(under+"own/copy/", "own", 1)[0].Name, under + "stray.sd"},
			storageroot.Unclosed:                     {runs + "2"},
			storageroot.MetadataOnly:                 {"bare"},
			storageroot.Trimmed:                      {"resumed"},
		}
		if diff := cmp.Diff(want, root.LeftOut); diff != "" {
			t.Error(diff)
		}
		if _, err := storageroot.Open(filepath.Join(root.Dir, under, "_remote")); err == nil || !strings.Contains(err.Error(), "other people's") {
			t.Errorf("_remote itself gave %v", err)
		}
		v := storageroot.NewVerifier(root)
		if diff := cmp.Diff([][]string{{"interrupted", "own"}, {"resumed"}}, [][]string{v.Conversations(), v.LoneSessions()}); diff != "" {
			t.Error(diff)
		}
	}
}

func TestSinceKeepsWholeConversationsByTheirOwnTimes(t *testing.T) {
	// Its rounds are old, and a file that they do not cover yet is not.
	w := sample.New(sample.Options{ID: "resumed", Start: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)})
	w.Input("old")
	resumed := append(w.Finish().Files(), slices.DeleteFunc(said("", "resumed", 20), func(f sample.File) bool { return strings.HasSuffix(f.Name, ".sf") })...)
	recent, untimed := said("", "recent", 20), named("untimed/streams/main/transcript-unknown-000001.sd")
	judged := named("recent/judgments/j000001/s9-close-0123456789ab.sj")
	judgedLater := append(said("", "later", 1), sample.File{Name: "later/judgments/j000001/s9-close-0123456789ab.sj", Body: []byte(`{"finished":"2026-01-20T00:00:00Z"}`)})
	backfilled := said("", "backfilled", 1)
	backfilled[0].Body = bytes.Replace(backfilled[0].Body, []byte(`"at":"2026-01-01`), []byte(`"at":"2026-01-20`), 1)
	root := open(t, resumed, recent, untimed, judged, judgedLater, backfilled, said("", "old", 1), named("old/judgments/j000001/s9-close-0123456789ab.sj"), said("", "roundless", 1)[:1])
	dropped, err := root.KeepSince(time.Date(2026, 1, 10, 0, 0, 0, 0, time.UTC))
	if check(t, err); dropped != (storageroot.Dropped{Conversations: 3, Backfilled: 1}) {
		t.Errorf("dropped %+v", dropped)
	}
	wantEntries(t, root, resumed, recent, untimed, judged, judgedLater)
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
	segment := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"..", ".", "", "_remote", "_conversations", "\x00", `..\`, "\xff", strings.Repeat("长", 100)}))
	rapid.Check(t, func(t *rapid.T) {
		outer, err := os.MkdirTemp(base, "")
		check(t, err)
		name := storageroot.SessionName(strings.ReplaceAll(segment.Draw(t, "session"), "/", "") + "/streams/" + strings.Join(rapid.SliceOfN(segment, 1, 4).Draw(t, "segments"), "/") + ".sd")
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
	if diff := cmp.Diff([]string{"s"}, root.LeftOut[storageroot.Link]); diff != "" {
		t.Error(diff)
	}
}

func TestWritingAgainKeepsTheFirstBytes(t *testing.T) {
	dir := t.TempDir()
	file := sample.File{Name: "s/runs/x.sd", Body: []byte("first")}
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
