package catalog

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/withhold"
	"parley/shared/auth"
	"parley/shared/store"
	"parley/shared/store/connect"
	"parley/shared/store/storetest"
	"parley/shared/store/storetest/teststore"
)

// putFleet stores a service of n conversations, of which a third have no title, and a
// session without a round for every hundredth. Only the oldest is that of the instance "old",
// and of the project "old". The others are of "shop", but for those without a title.
func putFleet(t *testing.T, s store.Store, service string, n int) {
	var heads []store.Head
	var sessions []store.Session
	var files []store.Upload
	var projects []store.Project
	arrived := time.UnixMilli(1000).UTC()
	for i := range n {
		id, from := fmt.Sprint("c", i), store.Sender{Service: service, Instance: fmt.Sprint("host-", i/3)}
		title := []string{"", "Fix the Build", "Write the docs"}[i%3]
		if i == 0 {
			from.Instance, title = "old", "Ancient"
		}
		h := store.Head{FirstArrival: arrived, LastArrival: arrived, Stage: store.Hot}
		h.HeadKey = store.HeadKey{Sender: from, Conversation: id}
		h.Merge(&store.File{Number: 1, Session: id, Time: int64(1 + i), Arrived: arrived, Summary: store.Summary{Title: title}})
		heads = append(heads, h)
		if i == 0 || title != "" {
			projects = append(projects, store.Project{SessionKey: store.SessionKey{Sender: from, Session: id}, Name: []string{"old", "shop"}[min(i, 1)]})
		}
		sessions = append(sessions, store.Session{SessionKey: store.SessionKey{Sender: from, Session: id}, FirstArrival: arrived, LastArrival: arrived})
		if i%100 == 0 {
			sessions = append(sessions, store.Session{SessionKey: store.SessionKey{Sender: from, Session: "new-" + id}, FirstArrival: arrived, LastArrival: arrived})
			files = append(files, storetest.Upload(from, store.SessionData, "new-"+id, 1, "x"))
		}
	}
	must(t)(s.PutHeads(t.Context(), heads))
	must(t)(s.PutSessions(t.Context(), sessions))
	must(t)(s.PutProjects(t.Context(), projects))
	must(t)(s.PutFiles(t.Context(), files))
}

func must(t *testing.T) func(any, error) {
	return func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
}

// operations counts the pages that a store has read.
func operations(t *testing.T, registry *prometheus.Registry) (n uint64) {
	families, err := registry.Gather()
	must(t)(nil, err)
	for _, family := range families {
		if family.GetName() == "parley_store_request_duration_seconds" {
			for _, metric := range family.GetMetric() {
				n += metric.GetHistogram().GetSampleCount()
			}
		}
	}
	return n
}

func TestAFirstPageTakesNoMoreRequestsInATenTimesLargerService(t *testing.T) {
	const small, large = 360, 3600
	teststore.Each(t, func(t *testing.T, target teststore.Target) {
		for _, n := range []int{small, large} {
			putFleet(t, target.Store, fmt.Sprint(n), n)
		}
		registry := prometheus.NewRegistry()
		gate := access.NewGate(target.Open(t, connect.Options{ReadOnly: true, Metrics: registry}), access.Settings{}, zerolog.Nop(), nil)

		// check runs a read, which returns how many rows it gave, in both services.
		check := func(name string, instances []string, wantSmall, wantLarge int, read func(r *access.Reader, service string) (int, error)) {
			var requests [2]uint64
			for i, want := range []int{wantSmall, wantLarge} {
				before := operations(t, registry)
				got, err := read(gate.Reader(auth.NewCaller(auth.NewGrant("", nil, instances), auth.Read), auth.Read, withhold.Names{}), fmt.Sprint([]int{small, large}[i]))
				if requests[i] = operations(t, registry) - before; err != nil || got != want {
					t.Errorf("%s: %d rows, want %d; %v", name, got, want, err)
				}
			}
			if requests[0] == 0 || requests[1] > requests[0] {
				t.Errorf("%s: %d requests, and %d in the smaller service", name, requests[1], requests[0])
			}
		}
		lists := func(name, title string, instances []string, wantSmall, wantLarge int) {
			check("listConversations "+name, instances, wantSmall, min(wantLarge, 1000), func(r *access.Reader, service string) (int, error) {
				rows, _, err := List(t.Context(), r, ListQuery{Service: service, Title: title, Span: store.Span{To: large}, MaxLimit: 10_000})
				return len(rows), err
			})
			check("a page "+name, instances, min(wantSmall, 200), min(wantLarge, 200), func(r *access.Reader, service string) (int, error) {
				page, err := Browse(t.Context(), r, api.ListRequest{SenderFilter: api.SenderFilter{Service: service}, Title: title, Limit: 200})
				return len(page.Conversations), err
			})
		}
		lists("with a common title", "build", nil, small/3, large/3)
		lists("with an old title", "ancient", nil, 1, 1)
		lists("with an unknown title", "nothing", nil, 0, 0)
		lists("under one instance", "", []string{"old"}, 1, 1)
		lists("under a glob", "", []string{"o*"}, 1, 1)
		check("a page that ends long ago", nil, 5, 5, func(r *access.Reader, service string) (int, error) {
			page, err := Browse(t.Context(), r, api.ListRequest{SenderFilter: api.SenderFilter{Service: service}, Span: api.Span{To: new(api.Time(5))}, Limit: 200})
			return len(page.Conversations), err
		})
		for project, want := range map[string]int{"old": 1, "unknown": 0, api.None: 50} {
			check("a page of the project "+project, nil, want, want, func(r *access.Reader, service string) (int, error) {
				page, err := Browse(t.Context(), r, api.ListRequest{SenderFilter: api.SenderFilter{Service: service}, Project: project, Limit: 50})
				return len(page.Conversations), err
			})
		}
		check("sessions without a round", nil, 4, 36, func(r *access.Reader, service string) (roundless int, err error) {
			list, err := Senders(t.Context(), r, api.SendersRequest{SenderFilter: api.SenderFilter{Service: service}})
			for _, sender := range list.Senders {
				roundless += sender.RoundlessCount
			}
			return roundless, err
		})
	})
}
