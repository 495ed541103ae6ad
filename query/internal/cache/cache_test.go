package cache

import "testing"

func has(c *Cache, key string) bool {
	_, ok := Get[string](c, key)
	return ok
}

func TestTheLeastRecentlyUsedValueGoesFirst(t *testing.T) {
	c := New(3*(1000+entryOverhead), nil)
	for _, key := range []string{"a", "b", "c"} {
		c.Put(key, key, 1000)
	}
	has(c, "a")
	c.Put("d", "d", 1000)
	if !has(c, "a") || has(c, "b") || !has(c, "c") || !has(c, "d") {
		t.Errorf("kept a %t, b %t, c %t, d %t; want all but b", has(c, "a"), has(c, "b"), has(c, "c"), has(c, "d"))
	}
	if c.Used() != c.Capacity() {
		t.Errorf("used %d of %d, want all", c.Used(), c.Capacity())
	}
}

func TestAValueThatCannotFitEvictsNothing(t *testing.T) {
	c := New(2000, nil)
	c.Put("small", "", 100)
	c.Put("large", "", 2000)
	if !has(c, "small") || has(c, "large") {
		t.Errorf("kept small %t, large %t", has(c, "small"), has(c, "large"))
	}
}

func TestACacheOfSizeZeroKeepsNothing(t *testing.T) {
	c := New(0, nil)
	c.Put("empty", "", 0)
	if has(c, "empty") {
		t.Error("it kept a value")
	}
}

func TestForgettingFreesTheBytes(t *testing.T) {
	c := New(2000, nil)
	c.Put("a", "", 100)
	c.Put("a", "", 100)
	c.Forget("a")
	if has(c, "a") || c.Used() != 0 {
		t.Errorf("kept %t, with %d bytes used", has(c, "a"), c.Used())
	}
}

func TestAPinnedValueStaysAndCountsUntilItsLastPinIsGone(t *testing.T) {
	c := New(2000, nil)
	c.Put("a", "", 1000)
	_, first, _ := Pin[string](c, "a")
	_, second, _ := Pin[string](c, "a")
	first()
	if c.Put("b", "", 1000); has(c, "b") || !has(c, "a") {
		t.Fatalf("kept a %t, b %t; want only a", has(c, "a"), has(c, "b"))
	}
	second()
	if c.Put("b", "", 1000); !has(c, "b") || has(c, "a") {
		t.Errorf("kept a %t, b %t; want only b", has(c, "a"), has(c, "b"))
	}
}

func TestAValueForgottenWhilePinnedIsFreedWhenUnpinned(t *testing.T) {
	c := New(2000, nil)
	c.Put("a", "old", 100)
	_, unpin, _ := Pin[string](c, "a")
	c.Forget("a")
	if has(c, "a") || c.Used() != 100+entryOverhead {
		t.Errorf("kept %t, with %d bytes used", has(c, "a"), c.Used())
	}
	c.Put("a", "new", 200)
	unpin()
	if value, _ := Get[string](c, "a"); value != "new" || c.Used() != 200+entryOverhead {
		t.Errorf("kept %q, with %d bytes used", value, c.Used())
	}
}

func TestAKeyHasOneReservationAtATime(t *testing.T) {
	c := New(0, nil)
	done, first := c.Reserve("a")
	_, second := c.Reserve("a")
	done()
	if _, third := c.Reserve("a"); !first || second || !third {
		t.Errorf("the reservations were granted: %t, %t, %t; want all but the second", first, second, third)
	}
}

func TestPartitionsShareMemoryAndNoKey(t *testing.T) {
	c := New(2000, nil)
	one, other := c.Partition("one"), c.Partition("other")
	one.Put("a", "", 1000)
	if !has(c.Partition("one"), "a") || has(other, "a") || has(c, "a") {
		t.Errorf("seen in its partition %t, in another %t, outside %t", has(one, "a"), has(other, "a"), has(c, "a"))
	}
	other.Put("a", "", 1000)
	if has(one, "a") || !has(other, "a") {
		t.Errorf("kept the older %t, the newer %t; there is room for one", has(one, "a"), has(other, "a"))
	}
}
