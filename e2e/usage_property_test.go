package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"parley/e2e/internal/harness"
)

var usageSeed = flag.Uint64("usage-seed", 1, "the seed of the company whose usage is held to an independent sum")

var usageDimensions = []string{"conversation", "person", "team", "project", "service", "instance", "model", "day", "month"}

func TestEveryGroupingEqualsOneSumOverTheFiles(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		settings := []string{"--prices-file", harness.TempFile(t, "prices.yaml", companyPrices), "--people-file", harness.TempFile(t, "people.yaml", companyPeople)}
		start := func(s harness.Store) *harness.Stack {
			return &harness.Stack{Store: s, Ingest: suite.Ingest(t, s), Query: suite.Query(t, s, settings...)}
		}
		b := &books{
			t: t, Stack: start(harness.NewStore(t, kind)), company: newCompany(*usageSeed),
			oracle: oracle{calls: map[[3]string]*billedCall{}, conversations: map[string]string{}, expired: map[string]bool{}},
		}
		b.push(func(h *holding) bool { return !h.late })
		b.check("the pushes")

		// All of one laptop expires for good, and a part of the other.
		gone := b.idsWhere(func(h *holding) bool { return h.Instance == leaversOldLaptop || h == b.holdings[0] })
		back := b.idsWhere(func(h *holding) bool { return h.family >= 4 && !h.late && b.IntN(5) == 0 })
		b.sweep(slices.Concat(gone, back, b.idsWhere(func(h *holding) bool { return !h.late && (h.family == 5 || b.IntN(5) == 0 && h.family > 6) })))
		b.check("a sweep")
		b.push(func(h *holding) bool { return h.late || h.family != 5 && slices.Contains(back, h.id) })
		b.check("a second push")

		for _, expired := range []bool{true, false} {
			b.deleteConversation(func(h *holding) bool { return h.family >= 4 && b.expired[h.id] == expired })
		}
		b.deleteInstance(leaversLaptop)
		b.deleteInstance(leaversOldLaptop)
		b.check("the deletions")
		cliOK(t, onStore("reindex", b.Store)...)
		b.check("a reindex")

		to := harness.NewStore(t, kind)
		cliOK(t, copyArgs(b.Store, to)...)
		b.Stack = start(to)
		b.check("a copy")
	})
}

// books does everything both to a stack and to the oracle.
type books struct {
	t *testing.T
	*harness.Stack
	*company
	oracle
	// erased holds the names that deletions took.
	erased []string
}

func (b *books) idsWhere(chosen func(*holding) bool) (ids []string) {
	for _, h := range b.holdings {
		if chosen(h) {
			ids = append(ids, h.id)
		}
	}
	return ids
}

// push sends files in a random order. A request has one holding of a family at most, since its files arrive together.
func (b *books) push(chosen func(*holding) bool) {
	type parcel struct {
		*holding
		harness.File
	}
	var parcels []parcel
	for _, h := range b.holdings {
		for _, f := range h.files {
			if chosen(h) {
				parcels = append(parcels, parcel{h, f})
			}
		}
	}
	b.Shuffle(len(parcels), func(i, j int) { parcels[i], parcels[j] = parcels[j], parcels[i] })
	var request []plog.Logs
	inRequest := map[int]*holding{}
	for _, p := range parcels {
		if other := inRequest[p.family]; other != nil && other != p.holding {
			pushTogether(b.t, b.Ingest, request)
			request, inRequest = nil, map[int]*holding{}
		}
		request, inRequest[p.family] = append(request, p.Logs(p.File)), p.holding
		b.receive(b.t, p.Sender, p.Body)
	}
	if len(request) > 0 {
		pushTogether(b.t, b.Ingest, request)
	}
}

func (b *books) sweep(ids []string) {
	for _, service := range companyServices {
		expire(b.t, b.Store, service, ids...)
	}
	for _, id := range ids {
		b.expired[id] = true
	}
}

// forget marks some calls as deleted, and reports whether there were any.
func (b *books) forget(chosen func(*billedCall) bool) (found bool) {
	for _, c := range b.calls {
		if chosen(c) {
			c.deleted, found = true, true
		}
	}
	return found
}

// deleteConversation takes the first that fits and has calls.
func (b *books) deleteConversation(fits func(*holding) bool) {
	for _, h := range b.holdings {
		if fits(h) && !slices.Contains(b.erased, h.id) && b.forget(func(c *billedCall) bool { return c.session == h.session }) {
			cliOK(b.t, onService("delete", b.Store, h.Sender, "--conversation", h.id, "--yes")...)
			b.erased = append(b.erased, h.id, h.session)
			return
		}
	}
	b.t.Fatal("this seed has no conversation to delete")
}

func (b *books) deleteInstance(instance string) {
	b.forget(func(c *billedCall) bool { return c.Instance == instance })
	cliOK(b.t, onService("delete", b.Store, harness.Sender{Service: companyServices[0]}, "--instance", instance, "--yes")...)
	b.erased = append(b.erased, instance)
}

// check holds the stack to the oracle: each grouping, each as a filter, some pairs, a range and the dearest rows.
func (b *books) check(after string) {
	zone, err := time.LoadLocation(pick(b.Rand, "America/Santiago", "America/Santiago", "Asia/Karachi"))
	harness.Check(b.t, err)
	ask := func(by []string, keep func(*billedCall) bool, query ...string) (got usageAnswer, want []usageRow) {
		query = append(query, "groupBy", strings.Join(by, ","), "timezone", zone.String())
		got = usageOf(b.t, b.Query.Client, harness.Sender{}, query...)
		want, total := b.rows(by, zone, keep)
		if got.MoreRows == 0 {
			harness.Equal(b.t, fmt.Sprintf("after %s, the rows of %v", after, query), sortedLines(got.Rows), sortedLines(want))
		}
		harness.Equal(b.t, fmt.Sprintf("after %s, the total of %v", after, query), got.Total.String(), total.String())
		if b.t.Failed() {
			b.t.Fatalf("the seed is %d", *usageSeed)
		}
		return got, want
	}
	all := func(*billedCall) bool { return true }
	someDimension := func() string { return pick(b.Rand, usageDimensions...) }
	for i, dimension := range usageDimensions {
		_, rows := ask([]string{dimension}, all)
		// The first two in order are those without a name and the deleted ones, if there are any.
		for _, row := range []usageRow{rows[b.IntN(2)], pick(b.Rand, rows...)} {
			ask([]string{someDimension()}, func(c *billedCall) bool { return b.value(c, dimension, zone) == row.Key }, dimension, cmp.Or(row.Key, "(none)"))
		}
		if b.IntN(3) > 0 {
			continue
		}
		other := usageDimensions[(i+1+b.IntN(len(usageDimensions)-1))%len(usageDimensions)]
		_, rows = ask([]string{dimension, other}, all)
		first, second, _ := strings.Cut(pick(b.Rand, rows...).Key, " / ")
		ask([]string{someDimension()}, func(c *billedCall) bool {
			return b.value(c, dimension, zone) == first && b.value(c, other, zone) == second
		},
			dimension, cmp.Or(first, "(none)"), other, cmp.Or(second, "(none)"))
	}
	ask([]string{someDimension()}, func(c *billedCall) bool {
		day := b.value(c, "day", zone)
		return "2026-09-01" <= day && day <= "2026-09-06"
	}, "from", "2026-09", "to", "2026-09-06")

	dearest, rows := ask([]string{"conversation"}, all, "sort", "cost", "limit", "10")
	slices.SortStableFunc(rows, func(a, b usageRow) int { return cmp.Compare(*cmp.Or(b.Cost, new(-1.0)), *cmp.Or(a.Cost, new(-1.0))) })
	harness.Equal(b.t, "after "+after+", the dearest", fmt.Sprint(dearest.Rows, dearest.MoreRows), fmt.Sprint(rows[:10], len(rows)-10))
	b.checkLabels(after, dearest.Rows)

	ledger := ledgerText(b.t, b.Store)
	wantWords(b.t, "the ledger", ledger, "ann@mac", "talk-")
	for _, name := range b.erased {
		if strings.Contains(ledger, name) {
			b.t.Fatalf("after %s, the ledger names %s", after, name)
		}
	}
}

// checkLabels needs rows by conversation to say whose each is, and either its title or that it expired.
func (b *books) checkLabels(after string, rows []usageRow) {
	for _, row := range rows {
		if row.Key == "" || row.Key == deletedName {
			continue
		}
		people := map[string]bool{}
		for _, c := range b.calls {
			if b.value(c, "conversation", time.UTC) == row.Key {
				people[b.value(c, "person", time.UTC)] = true
			}
		}
		title := "On " + row.Key
		if b.expired[row.Key] {
			title = ""
		}
		harness.Equal(b.t, fmt.Sprintf("after %s, the labels of %s", after, row.Key),
			[]any{strings.ReplaceAll(row.Person, ", ", ","), row.Title, row.Expired},
			[]any{strings.Join(slices.Sorted(maps.Keys(people)), ","), title, b.expired[row.Key]})
	}
}

func sortedLines(rows []usageRow) (lines []string) {
	for _, row := range rows {
		lines = append(lines, row.String())
	}
	slices.Sort(lines)
	return lines
}
