package strictjson_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"parley/shared/costtest"
	"parley/shared/format/strictjson"
)

// TestMain seeds the property tests. Pass -rapid.seed=0 for new cases.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

type tester interface {
	Fatalf(format string, args ...any)
}

func libraryDecode(t tester, text []byte) (v any) {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	if err := d.Decode(&v); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return v
}

// agreesWithTheLibrary holds every way of reading text to encoding/json.
func agreesWithTheLibrary(t tester, text []byte) {
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > strictjson.MaxDepth {
		return
	}
	v := strictjson.Parse(text)
	tree, ok := new(strictjson.Parser).Parse(text)
	if valid := json.Valid(text); (v != nil) != valid || ok != valid {
		t.Fatalf("%q: Parse %v, Parser %v, the library %v", text, v != nil, ok, valid)
	}
	if !ok {
		return
	}
	want := libraryDecode(t, text)
	if got := decode(v); !reflect.DeepEqual(got, want) {
		t.Fatalf("%q reads as %#v, want %#v", text, got, want)
	}
	encoded := tree.Append(nil, utf8.RuneError)
	if !utf8.Valid(encoded) || !reflect.DeepEqual(libraryDecode(t, encoded), want) {
		t.Fatalf("%q is encoded as %q", text, encoded)
	}
	if n, err := strconv.ParseInt(string(v), 10, 64); err == nil && v.Int() != n || err != nil && v.Int() != 0 {
		t.Fatalf("%q reads as the int %d", text, v.Int())
	}
}

func decode(v strictjson.Value) any {
	switch v.Kind() {
	case strictjson.Object:
		members := map[string]any{}
		for key, member := range v.Members() {
			members[string(strictjson.ToValidUTF8(key))] = decode(member)
		}
		return members
	case strictjson.List:
		elements := []any{}
		for element := range v.Elements() {
			elements = append(elements, decode(element))
		}
		return elements
	case strictjson.String:
		return v.Text()
	case strictjson.Number:
		return json.Number(v)
	case strictjson.Bool:
		return v.True()
	default:
		return nil
	}
}

func joined(most int, fragments ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(fragments), 0, most), func(s []string) string { return strings.Join(s, "") })
}

func spelledString() *rapid.Generator[string] {
	inside := joined(10, "a", `\u0061`, "plain text", " !#[]", `\"`, `\\`, `\/`, `\b\f\n\r\t`, `\u0000`, `\ud83d`, `\uDE00`,
		"é", "😀", "\u2028", "\x7f", "\xff", "\xe2\x82", "\xed\xa0\x80")
	return rapid.Map(inside, func(s string) string { return `"` + s + `"` })
}

func drawJSON(t *rapid.T, depth int) string {
	space := joined(1, " ", "\t\r\n").Draw(t, "space")
	kind := rapid.IntRange(0, min(1+depth, 3)).Draw(t, "kind")
	switch kind {
	case 0:
		return space + spelledString().Draw(t, "string")
	case 1:
		return rapid.SampledFrom([]string{"null", "true", "false", "0", "-0", "12.5", "1e2", "-1.0E-2",
			"9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809"}).Draw(t, "literal") + space
	}
	items := make([]string, rapid.IntRange(0, 3).Draw(t, "items"))
	for i := range items {
		if items[i] = drawJSON(t, depth-1); kind == 3 {
			items[i] = spelledString().Draw(t, "key") + space + ":" + items[i]
		}
	}
	return "[{"[kind-2:kind-1] + space + strings.Join(items, ",") + "]}"[kind-2:kind-1]
}

func TestReadingAgreesWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := drawJSON(t, 3)
		agreesWithTheLibrary(t, []byte(text))
		damage := joined(1, ",", ":", `"`, `\`, "}", "]", "0", "-", ".", "e", "\x00", "\x1f", "\v").Draw(t, "damage")
		for i := range len(text) {
			agreesWithTheLibrary(t, []byte(text[:i]+damage+text[i+1:]))
			agreesWithTheLibrary(t, []byte(text[:i]+damage+text[i:]))
			agreesWithTheLibrary(t, []byte(text[:i]))
		}
	})
}

func FuzzReadingAgreesWithTheLibrary(f *testing.F) {
	f.Add([]byte(`{"a":[1,-0.5e+3,true,null],"\u0061":"x\ud83d\ude00\n", "":{}}`))
	f.Fuzz(func(t *testing.T, text []byte) { agreesWithTheLibrary(t, text) })
}

func FuzzCostFollowsSize(f *testing.F) {
	costtest.Seed(f, `[`, `0,`, `0]`)
	costtest.Seed(f, `{`, `"\n":{},`, `"":0}`)
	costtest.Seed(f, `["`, "\xff\\ud83d", `"]`)
	costtest.Seed(f, ``, `[`, ``)
	f.Fuzz(func(t *testing.T, text []byte, from, length uint16) {
		text = costtest.Stretch(text, from, length)
		costtest.Check(t, len(text), 2, func() {
			v := strictjson.Parse(text)
			v.Get("a")
			for element := range v.Elements() {
				element.Get("a")
			}
		})
		// Decoding makes three bytes of each that is not UTF-8, in buffers that grow.
		costtest.Check(t, len(text), 64, func() {
			p := strictjson.Parser{MaxValues: 500}
			if tree, ok := p.Parse(text); ok {
				tree.Append(nil, utf8.RuneError)
			}
		})
	})
}

func TestEncodingAndClippingAgreeWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := strictjson.Value(spelledString().Draw(t, "string"))
		var want bytes.Buffer
		e := json.NewEncoder(&want)
		e.SetEscapeHTML(false)
		_ = e.Encode(v.Text())
		for _, got := range [][]byte{strictjson.AppendString(nil, v.Text()), v.AppendEncoded(nil, utf8.RuneError)} {
			if string(got)+"\n" != want.String() {
				t.Fatalf("%s is encoded as %s, want %s", v, got, &want)
			}
		}
		for limit := range len(v) {
			clip := ""
			for _, r := range v.Text() {
				if len(clip)+utf8.RuneLen(r) > limit {
					break
				}
				clip += string(r)
			}
			if got := string(v.AppendClipped([]byte(">"), limit)); got != ">"+clip {
				t.Fatalf("%s within %d is %q, want %q", v, limit, got, clip)
			}
		}
		if v.Is("aa") != (v.Text() == "aa") {
			t.Fatalf("%s: Is disagrees with Text", v)
		}
	})
}

func TestNestingStopsAfter256(t *testing.T) {
	for depth, want := range map[int]bool{256: true, 257: false, 1_000_000: false} {
		text := []byte(strings.Repeat("[", depth-1) + "{}" + strings.Repeat("]", depth-1))
		if _, ok := new(strictjson.Parser).Parse(text); ok != want || (strictjson.Parse(text) != nil) != want {
			t.Errorf("depth %d: accepted is not %v", depth, want)
		}
	}
}

func TestTheLastOfARepeatedKeyCountsAtThePlaceOfTheFirst(t *testing.T) {
	const text = `{"a":1,"A":2,"b":"\ud800","\u0061":3}`
	if got := strictjson.Value(text).Get("a").Int(); got != 3 {
		t.Errorf("a is %d", got)
	}
	tree, _ := new(strictjson.Parser).Parse([]byte(text))
	tree.Set("A", strictjson.NewList(strictjson.NewInt(4)))
	tree.Set("c", strictjson.NewString("<"))
	if got := string(tree.Append(nil, '?')); got != `{"a":3,"A":[4],"b":"?","c":"<"}` {
		t.Error(got)
	}
}

func TestAParserRefusesMoreValuesThanItsLimit(t *testing.T) {
	p := strictjson.Parser{MaxValues: 3}
	for text, want := range map[string]bool{"[1,2]": true, "[1,[2]]": false} {
		if _, ok := p.Parse([]byte(text)); ok != want {
			t.Errorf("%s: accepted is %v", text, ok)
		}
	}
}

func TestScanningAllocatesNothing(t *testing.T) {
	text := []byte(`{"a":[1,"x\n",{"b":null}],"n":7}`)
	if n := testing.AllocsPerRun(10, func() { strictjson.Parse(text).Get("n").Int() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
