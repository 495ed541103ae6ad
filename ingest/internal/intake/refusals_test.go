package intake

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"parley/shared/store"
)

func TestAFloodOfRefusalsCostsFewWritesAndLeavesRoomForOtherReasons(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var writes [][]store.Rejection
		r := newRefusals(func(_ context.Context, rows []store.Rejection) { writes = append(writes, rows) })
		ctx, stop := context.WithCancel(t.Context())
		go r.Run(ctx)
		for i := range 60_000 {
			r.Note(store.Sender{Service: "flood", Instance: fmt.Sprint(i)}, store.RefusedUnauthenticated, "")
			time.Sleep(time.Millisecond)
		}
		laptop := store.Sender{Service: "real", Instance: "laptop"}
		r.Note(laptop, store.RefusedForbidden, "")
		stop()
		synctest.Wait()

		rows := slices.Concat(writes...)
		if len(writes) > 5 || len(rows) > 60*20+2*maxWaiting {
			t.Errorf("a minute's flood took %d writes of %d rows", len(writes), len(rows))
		}
		for _, sender := range []store.Sender{laptop, {}} {
			if !slices.ContainsFunc(rows, func(row store.Rejection) bool { return row.Sender == sender }) {
				t.Errorf("no row is of %+v", sender)
			}
		}
	})
}
