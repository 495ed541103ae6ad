package cache

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"parley/shared/panics"
)

func TestSharedWorkStopsWhenItsLastCallerLeavesAndNotBefore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New(0, nil)
		var started []context.Context
		work := func(ctx context.Context) (int, error) {
			started = append(started, ctx)
			<-ctx.Done()
			return 0, ctx.Err()
		}
		join := func() context.CancelFunc {
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				if _, _, err := Share(ctx, c, "key", work); !errors.Is(err, context.Canceled) {
					t.Errorf("a caller that left got %v", err)
				}
			}()
			synctest.Wait()
			return func() { cancel(); synctest.Wait() }
		}

		first, second := join(), join()
		first()
		if len(started) != 1 || started[0].Err() != nil {
			t.Fatalf("with one caller left: %d runs, the first at %v", len(started), started[0].Err())
		}
		second()
		if started[0].Err() == nil {
			t.Error("the work outlived its callers")
		}
		join()()
		if len(started) != 2 {
			t.Errorf("a later caller joined stopped work: %d runs", len(started))
		}
	})
}

func TestAResultIsSharedWhileAnyCallerHoldsIt(t *testing.T) {
	c := New(0, nil)
	runs := 0
	join := func() (int, func()) {
		value, leave, err := Share(t.Context(), c, "key", func(context.Context) (int, error) { runs++; return runs, nil })
		if err != nil {
			t.Fatal(err)
		}
		return value, leave
	}
	a, leaveA := join()
	b, leaveB := join()
	leaveA()
	leaveB()
	later, leaveLater := join()
	leaveLater()
	if a != 1 || b != 1 || later != 2 {
		t.Errorf("got runs %d, %d and %d, want 1, 1 and 2", a, b, later)
	}
}

func TestAPanicInSharedWorkIsItsCallersError(t *testing.T) {
	c := New(0, nil)
	_, _, err := Share(t.Context(), c, "key", func(context.Context) (int, error) { panic("boom") })
	if p, ok := errors.AsType[*panics.Error](err); !ok || p.Value != "boom" {
		t.Errorf("got %v", err)
	}
}
