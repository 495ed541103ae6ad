package access

import (
	"context"
	"fmt"
	"slices"
	"unsafe"

	"parley/query/internal/cache"
	"parley/shared/store"
)

// longListing is the number of files from which a tally is much quicker than a listing.
const longListing = 200

// Remember is for a read that is repeated often. The long lists that it makes from now on
// are cached, and are made again only if the store's tally of their files has changed.
func (l *Listing) Remember() {
	l.c.remember = true
}

type remembered struct {
	tally store.FileTally
	files []store.File
}

// listFiles is the reader's, with the cache that Remember asks for.
func (c *Conversation) listFiles(ctx context.Context, q store.FileQuery) ([]store.File, error) {
	if !c.remember || q.Numbers != nil {
		return c.reader.listFiles(ctx, q)
	}
	// The range is not in the key, so that a longer list replaces a shorter. The tally covers it.
	lists, key := c.reader.Cache(), fmt.Sprintf("listing %q %q %s %q", q.Service, q.Instance, q.Format, q.Owner)
	if known, ok := cache.Get[remembered](lists, key); ok {
		now, err := c.reader.gate.store.TallyFiles(ctx, q)
		if err != nil {
			return nil, fmt.Errorf("count the files of %s: %w", q.Owner, err)
		}
		if now == known.tally {
			return slices.Clone(known.files), nil
		}
		lists.Forget(key)
	}
	files, err := c.reader.listFiles(ctx, q)
	if err == nil && len(files) >= longListing {
		var tally store.FileTally
		size := len(files) * int(unsafe.Sizeof(files[0]))
		for i := range files {
			f := &files[i]
			tally.Add(f)
			size += len(f.Service) + len(f.Instance) + len(f.Session) + len(f.Conversation) + len(f.Digest) + len(f.Name) + len(f.Kind)
		}
		lists.Put(key, remembered{tally, slices.Clone(files)}, int64(size))
	}
	return files, err
}
