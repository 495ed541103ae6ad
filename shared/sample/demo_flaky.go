package sample

import (
	"time"

	"parley/shared/secrets/secretstest"
)

const stockSource = `package inventory

import (
	"errors"
	"sync"
)

// ErrOutOfStock means that fewer units are left than were asked for.
var ErrOutOfStock = errors.New("out of stock")

// Stock counts the units left of each product.
type Stock struct {
	mu    sync.Mutex
	units map[string]int
}

// Available returns how many units of sku are left.
func (s *Stock) Available(sku string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.units[sku]
}

// Reserve takes n units of sku out of stock.
func (s *Stock) Reserve(sku string, n int) error {
	if s.Available(sku) < n {
		return ErrOutOfStock
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.units[sku] -= n
	return nil
}
`

const checkoutTestSource = `package checkout

func TestLastItemSellsOnce(t *testing.T) {
	shop := newShop(t, map[string]int{"mug-blue": 1})

	var sold atomic.Int32
	var buyers sync.WaitGroup
	for range 8 {
		buyers.Go(func() {
			if shop.Checkout(t.Context(), cartOf("mug-blue")) == nil {
				sold.Add(1)
			}
		})
	}
	buyers.Wait()

	if got := sold.Load(); got != 1 {
		t.Fatalf("sold %d of the last mug, want 1", got)
	}
}
`

const couponSource = `// Redeem uses up one redemption of code.
func (b *Book) Redeem(code string) error {
	if b.Remaining(code) == 0 {
		return ErrUsedUp
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.remaining[code]--
	return nil
}
`

func flakyTest(w *Writer) {
	const repeat = "go test ./internal/checkout -run TestLastItemSellsOnce -count="
	w.Input("TestLastItemSellsOnce fails in CI about one run in twenty, and never on my machine. Find out why and fix it. Please don't just add a retry.")
	w.Instructions()
	w.think("One in twenty, and only in CI, suggests timing. CI has more cores than a laptop, so I should raise the parallelism and repeat the test until I see the failure myself.",
		"I'll try to reproduce it first, with more cores and many repeats.",
		Bash(repeat+"200 -cpu 16", `--- FAIL: TestLastItemSellsOnce (0.00s)
    checkout_test.go:18: sold 2 of the last mug, want 1
--- FAIL: TestLastItemSellsOnce (0.00s)
    checkout_test.go:18: sold 3 of the last mug, want 1
FAIL
FAIL	example.com/shop/internal/checkout	4.212s
`).failing().lasting(6400))
	w.think("", "Reproduced: the last mug is sold more than once. Let me see whether the test or the code is at fault.",
		read("internal/checkout/checkout_test.go", checkoutTestSource),
		read("internal/inventory/stock.go", stockSource))
	w.think("The test is sound: eight buyers, one unit. ´Reserve´ reads the count through ´Available´, which releases the lock, and then locks again to subtract. Two buyers can both see 1 in between. Every access is under the mutex, so the race detector has nothing to report.",
		"The test is right. ´Reserve´ checks and subtracts under two separate locks, so I'll make that one step.",
		Edit("internal/inventory/stock.go", stockSource,
			"\tif s.Available(sku) < n {\n\t\treturn ErrOutOfStock\n\t}\n\ts.mu.Lock()\n\tdefer s.mu.Unlock()\n",
			"\ts.mu.Lock()\n\tdefer s.mu.Unlock()\n\t// Check under the same lock, or two buyers can both see the last unit.\n\tif s.units[sku] < n {\n\t\treturn ErrOutOfStock\n\t}\n"))
	w.Use(Bash(repeat+"5000 -cpu 16", "ok  \texample.com/shop/internal/checkout\t11.870s\n").lasting(13100))
	say(w, `Fixed. The test wasn't flaky: it was catching **a real race that can oversell the last item**.

## Cause

´Stock.Reserve´ (´internal/inventory/stock.go:25´) checked the count, released the lock, and took it again to subtract. Two buyers could both pass the check before either subtracted. CI has more cores, so it hits that gap more often.

## Change

The check and the subtraction now happen under one lock.

| | Runs | Failures |
|---|---:|---:|
| Before | 200 | 2 |
| After | 5,000 | 0 |

´go test -race´ would never have found this, because each access on its own was locked.`, 3*time.Minute+20*time.Second)

	w.Input("Good catch. Do we make the same mistake anywhere else?")
	w.think("This needs a pass over every type with a mutex. That is a broad search, so a subagent should do it.", "I'll have a subagent audit every type that holds a mutex.",
		Agent("Audit check-then-act under locks",
			"Find every type in /workspace that holds a mutex. Report each method that reads guarded state through a locking getter and then locks again to change it. Do not edit anything.",
			func(s *Stream) { auditLocks(w, s) }))
	w.think("", "There is one more, in coupons. It takes the same fix.",
		Edit("internal/coupon/book.go", couponSource,
			"\tif b.Remaining(code) == 0 {\n\t\treturn ErrUsedUp\n\t}\n\tb.mu.Lock()\n\tdefer b.mu.Unlock()\n",
			"\tb.mu.Lock()\n\tdefer b.mu.Unlock()\n\tif b.remaining[code] <= 0 {\n\t\treturn ErrUsedUp\n\t}\n"))
	w.Use(Bash("go test -race ./...", `ok  	example.com/shop/internal/cart	1.214s
ok  	example.com/shop/internal/checkout	1.902s
ok  	example.com/shop/internal/coupon	1.108s
ok  	example.com/shop/internal/inventory	1.087s
ok  	example.com/shop/internal/session	1.340s
`).lasting(18700))
	say(w, `Yes, once more, and it's fixed too.

- **´coupon.Book.Redeem´** had the same gap. It was worse there: the check was ´== 0´, so a coupon that raced to −1 could be redeemed *forever*. It now checks ´<= 0´ under the lock.
- ´cart.Cart´ and ´session.Cache´ are fine. Each method takes the lock once.

All tests pass with ´-race´. It's worth looking in production for coupons with a negative count.`, 2*time.Minute)

	w.Input("Commit both on a branch.")
	w.Use(Bash(`git switch -c fix-oversell && git commit -am "Check and take stock and coupons under one lock"`,
		"Switched to a new branch 'fix-oversell'\n[fix-oversell 4e1c9a7] Check and take stock and coupons under one lock\n 2 files changed, 11 insertions(+), 10 deletions(-)\n"))
	// A made-up key, which the next prompt repeats.
	w.Use(Bash("git remote get-url origin", "https://"+secretstest.GitHub("demo")+"@git.example.com/shop.git\n"))
	say(w, "Committed as ´4e1c9a7´ on ´fix-oversell´. I haven't pushed it. The URL of ´origin´ holds an access token, which I have now printed, so please rotate it.", 0)
}

func auditLocks(w *Writer, s *Stream) {
	s.Use(grep(`sync\.(RW)?Mutex`, `internal/cart/cart.go:14:	mu    sync.Mutex
internal/coupon/book.go:17:	mu        sync.Mutex
internal/inventory/stock.go:13:	mu    sync.Mutex
internal/session/cache.go:21:	mu      sync.RWMutex
`))
	locks := grep(`^func \(|mu\.R?Lock\(\)`, `internal/cart/cart.go:20:func (c *Cart) Add(sku string, n int) {
internal/cart/cart.go:21:	c.mu.Lock()
internal/coupon/book.go:29:func (b *Book) Redeem(code string) error {
internal/coupon/book.go:33:	b.mu.Lock()
internal/session/cache.go:30:func (c *Cache) Get(id string) (*Session, bool) {
internal/session/cache.go:31:	c.mu.RLock()
`)
	locks.Meanwhile = func() { w.Commit() }
	s.think("", "Four types. I'll look for methods that do something before they lock.", locks)
	s.Use(read("internal/coupon/book.go", couponSource))
	s.Reply(md("One finding. ´coupon.Book.Redeem´ calls ´Remaining´, which locks and unlocks, and then locks again to decrement. Its check is ´== 0´, so a count that goes negative never stops anyone. ´cart.Cart´ and ´session.Cache´ lock once per method, and ´inventory.Stock´ is already fixed."))
}
