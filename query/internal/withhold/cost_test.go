package withhold_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"parley/query/internal/withhold"
	"parley/shared/costtest"
)

// afterLargeRequests is a file of 50 requests of 32 MiB, each made of one small piece, and a last record.
func afterLargeRequests(last string) []byte {
	var records []string
	for i := range 50 {
		repeated := fmt.Sprintf(`"%032766d"`, i)
		request := bodyRecord(fmt.Sprint(i), "request", "", strings.Repeat(`{"part":0},`, 1023)+`{"part":0}`, dataPart(repeated), dataPart(fmt.Sprint(i)))
		records = append(records, strings.Replace(request, `"bytes":0`, fmt.Sprint(`"bytes":`, 32<<20), 1))
	}
	return []byte(file("provider_body", append(records, last)...))
}

func TestARecordIsServedWithoutRebuildingThoseBeforeIt(t *testing.T) {
	small := bodyRecord("small", "request", "{}", lit("{}"))
	stored := afterLargeRequests(small)
	costtest.Check(t, len(stored), 20, func() {
		f := newFilter(t, both)
		f.Hold(1, stored)
		if line, err := f.Record(t.Context(), 1, 51, stored); string(line) != small {
			t.Errorf("%s, %v", line, err)
		}
	})
}

func TestARecordThatDependsOnTooMuchIsRefusedByName(t *testing.T) {
	var pieces []string
	for i := range 50 {
		pieces = append(pieces, pieceOf(fmt.Sprint(i)))
	}
	stored := afterLargeRequests(bodyRecord("r", "response", "", strings.Join(pieces, ",")))
	f := newFilter(t, both)
	f.Hold(1, stored)
	if _, err := f.Record(t.Context(), 1, 51, stored); !errors.Is(err, withhold.ErrWithheld) || !strings.Contains(err.Error(), "maxResponseBytes") {
		t.Error(err)
	}
}

func TestARebuildThatWasStoppedIsNotServedAsBlank(t *testing.T) {
	sound := bodyRecord("a", "request", "{}", lit("{}"))
	stored := []byte(file("provider_body", sound))
	for looks := range 5 {
		f := newFilter(t, both)
		f.Hold(1, stored)
		if served, err := f.File(&costtest.Leaving{Context: t.Context(), Looks: looks}, 1, stored); err == nil && (served.Withheld != nil) || err != nil && looks == 4 {
			t.Errorf("the file after %d looks: %v", looks, err)
		}
		if line, err := f.Record(&costtest.Leaving{Context: t.Context(), Looks: looks}, 1, 1, stored); err == nil && string(line) != sound || err != nil && looks == 4 {
			t.Errorf("the record after %d looks: %s, %v", looks, line, err)
		}
	}
}

func TestARecordOfMillionsOfValuesIsWithheldWhole(t *testing.T) {
	const request = `{"system":"secret"}`
	many := strings.Repeat("{},", 3_000_000) + `{"text":"secret"}`
	for kind, c := range map[string]struct{ record, start string }{
		"transcript":    {`{"id":"a","flags":["other","system_prompt"],"parts":[` + many + `]}`, `{"id":"a","flags":["system_prompt"],`},
		"provider_body": {bodyRecord("a", "request", request, lit(request), many), `{"id":"a","flags":[],`},
	} {
		stored := []byte(file(kind, c.record))
		want := c.start + `"parts":[{"state":"omitted"}],"dropped":[{"what":"record","why":"withheld whole, as it holds more than 250000 JSON values","bytes":` +
			fmt.Sprint(len(c.record)) + `}]}`
		costtest.Check(t, len(stored), 20, func() {
			f := newFilter(t, both)
			f.Hold(1, stored)
			if line, err := f.Record(t.Context(), 1, 1, stored); string(line) != want {
				t.Errorf("in a %s: %.300s, %v", kind, line, err)
			}
		})
	}
}

func TestHoldingEmptyRecordsTakesNoMemory(t *testing.T) {
	stored := []byte(unclosed("provider_body") + strings.Repeat("{}\n", 200_000))
	costtest.Check(t, len(stored), 1, func() { newFilter(t, both).Hold(1, stored) })
}
