package sessiondata_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/shared/costtest"
	"parley/shared/format/sessiondata"
)

const header = `{"h":1,"schema":"sd/1","kind":"transcript","dialect":"d","src":".","session":"s"}` + "\n"

func readAll(t *testing.T, body string) (*sessiondata.Reader, int) {
	t.Helper()
	r, err := sessiondata.NewReader([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	records := 0
	for range r.Records() {
		records++
	}
	return r, records
}

func firstRecord(t *testing.T, line string) *sessiondata.Record {
	t.Helper()
	r, _ := sessiondata.NewReader([]byte(header + line))
	for record := range r.Records() {
		return record
	}
	t.Fatalf("no record in %s", line)
	return nil
}

func TestAFileWithoutAHeaderIsUndecodable(t *testing.T) {
	for body, want := range map[string]error{
		"": sessiondata.ErrEmpty, "\n": sessiondata.ErrNoHeader, `{"H":1}`: sessiondata.ErrNoHeader,
		`{"h":1}x`: sessiondata.ErrNoHeader, "\ufeff" + header: sessiondata.ErrNoHeader, `{"h":null}`: nil,
	} {
		if _, err := sessiondata.NewReader([]byte(body)); !errors.Is(err, want) {
			t.Errorf("%q: %v, want %v", body, err, want)
		}
	}
}

func TestAnInvalidHeaderLeavesNoRecords(t *testing.T) {
	for _, edit := range [][2]string{{`1,`, `1.0,`}, {`sd/1`, `sd/2`}, {`"transcript"`, `""`}, {`"d"`, `7`}, {`"src"`, `"Src"`}, {`"s"`, `null`}} {
		if r, records := readAll(t, strings.Replace(header, edit[0], edit[1], 1)+"{}\n"); records != 0 || !r.StoppedEarly() {
			t.Errorf("%v: %d records", edit, records)
		}
	}
}

func TestOnlyARecordsOwnFieldsStopAFile(t *testing.T) {
	check := func(stops bool, lines ...string) {
		t.Helper()
		for _, line := range lines {
			r, records := readAll(t, header+"{}\n"+line+"\n{}")
			if r.StoppedEarly() != stops || records != map[bool]int{true: 1, false: 3}[stops] {
				t.Errorf("%s: %d records, stopped early %v", line, records, r.StoppedEarly())
			}
		}
	}
	check(true, ``, `[]`, `{`, `{"ord":-1}`, `{"off":-1}`, `{"ord":1.0}`, `{"bytes":"1"}`, `{"id":1}`, `{"model":{}}`, `{"time":0}`,
		`{"flags":[1]}`, `{"flags":"a"}`, `{"parts":{}}`, `{"dropped":{}}`, `{"usage":[]}`, `{"id":"a","id":1}`,
		`{"x":`+strings.Repeat("[", 256)+strings.Repeat("]", 256)+`}`)
	check(false, "{}\r", `{"t":"end"}`, `{"bytes":-1}`, `{"ID":1}`, `{"id":null,"parts":null}`, `{"id":1,"id":"a"}`, `{"flags":[null]}`,
		`{"flags":1,"flags":[]}`, `{"parts":[1,null,{"k":2}]}`, `{"usage":{"in":"x"}}`, `{"dropped":[1]}`)
}

func TestTheClosingLineIsCheckedOnRequest(t *testing.T) {
	sound := string(sessiondata.AppendClosing([]byte(header+"{}\n"), 1))
	check := func(body string, counted, verified bool) {
		t.Helper()
		r, records := readAll(t, body)
		if c := r.Closing(); records != 1 || c == nil || c.Counted != counted || c.Verified() != verified {
			t.Errorf("%s: %d records, closing %+v", body, records, c)
		}
	}
	check(sound, true, true)
	check(strings.TrimSuffix(sound, "\n"), true, true)
	check(strings.Replace(sound, `"records":1`, `"id":1,"records":1.0`, 1), false, true)
	check(strings.Replace(sound, `{}`, `{ }`, 1), true, false)
	if r, records := readAll(t, sound+"\n"); r.Closing() != nil || records != 2 {
		t.Errorf("an end line that is not last closed the file, after %d records", records)
	}
}

func TestRawDataKeepsItsSpelling(t *testing.T) {
	r := firstRecord(t, `{"parts":[{"text":"gone"}],"parts":[3,{"data": {"a" : "\u003c`+"\xff"+`", "a":1.0} },{"data":null}]}`)
	var parts []sessiondata.Part
	for _, p := range r.Parts() {
		parts = append(parts, *p)
	}
	if len(parts) != 3 || parts[0].Data != nil || parts[0].Text != nil || string(parts[2].Data) != "null" {
		t.Fatalf("%+v", parts)
	}
	if p := &parts[1]; string(p.RawData()) != `{"a" : "\u003c`+"\ufffd"+`", "a":1.0}` || string(p.Field("a")) != "1.0" {
		t.Errorf("%s, a = %s", p.RawData(), p.Field("a"))
	}
}

func TestANameComesWhollyFromTheHeader(t *testing.T) {
	for members, want := range map[string]string{
		`"kind":"transcript","session":"a/b","stream":"..","seq":1234567,"at":"2026-01-01T01:00:00.5+01:00"`: "a/b/streams/../transcript-20260101T000000.500000000Z-1234567.sd",

		`"kind":"agent_meta","batch":"b"`:             "null/streams/null/meta-unknown-000000.sd",
		`"kind":"changes","stream":"","session":""`:   "/streams//changes-unknown-000000.sd",
		`"kind":"journal","stream":"m","batch":"b"`:   "null/runs/b/journal-unknown-000000.sd",
		`"kind":"workflow_manifest"`:                  "null/runs/null/manifest-unknown-000000.sd",
		`"kind":"workflow_script","batch":"b"`:        "null/runs/b/script-unknown-000000.sd",
		`"kind":"provider_body","stream":"m","seq":2`: "null/provider_body/provider_body-unknown-000002.sd",
		`"kind":"new","stream":"m"`:                   "null/streams/m/new-unknown-000000.sd",
		`"kind":7,"stream":""`:                        "null/runs/null/file-unknown-000000.sd",
		`"kind":""`:                                   "null/runs/null/-unknown-000000.sd",
		`broken`:                                      "stored/unknown-000009.sd",
	} {
		if got := sessiondata.Name("stored", 9, []byte(`{"h":1,`+members+"}\n")); got != want {
			t.Errorf("%s: %s, want %s", members, got, want)
		}
	}
}

func TestTimesAreStrict(t *testing.T) {
	for _, s := range []string{"2024-02-29T23:59:59Z", "0000-01-01T00:00:00.000000001+23:59", "1969-12-31T23:59:59.9999-00:30"} {
		want, _ := time.Parse(time.RFC3339Nano, s)
		if got := sessiondata.ParseTime(s); !got.Valid() || !got.UTC().Equal(want) || got.Millis() != want.UnixMilli() {
			t.Errorf("%s reads as %v", s, got.UTC())
		}
	}
	for _, s := range []string{
		"", "2026-02-29T00:00:00Z", "2026-00-01T00:00:00Z", "2026-01-00T00:00:00Z", "2026-01-01T24:00:00Z", "2026-01-01T00:00:60Z",
		"2026-01-01t00:00:00Z", "2026-01-01T00:00:00z", "2026-01-01T00:00:00", "2026-01-01T00:00:00.Z", "2026-01-01T00:00:00,5Z",
		"2026-01-01T00:00:00.1234567890Z", "2026-01-01T00:00:00+0100", "2026-01-01T00:00:00+24:00", "2026-01-01T00:00:00.5",
	} {
		if got := sessiondata.ParseTime(s); got.Valid() || got.Millis() != 0 {
			t.Errorf("%q reads as %v", s, got.UTC())
		}
	}
}

func TestObservationsAreNormalised(t *testing.T) {
	check := func(schema, members, want string) {
		t.Helper()
		r := firstRecord(t, `{"parts":[{"k":"data","data":{`+members+`,"schema":"`+schema+`"}}]}`)
		o, ok := new(sessiondata.Normalizer).Observation(r.LastPart(), schema)
		if string(o.JSON) != want || ok != (want != "") {
			t.Errorf("%s:\n got %s\nwant %s", members, o.JSON, want)
		}
	}
	const change = `{"schema":"changes/1","id":"","captured_by":"","session":"","stream":"","time":"","basis":"",`
	check("changes/1", `"other":[null],"tool":"","gaps":[],"root":null`, change+`"changed_files":null,"changes":null}`)
	check("changes/1", `"changes":[],"changed_files":-0,"outcome":{},"policy":{},"window":{"after":{"to":"\u003c"}}`, change+
		`"policy":{},"window":{"before":{"from":"","to":""},"after":{"from":"","to":"<"}},"outcome":{"state":"","exit_code":null},`+
		`"changed_files":0,"changes":[]}`)
	check("changes/1", `"changes":[{"hunks":[{"lines":["+a"]},{}],"after":{"no_newline_at_end":true,"bytes":0}}]`, change+
		`"changed_files":null,"changes":[{"path":"","operation":"","before":{"present":false,"bytes":null},`+
		`"after":{"present":false,"bytes":0,"no_newline_at_end":true},"diff":"","additions":null,"deletions":null,"hunks":[`+
		`{"old_start":0,"old_lines":0,"new_start":0,"new_lines":0,"lines":["+a"]},`+
		`{"old_start":0,"old_lines":0,"new_start":0,"new_lines":0,"lines":null}]}]}`)
	check("execution/1", `"result":{},"duration_ms":0`, `{"schema":"execution/1","id":"","observed_by":"","boundary":"","session":"",`+
		`"stream":"","tool":"","protocol":"","time":"","duration_ms":0,"outcome":"","result":{"state":"","bytes":0}}`)
	for _, mistyped := range []string{`"id":1`, `"gaps":[null]`, `"changes":[null]`, `"changed_files":1.0`, `"changes":[{"before":{"present":0}}]`} {
		check("changes/1", mistyped, "")
	}
}

func TestPartsAndMembersBeyondThoseThatAreNotedReadTheSame(t *testing.T) {
	var parts, members []string
	for i := range 200 {
		members = append(members, fmt.Sprintf(`"m%d":%[1]d,"last":%[1]d`, i))
		parts = append(parts, fmt.Sprintf(`{"bytes":%d,"data":{%s}}`, i, strings.Join(members, ",")))
	}
	r := firstRecord(t, `{"parts":[`+strings.Join(parts, " , ")+`]}`)
	count := 0
	for i, p := range r.Parts() {
		if n := int64(i); i != count || p.Bytes.Int() != n || p.Field("last").Int() != n || p.Field("m0") == nil || p.Field(fmt.Sprint("m", i+1)) != nil {
			t.Fatalf("part %d reads as %d, with the data %s", count, i, p.Data)
		}
		count++
	}
	if count != 200 || r.PartCount != 200 || r.LastPart().Bytes.Int() != 199 {
		t.Errorf("%d of %d parts", count, r.PartCount)
	}
}

func FuzzReader(f *testing.F) {
	const changes = `{"flags":["a"],"time":"2026-01-01T00:00:00Z","parts":[{"k":"data","data":{"schema":"changes/1",`
	costtest.Seed(f, changes+`"changes":[`, `{},`, `{}]}}]}`+"\n"+`{"t":"end"}`)
	costtest.Seed(f, changes+`"gaps":[`, `"",`, `""]}}]}`)
	costtest.Seed(f, changes, `"":0,`, `"":0}}]}`)
	costtest.Seed(f, `{"parts":[`, `{},`, `{}]}`)
	costtest.Seed(f, `{"parts":[{`, `"data":{"a":0},`, `"":0}]}`)
	costtest.Seed(f, `{"flags":[`, `"",`, `""]}`)
	costtest.Seed(f, ``, "{}\n", ``)
	f.Fuzz(func(t *testing.T, lines []byte, from, length uint16) {
		lines = costtest.Stretch(lines, from, length)
		body, stored := append([]byte(header), lines...), bytes.Split(lines, []byte("\n"))
		costtest.Check(t, len(body), 4, func() {
			r, _ := sessiondata.NewReader(body)
			for record := range r.Records() {
				if !bytes.Equal(record.Line, stored[record.Row-1]) {
					t.Fatalf("row %d is %q", record.Row, record.Line)
				}
				record.At()
				record.Tokens()
				record.HasFlag("a")
				for _, p := range record.Parts() {
					p.Field("a")
				}
			}
		})
		r, _ := sessiondata.NewReader(body)
		n := sessiondata.Normalizer{Reserve: func(int64) bool { return false }}
		for record := range r.Records() {
			if !json.Valid(record.Line) {
				t.Fatalf("row %d is %q", record.Row, record.Line)
			}
			for i, p := range record.Parts() {
				if i > 10 || record.Row > 10 {
					break // Measuring is slow.
				}
				var o sessiondata.Observation
				costtest.Check(t, len(p.Data), 24, func() { o, _ = n.Observation(p, sessiondata.SchemaChanges) })
				if o.JSON != nil && !json.Valid(o.JSON) {
					t.Fatalf("normalised to %q", o.JSON)
				}
			}
		}
	})
}
