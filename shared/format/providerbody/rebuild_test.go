package providerbody_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"parley/shared/costtest"
	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
)

const header = `{"h":1,"schema":"sd/1","kind":"provider_body","dialect":"d","src":".","session":"s"}` + "\n"

func digest(s string) string { return sessiondata.Digest([]byte(s)) }

// record has a manifest that declares body. Members come last in it, so they override.
func record(id, body, members string, parts ...string) string {
	manifest := fmt.Sprintf(`{"k":"data","data":{"schema":"provider_body/1","role":"request","sha256":%q,"bytes":%d,%s}}`,
		digest(body), len(body), members)
	return fmt.Sprintf(`{"id":%q,"parts":[%s]}`, id, strings.Join(append(parts, manifest), ","))
}

func copyOf(id, base string, length int) string {
	return fmt.Sprintf(`{"copy":{"from":%q,"sha256":%q,"len":%d}}`, id, digest(base), length)
}

// rebuildLast holds each record as a file of its own.
func rebuildLast(budget int64, records ...string) (string, error) {
	var s providerbody.Session
	for i, r := range records {
		s.Hold(int64(i+1), []byte(header+r))
	}
	b, err := s.At(int64(len(records)), 1)
	if err != nil {
		return "", err
	}
	body, err := b.Rebuild(context.Background(), budget)
	return string(body), err
}

const (
	piece    = `{"a": "\u003c"}`
	baseBody = "[" + piece + "]"
)

func base() string {
	return record("base", baseBody, `"segments":[{"lit":"\u005b"},{"part":0},{"lit":"]"}]`, `{"k":"data","bytes":15,"data":`+piece+`}`)
}

func TestEveryKindOfSegmentRebuilds(t *testing.T) {
	check := func(want, members string, parts ...string) {
		t.Helper()
		if got, err := rebuildLast(providerbody.DefaultBudget, base(), record("b", want, members, parts...)); got != want || err != nil {
			t.Errorf("%s: %q, %v", members, got, err)
		}
	}
	check("", `"segments":null`)
	check("ab1c[d", `"depth":1,"segments":[{"lit":"a"},{"lit":""},{"lit":"b"},{"part":0},{"lit":"c"},`+copyOf("base", baseBody, 1)+`,{"lit":"d"}]`, `{"data":1}`)
	check("é\ufffd", `"segments":[{"lit":"é\ud800","part":null}]`)
	check(piece+`[{"a"`, `"depth":1,"segments":[{"piece":"`+digest(piece)+`"},`+copyOf("base", baseBody, 5)+`]`)
	check("a\n\xff", `"segments":[{"part":1},{"part":0}]`, `{"k":"unknown","encoding":"base64","data":"/w=="}`, `{"k":"unknown","data":"a\n"}`)
	check(`"x"`, `"segments":[{"part":0}]`, `{"k":"media","encoding":"base64","data":"x"}`)
}

func TestAFaultyRecipeSaysWhatIsWrong(t *testing.T) {
	check := func(want string, records ...string) {
		t.Helper()
		_, err := rebuildLast(providerbody.DefaultBudget, append([]string{base()}, records...)...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", records, err, want)
		}
	}
	check("no manifest", `{"id":"x","parts":[{"k":"text","data":{"schema":"provider_body/1"}}]}`)
	check("no id", record("", "", `"depth":0`))
	check("earlier body has the id", base())
	for members, want := range map[string]string{
		`"chain":1`:                        "wrong type",
		`"segments":[1]`:                   "wrong type",
		`"role":"note"`:                    "neither request nor response",
		`"bytes":268435457`:                "claims 268435457 bytes",
		`"depth":33`:                       "a body has 0 to 32",
		`"depth":1`:                        "copies nothing",
		`"segments":[null]`:                "not exactly one",
		`"segments":[{"lit":"","part":0}]`: "not exactly one",
		`"segments":[{"part":0}]`:          "not ahead of the manifest",
		`"segments":[{"piece":"0"}]`:       "no earlier record holds",
		`"segments":[{"lit":"abc"}]`:       "more than the 2 bytes",
		`"segments":[{"lit":"a"}]`:         "gives 1 bytes",
		`"segments":[{"lit":"ba"}]`:        "has the digest",

		`"depth":1,"segments":[` + copyOf("base", "other", 2) + `]`:   "that id and digest",
		`"depth":1,"segments":[` + copyOf("base", baseBody, 99) + `]`: "length or depth",
		`"depth":2,"segments":[` + copyOf("base", baseBody, 2) + `]`:  "length or depth",
	} {
		check(want, record("b", "ab", members))
	}
	for part, want := range map[string]string{
		`{"k":"data","state":"too_large"}`:                    "has no data",
		`{"k":"unknown","data":1}`:                            "not a string",
		`{"k":"unknown","encoding":"hex","data":"6162"}`:      `encoding "hex"`,
		`{"k":"unknown","encoding":"base64","data":"YWI"}`:    "not base64",
		`{"k":"unknown","encoding":"base64","data":"YW\nI="}`: "not base64",
	} {
		check(want, record("b", "ab", `"segments":[{"part":0}]`, part))
	}
	check("base at seq 2 row 1", record("bad", "ab", `"segments":[{"lit":"aX"}]`),
		record("b", "a", `"depth":1,"segments":[`+copyOf("bad", "ab", 1)+`]`))
	check("no earlier record holds", record("", "", `"depth":0`, `{"k":"data","data":1}`),
		record("b", "1", `"segments":[{"piece":"`+digest("1")+`"}]`))
}

func TestAnIDThatWasNotHeldCanBeTaken(t *testing.T) {
	if got, err := rebuildLast(1, record("b", "", `"role":""`), record("b", "x", `"segments":[{"lit":"x"}]`)); got != "x" {
		t.Error(err)
	}
	if _, err := new(providerbody.Session).At(1, 1); !errors.Is(err, providerbody.ErrNoRecord) {
		t.Error(err)
	}
}

func TestTheBudgetCountsWhatAPlainRebuildWouldHold(t *testing.T) {
	// 3 bytes ahead of the copy, the base's 17, and the 2 copied.
	const need = 22
	b := record("b", "abc[{", `"depth":1,"segments":[{"lit":"abc"},`+copyOf("base", baseBody, 2)+`]`)
	if _, err := rebuildLast(need, base(), b); err != nil {
		t.Error(err)
	}
	if _, err := rebuildLast(need-1, base(), b); err == nil || !strings.Contains(err.Error(), "needs 22 bytes; the budget, maxResponseBytes, is 21") {
		t.Error(err)
	}
}

// Rebuilding each base for each copy would take 1000^32 steps.
func TestManyCopiesOfDeepBasesRebuild(t *testing.T) {
	body := strings.Repeat("x", 500)
	records := []string{record("0", body, `"segments":[{"lit":"`+body+`"}]`)}
	for depth := 1; depth <= 32; depth++ {
		from := fmt.Sprint(depth - 1)
		segments := strings.Repeat(copyOf(from, body, 0)+","+copyOf(from, body, 1)+",", len(body))
		records = append(records, record(fmt.Sprint(depth), body, fmt.Sprintf(`"depth":%d,"segments":[%s{"lit":""}]`, depth, segments)))
	}
	if got, err := rebuildLast(providerbody.DefaultBudget, records...); got != body {
		t.Error(err)
	}
}

// doubled returns the records of a body of 2^depth times x, which has the id of the last.
// Its smallest copies take one byte each.
func doubled(depth int) (records []string, id, body string) {
	body = "x"
	records = []string{record("0", body, `"segments":[{"lit":"x"}]`)}
	for d := 1; d <= depth; d++ {
		half := copyOf(fmt.Sprint(d-1), body, len(body))
		body += body
		records = append(records, record(fmt.Sprint(d), body, fmt.Sprintf(`"depth":%d,"segments":[%s,%[2]s]`, d, half)))
	}
	return records, fmt.Sprint(depth), body
}

// oneByteOfEach returns records whose last takes one byte from each of 50 bases of 2^depth bytes.
func oneByteOfEach(depth int) []string {
	records, id, body := doubled(depth)
	whole := record("ID", body, fmt.Sprintf(`"depth":%d,"segments":[%s]`, depth+1, copyOf(id, body, len(body))))
	first := copyOf("ID", body, 1)
	var copies []string
	for i := range 50 {
		records = append(records, strings.Replace(whole, "ID", fmt.Sprint("base", i), 1))
		copies = append(copies, strings.Replace(first, "ID", fmt.Sprint("base", i), 1))
	}
	return append(records, record("b", strings.Repeat("x", 50), fmt.Sprintf(`"depth":%d,"segments":[%s]`, depth+2, strings.Join(copies, ","))))
}

func TestARebuildCostsWhatItsRecipesAndItsResultDo(t *testing.T) {
	check := func(records []string, want string) {
		t.Helper()
		costtest.Check(t, len(strings.Join(records, ""))+len(want), 40, func() {
			if got, err := rebuildLast(providerbody.DefaultBudget, records...); got != want {
				t.Errorf("got %.60q: %v", got, err)
			}
		})
	}
	check(oneByteOfEach(25), strings.Repeat("x", 50))
	records, _, body := doubled(25)
	check(records, body)
}

func TestNoWrongByteComesFromALargeBase(t *testing.T) {
	records, id, body := doubled(20)
	// Its digest is that of a body that begins with y.
	claimed := "y" + body[1:]
	records = append(records, record("liar", claimed, `"depth":21,"segments":[`+copyOf(id, body, len(body))+`]`))
	_, err := rebuildLast(providerbody.DefaultBudget, append(records, record("b", "y", `"depth":22,"segments":[`+copyOf("liar", claimed, 1)+`]`))...)
	if err == nil || !strings.Contains(err.Error(), "has the digest") {
		t.Error(err)
	}
}

func TestRecipesAreCountedAndKeepLittleMoreThanTheirFile(t *testing.T) {
	costtest.SkipIfShort(t)
	const n = 20_000
	each := func(format, between string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i))
		}
		return strings.Join(items, between)
	}
	for name, c := range map[string]struct {
		records string
		factor  float64
	}{
		"literals":    {record("b", strings.Repeat("a", n), `"segments":[`+each(`{"lit":"a"}`, ",")+`]`), 0.2},
		"alternating": {record("b", strings.Repeat("a1", n), `"segments":[`+each(`{"lit":"a"},{"part":0}`, ",")+`]`, `{"data":1}`), 3},
		"empty parts": {record("b", "", `"segments":[`+each(`{"part":#}`, ",")+`]`, each(`{}`, ",")), 10},
		"pieces":      {record("b", "", `"depth":0`, each(`{"k":"data","data":#}`, ",")), 10},
		"bodies":      {each(record("#", "a", `"segments":[{"lit":"b"}]`), "\n"), 4},
		"refused":     {each(record("#", "", `"role":"none"`), "\n"), 1},
	} {
		file := []byte(header + c.records)
		var counted int64
		s := providerbody.Session{Count: func(bytes int64) bool { counted += bytes; return true }}
		before := costtest.LiveBytes()
		s.Hold(1, file)
		for row := range int64(n) {
			if b, err := s.At(1, row+1); err == nil {
				_, _ = b.Rebuild(t.Context(), providerbody.DefaultBudget) // It keeps what it finds, a fault too.
			}
		}
		if kept := costtest.LiveBytes() - before; kept > counted+counted/4+32<<10 || float64(counted) > c.factor*float64(len(file)) {
			t.Errorf("%s: a file of %d bytes keeps %d and counts %d", name, len(file), kept, counted)
		}
		runtime.KeepAlive(&s)
		runtime.KeepAlive(file)
	}
}

func TestARebuildStopsWithItsCallerAndCanBeRepeated(t *testing.T) {
	records, _, body := doubled(10)
	const times = 9000
	want := strings.Repeat(body, times)
	var s providerbody.Session
	s.Hold(1, []byte(header+strings.Join(append(records,
		record("b", want, `"depth":11,"segments":[`+strings.Repeat(copyOf("10", body, len(body))+",", times)+`{"lit":""}]`)), "\n")))
	b, err := s.At(1, 12)
	if err != nil {
		t.Fatal(err)
	}
	for looks := 0; ; looks++ {
		got, err := b.Rebuild(&costtest.Leaving{Context: t.Context(), Looks: looks}, providerbody.DefaultBudget)
		if errors.Is(err, context.Canceled) && got == nil {
			continue
		}
		// It looks twice while it writes, and three times while it hashes.
		if string(got) != want || looks < 5 {
			t.Errorf("after %d looks: %d bytes, %v", looks, len(got), err)
		}
		return
	}
}

// FuzzRebuild rebuilds the last body of a file that follows a small base and a large one.
func FuzzRebuild(f *testing.F) {
	const budget = 64 << 20
	earlier, id, large := doubled(24)
	earlier = append(earlier, base())
	before, after, _ := strings.Cut(record("b", piece+"[", `"depth":1,"segments":[{"piece":"`+digest(piece)+`"},|`+copyOf("base", baseBody, 1)+`]`), "|")
	costtest.Seed(f, before, copyOf("base", baseBody, 0)+",", after)
	costtest.Seed(f, before, `{"lit":""},`, after)
	costtest.Seed(f, "", record("b", "\xff", `"segments":[{"part":0}]`, `{"k":"unknown","encoding":"base64","data":"/w=="}`)+"\n", "")
	costtest.Seed(f, "", "", record("b", "x", `"depth":25,"segments":[`+copyOf(id, large, 1)+`]`))
	f.Fuzz(func(t *testing.T, lines []byte, from, length uint16) {
		file := header + string(costtest.Stretch(lines, from, length))
		hold := func() (last *providerbody.Body) {
			var s providerbody.Session
			s.Hold(1, []byte(header+strings.Join(earlier, "\n")))
			s.Hold(2, []byte(file))
			for row := int64(1); ; row++ {
				b, err := s.At(2, row)
				if errors.Is(err, providerbody.ErrNoRecord) {
					return last
				}
				last = cmp.Or(b, last)
			}
		}
		size := len(file)
		if b := hold(); b != nil {
			size += int(min(b.Bytes(), budget))
		}
		costtest.Check(t, size, 100, func() {
			if b := hold(); b != nil {
				body, err := b.Rebuild(t.Context(), budget)
				if err == nil && !strings.Contains(file, `\u`) && !strings.Contains(file, sessiondata.Digest(body)) {
					t.Fatalf("%.200q does not have the digest that its record declares", body)
				}
			}
		})
	})
}
