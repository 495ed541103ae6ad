package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"parley/query/internal/cli/terminal"
)

func TestNoTextInACellIsAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"dev@laptop-2": "dev@laptop-2",
		"=1+1":         "'=1+1",
		"+1":           "'+1",
		"-1":           "'-1",
		"@SUM(A1)":     "'@SUM(A1)",
		"\t=1":         "'\t'=1",
		"\u200b=1":     "\u200b'=1",
		"a;=1":         "a;'=1",
		"a\n\"=1":      "a\n\"'=1",
	} {
		if got := escapeFormulas(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

// usageFrom runs parley usage against a service that gives one answer, and returns what it asked.
func usageFrom(t *testing.T, answer string, args ...string) (asked url.Values, out, log string, status int) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked = r.URL.Query()
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, answer)
	}))
	var stdout, stderr strings.Builder
	status = Run(t.Context(), append([]string{"usage", "--url", server.URL}, args...), &terminal.Console{Writer: &stdout}, &terminal.Console{Writer: &stderr})
	server.Close()
	return asked, stdout.String(), stderr.String(), status
}

const fullUsage = `{"timezone":"UTC","more_rows":3,"prices":{"rejected":["own.yaml: line 2"],"notes":["Cache writes cost the hour's rate."]},"rows":[
	{"conversation":"a","person":"ann","title":"=Fix it","calls":1,"unknown":2,"in":1000,"cost":12.345,"lower_bound":true},
	{"conversation":"b","person":"bob","expired":true,"credits":0.0355,"cost":0.00001}],
	"total":{"calls":1,"unknown":2,"in":1000,"credits":0.0355,"cost":13,"lower_bound":true,"unpriced":["half","new"],"missing_rates":{"half":["cacheRead"]}}}`

func TestUsageSaysWhatItsFiguresLack(t *testing.T) {
	const notes = `3 more rows beyond --limit, which the total includes; --limit 0 shows all.
2 calls never finished, so the output and its cost are a lower bound.
The estimate leaves out what parley-query's --prices-file has no price for: new
The price of half has no rate for cacheRead, so the estimate has only its other usage.
An edit of the prices was rejected, so these figures use the prices before it: own.yaml: line 2
Cache writes cost the hour's rate.
`
	for flag, want := range map[string]string{
		"--csv=false": `CONVERSATION  PERSON  CALLS  UNKNOWN     IN  OUT  CACHE READ  CACHE WRITE  CREDITS  ESTIMATED COST  TITLE
a             ann         1        2  1,000    0           0            0        0  at least 12.34  =Fix it
b             bob         0        0      0    0           0            0   0.0355         0.00001  (expired)
Total                     1        2  1,000    0           0            0   0.0355  at least 13.00
`,
		"--csv": `conversation,calls,unknown,in,out,cache_read,cache_write,estimated_cost,unpriced,credits,lower_bound,person,title,expired
a,1,2,1000,0,0,0,12.345,,0,true,ann,'=Fix it,false
b,0,0,0,0,0,0,0.00001,,0.0355,false,bob,,true
`} {
		if _, out, log, _ := usageFrom(t, fullUsage, flag); out != want || log != notes {
			t.Errorf("with %s got\n%s%s", flag, out, log)
		}
	}
}

func TestUsageReadsDatesInTheUsersZoneOrSaysWhyNot(t *testing.T) {
	const nameless = "AAA-1BBB,M2.1.0,M8.1.0"
	for _, c := range []struct{ tz, args, zone, says string }{
		{"America/Santiago", "--day 2026-09-06", "America/Santiago", "America/Santiago, from 2026-09-06 01:00 to 2026-09-06 23:59."},
		{":America/New_York", "--by Day --month 2026-03 --to 2026-03-09", "America/New_York", "from 2026-03-01 00:00 to 2026-03-09 23:59."},
		{"JST-9", "--by month", "+09:00", "Time zone: +09:00."},
		{"UTC", "--month last", "UTC", "-01 00:00 to "},
		{"Mars", "--by day --timezone Asia/Kolkata", "Asia/Kolkata", "Time zone: Asia/Kolkata."},
		{"Mars", "--by model", "", "3 more rows"},
		{"Mars", "--day today", "", "your time zone, Mars, cannot be read"},
		{nameless, "--month 2026-02", "", "your own, from 2026-02-01 00:00 +01:00 to 2026-02-28 23:59 +02:00."},
		{nameless, "--by day", "", "Give --timezone"},
		{"UTC", "--day 2026-03", "", "want one day"},
		{"UTC", "--day last", "", "want one day"},
		{"UTC", "--month 2026-03-10", "", "want one month"},
		{"UTC", "--month 3", "", "want one month"},
		{"UTC", "--month 2026-03 --day 2026-04-01", "", "2026-03 lies outside"},
	} {
		t.Setenv("TZ", c.tz)
		if asked, _, log, _ := usageFrom(t, fullUsage, strings.Fields(c.args)...); asked.Get("timezone") != c.zone || !strings.Contains(log, c.says) {
			t.Errorf("TZ=%s %s: asked %v, and said %s", c.tz, c.args, asked, log)
		}
	}
}

func TestUsageRefusesAnAnswerThatIgnoredAFilter(t *testing.T) {
	const earlier = `{"rows":[{"conversation":"a","unknown":1,"cost":2}],"total":{"unknown":1,"cost":2}}`
	for _, flag := range []string{"--team=x", "--person=x", "--model=x", "--sort=cost", "--limit=1", "--conversation=(none)"} {
		if _, out, log, status := usageFrom(t, earlier, flag); status != exitFailure || out != "" || !strings.Contains(log, "Upgrade parley-query") {
			t.Errorf("%s: got status %d, %s%s", flag, status, out, log)
		}
	}
	if _, out, log, _ := usageFrom(t, earlier); !strings.Contains(out, "at least 2.00") || !strings.Contains(log, "earlier query service") {
		t.Errorf("got %s%s", out, log)
	}
}
