package catalog

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/withhold"
	"parley/shared/auth"
	"parley/shared/format/sessiondata"
	"parley/shared/store"
	"parley/shared/store/storetest/teststore"
)

// world is a service whose rounds are stamped in no particular order, as a skewed
// clock would stamp them, with conversations that several instances share.
type world struct {
	rounds []store.File
	heads  map[store.HeadKey]*store.Head
}

const worldEnd = 60

func newWorld(t *testing.T, s store.Store, random *rand.Rand) *world {
	w := &world{heads: map[store.HeadKey]*store.Head{}}
	var uploads []store.Upload
	for i := range 400 {
		body := fmt.Appendf(nil, "round %d", i)
		f := store.File{
			Sender: store.Sender{Service: "s", Instance: []string{"a", "a", "b", "c"}[random.IntN(4)]},
			Format: store.SessionFlow, Conversation: fmt.Sprintf("c%02d", random.IntN(60)), Session: "x",
			Number: random.Int64N(9), Digest: sessiondata.Digest(body), Bytes: int64(len(body)),
			Time: 1 + random.Int64N(worldEnd), Arrived: time.UnixMilli(int64(1000 + i)).UTC(),
			Summary: store.Summary{Title: []string{"Fix the Build", "ÉCLAIR", ""}[random.IntN(3)], Steps: int64(i)},
		}
		key := store.HeadKey{Sender: f.Sender, Conversation: f.Conversation}
		if w.heads[key] == nil {
			w.heads[key] = &store.Head{
				ListRow: store.ListRow{HeadKey: key}, FirstArrival: f.Arrived, LastArrival: f.Arrived,
				Stage:   []store.Stage{store.Hot, store.Cold, store.Cold}[random.IntN(3)],
				Removal: []store.Removal{0: store.Deleted, 1: store.Expiring, 11: store.Live}[random.IntN(12)],
			}
		}
		w.heads[key].Merge(&f)
		w.rounds = append(w.rounds, f)
		uploads = append(uploads, store.Upload{File: f, Packed: store.Pack(body)})
	}
	var heads []store.Head
	for _, h := range w.heads {
		heads = append(heads, *h)
	}
	if _, err := s.PutFiles(t.Context(), uploads); err != nil {
		t.Fatal(err)
	}
	if _, err := s.PutHeads(t.Context(), heads); err != nil {
		t.Fatal(err)
	}
	return w
}

func visible(grant *auth.Grant, h *store.Head) bool {
	return h.Readable() && grant.Allows(h.Sender)
}

func (w *world) stage(grant *auth.Grant, conversation string) store.Stage {
	for _, h := range w.heads {
		if h.Conversation == conversation && visible(grant, h) && h.Stage == store.Hot {
			return store.Hot
		}
	}
	return store.Cold
}

// list follows the protocol's own steps over every round, with no use of heads' list fields.
func (w *world) list(grant *auth.Grant, q ListQuery) (rows []string) {
	kept := slices.DeleteFunc(slices.Clone(w.rounds), func(f store.File) bool {
		return f.Number < 1 || !q.Span.Contains(f.Time) || !grant.Allows(f.Sender) ||
			q.Instance != "" && f.Instance != q.Instance || q.Conversation != "" && f.Conversation != q.Conversation ||
			w.heads[store.HeadKey{Sender: f.Sender, Conversation: f.Conversation}].Removal != store.Live ||
			w.stage(grant, f.Conversation) != q.Stage
	})
	slices.SortFunc(kept, func(a, b store.File) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Conversation, b.Conversation))
	})
	var order []string
	highest := map[string]store.File{}
	for _, f := range kept {
		best, ok := highest[f.Conversation]
		if !ok {
			order = append(order, f.Conversation)
		}
		if !ok || f.Number > best.Number || f.Number == best.Number && f.Arrived.Before(best.Arrived) {
			highest[f.Conversation] = f
		}
	}
	for _, id := range order {
		if f := highest[id]; strings.Contains(strings.ToLower(f.Summary.Title), strings.ToLower(strings.TrimSpace(q.Title))) {
			rows = append(rows, fmt.Sprint(id, f.Instance, f.Number, f.Time, f.Summary.Steps))
		}
	}
	return rows
}

func pick[T any](random *rand.Rand, choices ...T) T {
	return choices[random.IntN(len(choices))]
}

func TestListsAgreeWithTheRoundsThemselves(t *testing.T) {
	teststore.Each(t, func(t *testing.T, target teststore.Target) {
		random := rand.New(rand.NewPCG(1, 2))
		w := newWorld(t, target.Store, random)
		const ceiling = 20
		gate := access.NewGate(target.Store, access.Settings{}, zerolog.Nop(), nil)
		grants := []*auth.Grant{{}, auth.NewGrant("some", nil, []string{"a", "c"}), auth.NewGrant("globs", []string{"?"}, []string{"b*", "c"})}

		t.Run("listConversations", func(t *testing.T) {
			notices := 0
			for range 200 {
				grant := pick(random, grants...)
				q := ListQuery{
					Service: "s", Instance: pick(random, "", "", "a", "b"), Conversation: pick(random, "", "", "", "", "c07"),
					Title: pick(random, "", "", " éclair ", "BUILD"), Stage: pick(random, store.Hot, store.Cold), Limit: pick(random, 0, 1, 3, 19, 500),
					Span: store.Span{From: random.Int64N(worldEnd / 2), To: pick(random, worldEnd, random.Int64N(worldEnd))}, MaxLimit: ceiling,
				}
				got, notice, err := List(t.Context(), gate.Reader(auth.NewCaller(grant, auth.Read), auth.Read, withhold.Names{}), q)
				if err != nil {
					t.Fatal(err)
				}
				var rows []string
				for _, r := range got {
					rows = append(rows, fmt.Sprint(r.Conversation, r.Instance, r.Round, r.Time, r.Summary.Steps))
				}
				all := w.list(grant, q)
				limit := min(cmp.Or(q.Limit, ceiling), ceiling)
				if want := all[:min(len(all), limit)]; !slices.Equal(rows, want) {
					t.Fatalf("%+v for %q:\n got %q\nwant %q", q, grant.Name, rows, want)
				}
				if cut := limit == ceiling && len(all) > limit; cut != (notice != "") {
					t.Fatalf("%+v of %d rows: notice %q", q, len(all), notice)
				} else if cut {
					notices++
				}
			}
			if notices == 0 {
				t.Error("no query was cut by the ceiling")
			}
		})

		t.Run("pages of heads", func(t *testing.T) {
			for range 20 {
				grant := pick(random, grants...)
				q := api.ListRequest{
					Stage: pick(random, "", "hot", "cold"), Title: pick(random, "", "éclair"), Limit: pick(random, 7, 40),
					Span: pick(random, api.Span{}, api.Span{From: new(api.Time(20)), To: new(api.Time(25))}),
				}
				from, to := q.Bounds()
				var want []*store.ListRow
				for _, h := range w.heads {
					if visible(grant, h) && h.Latest >= from && h.Earliest <= to &&
						(q.Stage == "" || store.Stage(q.Stage) == w.stage(grant, h.Conversation)) && (q.Title == "" || h.Summary.Title == "ÉCLAIR") {
						want = append(want, &h.ListRow)
					}
				}
				slices.SortFunc(want, store.CompareHeads)
				var got []api.Conversation
				for {
					page, err := Browse(t.Context(), gate.Reader(auth.NewCaller(grant, auth.Read), auth.Read, withhold.Names{}), q)
					if err != nil {
						t.Fatal(err)
					}
					got = append(got, page.Conversations...)
					if page.NextCursor == nil {
						break
					}
					q.Cursor = *page.NextCursor
				}
				if !slices.EqualFunc(got, want, func(a api.Conversation, b *store.ListRow) bool {
					return a.Service == b.Service && a.Instance == b.Instance && a.Conversation == b.Conversation
				}) {
					t.Fatalf("%+v for %q: got %d rows, want %d, or another order", q, grant.Name, len(got), len(want))
				}
			}
		})
	})
}
