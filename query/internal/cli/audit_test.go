package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/query/internal/cli/terminal"
	"parley/shared/audit"
	"parley/shared/config"
	"parley/shared/format/sessiondata"
	"parley/shared/store"
	"parley/shared/store/storetest/teststore"
)

type auditGroup struct {
	As, Service, Instance   string
	Conversations, Sessions []string
}

type auditLine struct {
	Event  struct{ ID, Action, Outcome, Reason string }
	User   audit.User
	Parley struct {
		Phase, Reason      string
		Options            []string
		Asked              []audit.Asked
		Changed, Disclosed []auditGroup
	}
}

type auditLines []auditLine

// auditIn returns the lines of a text that are JSON.
func auditIn(t *testing.T, text string) (lines auditLines) {
	t.Helper()
	for raw := range strings.Lines(text) {
		if strings.HasPrefix(raw, "{") {
			var line auditLine
			check(t, json.Unmarshal([]byte(raw), &line))
			lines = append(lines, line)
		}
	}
	return lines
}

func (lines auditLines) last() auditLine { return lines[len(lines)-1] }

// changed returns each change as "deleted s/i/ID", sorted.
func (lines auditLines) changed() (all []string) {
	for _, line := range lines {
		all = append(all, namesIn(line.Parley.Changed)...)
	}
	slices.Sort(all)
	return all
}

func namesIn(groups []auditGroup) (all []string) {
	for _, g := range groups {
		for _, id := range slices.Concat(g.Conversations, g.Sessions) {
			all = append(all, fmt.Sprintf("%s %s/%s/%s", g.As, g.Service, g.Instance, id))
		}
	}
	return all
}

func wantNames(t *testing.T, got []string, want ...string) {
	t.Helper()
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the log names %q, want %q", got, want)
	}
}

// fill stores, for the instance a, the conversations ac0, ac1… of the sessions as0, as1….
func fill(t *testing.T, s store.Store, instance string, conversations int, ago time.Duration) {
	t.Helper()
	body, sender, at := []byte("not opened\n"), store.Sender{Service: "s", Instance: instance}, time.Now().Add(-ago)
	var uploads []store.Upload
	var heads []store.Head
	var sessions []store.Session
	for n := range conversations {
		data := store.File{Sender: sender, Format: store.SessionData, Session: fmt.Sprint(instance, "s", n), Number: 1, Digest: sessiondata.Digest(body), Bytes: int64(len(body)), Arrived: at}
		round := data
		round.Format, round.Conversation = store.SessionFlow, fmt.Sprint(instance, "c", n)
		head := store.Head{ListRow: store.ListRow{HeadKey: round.HeadKey()}, FirstArrival: at, LastArrival: at, Stage: store.Hot}
		head.Merge(&round)
		uploads = append(uploads, store.Upload{File: data, Packed: store.Pack(body)}, store.Upload{File: round, Packed: store.Pack(body)})
		heads, sessions = append(heads, head), append(sessions, store.Session{SessionKey: data.SessionKey(), FirstArrival: at, LastArrival: at})
	}
	_, err := s.PutFiles(t.Context(), uploads)
	check(t, err)
	_, err = s.PutHeads(t.Context(), heads)
	check(t, err)
	_, err = s.PutSessions(t.Context(), sessions)
	check(t, err)
}

func headsOf(t *testing.T, s store.Store) []store.Head {
	t.Helper()
	heads, err := store.Collect(s.Heads(t.Context(), store.HeadQuery{}))
	check(t, err)
	return heads
}

// on runs a command line on a store, and returns the audit lines of its standard error.
func on(t *testing.T, target teststore.Target, exit int, line string) auditLines {
	t.Helper()
	t.Setenv("PARLEY_ERASE_WAIT", "0")
	stdout, stderr, got := parley(t, append(strings.Fields(line), "--store", target.Settings.Store, "--index-prefix", target.Settings.IndexPrefix)...)
	if got != exit || strings.Contains(stdout, "parley.audit") {
		t.Fatalf("%s: exit %d, want %d:\n%s%s", line, got, exit, stdout, stderr)
	}
	return auditIn(t, stderr)
}

func onStandardInput(t *testing.T, text string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	file, err := os.Open(path)
	check(t, err)
	before := os.Stdin
	os.Stdin = file
	t.Cleanup(func() { os.Stdin = before; file.Close() })
}

const day = 24 * time.Hour

func TestEachRemovalLogsWhoAskedForWhatAndAllThatChanged(t *testing.T) {
	target := teststore.SQLite(t)
	fill(t, target.Store, "a", 2, time.Hour)
	fill(t, target.Store, "b", 1, 10*day)
	fill(t, target.Store, "x", 1, 40*day)
	f := func(line string, asked audit.Asked, changed ...string) auditLines {
		t.Helper()
		lines := on(t, target, 0, line+" --reason HR-7")
		wantNames(t, lines.changed(), changed...)
		for _, l := range lines {
			if l.Event.ID != lines[0].Event.ID || l.Event.Action != strings.Fields(line)[0] || l.User.ID != fmt.Sprint(os.Getuid()) || l.User.Name == "" ||
				l.Parley.Reason != "HR-7" || !slices.Equal(l.Parley.Asked, []audit.Asked{asked}) {
				t.Errorf("%s logged %+v", line, l)
			}
		}
		if last := lines.last(); last.Parley.Phase != "end" || last.Event.Outcome != "success" {
			t.Errorf("%s ended with %+v", line, last)
		}
		return lines
	}
	f("delete --service s --instance a --yes", audit.Asked{Service: "s", Instance: "a"}, "deleted s/a/ac0", "deleted s/a/ac1", "deleted s/a/as0", "deleted s/a/as1")
	f("undelete --service s --conversation ac1", audit.Asked{Service: "s", Conversation: "ac1"}, "restored s/a/ac1", "restored s/a/as1")
	swept := f("sweep --service s --cold-after 7d --delete-after 30d", audit.Asked{Service: "s"}, "cold s/b/bc0", "expired s/x/xc0", "expired s/x/xs0")
	wantInOrder(t, strings.Join(swept.last().Parley.Options, " "), "cold-after=7d", "delete-after=30d", "store=")
	f("sweep --service s --cold-after 7d --delete-after 30d", audit.Asked{Service: "s"})
	f("delete --service s --conversation xc0 --yes", audit.Asked{Service: "s", Conversation: "xc0"}, "deleted s/(every instance)/xc0", "deleted s/(every instance)/xc0")
	for _, changed := range [][]string{{"deleted s/b/bc0", "deleted s/b/bs0"}, nil} {
		onStandardInput(t, `{"service":"s","instance":"b","conversation":"bc0","sessions":["bs0"]}`)
		f("delete --replay - --yes", audit.Asked{Service: "s", Instance: "b", Conversation: "bc0"}, changed...)
	}
}

func TestWhatChangesNothingDoesNotLookLikeARemoval(t *testing.T) {
	target := teststore.SQLite(t)
	fill(t, target.Store, "a", 1, 40*day)
	if lines := on(t, target, 0, "sweep --delete-after 30d --dry-run"); lines != nil {
		t.Errorf("a dry run logged %+v", lines)
	}
	onStandardInput(t, "n\n")
	for id, why := range map[string]string{"ac0": "nothing was deleted", "none": "nothing is stored"} {
		lines := on(t, target, exitFailure, "delete --service s --conversation "+id)
		if l := lines[0]; len(lines) != 1 || l.Event.Outcome != "failure" || !strings.Contains(l.Event.Reason, why) || l.Parley.Changed != nil || l.Parley.Asked[0].Conversation != id {
			t.Errorf("for %s it logged %+v", id, lines)
		}
		if id == "ac0" {
			wantNames(t, namesIn(lines[0].Parley.Disclosed), "list s/a/ac0") // The question showed its title.
		}
	}
}

func TestALogThatCannotBeWrittenStopsACommandBeforeItChangesAnything(t *testing.T) {
	target := teststore.SQLite(t)
	fill(t, target.Store, "a", 2, 40*day)
	on(t, target, 0, "delete --service s --conversation ac1 --yes")
	before := headsOf(t, target.Store)
	reader, broken := io.Pipe()
	check(t, reader.Close())
	for _, line := range []string{"delete --service s --instance a --yes", "undelete --service s --conversation ac1", "sweep --delete-after 1d", "sweep --cold-after 1d"} {
		on(t, target, exitFailure, line+" --audit-log "+filepath.Join(t.TempDir(), "absent", "audit.jsonl"))
		// This log opens, and then takes no byte, like a file on a full disk.
		exit := Run(t.Context(), append(strings.Fields(line), "--store", target.Settings.Store), &terminal.Console{Writer: io.Discard}, &terminal.Console{Writer: broken})
		if exit != exitFailure || !slices.EqualFunc(headsOf(t, target.Store), before, func(a, b store.Head) bool { return a.Version == b.Version }) {
			t.Fatalf("%s exited with %d, or changed a head", line, exit)
		}
	}
}

// faultyStore calls a function before each deletion of files, and after each write of heads.
type faultyStore struct {
	store.Store
	deleting func([]store.Session) error
	written  func([]store.Head) error
}

func (s faultyStore) DeleteSessionFiles(ctx context.Context, sessions ...store.Session) error {
	if err := s.deleting(sessions); err != nil {
		return err
	}
	return s.Store.DeleteSessionFiles(ctx, sessions...)
}

func (s faultyStore) PutHeads(ctx context.Context, heads []store.Head) ([]store.Version, error) {
	versions, err := s.Store.PutHeads(ctx, heads)
	return versions, errors.Join(err, s.written(heads))
}

// sweepThrough runs a sweep whose audit lines go to log.
func sweepThrough(ctx context.Context, c *sweepCommand, s store.Store, log io.Writer) error {
	c.app = &app{out: &terminal.Console{Writer: io.Discard}, log: &terminal.Console{Writer: log}}
	c.eraser.app = c.app
	return c.audited(ctx, auditFlags{}, audit.Event{Action: "sweep"}, func(t *trail) error { return c.sweep(ctx, auditedStore{s, t}) })
}

func TestALargeSweepLogsAsItGoesAndSaysHowItStopped(t *testing.T) {
	for _, why := range []string{"interrupted", "the disk broke"} {
		target := teststore.SQLite(t)
		fill(t, target.Store, "a", 210, 40*day)
		ctx, interrupt := context.WithCancel(t.Context())
		var log strings.Builder
		err := sweepThrough(ctx, &sweepCommand{deleteAfter: config.Retention(day)}, faultyStore{target.Store, func(sessions []store.Session) error {
			if len(sessions) == 0 {
				return nil
			}
			// This is all that a kill would leave.
			logged := auditIn(t, log.String()).changed()
			for _, d := range sessions {
				if !slices.Contains(logged, "expired s/a/"+d.Session) {
					t.Fatalf("the files of %s go before a line names it", d.Session)
				}
			}
			if why == "interrupted" {
				interrupt()
			}
			return errors.New("the disk broke")
		}, func([]store.Head) error { return nil }}, &log)
		interrupt()
		lines, live := auditIn(t, log.String()), 0
		for _, h := range headsOf(t, target.Store) {
			if h.Removal == store.Live {
				live++
				if slices.Contains(lines.changed(), "expired s/a/"+h.Conversation) {
					t.Fatalf("%s is logged, and stays", h.Conversation)
				}
			}
		}
		if last := lines.last(); err == nil || live != 10 || len(lines.changed()) != 2*200 || last.Event.Outcome != "failure" || !strings.Contains(last.Event.Reason, why) {
			t.Errorf("after %v, %d conversations stay, %d names are logged, and the last line is %+v", err, live, len(lines.changed()), last)
		}
	}
}

func TestAWriteWhoseAnswerIsLostIsLoggedAsUnconfirmed(t *testing.T) {
	target := teststore.SQLite(t)
	fill(t, target.Store, "a", 450, 40*day)
	var log strings.Builder
	writes := 0
	err := sweepThrough(t.Context(), &sweepCommand{coldAfter: config.Retention(day)}, faultyStore{Store: target.Store, written: func([]store.Head) error {
		if writes++; writes < 2 {
			return nil
		}
		if logged := len(auditIn(t, log.String()).changed()); logged != 200 {
			t.Errorf("%d names were logged by the second batch", logged)
		}
		return errors.New("the connection broke")
	}}, &log)
	changed := strings.Join(auditIn(t, log.String()).changed(), "\n")
	if unsure := strings.Count(changed, "maybe-cold "); err == nil || unsure != 200 || strings.Count(changed, "cold ") != 400 {
		t.Errorf("after %v, %d are unconfirmed, of:\n%.300s", err, unsure, changed)
	}
}

func TestALongReplayIsAskedForInLinesOfBoundedLength(t *testing.T) {
	var list strings.Builder
	for n := range 450 {
		fmt.Fprintf(&list, `{"service":"s","instance":"a","conversation":"c%d","sessions":[]}`+"\n", n)
	}
	onStandardInput(t, list.String())
	lines, asked := on(t, teststore.SQLite(t), 0, "delete --replay - --yes"), 0
	for _, l := range lines {
		if asked += len(l.Parley.Asked); len(l.Parley.Asked)+len(namesIn(l.Parley.Changed)) > 2*namesPerLine {
			t.Errorf("a line has %d asked and %d changed", len(l.Parley.Asked), len(namesIn(l.Parley.Changed)))
		}
	}
	if asked != 450 || len(lines.changed()) != 450 {
		t.Errorf("%d were asked for, and %d changed", asked, len(lines.changed()))
	}
}

func TestACopyLogsWhatItDisclosesAndWhatItDeletes(t *testing.T) {
	from, to := teststore.SQLite(t), teststore.UnpreparedSQLite(t)
	fill(t, from.Store, "a", 1, day)
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	copyLine := "copy --audit-log " + path + " --to " + to.Settings.Store
	onTerminal := on(t, from, 0, copyLine)
	on(t, from, 0, "delete --service s --instance a --yes")
	on(t, from, 0, copyLine)
	text, err := os.ReadFile(path)
	check(t, err)
	lines := auditIn(t, string(text))
	var disclosed []string
	for _, l := range lines {
		disclosed = append(disclosed, namesIn(l.Parley.Disclosed)...)
	}
	slices.Sort(disclosed)
	wantNames(t, slices.Compact(disclosed), "copy s/a/ac0", "copy s/a/as0")
	wantNames(t, lines.changed(), "deleted s/a/ac0", "deleted s/a/as0")
	if onTerminal != nil || !slices.Contains(lines.last().Parley.Options, "to="+to.Settings.Store) {
		t.Errorf("standard error has %+v, and the file ends with %+v", onTerminal, lines.last())
	}
}
