package access

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"parley/query/api"
	"parley/query/internal/withhold"
	"parley/shared/auth"
	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/store"
	"parley/shared/store/storetest"
	"parley/shared/store/storetest/teststore"
)

// doubling is a file of a few kB whose row n has a response of 2^(n-1) times x.
func doubling(rows int) string {
	file := `{"h":1,"schema":"sd/1","kind":"provider_body","dialect":"d","src":".","session":"c"}` + "\n"
	body, segments := "x", `{"lit":"x"}`
	for depth := range rows {
		digest := sessiondata.Digest([]byte(body))
		file += fmt.Sprintf(
			`{"id":"%d","parts":[{"k":"data","data":{"schema":"provider_body/1","role":"response","sha256":%q,"bytes":%d,"depth":%[1]d,"segments":[%[4]s]}}]}`+"\n",
			depth, digest, len(body), segments)
		half := fmt.Sprintf(`{"copy":{"from":"%d","sha256":%q,"len":%d}}`, depth, digest, len(body))
		body, segments = body+body, half+","+half
	}
	return file
}

// openBodies opens, under hide, a conversation that has one file of provider bodies.
func openBodies(t *testing.T, file string, admission int64, more ...store.Upload) (*Gate, *Conversation, []File) {
	s, sender := teststore.SQLite(t).Store, store.Sender{Service: "s", Instance: "i"}
	small := storetest.Upload(sender, store.SessionData, "c", 1, file)
	small.Kind = sessiondata.KindProviderBody
	round := storetest.Upload(sender, store.SessionFlow, "c", 1, "not read")
	round.Session = "c"
	head := store.Head{ListRow: store.ListRow{HeadKey: round.HeadKey()}, Stage: store.Hot}
	head.Merge(&round.File)
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(s.PutFiles(t.Context(), append(more, small, round)))
	must(s.PutHeads(t.Context(), []store.Head{head}))

	hide, err := withhold.ParseNames("system_prompt")
	must(nil, err)
	gate := NewGate(s, Settings{
		Window: store.Window{Files: 16, Bytes: 1 << 20}, RebuildBytes: providerbody.DefaultBudget, AdmissionBytes: admission, MaxViewBytes: 1 << 30,
	}, zerolog.Nop(), nil)
	var files []File
	c, err := gate.Reader(auth.NewCaller(&auth.Grant{}, auth.Read), auth.Read, hide).Open(t.Context(), Ref{Selector: api.Selector{Service: "s", Conversation: "c"}}, "test", func(l *Listing) (err error) {
		files, err = l.DataFiles(t.Context(), "c", Seqs{Through: 1})
		return err
	})
	must(nil, err)
	return gate, c, files
}

func TestALargeBodyFromASmallFileIsAdmittedByItsOwnSize(t *testing.T) {
	const rows, size = 21, 1 << 20
	checkReadsHold(t, doubling(rows), rows, strings.Repeat("x", size), size)
}

// manyPieces is a file of 1 MB whose first body is x, and whose recipes take over 8 MiB.
func manyPieces() string {
	var pieces strings.Builder
	for i := range 40_000 {
		fmt.Fprintf(&pieces, `{"k":"data","data":%d},`, i)
	}
	return doubling(1) + `{"id":"many","parts":[` + pieces.String() + `{"k":"data","data":{"schema":"provider_body/1","role":"response"}}]}` + "\n"
}

func TestRecipesAreAdmittedByTheirOwnSize(t *testing.T) {
	checkReadsHold(t, manyPieces(), 1, "x", 8<<20)
}

func TestRecipesBeyondMaxViewBytesAreRefused(t *testing.T) {
	gate, c, files := openBodies(t, manyPieces(), 16<<20)
	gate.settings.MaxViewBytes = 6 << 20
	for _, err := range []error{
		c.Body(t.Context(), files[0], 1, func([]byte, []string) error { return nil }),
		c.Serve(t.Context(), [][]File{files}, func(Served) error { return nil }),
	} {
		if !errors.As(err, new(TooLargeError)) {
			t.Error(err)
		}
	}
}

// checkReadsHold checks that each read of a row serves want while it holds size bytes of its lane.
func checkReadsHold(t *testing.T, file string, row int64, want string, size int64) {
	gate, c, files := openBodies(t, file, 16*size)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	calls := 0
	check := func(l *lane, served string) {
		calls++
		if !strings.Contains(served, want) {
			t.Errorf("read %d served %.200q", calls, served)
		}
		if l.free.TryAcquire(l.limit - size) {
			l.free.Release(l.limit - size)
			t.Errorf("read %d holds no memory for its body", calls)
		}
	}
	ctx := t.Context()
	must(c.Body(ctx, files[0], row, func(body []byte, _ []string) error {
		check(gate.memory.large, string(body))
		return nil
	}))
	must(c.Record(ctx, files[0], row, func(line []byte) error {
		check(gate.memory.large, string(line))
		return nil
	}))
	must(c.Serve(ctx, [][]File{files}, func(f Served) error {
		var served strings.Builder
		err := f.Body.Write(ctx, &served)
		check(gate.streams, served.String())
		return err
	}))
	if calls != 3 {
		t.Errorf("three reads were answered %d times", calls)
	}
}
