package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
)

// The oracle works out the right usage from the bytes that were pushed, with none of Parley's code.

const (
	deletedName = "(deleted)"

	companyPeople = `people:
  - {name: ann, team: payments, instances: ["ann@*"]}
  - {name: bob, team: payments, instances: ["bob@*"]}
  - {name: cy, team: search, instances: ["cy@*"]}
  - {name: dee, instances: ["dee@*"]}
  - {name: leaver, team: search, instances: ["leaver@*"]}
`
	companyPrices = `prices:
  - {model: large, in: 3, out: 15, cacheRead: 0.3, cacheWrite: 3.75, tiers: [{above: 200000, in: 6, out: 22.5, cacheRead: 0.6, cacheWrite: 7.5}]}
  - {model: large, from: 2026-09-03, in: 2, out: 10, cacheRead: 0.2, cacheWrite: 2.5, tiers: [{above: 100000, in: 5, out: 20, cacheRead: 0.5, cacheWrite: 6}]}
  - {model: small, in: 1, out: 5, cacheRead: 0.1, cacheWrite: 1.25}
  - {model: partial, in: 1, out: 4, cacheRead: 0.5}
  - {model: kiro, credit: 0.04}
`
)

// whoseIs restates companyPeople.
func whoseIs(instance string) (person, team string) {
	person, _, _ = strings.Cut(instance, "@")
	team, known := map[string]string{"ann": "payments", "bob": "payments", "cy": "search", "dee": "", "leaver": "search"}[person]
	if !known {
		person = instance
	}
	return person, team
}

// price restates companyPrices. The cost is in hundred-millionths.
func (c *billedCall) price() (cost int64, some, all bool) {
	prompt, cheaper := c.In+c.CacheRead+c.CacheWrite, !c.time.Before(time.Date(2026, 9, 3, 0, 0, 0, 0, time.UTC))
	var cents [4]int64
	switch {
	case c.model == "kiro":
		return c.credits * 400, true, true
	case c.model == "small":
		cents = [4]int64{100, 500, 10, 125}
	case c.model == "partial":
		cents = [4]int64{100, 400, 50, 0}
	case c.model != "large":
		return 0, false, false
	case cheaper && prompt > 100_000:
		cents = [4]int64{500, 2000, 50, 600}
	case cheaper:
		cents = [4]int64{200, 1000, 20, 250}
	case prompt > 200_000:
		cents = [4]int64{600, 2250, 60, 750}
	default:
		cents = [4]int64{300, 1500, 30, 375}
	}
	return c.In*cents[0] + c.Out*cents[1] + c.CacheRead*cents[2] + c.CacheWrite*cents[3], true, cents[3] != 0 || c.CacheWrite == 0
}

// holder is one sender's part of a session.
type holder struct {
	harness.Sender
	session string
}

// billedCall is a call, or a turn's credits, and the holder whose file brought it first.
type billedCall struct {
	holder
	project, model    string
	time              time.Time
	finished, deleted bool
	tokenCounts
	credits int64 // in ten-thousandths
}

type oracle struct {
	// calls is by service, session and id. The session is empty for an id that is unique everywhere.
	calls map[[3]string]*billedCall
	// conversations is by session, and expired by the id of either.
	conversations map[string]string
	expired       map[string]bool
}

// fileLine is any line of a data file, or the header of a round.
type fileLine struct {
	Conversation, Session, Dialect, Src string
	ID, Call, Model                     string
	Time                                time.Time
	Flags                               []string
	Usage                               *tokenCounts
	Parts                               []struct {
		Data struct{ PromptTurnSummaries []struct{ Usage float64 } }
	}
}

// receive takes the files in their order of arrival.
func (o *oracle) receive(t *testing.T, from harness.Sender, body []byte) {
	lines := slices.Collect(bytes.Lines(body))
	var header fileLine
	harness.Check(t, json.Unmarshal(lines[0], &header))
	delete(o.expired, cmp.Or(o.conversations[header.Session], header.Session))
	if header.Conversation != "" {
		o.conversations[header.Session] = header.Conversation
		return
	}
	project := ""
	if slug, _, found := strings.Cut(header.Src, "/"); found {
		project = slug[strings.LastIndex(slug, "-")+1:]
	}
	for _, line := range lines[1:] {
		var r fileLine
		harness.Check(t, json.Unmarshal(line, &r))
		next := billedCall{holder: holder{from, header.Session}, project: project, model: r.Model, time: r.Time, finished: slices.Contains(r.Flags, "finished")}
		switch {
		case slices.Contains(r.Flags, "turn_duration"):
			r.Call, next.model = r.ID, "kiro"
			next.credits = int64(math.Round(r.Parts[1].Data.PromptTurnSummaries[0].Usage * 1e4))
		case r.Usage == nil || slices.Contains(r.Flags, "synthetic"):
			continue
		default:
			next.tokenCounts = *r.Usage
		}
		if header.Dialect == "langsmith/1" {
			next.In -= next.CacheRead + next.CacheWrite
		}
		if !next.finished {
			next.Out = 0
		}
		key := [3]string{from.Service, header.Session, r.Call}
		if strings.HasPrefix(r.Call, "msg_") {
			key[1] = ""
		}
		if known := o.calls[key]; known != nil {
			if known.finished {
				continue
			}
			next.holder, next.project = known.holder, known.project
		}
		o.calls[key] = &next
	}
}

// value is a call's in one dimension.
func (o *oracle) value(c *billedCall, dimension string, zone *time.Location) string {
	person, team := whoseIs(c.Instance)
	name, isName := map[string]string{"conversation": o.conversations[c.session], "person": person, "team": team, "project": c.project, "instance": c.Instance}[dimension]
	switch {
	case isName && c.deleted:
		return deletedName
	case isName:
		return name
	}
	day := c.time.In(zone).Format(time.DateOnly)
	return map[string]string{"service": c.Service, "model": c.model, "day": day, "month": day[:7]}[dimension]
}

// rows sums up the calls that pass a filter, by key.
func (o *oracle) rows(by []string, zone *time.Location, keep func(*billedCall) bool) (rows []usageRow, total usageRow) {
	groups := map[string][]*billedCall{}
	var all []*billedCall
	for _, c := range o.calls {
		if !keep(c) {
			continue
		}
		var values []string
		for _, dimension := range by {
			values = append(values, o.value(c, dimension, zone))
		}
		key := strings.Join(values, " / ")
		groups[key], all = append(groups[key], c), append(all, c)
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		rows = append(rows, sumOf(key, groups[key]))
	}
	return rows, sumOf("", all)
}

func sumOf(key string, calls []*billedCall) usageRow {
	row, unpriced := usageRow{Key: key}, map[string]bool{}
	var cost, credits int64
	for _, c := range calls {
		row.In, row.Out, row.CacheRead, row.CacheWrite = row.In+c.In, row.Out+c.Out, row.CacheRead+c.CacheRead, row.CacheWrite+c.CacheWrite
		switch credits += c.credits; {
		case c.finished:
			row.Calls++
		case c.credits == 0:
			row.Unknown++
		}
		own, some, all := c.price()
		if cost += own; some {
			row.Cost = new(float64(cost) / 1e8)
		}
		if !all {
			unpriced[c.model] = true
		}
	}
	row.Credits, row.Unpriced = float64(credits)/1e4, slices.Sorted(maps.Keys(unpriced))
	row.LowerBound = row.Cost != nil && (row.Unknown > 0 || len(unpriced) > 0)
	return row
}
