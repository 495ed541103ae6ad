package access

import (
	"context"

	"parley/query/internal/cache"
	"parley/shared/panics"
	"parley/shared/store"
	"parley/shared/store/fetch"
)

// load gives each file's stored bytes, checked against its digest, to use. It calls use
// from several goroutines, in no order, and reuses the bytes afterwards. Bodies come
// from the cache where they can, and go into it. It returns how many were read from
// the store. A corrupt file comes with an error in place of its bytes.
func (g *Gate) load(ctx context.Context, files []File, use func(index int, raw []byte, corrupt error)) (fetched int, err error) {
	return g.unpack(ctx, files, true, func(i int, raw []byte, corrupt error) error {
		use(i, raw, corrupt)
		return nil
	})
}

// unpack is load, but stops at use's first error, and puts bodies in the cache only with keep.
func (g *Gate) unpack(ctx context.Context, files []File, keep bool, use func(index int, raw []byte, corrupt error) error) (fetched int, err error) {
	bodies := make([]store.Body, len(files))
	for i := range files {
		packed, hit := cache.Get[store.Packed](g.cache, files[i].Digest)
		g.cache.CountLookup("body", hit)
		bodies[i] = store.Body{File: files[i].File, Packed: packed}
		if !hit {
			fetched++
		}
	}
	return fetched, fetch.All(ctx, g.store, bodies, g.settings.Window, func(i int, raw []byte, corrupt error) error {
		return panics.Catch(func() error {
			if g.sound(&files[i], corrupt) && keep {
				g.cache.Put(files[i].Digest, bodies[i].Packed, int64(cap(bodies[i].Packed)))
			}
			return use(i, raw, corrupt)
		})
	})
}

// each is load in order, one window at a time, and leaves the cache alone.
func (g *Gate) each(ctx context.Context, files []File, use func(f *File, raw []byte, corrupt error) error) error {
	all := make([]store.File, len(files))
	for i := range files {
		all[i] = files[i].File
	}
	return fetch.InOrder(ctx, g.store, all, g.settings.Window, func(i int, raw []byte, corrupt error) error {
		g.sound(&files[i], corrupt)
		return use(&files[i], raw, corrupt)
	})
}

// sound logs and counts a corrupt file, since the read goes on and so reports no failure.
func (g *Gate) sound(f *File, corrupt error) bool {
	if corrupt != nil {
		g.corrupt.Inc()
		g.log.Error().Err(corrupt).Str("service", f.Service).Str("instance", f.Instance).Msg("left out a corrupt file")
	}
	return corrupt == nil
}

// windowBytes is the memory for reading the files a window at a time: a page of packed
// bodies and one unpacked file.
func (g *Gate) windowBytes(files []File) int64 {
	var largest int64
	for i := range files {
		largest = max(largest, files[i].Bytes)
	}
	window := g.settings.Window
	page := min(TotalBytes(files), max(window.Bytes, largest), largest*int64(window.Files))
	return page/2 + largest
}

// reserveStream reserves the memory for sending the files to a client, and extra bytes besides.
func (g *Gate) reserveStream(ctx context.Context, files []File, extra int64) (release func(), err error) {
	bytes := g.windowBytes(files) + extra
	// Many small files need little memory, but need it for long.
	if g.memory.isSmall(max(bytes, TotalBytes(files))) {
		return g.memory.reserveSmall(ctx, bytes)
	}
	return g.streams.reserve(ctx, bytes)
}
