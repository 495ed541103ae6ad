package transfer

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"parley/shared/store"
)

// copyKeptUsage merges the calls that have an expired or a deleted holder into the target's ledger.
func (c *copier) copyKeptUsage(ctx context.Context) error {
	// Before its upgrade, a store keeps no usage without its files.
	if has, err := c.from.HasLedger(ctx); !has || err != nil {
		return err
	}
	page := map[string]store.Call{}
	for call, err := range c.from.Calls(ctx, "", store.Kept) {
		if err != nil {
			return fmt.Errorf("read the kept usage: %w", err)
		}
		if page[call.Key] = call; len(page) == batchOwners {
			if err := c.mergeCalls(ctx, page); err != nil {
				return err
			}
			clear(page)
		}
	}
	return c.mergeCalls(ctx, page)
}

// mergeCalls brings no name of a session that the target has deleted.
func (c *copier) mergeCalls(ctx context.Context, calls map[string]store.Call) error {
	deleted := map[store.SessionKey]bool{}
	for _, call := range calls {
		for _, f := range call.Fragments {
			key := call.KeyOf(f.Holder)
			deleted[key], deleted[key.ForEveryInstance()] = false, false
		}
	}
	sessions, err := c.to.GetSessions(ctx, slices.Collect(maps.Keys(deleted)))
	if err != nil {
		return err
	}
	for _, d := range sessions {
		deleted[d.SessionKey] = d.Removal == store.Deleted
	}
	_, err = store.UpdateCalls(ctx, c.to, slices.Collect(maps.Keys(calls)), func(call *store.Call) bool {
		before := slices.Clone(call.Fragments)
		call.Merge(new(calls[call.Key]))
		call.Blank(func(h store.Holder) bool { return deleted[call.KeyOf(h)] || deleted[call.KeyOf(h).ForEveryInstance()] }, time.Now())
		if reflect.DeepEqual(before, call.Fragments) {
			return false
		}
		c.changed()
		return true
	})
	if err != nil {
		return fmt.Errorf("write the kept usage: %w", err)
	}
	return nil
}
