package access

import (
	"errors"
	"testing"

	"github.com/rs/zerolog"

	"parley/query/internal/withhold"
	"parley/shared/auth"
	"parley/shared/panics"
)

func TestABuildThatPanicsGivesItsMemoryBack(t *testing.T) {
	gate := NewGate(nil, Settings{AdmissionBytes: 1 << 20, MaxViewBytes: 1 << 30}, zerolog.Nop(), nil)
	c := &Conversation{reader: gate.Reader(auth.NewCaller(&auth.Grant{}, auth.Read), auth.Read, withhold.Names{}), listedBytes: 1 << 20}
	err := panics.Catch(func() error {
		_, err := c.Decode(t.Context(), Whole, func(*Decoder) error { panic("a fault") })
		return err
	})
	if !errors.As(err, new(*panics.Error)) {
		t.Fatalf("got %v", err)
	}
	if large := gate.memory.large; !large.free.TryAcquire(large.limit) {
		t.Error("no other large view can be built")
	}
}
