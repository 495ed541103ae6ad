package api_test

import (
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
	roundTrip(t, api.SearchRequest{
		Words:     "a b",
		Selection: api.Selection{SenderFilter: api.SenderFilter{Service: "s"}, Conversations: []string{"x", "y"}},
		Limit:     api.MaxPage,
		Span:      api.Span{From: new(api.Time(0))},
	}, "conversation=x&conversation=y&from=0&limit=1000&q=a+b&service=s")
	roundTrip(t, api.TalkRequest{
		Selector: api.Selector{Service: "s", Conversation: "c/1"}, Limit: 5, Offset: new(0), Seq: 2, Row: 3,
	}, "limit=5&offset=0&row=3&seq=2&service=s")
}

func TestAnEmptyParameterIsAbsent(t *testing.T) {
	got, err := decode[api.SearchRequest](t, "q=a&limit=&from=&conversation=&to=1970-01-01T00:00:01Z")
	if err != nil || got.Limit != 50 || got.From != nil || len(got.Conversations) != 0 || *got.To != 1000 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func refuses[Request any](t *testing.T, query, want string) {
	t.Helper()
	if _, err := decode[Request](t, query); err == nil || err.Error() != want {
		t.Errorf("%.40s: got %v, want %s", query, err, want)
	}
}

func TestABadParameterIsNamed(t *testing.T) {
	refuses[api.Selector](t, "service=", "service is required")
	refuses[api.SearchRequest](t, "", "q is required: the words to search for")
	refuses[api.ListRequest](t, "limit=1001", "limit 1001 is not a whole number from 1 to 1000")
	refuses[api.ListRequest](t, "from=today", "from today is neither Unix milliseconds nor an RFC 3339 time")
	refuses[api.TalkRequest](t, "offset=-1", "offset -1 is not a whole number from 0 to 2147483647")
	refuses[api.TalkRequest](t, "seq=0", "seq 0 is not a positive whole number")
	refuses[api.UsageRequest](t, strings.Repeat("conversation=c&", 101), "conversation is given 101 times; the limit is 100")
}
