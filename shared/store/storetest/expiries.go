package storetest

import (
	"fmt"
	"slices"
	"sync"

	"parley/shared/store"
)

func expiryTests() []test {
	return []test{
		{"an expiry only ever rises", testExpiryRises},
		{"of rival expiries the highest stays", testRivalExpiries},
		{"thousands of expiries each come once", testManyExpiries},
	}
}

func (x *fixture) expiry(format store.Format, owner string, through int64, at int) store.Expiry {
	return store.Expiry{ExpiryKey: store.ExpiryKey{Service: x.service, Format: format, Owner: owner}, Through: through, At: arrival(at)}
}

func (x *fixture) expiries() []store.Expiry {
	x.Helper()
	return slices.DeleteFunc(all(x, x.r.Expiries(x.Context())), func(e store.Expiry) bool { return e.Service != x.service })
}

func testExpiryRises(x *fixture) {
	rounds := func(through int64, at int) store.Expiry { return x.expiry(store.SessionFlow, "c", through, at) }
	seqs, none := x.expiry(store.SessionData, "c", 9, 1), x.expiry(store.SessionData, "none", 0, 1)
	for _, step := range []struct {
		put  []store.Expiry
		want store.Expiry
	}{
		{[]store.Expiry{rounds(2, 5), rounds(3, 5), rounds(1, 5), seqs, none}, rounds(3, 5)},
		{[]store.Expiry{rounds(3, 5), rounds(3, 4), rounds(2, 9)}, rounds(3, 5)},
		{[]store.Expiry{rounds(3, 6)}, rounds(3, 6)},
		{[]store.Expiry{rounds(4, 2)}, rounds(4, 2)},
		{nil, rounds(4, 2)},
	} {
		x.ok(x.w.PutExpiries(x.Context(), step.put))
		got, err := x.r.GetExpiries(x.Context(), []store.ExpiryKey{step.want.ExpiryKey, none.ExpiryKey, seqs.ExpiryKey})
		x.ok(err)
		x.equal("by key", got, []store.Expiry{step.want, {ExpiryKey: none.ExpiryKey}, seqs})
		x.equal("all", x.expiries(), []store.Expiry{seqs, step.want})
	}
}

func testRivalExpiries(x *fixture) {
	const rivals = 4
	var writing sync.WaitGroup
	for n := range int64(rivals) {
		writing.Go(func() {
			if err := x.w.PutExpiries(x.Context(), []store.Expiry{x.expiry(store.SessionFlow, "c", n+1, 1)}); err != nil {
				x.Error(err)
			}
		})
	}
	writing.Wait()
	x.equal("kept", x.expiries(), []store.Expiry{x.expiry(store.SessionFlow, "c", rivals, 1)})
}

func testManyExpiries(x *fixture) {
	want := make([]store.Expiry, manyPages)
	for i := range want {
		want[i] = x.expiry(store.SessionData, fmt.Sprintf("s%04d", i), 1, i)
	}
	x.ok(x.w.PutExpiries(x.Context(), want))
	x.equal("all", x.expiries(), want)
}
