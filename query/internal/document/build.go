package document

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"parley/query/internal/access"
	"parley/query/internal/cache"
	"parley/query/internal/trace"
	"parley/query/internal/view"
)

// edition is a document with the decoded files that it holds anyway. The next edition of
// a growing conversation reuses them, and takes this one's place in the cache. A
// conversation has a whole edition for views, and one of its structure for the page.
type edition struct {
	document *view.Document
	session  string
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

// lease is an edition in use.
type lease struct {
	*edition
	// held is the decoder whose memory it still counts against, if the cache has no room for it.
	held *access.Decoder
}

// editionKey is the key in the cache of the conversation's edition of one depth.
func (v *View) editionKey(depth access.Depth) string {
	return v.slot + " " + string(depth)
}

// use calls f with the document. Until f returns, the document counts against the cache
// if that has room for it, and else against the memory limit.
func (v *View) use(ctx context.Context, depth access.Depth, f func(lease) error) error {
	cached, unpin, hit := pin[*edition](v, v.editionKey(depth))
	if !hit && depth == access.Structure {
		cached, unpin, hit = pin[*edition](v, v.editionKey(access.Whole))
	}
	v.cache.CountLookup("document", hit)
	if hit {
		defer unpin()
		_, span := trace.Start(ctx, "Take the document from the cache")
		span.End(nil, "no body was read from the store, and no fold was needed")
		return f(lease{edition: cached})
	}
	ctx, span := trace.Start(ctx, "Make the document, or share one being made")
	own := false
	build := func(ctx context.Context) (lease, error) {
		own = true
		return v.buildAndCache(ctx, depth)
	}
	key := v.Version + " " + string(depth)
	built, leave, err := cache.Share(ctx, v.cache, key, build)
	if err == nil && built.damaged && !own {
		leave()
		built, leave, err = cache.Share(ctx, v.cache, fmt.Sprintf("%s %p", key, v), build)
	}
	span.End(err, "")
	if err != nil {
		return err
	}
	defer leave()
	v.damaged = built.damaged
	return f(built)
}

// buildAndCache waits for memory, builds the document, and accounts for it until ctx ends.
func (v *View) buildAndCache(ctx context.Context, depth access.Depth) (built lease, err error) {
	key := v.editionKey(depth)
	if refusal, unpin, ok := pin[access.TooLargeError](v, key+" refused"); ok {
		unpin()
		return lease{}, refusal
	}
	release, err := v.conversation.Decode(ctx, depth, func(decoder *access.Decoder) (err error) {
		previous := new(edition)
		if cached, ok := cache.Get[versioned[*edition]](v.cache, key); ok {
			previous = cached.value
		}
		built.held = decoder
		built.edition, err = v.build(ctx, decoder, previous)
		return err
	})
	if refusal, ok := errors.AsType[access.TooLargeError](err); ok {
		// Finding out may have taken all the memory that a build may have.
		put(v, key+" refused", refusal, int64(len(refusal)))
	}
	if err != nil {
		return lease{}, err
	}
	defer func() { context.AfterFunc(ctx, release) }()
	if _, replaces := cache.Get[versioned[*edition]](v.cache, key); replaces && depth == access.Whole {
		v.cache.Forget(v.gzipKey(view.JSON))
		v.cache.Forget(v.gzipKey(view.YAML))
	}
	if built.damaged {
		// It is of no version, and spares the next build the sound files.
		v.cache.Forget(key)
		v.cache.Put(key, versioned[*edition]{value: built.edition}, built.size())
		return built, nil
	}
	put(v, key, built.edition, built.size())
	// Once the cache accounts for the document, a slow reader need not make other builds wait.
	if cached, unpin, ok := pin[*edition](v, key); ok {
		release()
		release = unpin
		built = lease{edition: cached}
	}
	return built, nil
}

func (v *View) build(ctx context.Context, decoder *access.Decoder, previous *edition) (*edition, error) {
	s := v.service
	end := s.begin(ctx, stageRounds)
	rounds, err := decode(decoder, v.rounds, previous.rounds, end, func(files []access.File) ([]*view.Round, int, error) {
		return decoder.Rounds(ctx, files)
	})
	if err != nil {
		return nil, err
	}
	end = s.begin(ctx, stageFold)
	chain, err := decoder.Fold(ctx, rounds)
	end(err, "%d rounds", len(rounds))
	if err != nil {
		return nil, err
	}

	files := slices.DeleteFunc(slices.Clone(v.data[chain.Session()]), func(f access.File) bool { return f.Number > chain.ThroughSeq() })
	end = s.begin(ctx, stageFiles)
	data, err := decode(decoder, files, previous.data, end, func(files []access.File) ([]*view.Data, int, error) {
		return decoder.Data(ctx, chain, files)
	})
	if err != nil {
		return nil, err
	}
	end = s.begin(ctx, stageBuild)
	document, err := decoder.Build(ctx, chain, data)
	end(err, "")
	built := &edition{document: document, session: chain.Session(), rounds: soundByFile(v.rounds, rounds), data: soundByFile(files, data)}
	built.damaged = len(built.rounds) < len(rounds) || len(built.data) < len(data)
	return built, err
}

// decode returns each file decoded, and calls read only for those that are not known.
func decode[D interface{ Size() int64 }](
	decoder *access.Decoder, files []access.File, known map[fileKey]D, end endStage,
	read func([]access.File) ([]D, int, error),
) ([]D, error) {
	decoded := make([]D, len(files))
	var unknown []access.File
	var places []int
	for i := range files {
		var ok bool
		if decoded[i], ok = known[keyOf(&files[i])]; ok {
			decoder.Count(decoded[i].Size())
		} else {
			unknown = append(unknown, files[i])
			places = append(places, i)
		}
	}
	fresh, fetched, err := read(unknown)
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
