package access_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/withhold"
	"parley/shared/audit"
	"parley/shared/auth"
	"parley/shared/store"
	"parley/shared/store/storetest/teststore"
)

func head(instance, conversation string, mark store.Removal, sessions ...string) store.Head {
	key := store.HeadKey{Sender: store.Sender{Service: "s", Instance: instance}, Conversation: conversation}
	arrived := time.UnixMilli(1000).UTC()
	return store.Head{
		ListRow: store.ListRow{HeadKey: key, Round: 1, Arrived: arrived}, Sessions: sessions,
		FirstArrival: arrived, LastArrival: arrived, Stage: store.Hot, Removal: mark,
	}
}

// newReader returns a reader of the instances a and b in a store with these heads.
func newReader(t *testing.T, heads ...store.Head) (*access.Reader, store.Store) {
	s := teststore.SQLite(t).Store
	if _, err := s.PutHeads(t.Context(), heads); err != nil {
		t.Fatal(err)
	}
	gate := access.NewGate(s, access.Settings{}, zerolog.Nop(), nil)
	return gate.Reader(auth.NewCaller(auth.NewGrant("team", nil, []string{"a", "b"}), auth.Read), auth.Read, withhold.Names{}), s
}

func ref(conversation string) access.Ref {
	return access.Ref{Selector: api.Selector{Service: "s", Conversation: conversation}}
}

func TestASessionBelongsToItsSendersLowestVisibleConversation(t *testing.T) {
	r, _ := newReader(t,
		head("a", "c3", store.Live, "x"), head("a", "c4", store.Live, "x"), head("b", "c2", store.Claimed, "x", "y"),
		head("a", "c1", store.Deleted, "x", "z"), head("outside", "c0", store.Live, "x", "z"))
	owners, err := r.Owners(t.Context(), store.HeadQuery{})
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, name := range []string{"a x", "b x", "a y", "a z"} {
		instance, session, _ := strings.Cut(name, " ")
		got[name] = owners.Of(store.SessionKey{Sender: store.Sender{Service: "s", Instance: instance}, Session: session})
	}
	if diff := cmp.Diff(map[string]string{"a x": "c3", "b x": "c2", "a y": "c2", "a z": ""}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOpenRecordsTheReadsThatItAllowsAndNoOthers(t *testing.T) {
	r, _ := newReader(t, head("a", "live", store.Live, "x"), head("a", "deleted", store.Deleted), head("outside", "foreign", store.Live))
	for id, allowed := range map[string]bool{"live": true, "deleted": false, "foreign": false} {
		_, err := r.Open(t.Context(), ref(id), "test", func(*access.Listing) error { return nil })
		if allowed && err != nil || !allowed && !access.IsNotFound(err) {
			t.Errorf("open %s: %v", id, err)
		}
	}
	var want audit.Set
	want.Add("test", store.Sender{Service: "s", Instance: "a"}, "live", "x")
	if got := r.TakeDisclosures(); !reflect.DeepEqual(got.Set, want) {
		t.Errorf("got %+v", got)
	}
	if again := r.TakeDisclosures(); !again.Set.Empty() {
		t.Error("a disclosure is given twice")
	}
}

func TestOpenFailsIfARemovalBeginsDuringTheListing(t *testing.T) {
	live := head("a", "c", store.Live)
	r, s := newReader(t, live)
	mark := func(ctx context.Context) error {
		heads, err := s.GetHeads(ctx, []store.HeadKey{live.HeadKey})
		if err != nil {
			return err
		}
		heads[0].Removal = store.Expiring
		_, err = s.PutHeads(ctx, heads)
		return err
	}
	_, err := r.Open(t.Context(), ref("c"), "test", func(*access.Listing) error { return mark(t.Context()) })
	if !errors.Is(err, ref("c").NotFound()) {
		t.Errorf("got %v", err)
	}
}
