package withhold_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"parley/query/internal/withhold"
	"parley/shared/costtest"
	"parley/shared/format/providerbody"
	"parley/shared/secrets"
	"parley/shared/secrets/secretstest"
)

func maskingFilter(hide string) *withhold.Filter {
	names, _ := withhold.ParseNames(hide)
	return withhold.NewFilter(names, secrets.Default(), providerbody.DefaultBudget)
}

func copyFrom(id, base string, length int) string {
	return fmt.Sprintf(`{"copy":{"from":%q,"sha256":%q,"len":%d}}`, id, digest(base), length)
}

func TestMaskingChangesOnlyAFileWithAKey(t *testing.T) {
	key := secretstest.GitHub("")
	say := func(text string) string { return `{ "parts":[{"k":"text","text":"\u003c` + text + `"}]}` }
	base := `{"system":"a"}`
	bodies := file("provider_body", bodyRecord("a", "request", base, lit(base)), bodyRecord("b", "request", base, copyFrom("a", base, len(base))), `{}`)
	for stored, want := range map[string]string{
		bodies: "", "not a file": "", unclosed("transcript", say("hi"), "damage"): "", bodies + "damage": "",
		file("transcript", say("hi"), say(key)):          file("transcript", say("hi"), say(secrets.Default().MaskText(key))),
		unclosed("transcript", say("hi"), "damage "+key): unclosed("transcript", say("hi")),
	} {
		f := maskingFilter("")
		f.Hold(1, []byte(stored))
		if got, changed := serve(t, f, 1, []byte(stored)); changed != (want != "") || changed && string(got) != want {
			t.Errorf("%s\nbecame %s\nwant %s", stored, got, want)
		}
	}
}

// Each recipe cuts the key at every place. A client then rebuilds what it was served.
func TestAKeyInABodyIsMaskedWhereverItsRecipeCutsIt(t *testing.T) {
	key := secretstest.AWS("")
	padding := strings.Repeat("and so on ", secrets.MaxBytes/4)
	before, after := `{"messages":[`+quote(padding)+`,"use `, ` now"]}`
	body := before + key + after
	for cut := len(before) + 1; cut < len(before+key); cut += 3 {
		head, tail := body[:cut], body[cut:]
		base := head + `!"]}`
		encoded := `{"k":"unknown","encoding":"base64","data":"` + base64.StdEncoding.EncodeToString([]byte(tail)) + `"}`
		for name, record := range map[string]string{
			"two literals":       bodyRecord("key", "request", body, lit(head)+","+lit(tail), dataPart(`"piece"`)),
			"a copy and more":    bodyRecord("key", "request", body, copyFrom("base", base, cut)+","+lit(tail), dataPart(`"piece"`)),
			"a copy and base64":  bodyRecord("key", "response", body, copyFrom("base", base, cut)+`,{"part":1}`, dataPart(`"piece"`), encoded),
			"a part and a piece": bodyRecord("key", "request", body, lit(`{"messages":[`)+`,{"part":1},`+lit(head[len(before)-len(`,"use `):])+","+lit(tail), dataPart(`"piece"`), dataPart(quote(padding))),
		} {
			later := `{"tools":"piece"}`
			stored := []string{
				file("provider_body", bodyRecord("base", "request", base, lit(base))), file("provider_body", record),
				file("provider_body", bodyRecord("later", "request", later, lit(`{"tools":`)+","+pieceOf(`"piece"`)+","+lit("}"))),
			}
			for _, hide := range []string{"", both} {
				f := maskingFilter(hide)
				var client providerbody.Session
				for i, want := range []string{base, secrets.Default().MaskText(body), later} {
					seq := int64(i + 1)
					f.Hold(seq, []byte(stored[i]))
					served, _ := serve(t, f, seq, []byte(stored[i]))
					client.Hold(seq, served)
					b, err := client.At(seq, 1)
					if err != nil {
						t.Fatalf("%s, file %d: %v", name, seq, err)
					}
					rebuilt, err := b.Rebuild(t.Context(), providerbody.DefaultBudget)
					alone, _ := f.Body(t.Context(), seq, 1)
					if string(rebuilt) != want || string(alone.Bytes) != want || slices.Contains(alone.Withheld, secrets.Withheld) != (seq == 2) {
						t.Fatalf("%s, cut at %d, hide %q, file %d: %v, withheld %v, ends in %s", name, cut, hide, seq, err, alone.Withheld, rebuilt[max(0, len(rebuilt)-70):])
					}
				}
			}
		}
	}
}

func TestABodyWithAKeyThatCannotBeRebuiltIsBlanked(t *testing.T) {
	key := secretstest.GitHub("")
	stored := []byte(file("provider_body", bodyRecord("a", "response", "", pieceOf("1")+","+lit(key[:20])+","+lit(key[20:]))))
	f := maskingFilter("")
	f.Hold(1, stored)
	if got, _ := serve(t, f, 1, stored); string(got) != file("provider_body", `{"id":"a","parts":[{"k":"data","state":"omitted"}]}`) {
		t.Errorf("got %s", got)
	}
}

func TestCleanBodiesAreNotRebuiltToBeServed(t *testing.T) {
	costtest.SkipIfShort(t)
	base := `{"messages":[` + quote(strings.Repeat("and so on ", 200_000)) + `]}`
	records := []string{bodyRecord("base", "request", base, lit(base))}
	for i := range 200 {
		records = append(records, bodyRecord(fmt.Sprint(i), "request", base, copyFrom("base", base, len(base)-2)+","+lit("]}")))
	}
	stored, f := []byte(file("provider_body", records...)), maskingFilter("")
	f.Hold(1, stored)
	if allocated, _ := costtest.Measure(func() {
		if served, err := f.File(t.Context(), 1, stored); err != nil || served.Withheld != nil {
			t.Error(served.Withheld, err)
		}
	}); allocated > 10*len(stored) {
		t.Errorf("a file of %d bytes took %d", len(stored), allocated)
	}
}
