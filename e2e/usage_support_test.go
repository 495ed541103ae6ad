package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/store"
)

const testPrices = `prices:
  - {model: "example-*", in: 3, out: 15, cacheRead: 0.30, cacheWrite: 3.75}
`

type tokenCounts struct {
	In, Out    int64
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
}

type usageRow struct {
	Key            string
	Calls, Unknown int64
	In, Out        int64
	CacheRead      int64 `json:"cache_read"`
	CacheWrite     int64 `json:"cache_write"`
	Credits        float64
	Cost           *float64
	LowerBound     bool `json:"lower_bound"`
	Unpriced       []string

	Person, Title string
	Expired       bool
}

func (r usageRow) String() string {
	cost := "null"
	if r.Cost != nil {
		cost = fmt.Sprint(*r.Cost)
	}
	if r.LowerBound {
		cost = "at least " + cost
	}
	used := fmt.Sprintf("%d/%d/%d/%d tokens", r.In, r.Out, r.CacheRead, r.CacheWrite)
	if r.Credits != 0 {
		used += fmt.Sprintf(", %v credits", r.Credits)
	}
	return fmt.Sprintf("%s: %d+%d calls, %s, cost %s %v", r.Key, r.Calls, r.Unknown, used, cost, r.Unpriced)
}

type usageAnswer struct {
	Rows     []usageRow
	MoreRows int `json:"more_rows"`
	Total    usageRow
	Behind   bool
	Problems []string
}

func usageNow(t *testing.T, q harness.Client, s harness.Sender, more ...string) (u usageAnswer) {
	t.Helper()
	q.Get(t, "/api/v1/usage"+senderQuery(s, more...)).Want(t, http.StatusOK).Decode(t, &u)
	return u
}

// usageOf is the first answer that is not behind.
func usageOf(t *testing.T, q harness.Client, s harness.Sender, more ...string) (u usageAnswer) {
	t.Helper()
	harness.Eventually(t, "the index to catch up", func() bool {
		u = usageNow(t, q, s, more...)
		return !u.Behind
	})
	return u
}

func wantUsage(t *testing.T, u usageAnswer, want ...string) {
	t.Helper()
	var got []string
	for _, row := range u.Rows {
		got = append(got, row.String())
	}
	harness.Equal(t, "the rows", got, want)
}

// finishedCall is a whole call in one record, which has its file's time and says "done".
func finishedCall(id, model string, cacheRead int64) string {
	return fmt.Sprintf(`{"call":%q,"model":%q,"flags":["finished"],"usage":{"cache_read":%d},"parts":[{"k":"text","text":"done"}]}`, id, model, cacheRead)
}

// callRecord is one record of a call. Its usage is the members of an object, as in `"in":1`.
func callRecord(id, model, usage string, flags ...string) string {
	list, _ := json.Marshal(append([]string{}, flags...)) // Strings always encode.
	return fmt.Sprintf(`{"from":"agent","call":%q,"model":%q,"flags":%s,"usage":{%s}}`, id, model, list, usage)
}

// creditsRecord ends one of Kiro's turns.
func creditsRecord(id string, credits float64) string {
	return fmt.Sprintf(`{"id":%q,"from":"runtime","flags":["turn_duration"],"parts":[{"k":"data","data":{"durationMs":900}},`+
		`{"k":"data","data":{"type":"usage_summary","promptTurnSummaries":[{"unit":"credit","usage":%v}]}}]}`, id, credits)
}

// timed gives a record its own time.
func timed(at time.Time, record string) string {
	return fmt.Sprintf(`{"time":%q,%s`, at.Format(time.RFC3339Nano), record[1:])
}

func streamedCall() *harness.Chain {
	const fragment = `{"call":"a","model":"example-1","flags":[%s],"usage":{"in":200,"out":%d,"cache_read":5000,"cache_write":1000},"parts":[{"k":"text","text":"piece"}]}`
	c := harness.NewChain("c")
	c.Land(fmt.Sprintf(fragment, "", 9), fmt.Sprintf(fragment, "", 9))
	c.Round()
	c.Land(fmt.Sprintf(fragment, `"finished"`, 159))
	c.Round()
	c.Land(`{"call":"cut","model":"example-1","usage":{"out":9}}`, `{"call":"bare","model":"example-2","flags":["finished"]}`, finishedCall("b", "other", 7))
	c.Round()
	return c
}

func pricedQuery(t *testing.T, s *harness.Stack) (q *harness.Query, pricesFile string) {
	pricesFile = harness.TempFile(t, "prices.yaml", testPrices)
	return suite.Query(t, s.Store, "--prices-file", pricesFile), pricesFile
}

// expire has retention remove the conversations of a service that have these ids, or such
// sessions without a round. Their files keep their arrivals, whose order decides whose a call is.
func expire(t *testing.T, s harness.Store, service string, ids ...string) {
	t.Helper()
	w := s.Writer(t)
	heads, sessions := storedParts(t, w, service)
	heads = slices.DeleteFunc(heads, func(h store.Head) bool { return !slices.Contains(ids, h.Conversation) })
	for i := range heads {
		heads[i].LastArrival, ids = heads[i].LastArrival.Add(-2*oneDay), slices.Concat(ids, heads[i].Sessions)
	}
	sessions = slices.DeleteFunc(sessions, func(d store.Session) bool { return !slices.Contains(ids, d.Session) })
	for i := range sessions {
		sessions[i].LastArrival = sessions[i].LastArrival.Add(-2 * oneDay)
	}
	_, err := w.PutHeads(t.Context(), heads)
	harness.Check(t, err)
	_, err = w.PutSessions(t.Context(), sessions)
	harness.Check(t, err)
	cliOK(t, onService("sweep", s, harness.Sender{Service: service}, "--delete-after", "1d")...)
}

// ledgerText is every document or row of the ledger, as the store holds it.
func ledgerText(t *testing.T, s harness.Store) string {
	t.Helper()
	path, isFile := strings.CutPrefix(s.URL, "sqlite:")
	if !isFile {
		return s.Try(t, http.MethodGet, "/"+s.Prefix+"-usage/_search?size=10000", "").Want(t, http.StatusOK).Text()
	}
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)")
	harness.Check(t, err)
	defer db.Close()
	rows, err := db.Query("SELECT * FROM calls")
	harness.Check(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	harness.Check(t, err)
	var text strings.Builder
	for rows.Next() {
		cells := make([]any, len(columns))
		for i := range cells {
			cells[i] = new(sql.NullString)
		}
		harness.Check(t, rows.Scan(cells...))
		fmt.Fprintln(&text, cells...)
	}
	harness.Check(t, rows.Err())
	return text.String()
}
