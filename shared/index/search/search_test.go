package search

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"parley/shared/controls"
	"parley/shared/costtest"
	"parley/shared/format/sessiondata"
	"parley/shared/sample"
	"parley/shared/store"
)

func fileOf(kind string, records ...string) []byte {
	return fmt.Appendf(nil, `{"h":1,"schema":"sd/1","kind":%q,"dialect":"d","src":"s","session":"s"}`+"\n%s\n", kind, strings.Join(records, "\n"))
}

func said(text string) string {
	quoted, _ := json.Marshal(text)
	return fmt.Sprintf(`{"parts":[{"k":"text","text":%s}]}`, quoted)
}

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

// look searches one record both ways, as a store would by its terms and as a
// reader does in its file, and needs the store to lose no hit.
func look(t failer, kind, record, q string) (Match, bool) {
	t.Helper()
	search, err := ParseSearch(q)
	if err != nil {
		t.Fatalf("%q: %v", q, err)
	}
	reader, _ := sessiondata.NewReader(fileOf(kind, record))
	for r := range reader.Records() {
		terms, _ := Entries()(&reader.Header, r)
		lacks := func(phrase []string) bool { return !strings.Contains(" "+terms, " "+strings.Join(phrase, " ")+" ") }
		query := search.Query()
		lacksBeginning := func(beginning string) bool { return !strings.Contains(" "+terms, " "+beginning) }
		m, found := search.Find(&reader.Header, r, nil)
		if found && (slices.ContainsFunc(query.Phrases, lacks) || slices.ContainsFunc(query.Beginnings, lacksBeginning)) {
			t.Fatalf("%q in %.200s: the engine is asked for %q and %q, and misses a hit", q, record, query.Phrases, query.Beginnings)
		}
		return m, found
	}
	t.Fatalf("%.200s is no record", record)
	return Match{}, false
}

func marked(m Match) (texts []string) {
	units := utf16.Encode([]rune(m.Snippet))
	for _, r := range m.Ranges {
		texts = append(texts, string(utf16.Decode(units[r.Start:r.End])))
	}
	return texts
}

func TestASearchMarksWhatItFinds(t *testing.T) {
	long := strings.Repeat("x", 40_000)
	for _, c := range []struct {
		text, q string
		want    []string
	}{
		{"then RM -rf /tmp", "rm -rf", []string{"RM", "-rf"}},
		{"rm rf", "rm -rf", nil},
		{"see src/pkg/a_b.go:12", "a_b.go", []string{"a_b.go"}},
		{"a/b.go", "a_b.go", nil},
		{`del C:\tmp\x`, `c:\TMP\x`, []string{`C:\tmp\x`}},
		{"删除配置文件", "配置", []string{"配置"}},
		{"配电装置", "配置", nil},
		{"😀😀 حذف الملف", "الملف", []string{"الملف"}},
		{"ΟΔΟΣ Straße", "οδος STRASSE", []string{"ΟΔΟΣ", "Straße"}},
		{"cafe\u0301 か\u3099", "café が", []string{"cafe\u0301", "か\u3099"}},
		{"\x1b[1;31merror\x1b[0m", "error", []string{"error"}},
		{"a\x00b", "b", []string{"b"}},
		{"refused the connection", `"connection refused"`, nil},
		{"connection\n  refused", `"connection refused"`, []string{"connection\n  refused"}},
		{"a a a b", `"a a b"`, []string{"a a b"}},
		{`say "hi`, `"hi`, []string{`"hi`}},
		{`x = ""`, `""`, []string{`""`}},
		{"one two", "one OR three", nil},
		{"configuration", "config*", nil},
		{"kind message", "kind:message", nil},
		{"kinds of devTools", "kin kind too tool", []string{"kind", "Tool"}},
		{"run " + long, long, []string{long[:maxMatchBytes]}},
		{"run " + long, long + "x", nil},
		{"ran both migrations", "migration", []string{"migration"}},
		{"ran both migrations", `"migration"`, nil},
		{"emigration", "migration", nil},
		{"java.lang.NullPointerException", "nullpointer", []string{"NullPointer"}},
		{"call fetchCustomerOrders()", "CustomerOrders", []string{"CustomerOrders"}},
		{"call fetchCustomerOrders()", "orders(", []string{"Orders("}},
		{"call fetchCustomerOrders()", "customer(", nil},
		{"appConfig.load.yaml", "config.load.yam", []string{"Config.load.yam"}},
		{"newHTTPServer oauth2Client TS2304", "server http client 2304", []string{"HTTPServer", "Client", "2304"}},
		{"commit 4be91c07d2aa53f1", "4be91c0", []string{"4be91c0"}},
		{"commit 4be91c07d2aa53f1", "91c07", nil},
		{"toolu_01aB3dEfgH7iJk9LmN2pQr", "efg", nil},
		{"format", "fo", nil},
		{"go v1.22.3 userId_x", "1.22.3 id_x", []string{"1.22.3", "Id_x"}},
		{"11.22.3", "1.22.3", nil},
		{"edit the config. Yaml is next", "config.yaml", nil},
		{"run(makeOrder(items))", "order(item", []string{"Order(item"}},
		{"var/uploads/a.jpg", "var/upload", []string{"var/upload"}},
		{"Corrige a validação", "VALIDACAO", []string{"validação"}},
		{"Le deploiement", "déploie", []string{"deploie"}},
		{"re\u0301sume\u0301s Łódź Ørsted cœur", "resume lodz orsted coeur", []string{"re\u0301sume\u0301", "Łódź", "Ørsted", "cœur"}},
		{"かき किताब", "がき", nil},
		{"I couldn’t", "couldn't", []string{"couldn’t"}},
		{"tcp: connection refused", "“connection refused”", []string{"connection refused"}},
		{"refused a connection", "„connection refused“", nil},
		{"mi\x1b[01;31m\x1b[Kgration\x1b[m", "migration", []string{"migration"}},
		{strings.Repeat("é ", 5000) + "needle", "needle", []string{"needle"}},
	} {
		m, _ := look(t, "transcript", said(c.text), c.q)
		if diff := cmp.Diff(c.want, marked(m)); diff != "" {
			t.Errorf("%.40q in %.40q (-want +got):\n%.400s", c.q, c.text, diff)
		}
	}
}

func TestTheSnippetIsWhereTheWordsStandClosest(t *testing.T) {
	far := strings.Repeat("filler ", 100)
	for _, c := range []struct{ text, q, want string }{
		{strings.Repeat("connection opened\n", 57) + "dial: connection refused!", "refused connection", "dial: [connection] [refused]!"},
		{"connection" + far + "refused" + far + "connections refused!", "connection refused", "[connection]s [refused]!"},
		{"TS230450 then TS2304!", "TS2304", "TS230450 then [TS2304]!"},
		{"TS230450 " + far + "TS2304!", "TS2304", "[TS2304]!"},
		{"rm a; " + far + "ls -rf; rm -rf!", "rm -rf", "ls -rf; [rm] [-rf]!"},
		{"an " + far + "exception!", "an exception", "[exception]!"},
	} {
		m, _ := look(t, "transcript", said(c.text), c.q)
		shown := m.Snippet
		for _, r := range slices.Backward(m.Ranges) {
			shown = shown[:r.Start] + "[" + shown[r.Start:r.End] + "]" + shown[r.End:]
		}
		if !strings.HasSuffix(shown, c.want) || strings.Count(shown, "[") != strings.Count(c.want, "[") {
			t.Errorf("%q shows %q, want it to end in %q", c.q, shown, c.want)
		}
	}
}

func TestWhatOfARecordIsSearched(t *testing.T) {
	noise := make([]byte, 6000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	image := base64.StdEncoding.EncodeToString(noise) + "/needle/"
	change := `{"parts":[{"k":"data","data":{"schema":"changes/1","tool":"u","root":{"path":"/repo"},"changes":[{"path":"needle.go","hunks":[{"lines":["+hunk"]}]}]}}]}`
	for _, c := range []struct {
		kind, record, q string
		want            Kind
	}{
		{"transcript", `{"parts":[{"k":"reasoning","text":"needle"}]}`, "needle", Reasoning},
		{"transcript", `{"parts":[{"k":"call","data":{"a":[{"b":"x\nneedle"}]}}]}`, "needle", Call},
		{"transcript", `{"parts":[{"k":"call","data":{"needle":8080}}]}`, "needle 8080", Call},
		{"transcript", `{"parts":[{"k":"call","data":"{\"q\":\"\\u914d\\u7f6e\"}"}]}`, "配置", Call},
		{"transcript", `{"parts":[{"k":"result","data":{"stdout":"\u914d\u7f6e \ud83d"}}]}`, "配置", Result},
		{"transcript", `{"parts":[{"k":"text","text":"one"},{"k":"result","text":"two three"}]}`, "one two three", Result},
		{"transcript", `{"parts":[{"k":"text","text":"one"},{"k":"text","text":"two"}]}`, `"one two"`, ""},
		{"transcript", `{"from":"external","parts":[{"k":"data","data":{"prompt":"needle"}}]}`, "needle", Message},
		{"transcript", `{"from":"runtime","parts":[{"k":"data","data":{"title":"needle"}}]}`, "needle", ""},
		{"changes", change, "/repo/needle.go", Change},
		{"changes", change, "hunk", Change},
		{"transcript", `{"from":"runtime","parts":[{"k":"data","data":{"customTitle":"a needle"}}]}`, "needle", Title},
		{"transcript", `{"parts":[{"k":"media","data":"needle"}]}`, "needle", ""},
		{"transcript", `{"parts":[{"k":"result","data":{"file":"` + image + `"}}]}`, "needle", ""},
		{"transcript", `{"parts":[{"k":"result","text":"data:image/png;base64,` + image + `"}]}`, "needle", ""},
		{"transcript", `{"flags":["system_prompt"],"parts":[{"k":"text","text":"needle"}]}`, "needle", ""},
		{"transcript", `{"flags":["tool_\u0073chemas"],"parts":[{"k":"text","text":"needle"}]}`, "needle", ""},
		{"provider_body", said("needle"), "needle", ""},
	} {
		if m, _ := look(t, c.kind, c.record, c.q); m.Kind != c.want {
			t.Errorf("%q in %.120s is of kind %q, want %q", c.q, c.record, m.Kind, c.want)
		}
	}
}

func TestTermsAndFileAgreeOnAnyText(t *testing.T) {
	alphabet := rapid.SampledFrom([]rune("aaAbB1 ßé’_\"\\-:配\u0301😀\x1b[\n"))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.StringOf(alphabet), rapid.String()).Draw(t, "text")
		text = controls.Uncoloured(text)
		runes := []rune(text)
		from := rapid.IntRange(0, len(runes)).Draw(t, "from")
		look(t, "transcript", said(text), string(runes[from:rapid.IntRange(from, len(runes)).Draw(t, "to")]))
		for token := range tokens(text) {
			unfit := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || 'A' <= r && r <= 'Z' }
			if len(indexed(token.term)) > store.MaxTermBytes || strings.ContainsFunc(string(token.term), unfit) {
				t.Fatalf("no store takes the term %q", token.term)
			}
			if _, found := look(t, "transcript", said(text), text[token.start:token.end]); !found {
				t.Fatalf("%q is not found", text[token.start:token.end])
			}
		}
	})
}

func TestASearchBeyondALimitNamesIt(t *testing.T) {
	var words string
	for i := range MaxPhrases + 1 {
		words += fmt.Sprint(i, " ")
	}
	for q, want := range map[string]string{words: "64 words", strings.Repeat("-", MaxTokens+1): "4096 tokens"} {
		if _, err := ParseSearch(q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the limit of %s", err, want)
		}
	}
}

func TestTheEngineIsGivenAFewTermsAndLosesNoHit(t *testing.T) {
	dots := strings.Repeat(".", 4000)
	for q, want := range map[string]string{
		dots:                        "[[. . . . . . . .]]",
		dots + "needle":             "[[.nee] [. . . . . . . .]]",
		"... .... ..... a":          "[[. . .] [. . . .] [a]]",
		"kind tool":                 "[[:kind] [:tool]]",
		"order_total":               "[[order _] [_tot]]",
		`"connection refused" b.go`: "[[connection refused] [. go] [b .]]",
	} {
		if search, _ := ParseSearch(q); fmt.Sprint(search.Query().Phrases) != want {
			t.Errorf("for %.40q the engine gets %.200s, want %s", q, fmt.Sprint(search.Query().Phrases), want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.SampledFrom([]rune("ab .,-/配")), 1, 300, -1).Draw(t, "text")
		search, err := ParseSearch(text)
		if err != nil || len(search.matchers) == 0 {
			t.Skip()
		}
		if n := len(slices.Concat(search.Query().Phrases...)); n+len(search.Query().Beginnings) == 0 || n > maxEngineTerms {
			t.Fatalf("the engine gets %d terms", n)
		}
		if _, found := look(t, "transcript", said(text), text); !found {
			t.Fatalf("%q is not found in itself", text)
		}
	})
}

func TestAnEntryIsBounded(t *testing.T) {
	entryOf := func(record string) (terms string, uses map[string]string) {
		reader, _ := sessiondata.NewReader(fileOf("transcript", record))
		for r := range reader.Records() {
			terms, uses = Entries()(&reader.Header, r)
		}
		return terms, uses
	}
	var calls []string
	for i := range 2 * MaxUses {
		calls = append(calls, fmt.Sprintf(`{"k":"call","id":"%d","name":"t%[1]d"}`, i))
	}
	terms, uses := entryOf(`{"parts":[` + strings.Join(calls, ",") + `]}`)
	if len(uses) != MaxUses || !strings.Contains(terms, toolTag("t1999")) {
		t.Errorf("the entry has %d uses, or lacks the last call's tool", len(uses))
	}
	if terms, _ := entryOf(said(strings.Repeat(".", store.MaxEntryBytes/2))); terms != store.AnyTerms {
		t.Errorf("the entry has %d bytes of terms", len(terms))
	}
}

func FuzzEntriesAndFind(f *testing.F) {
	costtest.Seed(f, `{"parts":[`, `{},`, `{}]}`)
	costtest.Seed(f, `{"parts":[`, `{"k":"text","text":"."},`, `{}]}`)
	costtest.Seed(f, ``, said(".")+"\n", ``)
	costtest.Seed(f, `{"parts":[{"k":"result","text":"`, `.`, `"}]}`)
	costtest.Seed(f, `{"parts":[{"k":"call","data":{`, `"":0,`, `"":0}}]}`)
	costtest.Seed(f, `{"from":"runtime","flags":[`+strings.Repeat(`"",`, 15_000)+`""],"parts":[`, `{"k":"data"},`, `{}]}`)
	costtest.Seed(f, `{"parts":[{"k":"data","data":{"schema":"changes/1","root":{"path":"`+strings.Repeat("r", 1000)+`"},"changes":[`, `{},`, `{}]}}]}`)
	costtest.Seed(f, `{"parts":[{"k":"result","text":"`, `aaaBbbCccDddEeeFffGggHhh.`, `"}]}`)
	search, _ := ParseSearch(strings.Repeat(".", 4000) + " needle")
	f.Fuzz(func(t *testing.T, lines []byte, from, length uint16) {
		file := fileOf("transcript", string(costtest.Stretch(lines, from, length)))
		costtest.Check(t, len(file), 80, func() {
			reader, _ := sessiondata.NewReader(file)
			entryOf := Entries()
			for r := range reader.Records() {
				_, values := entryOf(&reader.Header, r)
				uses, _ := ReadValues(values)
				search.Find(&reader.Header, r, uses)
			}
		})
	})
}

func BenchmarkEntries(b *testing.B) {
	c := sample.Typical(sample.Options{}, 0.1)
	b.SetBytes(int64(c.Size()))
	for b.Loop() {
		for _, f := range c.Files() {
			if reader, err := sessiondata.NewReader(f.Body); err == nil {
				entryOf := Entries()
				for r := range reader.Records() {
					entryOf(&reader.Header, r)
				}
			}
		}
	}
}
