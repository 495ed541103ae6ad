package index_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"parley/shared/format/sessiondata"
	"parley/shared/index"
	"parley/shared/index/findings"
	"parley/shared/secrets"
	"parley/shared/secrets/secretstest"
	"parley/shared/store"
	"parley/shared/store/storetest"
	"parley/shared/store/storetest/teststore"
)

// keys makes keys, and knows each one's name by its fingerprint.
type keys map[string]string

func (k keys) named(name, value string) string {
	k[sessiondata.Digest([]byte(value))[:secrets.FingerprintDigits]] = name
	return value
}

func (k keys) key(name string) string { return k.named(name, secretstest.GitHub(name)) }

func says(text string) string { return fmt.Sprintf(`{"parts":[{"k":"text","text":%q}]}`, text) }

// wantFindings describes the whole table, as "seq/row in name".
func (s *scene) wantFindings(k keys, want ...string) {
	s.Helper()
	var got []string
	q := findings.Query("", "")
	q.Services = []string{s.key.Service}
	for e, err := range s.store.Entries(s.Context(), store.PartSecrets, q) {
		s.ok(err)
		for key := range findings.Keys(&e) {
			got = append(got, fmt.Sprintf("%d/%d %s %s", e.Seq, e.Row, key.In, k[key.Fingerprint]))
		}
		if why := findings.LeftOut(&e); why != "" {
			got = append(got, fmt.Sprintf("%d/%d %s", e.Seq, e.Row, why))
		}
	}
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("findings (-want +got):\n%s", diff)
	}
}

// catchUp has a worker publish its rules and empty the backlog.
func (s *scene) catchUp(w *index.Worker) {
	s.Helper()
	s.ok(w.Publish(s.Context()))
	for steps, due := 0, true; due; steps++ {
		var err error
		_, due, err = w.Step(s.Context())
		if s.ok(err); steps > 20 {
			s.Fatal("the backlog does not empty")
		}
	}
}

// worker has the rules of a file, the built-in ones for "", or none for "off".
func (s *scene) worker(file string) *index.Worker {
	rules, err := secrets.Default(), error(nil)
	if file == "off" {
		rules = nil
	} else if file != "" {
		rules, err = secrets.Parse([]byte(file))
	}
	s.ok(err)
	return &index.Worker{Store: s.store, Tables: s.tables, Rules: func() *secrets.Rules { return rules }}
}

const badgeRule = `rules: [{name: badge, pattern: 'badge-[0-9]{6}'}]`

// body is a request that begins with so many bytes of a base, if it has one.
func body(id, text, baseID, base string, copied, depth int) string {
	segments := fmt.Sprintf(`{"lit":%q}`, text[copied:])
	if baseID != "" {
		segments = fmt.Sprintf(`{"copy":{"from":%q,"sha256":%q,"len":%d}},%s`, baseID, sessiondata.Digest([]byte(base)), copied, segments)
	}
	return recipe(id, sessiondata.Digest([]byte(text)), len(text), depth, segments)
}

func recipe(id, digest string, size, depth int, segments string) string {
	return fmt.Sprintf(`{"id":%q,"parts":[{"k":"data","data":{"schema":"provider_body/1","role":"request","sha256":%q,"bytes":%d,"depth":%d,"segments":[%s]}}]}`,
		id, digest, size, depth, segments)
}

func (s *scene) bodies(seq int64, records ...string) store.Upload {
	const header = `{"h":1,"schema":"sd/1","kind":"provider_body","dialect":"d","src":".","session":"s"}`
	u := storetest.Upload(s.key.Sender, store.SessionData, s.key.Session, seq, header+"\n"+strings.Join(records, "\n")+"\n")
	u.Kind = sessiondata.KindProviderBody
	return u
}

func TestFindings(t *testing.T) {
	teststore.Each(t, func(t *testing.T, target teststore.Target) {
		for _, test := range []struct {
			name string
			run  func(*scene, keys)
		}{
			{"cover every byte of a file", testEveryByte},
			{"follow the first copy", testFirstCopy},
			{"tell of a key once", testToldOnce},
			{"have a key across a seam once, in whatever order files come", testSeams},
			{"follow the stored rules", testChangedRules},
			{"outlast a worker that has the old rules", testLateWorker},
		} {
			t.Run(test.name, func(t *testing.T) {
				s := newScene(t, target)
				test.run(s, keys{})
				s.remove()
				s.wantFindings(nil)
			})
		}
	})
}

func testEveryByte(s *scene, k keys) {
	raw := func(seq int64, text string) store.Upload {
		return storetest.Upload(s.key.Sender, store.SessionData, s.key.Session, seq, text)
	}
	s.push(
		s.fileOf(1,
			fmt.Sprintf(`{"parts":[{"k":"reasoning","text":%q},{"k":"call","data":{"url":"https://x/?t=%%22%s%%22"}}]}`, k.key("a"), k.key("b")),
			says("nothing"),
			fmt.Sprintf(`{"parts":[{"k":"result","text":%q}],"label":%q}`, k.key("c"), k.key("d")),
			fmt.Sprintf(`{"flags":["system_prompt"],"parts":[{"k":"text","text":%q}]}`, k.key("e")),
			fmt.Sprintf(`{"parts":[{"k":"data","data":{"schema":"changes/1","changes":[{"hunks":[{"lines":["+%s"]}]}]}}]}`, k.key("f")),
			"no record "+k.key("g"),
			says(k.key("h"))),
		raw(2, fmt.Sprintf(`{"h":1,"schema":"sd/1","kind":"other","dialect":"d","src":%q,"session":"s"}`, k.key("i"))),
		raw(3, "undecodable "+k.key("j")),
		s.bodies(4, recipe("r", "", 40, 0, fmt.Sprintf(`{"lit":%q},{"lit":%q}`, k.key("k")[:20], k.key("k")[20:]))),
	)
	s.catchUp(s.worker(""))
	s.wantFindings(k, "1/0 file g", "1/0 file h", "1/1 call b", "1/1 reasoning a", "1/3 record d", "1/3 result c", "1/4 record e", "1/5 change f",
		"2/0 file i", "3/0 file j", "4/1 request k")
}

func testFirstCopy(s *scene, k keys) {
	later, first := s.fileOf(1, says("a"), says(k.key("later"))), s.fileOf(1, says(k.key("first")))
	later.Arrived = first.Arrived.Add(time.Second)
	s.push(later)
	s.catchUp(s.worker(""))
	s.wantFindings(k, "1/2 message later")
	s.push(first)
	s.catchUp(s.worker(""))
	s.wantFindings(k, "1/1 message first")
}

func testToldOnce(s *scene, k keys) {
	var told []string
	w := s.worker("")
	w.Found = func(key findings.Key, from store.Sender) {
		told = append(told, k[key.Fingerprint]+" "+key.Rule+" "+from.Instance)
	}
	// The newer entries of one key fill more than a page, and hide the other's.
	s.push(s.fileOf(1, says(k.key("rare"))))
	s.catchUp(w)
	s.push(s.fileOf(2, slices.Repeat([]string{says(k.key("common"))}, 600)...))
	s.catchUp(w)
	s.push(s.fileOf(3, says(k.key("rare")+" "+k.key("common")+" "+k.key("third"))))
	s.catchUp(w)
	w.Rules = s.worker(badgeRule).Rules
	s.catchUp(w)
	if diff := cmp.Diff([]string{"rare github-pat i", "common github-pat i", "third github-pat i"}, told); diff != "" {
		s.Error(diff)
	}
}

func testSeams(s *scene, k keys) {
	own, split := k.key("own"), k.key("split")
	one := `{"m":"` + own + " " + split[:20] + `"}`
	two := one[:len(one)-2] + split[20:] + ` and"}`
	three := two[:len(two)-2] + `more"}`
	four := three[:len(three)-2] + `over"}`
	s.push(s.bodies(2, body("2", two, "1", one, len(one)-2, 1), body("3", three, "2", two, len(two)-2, 2)))
	s.catchUp(s.worker(""))
	s.wantFindings(k)
	s.push(s.bodies(1, body("1", one, "", "", 0, 0)))
	s.catchUp(s.worker(""))
	s.push(s.bodies(3, body("4", four, "3", three, len(three)-2, 3)))
	s.catchUp(s.worker(""))
	s.wantFindings(k, "1/1 request own", "2/1 request split")
}

func testChangedRules(s *scene, k keys) {
	s.push(s.fileOf(1, says("old "+k.key("key")), says(k.named("badge", "badge-123456"))))
	stubborn := s.worker("")
	s.catchUp(stubborn)
	s.wantFindings(k, "1/1 message key")

	s.ok(s.worker(badgeRule + "\nexceptions: [{rule: github-pat}]").Publish(s.Context()))
	// A replica with other rules does the work by the stored ones, and search stays whole meanwhile.
	for range 3 {
		s.ok(stubborn.Publish(s.Context()))
		_, _, err := stubborn.Step(s.Context())
		s.ok(err)
		s.want("old 1/1")
	}
	s.wantFindings(k, "1/2 message badge")
	_, err := index.Reindex(s.Context(), s.store, s.tables, false, func(index.Progress) {})
	s.ok(err)
	s.wantFindings(k, "1/2 message badge")

	s.push(s.fileOf(2, says(k.key("unseen"))))
	s.catchUp(s.worker("off"))
	s.wantFindings(k, "1/2 message badge")
	s.catchUp(s.worker(""))
	s.wantFindings(k, "1/1 message key", "2/1 message unseen")
}

func testLateWorker(s *scene, k keys) {
	s.catchUp(s.worker(""))
	s.push(s.fileOf(1, says(k.key("key")+" "+k.named("badge", "badge-123456"))))
	next := s.worker(badgeRule)
	s.stepWhile(false, func() { s.catchUp(next) })
	s.catchUp(next)
	s.wantFindings(k, "1/1 message badge", "1/1 message key")
}

func TestWhatIsTooMuchToScanIsNoted(t *testing.T) {
	s, k := newScene(t, teststore.SQLite(t)), keys{}
	base := `{"m":"` + strings.Repeat("ab ", 1<<18)
	copyOfBase := fmt.Sprintf(`{"copy":{"from":"base","sha256":%q,"len":%d}},`, sessiondata.Digest([]byte(base)), len(base))
	s.push(s.bodies(1, body("base", base, "", "", 0, 0), recipe("large", "", 100*len(base)+1, 1, strings.Repeat(copyOfBase, 100)+`{"lit":"x"}`)))
	s.catchUp(s.worker(""))
	s.wantFindings(k, "1/2 the provider bodies of its file are too large to rebuild, so only its own bytes were scanned")

	var many []string
	for i := range 501 {
		many = append(many, k.key(fmt.Sprint(i)))
	}
	s.push(s.fileOf(2, says(strings.Join(many, " "))))
	s.catchUp(s.worker(""))
	q := store.EntryQuery{Span: store.Span{To: math.MaxInt64}, Choices: findings.Query("no such rule", "").Choices}
	entries, err := store.Collect(s.store.Entries(t.Context(), store.PartSecrets, q))
	s.ok(err)
	if e := &entries[0]; len(slices.Collect(findings.Keys(e))) != 500 || findings.LeftOut(e) != "it holds over 500 keys" {
		t.Errorf("the entry has %d values, and leaves out %q", len(e.Values), findings.LeftOut(e))
	}
}

func TestTheRulesOfAReleaseThatIsGoneAreReplaced(t *testing.T) {
	// The process has one zstd decoder, whose channels must belong to no bubble.
	file := storetest.Upload(store.Sender{}, store.SessionData, "s", 1, "body")
	if _, err := (&store.Body{File: file.File, Packed: file.Packed}).Unpack(nil); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		s, k := newScene(t, teststore.SQLite(t)), keys{}
		w := s.worker("")
		s.catchUp(w)
		stored, err := s.store.SecretRules(t.Context())
		s.ok(err)
		stored.ID = "another release's"
		_, err = s.store.PutSecretRules(t.Context(), stored)
		s.push(s.fileOf(1, says(k.key("key"))))
		if _, refusal := index.Reindex(t.Context(), s.store, s.tables, false, func(index.Progress) {}); err != nil || !strings.Contains(fmt.Sprint(refusal), "another release") {
			t.Errorf("reindex says %v", errors.Join(err, refusal))
		}
		for range 3 {
			s.catchUp(w)
			s.wantFindings(k)
			time.Sleep(3 * time.Minute)
		}
		s.catchUp(w)
		s.wantFindings(k, "1/1 message key")
	})
}
