package find

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"parley/query/internal/cli/human"
	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/secrets"
)

const (
	// maxHeldBytes bounds the memory for one session's provider bodies: their files and their recipes.
	maxHeldBytes = 1 << 30
	// maxChains bounds the senders and copies whose bodies are put together, for each of which
	// the session's recipes are read again.
	maxChains = 64
)

// bodyFiles holds a session's provider_body files until the last has come. A body reuses bytes
// of earlier ones, so a value may stand in it and yet whole in no file.
type bodyFiles struct {
	files []*bodyFile
	bytes int64
}

type bodyFile struct {
	place Place
	chain chain
	raw   []byte
	// found has the rows that are known to hold the value.
	found map[int64]bool
}

// chain names the files that were most likely written after one another.
type chain struct {
	instance string
	copy     int
}

func (e *export) keepBodies(place Place, raw []byte, found map[int64]bool) {
	if h, err := sessiondata.ReadHeader(raw); err != nil || h.Kind != sessiondata.KindProviderBody {
		return
	}
	f := &bodyFile{place, chain{place.Instance, e.copy}, raw, found}
	if e.bodies.bytes += int64(len(raw)); e.bodies.bytes > maxHeldBytes {
		e.problem("the bodies in %s, since its session has over %s of them", place.File, human.Size(maxHeldBytes))
		return
	}
	f.raw = bytes.Clone(raw)
	e.bodies.files = append(e.bodies.files, f)
}

// readBodies searches the bodies that are held, and drops them.
func (e *export) readBodies(ctx context.Context) {
	held := e.bodies
	e.bodies = bodyFiles{}
	var chains []chain
	for _, f := range held.files {
		switch {
		case slices.Contains(chains, f.chain):
		case len(chains) == maxChains:
			e.problem("the bodies in %s, since its session has over %d senders and copies", f.place.File, maxChains)
		default:
			chains = append(chains, f.chain)
		}
	}
	for _, c := range chains {
		e.readChain(ctx, held, c)
	}
}

// readChain takes each seq from the chain, or else from the chain's sender, or else from any.
func (e *export) readChain(ctx context.Context, held bodyFiles, c chain) {
	distance := func(f *bodyFile) int {
		return slices.Index([]bool{f.chain == c, f.chain.instance == c.instance, true}, true)
	}
	files := slices.Clone(held.files)
	slices.SortStableFunc(files, func(a, b *bodyFile) int {
		return cmp.Or(cmp.Compare(a.place.Seq, b.place.Seq), distance(a)-distance(b))
	})
	session := providerbody.Session{Count: func(bytes int64) bool {
		held.bytes += bytes
		return held.bytes <= 2*maxHeldBytes
	}}
	for _, f := range slices.CompactFunc(files, func(a, b *bodyFile) bool { return a.place.Seq == b.place.Seq }) {
		session.Hold(f.place.Seq, f.raw)
		if f.chain == c {
			e.readFile(ctx, &session, f)
		}
	}
}

// readFile reads what is new in each body. What a body copies was read in the body that it
// copies from, so the work follows the size of the files, and not that of the bodies.
func (e *export) readFile(ctx context.Context, session *providerbody.Session, f *bodyFile) {
	file, _ := sessiondata.NewReader(f.raw) // keepBodies has read the header.
	for r := range file.Records() {
		if ctx.Err() != nil {
			return
		}
		if _, isBody := providerbody.ReadManifest(r); !isBody || f.found[r.Row] {
			continue
		}
		var text []byte
		body, err := session.At(f.place.Seq, r.Row)
		if err == nil {
			text, err = body.Novel(secrets.MaxBytes)
		}
		if err != nil {
			// As after retention, when the bodies that it copies from are gone.
			var open bool
			if text, open = providerbody.Own(r); open {
				e.problem("the body in row %d of %s, which cannot be rebuilt: %v", r.Row, f.place.File, err)
			}
		}
		if e.Value.In(text) {
			e.addRecord(f.place, r)
		}
	}
	if file.StoppedEarly() {
		e.problem("the bodies after the damage in %s, which cannot be rebuilt", f.place.File)
	}
}
