package when_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"parley/shared/when"
)

func noonIn(t *testing.T, name string) time.Time {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return time.Date(2026, time.December, 31, 12, 0, 0, 0, zone)
}

// names checks the period of each text: its first instant, and then any last one, in UTC.
func names(t *testing.T, zone, want string, texts ...string) {
	t.Helper()
	const layout = "2006-01-02T15:04:05.999"
	for _, text := range texts {
		p, err := when.Parse(text, noonIn(t, zone))
		got := p.First.UTC().Format(layout)
		if !p.Last.Equal(p.First) {
			got += " " + p.Last.UTC().Format(layout)
		}
		if err != nil || got != want {
			t.Errorf("%q in %s: got %s, %v; want %s", text, zone, got, err, want)
		}
	}
}

func TestTimesAsTheyAreTypedAndPrinted(t *testing.T) {
	f := func(want string, texts ...string) { t.Helper(); names(t, "Asia/Kolkata", want, texts...) }
	f("2026-02-28T18:30:00 2026-03-31T18:29:59.999", "2026-03", "2026/3", "March 2026")
	f("2026-09-09T18:30:00 2026-09-10T18:29:59.999", "2026-09-10", "20260910", "2026/9/10", "10 Sept 2026", "September 10, 2026",
		" 2026-09-10\r\n", "\ufeff“2026–09–10”", "２０２６-０９-１０")
	f("2026-03-10T06:30:00 2026-03-10T06:30:59.999", "2026-03-10 12:00", "2026-03-10T12:00", "2026-03-10\u00a0 12:00", "10 Mar 2026, 12:00",
		"2026-03-10 1200", "202603101200", "2026-03-10 12pm", "2026-03-10 06:30 UTC", "2026-03-10 01:30 -05:00", "2026-03-10 7:30 GMT+1")
	f("2026-03-10T06:30:05 2026-03-10T06:30:05.999", "2026-03-10 12:00:05", "20260310120005")
	f("2026-03-10T06:30:05", "2026-03-10T06:30:05Z", "2026-03-10T12:00:05+05:30", "2026-03-10T12:00:05 05:30", "20260310T063005.000000000Z",
		"Mar 10, 2026 @ 12:00:05.000", "1773124205", "1773124205000", "1773124205000000", "1773124205000000000")
	f("2026-03-10T06:30:05.25", "1773124205.25", "1773124205250", "2026-03-10T06:30:05.250Z")
	f("2026-12-29T18:30:00 2026-12-30T18:29:59.999", "yesterday", "Yesterday")
	f("2026-10-31T18:30:00 2026-11-30T18:29:59.999", "last month", "Last-Month", "previous month")
	f("2026-11-30T18:30:00 2026-12-31T18:29:59.999", "this month")
	f("2026-12-27T18:30:00 2027-01-03T18:29:59.999", "this week")
	f("2026-12-20T18:30:00 2026-12-27T18:29:59.999", "last week")
	f("2026-12-28T18:30:00 2026-12-29T18:29:59.999", "last Tuesday", "tuesday")
	f("2026-12-30T18:30:00 2026-12-31T18:29:59.999", "Thursday")
	f("2026-12-24T03:30:00 2026-12-24T03:30:59.999", "last thursday at 9am")
	f("2026-12-31T03:30:00 2026-12-31T03:30:59.999", "today 9:00", "today at 9am")
	f("2026-12-31T06:30:00", "now", "just now")
	f("2026-12-24T06:30:00", "1w", "7d", "7D", "7 days", "7 days ago", "last 7 days", "-7d", "now-7d", "168h", "6d 24h")
	f("2026-12-31T05:00:00", "90min", "1h30m", "1h 30m", "1 h 30 min", "89m 60s", "1.5h", "90 minutes ago")
	f("2026-11-30T06:30:00", "1mo", "1 month ago")
	f("2025-12-31T06:30:00", "1y")
	f("1970-01-01T00:00:00", "0")
	f("9999-12-31T23:59:59.999", "253402300799999")
}

func TestDaysAndHoursWhereClocksJump(t *testing.T) {
	names(t, "America/New_York", "2026-03-08T05:00:00 2026-03-09T03:59:59.999", "2026-03-08")
	names(t, "America/New_York", "2026-11-01T04:00:00 2026-11-02T04:59:59.999", "2026-11-01")
	names(t, "America/New_York", "2026-11-01T05:30:00 2026-11-01T06:30:59.999", "2026-11-01 01:30")
	names(t, "America/New_York", "2026-03-08T07:00:00 2026-03-08T06:59:59.999", "2026-03-08 02:30")
	// These days have no midnight, two of them, or their last hour twice.
	names(t, "America/Santiago", "2022-09-10T04:00:00 2022-09-11T03:59:59.999", "2022-09-10")
	names(t, "America/Santiago", "2022-09-11T04:00:00 2022-09-12T02:59:59.999", "2022-09-11")
	names(t, "America/Santiago", "2026-09-06T04:00:00 2026-09-07T02:59:59.999", "2026-09-06")
	names(t, "America/Asuncion", "2023-10-01T04:00:00 2023-11-01T02:59:59.999", "2023-10")
	names(t, "America/Asuncion", "2023-09-01T04:00:00 2023-10-01T03:59:59.999", "2023-09")
	names(t, "Asia/Beirut", "2022-03-26T22:00:00 2022-03-27T20:59:59.999", "2022-03-27")
	names(t, "America/Havana", "2022-11-06T04:00:00 2022-11-07T04:59:59.999", "2022-11-06")
	names(t, "America/Santiago", "2022-04-02T03:00:00 2022-04-03T03:59:59.999", "2022-04-02")
	names(t, "Pacific/Apia", "2011-12-29T10:00:00 2011-12-30T09:59:59.999", "2011-12-29")
}

func TestAnUnclearTimeIsRefusedByName(t *testing.T) {
	for want, texts := range map[string][]string{
		"needs a unit":            {"30", "3600", "1.5", "-30", "202612221"},
		"minutes or months":       {"3m", "3M", "3 m ago", "1y6m"},
		"year or a length":        {"2026"},
		"or Unix seconds":         {"2026122212"},
		"no such date":            {"2026-02-30", "20261322", "2026-13", "31 Sept 2026", "86400000", "202613011200"},
		"no such time":            {"2026-03-10 24:00", "2026-03-10 12:60", "2026-03-10 13pm", "20260310250000"},
		"day, month and year":     {"03/10/2026", "10.03.26"},
		"lacks a day":             {"12:00:05", "9am"},
		"not a sure zone":         {"2026-03-10 12:00 IST", "2026-03-10 12:00 13:00"},
		"longer than":             {"999999d", "300y"},
		"must be whole":           {"1.5mo"},
		"want a time such as 202": {"", "soon", "next week", "3 fortnights", "1d5", strings.Repeat("1s", 51)},
	} {
		for _, text := range texts {
			if p, err := when.Parse(text, time.Now()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, %v; want an error with %q", text, p.First, err, want)
			}
		}
	}
}
