package document

import (
	"context"
	"fmt"
	"slices"

	"parley/query/internal/access"
	"parley/query/internal/cache"
	"parley/query/internal/trace"
	"parley/query/internal/view"
)

// edition is a document with the decoded files that it holds anyway. The next edition of
// a growing conversation reuses them, and takes this one's slot in the cache.
type edition struct {
	document *view.Document
	rounds   map[fileKey]*view.Round
	data     map[fileKey]*view.Data
	// damaged is true if a file was corrupt, and so is not among those. A repair changes no
	// version, so such a document serves only the request that read the file.
	damaged bool
}

// fileKey is all that the decoding of a file depends on, besides the reader's policy.
type fileKey struct {
	owner, digest string
	number        int64
}

func keyOf(f *access.File) fileKey {
	return fileKey{f.Owner(), f.Digest, f.Number}
}

func (e *edition) size() int64 {
	const perFile = 100 // an entry in a map
	return e.document.Size() + perFile*int64(len(e.rounds)+len(e.data))
}

// versioned is a cached value, with the version of the view that it was made from.
type versioned[V any] struct {
	version string
	value   V
}

// pin returns the cached value under key, if it was made from this view's version.
func pin[V any](v *View, key string) (value V, unpin func(), ok bool) {
	cached, unpin, ok := cache.Pin[versioned[V]](v.cache, key)
	if ok && cached.version != v.Version {
		unpin()
		return value, nil, false
	}
	return cached.value, unpin, ok
}

// put caches a value in place of the one under key.
func put[V any](v *View, key string, value V, size int64) {
	v.cache.Forget(key)
	v.cache.Put(key, versioned[V]{v.Version, value}, size)
}

// use calls f with the document. Until f returns, the document counts against the cache
// if that has room for it, and else against the memory limit.
func (v *View) use(ctx context.Context, f func(*view.Document) error) error {
	cached, unpin, hit := pin[*edition](v, v.slot)
	v.cache.CountLookup("document", hit)
	if hit {
		defer unpin()
		_, span := trace.Start(ctx, "Take the document from the cache")
		span.End(nil, "no body was read from the store, and no fold was needed")
		return f(cached.document)
	}
	ctx, span := trace.Start(ctx, "Make the document, or share one being made")
	own := false
	built, leave, err := cache.Share(ctx, v.cache, v.Version, func(ctx context.Context) (*edition, error) {
		own = true
		return v.buildAndCache(ctx)
	})
	if err == nil && built.damaged && !own {
		leave()
		built, leave, err = cache.Share(ctx, v.cache, fmt.Sprintf("%s %p", v.Version, v), v.buildAndCache)
	}
	span.End(err, "")
	if err != nil {
		return err
	}
	defer leave()
	v.damaged = built.damaged
	return f(built.document)
}

// buildAndCache waits for memory, builds the document, and accounts for it until ctx ends.
func (v *View) buildAndCache(ctx context.Context) (*edition, error) {
	decoder, release, err := v.conversation.Decoder(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { context.AfterFunc(ctx, release) }()
	previous := new(edition)
	if cached, ok := cache.Get[versioned[*edition]](v.cache, v.slot); ok {
		previous = cached.value
	}
	built, err := v.build(ctx, decoder, previous)
	if err != nil {
		return nil, err
	}
	if previous.document != nil {
		v.cache.Forget(v.gzipKey(view.JSON))
		v.cache.Forget(v.gzipKey(view.YAML))
	}
	if built.damaged {
		// It is of no version, and spares the next build the sound files.
		v.cache.Forget(v.slot)
		v.cache.Put(v.slot, versioned[*edition]{value: built}, built.size())
		return built, nil
	}
	put(v, v.slot, built, built.size())
	// Once the cache accounts for the document, a slow reader need not make other builds wait.
	if cached, unpin, ok := pin[*edition](v, v.slot); ok {
		release()
		release = unpin
		built = cached
	}
	return built, nil
}

func (v *View) build(ctx context.Context, decoder *access.Decoder, previous *edition) (*edition, error) {
	s := v.service
	rounds, err := decode(ctx, s, stageRounds, v.rounds, previous.rounds, decoder.Rounds)
	if err != nil {
		return nil, err
	}
	end := s.begin(ctx, stageFold)
	chain, err := view.Fold(ctx, rounds)
	end(err, "%d rounds", len(rounds))
	if err != nil {
		return nil, err
	}

	files := slices.DeleteFunc(slices.Clone(v.data[chain.Session()]), func(f access.File) bool { return f.Number > chain.ThroughSeq() })
	data, err := decode(ctx, s, stageFiles, files, previous.data, decoder.Data)
	if err != nil {
		return nil, err
	}
	end = s.begin(ctx, stageBuild)
	document, err := decoder.Build(ctx, chain, data)
	end(err, "")
	built := &edition{document: document, rounds: soundByFile(v.rounds, rounds), data: soundByFile(files, data)}
	built.damaged = len(built.rounds) < len(rounds) || len(built.data) < len(data)
	return built, err
}

// decode returns each file decoded, and calls read only for those that are not known.
func decode[D any](
	ctx context.Context, s *Service, st stage, files []access.File, known map[fileKey]*D,
	read func(context.Context, []access.File) ([]*D, int, error),
) ([]*D, error) {
	end := s.begin(ctx, st)
	decoded := make([]*D, len(files))
	var unknown []access.File
	var places []int
	for i := range files {
		decoded[i] = known[keyOf(&files[i])]
		if decoded[i] == nil {
			unknown = append(unknown, files[i])
			places = append(places, i)
		}
	}
	fresh, fetched, err := read(ctx, unknown)
	for i := range fresh {
		decoded[places[i]] = fresh[i]
	}
	end(err, "%d files of %d bytes, %d of them from the cache", len(files), access.TotalBytes(files), len(files)-fetched)
	return decoded, err
}

func soundByFile[D interface{ Corrupt() bool }](files []access.File, decoded []D) map[fileKey]D {
	index := make(map[fileKey]D, len(files))
	for i := range files {
		if !decoded[i].Corrupt() {
			index[keyOf(&files[i])] = decoded[i]
		}
	}
	return index
}
