package api_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"parley/query/api"
)

func decode[Request any](t *testing.T, query string) (Request, error) {
	t.Helper()
	values, err := url.ParseQuery(query)
	if err != nil {
		t.Fatal(err)
	}
	return api.Decode[Request](values, func(name string) string { return map[string]string{"conversation": "c/1"}[name] })
}

func roundTrip[Request any](t *testing.T, want Request, wantQuery string) {
	t.Helper()
	query := api.Encode(want).Encode()
	got, err := decode[Request](t, query)
	if diff := cmp.Diff(want, got); query != wantQuery || err != nil || diff != "" {
		t.Errorf("sent %s, want %s; read back with %v:\n%s", query, wantQuery, err, diff)
	}
}

func TestARequestIsReadAsItWasSent(t *testing.T) {
	roundTrip(t, api.HistoryRequest{Path: `C:\a b`, Tool: "Edit", Operation: "delete", Failed: true, Limit: 7, Cursor: "c"},
		"cursor=c&failed=true&limit=7&operation=delete&path=C%3A%5Ca+b&tool=Edit")
	roundTrip(t, api.SearchRequest{
		Words:     "a b",
		Selection: api.Selection{SenderFilter: api.SenderFilter{Service: "s"}, Conversations: []string{"x", "y"}},
		Limit:     api.MaxPage,
		Span:      api.Span{From: new(api.Time(-1)), To: new(api.Time(20261222))},
	}, "conversation=x&conversation=y&from=-000000000001&limit=1000&q=a+b&service=s&to=0000020261222")
	roundTrip(t, api.TalkRequest{
		Selector: api.Selector{Service: "s", Conversation: "c/1"}, Limit: 5, Offset: new(0), Seq: 2, Row: 3,
	}, "limit=5&offset=0&row=3&seq=2&service=s")
	roundTrip(t, api.TalkRequest{
		Selector: api.Selector{Service: "s", Conversation: "c/1"}, Limit: 5, At: new(api.Time(0)),
	}, "at=0000000000000&limit=5&service=s")
}

func TestOnlyWhatSelectsNothingMayBeEmpty(t *testing.T) {
	got, err := decode[api.ListRequest](t, "title=&cursor=&limit=5&limit=5&")
	if err != nil || got != (api.ListRequest{Limit: 5}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, name := range []string{"service", "instance", "conversation", "tool", "kind", "from", "to"} {
		refuses[api.SearchRequest](t, "q=a&"+name+"=", name+" is empty: give it a value, or leave it out")
	}
	refuses[api.UsageRequest](t, "conversation=a&conversation=", "conversation is empty: give it a value, or leave it out")
}

func TestAnUnknownParameterIsRefusedWithTheNearOne(t *testing.T) {
	const takes = " This route takes conversation, day, from, groupBy, instance, limit, model, month, offset, person, project, service, sort, team, timezone, to, tz"
	refuses[api.UsageRequest](t, "colour=x", `unknown parameter "colour".`+takes)
	refuses[api.UsageRequest](t, "query=x", `unknown parameter "query".`+takes)
	for given, meant := range map[string]string{"group_by": "groupBy", "by": "groupBy", "since": "from", "Service": "service", "conversation[]": "conversation", "form": "from"} {
		refuses[api.UsageRequest](t, given+"=x", fmt.Sprintf("unknown parameter %q; did you mean %q?%s", given, meant, takes))
	}
	refuses[struct{}](t, "service=s", `unknown parameter "service". This route takes none`)
	refuses[api.Selector](t, "service=s&conversation=c", `unknown parameter "conversation". This route takes instance, service`)
}

func refuses[Request any](t *testing.T, query, want string) {
	t.Helper()
	if _, err := decode[Request](t, query); err == nil || err.Error() != want {
		t.Errorf("%.40s: got %v, want %s", query, err, want)
	}
}

func TestABadParameterIsNamed(t *testing.T) {
	refuses[api.Selector](t, "service=", "service is required")
	refuses[api.ExcerptRequest](t, "", "q is required: the words to search for")
	refuses[api.ListRequest](t, "limit=1001", "limit 1001 is not a whole number from 1 to 1000")
	refuses[api.ListRequest](t, "from=3m", "from 3m: m could be minutes or months: write 3min, or days such as 90d")
	refuses[api.ListRequest](t, "from=2026-03-11&to=2026-03-10&tz=+05:30", "the range is reversed: from, 2026-03-11 00:00:00 +05:30, is after to, 2026-03-10 23:59:59.999 +05:30")
	refuses[api.ListRequest](t, "timezone=UTC&tz=Asia/Tokyo", "timezone and tz differ: give one")
	refuses[api.ListRequest](t, "service=a&service=b", "service is given 2 times, and takes one value")
	refuses[api.CallsRequest](t, "service=s&fromSeq=3&toSeq=2", "the range is reversed: fromSeq 3 is after toSeq 2")
	refuses[api.TalkRequest](t, "service=s&id=a&seq=1&row=1", "give id, or seq and row, but not both")
	refuses[api.TalkRequest](t, "service=s&id=a&at=2026-03-10", "give at without id, seq or row")
	refuses[api.TalkRequest](t, "service=s&at=3m", "at 3m: m could be minutes or months: write 3min, or days such as 90d")
	refuses[api.TalkRequest](t, "offset=-1", "offset -1 is not a whole number from 0 to 2147483647")
	refuses[api.TalkRequest](t, "seq=0", "seq 0 is not a positive whole number")
	refuses[api.UsageRequest](t, strings.Repeat("conversation=c&", 101), "conversation is given 101 times; the limit is 100")
}
