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
// the store.
func (g *Gate) load(ctx context.Context, files []File, use func(index int, raw []byte)) (fetched int, err error) {
	bodies := make([]store.Body, len(files))
	for i := range files {
		packed, hit := cache.Get[store.Packed](g.cache, files[i].Digest)
		g.cache.CountLookup("body", hit)
		bodies[i] = store.Body{File: files[i].File, Packed: packed}
		if !hit {
			fetched++
		}
	}
	return fetched, fetch.All(ctx, g.store, bodies, g.settings.Window, func(i int, raw []byte) error {
		return panics.Catch(func() error {
			g.cache.Put(files[i].Digest, bodies[i].Packed, int64(cap(bodies[i].Packed)))
			use(i, raw)
			return nil
		})
	})
}

// each gives the files' stored bytes to use in order, one window at a time, and leaves
// the cache alone. It reuses the bytes afterwards.
func (g *Gate) each(ctx context.Context, files []File, use func(f *File, raw []byte) error) error {
	return g.eachOrCorrupt(ctx, files, func(f *File, raw []byte, corrupt error) error {
		if corrupt != nil {
			return corrupt
		}
		return use(f, raw)
	})
}

// eachOrCorrupt is each for a caller that goes on after a file whose stored bytes do
// not have their digest. Such a file comes without bytes.
func (g *Gate) eachOrCorrupt(ctx context.Context, files []File, use func(f *File, raw []byte, corrupt error) error) error {
	all := make([]store.File, len(files))
	for i := range files {
		all[i] = files[i].File
	}
	return fetch.InOrder(ctx, g.store, all, g.settings.Window, func(i int, raw []byte, corrupt error) error {
		return use(&files[i], raw, corrupt)
	})
}

// reserveWindow reserves the memory for reading the files a window at a time, and extra
// bytes besides. A window takes a page of packed bodies and one unpacked file.
func (g *Gate) reserveWindow(ctx context.Context, files []File, extra int64) (release func(), err error) {
	var largest int64
	for i := range files {
		largest = max(largest, files[i].Bytes)
	}
	window := g.settings.Window
	page := min(TotalBytes(files), window.Bytes, largest*int64(window.Files))
	return g.memory.Reserve(ctx, page/2+largest+extra)
}
