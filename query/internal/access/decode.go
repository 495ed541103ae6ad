package access

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"parley/query/api"
	"parley/query/internal/verify"
	"parley/query/internal/view"
	"parley/query/internal/withhold"
	"parley/shared/config"
	"parley/shared/panics"
	"parley/shared/store"
)

// Depth is how much of a conversation's files a document keeps.
type Depth string

// The depths.
const (
	// Whole keeps the structure and the text.
	Whole Depth = "whole"
	// Structure leaves the text to be read when it is asked for.
	Structure Depth = "structure"
)

// reckon returns the memory that ordinary files of this size need at the depth.
func (d Depth) reckon(fileBytes int64) int64 {
	if d == Whole {
		return fileBytes / 2
	}
	return fileBytes / 4
}

// Decoder turns listed files into the parts of a document, under the reader's policy.
type Decoder struct {
	*view.Builder
	c     *Conversation
	depth Depth
	// rereading lets one reader at a time use the decoder's memory, once its work is done.
	rereading sync.Mutex
}

// Decode waits for the memory to decode the listed files, and calls work, perhaps several
// times. The caller calls release once it has dropped or cached what it decoded. A
// conversation that needs more than MaxViewBytes gets a TooLargeError: before any body is
// read if its size tells, and else when that much is in use.
func (c *Conversation) Decode(ctx context.Context, depth Depth, work func(*Decoder) error) (release func(), err error) {
	gate := c.reader.gate
	if depth.reckon(c.listedBytes) > gate.settings.MaxViewBytes {
		return nil, c.tooLarge()
	}
	return c.admit(ctx, firstGuess(c.listedBytes, c.listedFiles), gate.memory.Reserve, func(b *view.Builder) error {
		return work(&Decoder{Builder: b, c: c, depth: depth})
	})
}

// firstGuess is memory that nearly always suffices to decode files. Short ones are mostly structure.
func firstGuess(bytes int64, files int) int64 {
	return bytes + min(4*bytes, 1<<20) + int64(files)*(4<<10)
}

type reserveFunc func(context.Context, int64) (release func(), err error)

// reserveBrief reserves for work on a few files, which need not wait for a large build if
// the small lane can hold it.
func (g *Gate) reserveBrief(ctx context.Context, bytes int64) (release func(), err error) {
	if bytes <= g.memory.small.limit {
		return g.memory.reserveSmall(ctx, bytes)
	}
	return g.memory.Reserve(ctx, bytes)
}

// admit runs work within a reservation. Work that outgrows it starts again in a larger one,
// since two that waited for more while holding some could wait for each other.
func (c *Conversation) admit(ctx context.Context, bytes int64, reserve reserveFunc, work func(*view.Builder) error) (release func(), err error) {
	for limit := c.reader.gate.settings.MaxViewBytes; ; bytes *= 4 {
		bytes = max(1, min(bytes, limit))
		release, err := reserve(ctx, bytes)
		if err != nil {
			return nil, err
		}
		builder := view.NewBuilder(c.reader.hide, bytes)
		builder.Mask = c.reader.mask
		err = panics.Catch(func() error { return work(builder) })
		if err == nil {
			return release, nil
		}
		release()
		switch {
		case !errors.Is(err, view.ErrTooLarge):
			return nil, c.explain(ctx, err)
		case bytes >= limit:
			return nil, c.tooLarge()
		}
	}
}

func (c *Conversation) tooLarge() error {
	return TooLargeError(fmt.Sprintf(
		"conversation %s needs more memory than maxViewBytes, which is %s; raise that and the query service's memory, or save its files with parley export",
		c.ref.Conversation, config.Size(c.reader.gate.settings.MaxViewBytes)))
}

// Rounds decodes rounds, several at a time. It also returns how many it read from the store.
func (d *Decoder) Rounds(ctx context.Context, files []File) (rounds []*view.Round, fetched int, err error) {
	return decode(ctx, d, files, d.ReadRound)
}

// Data is Rounds for the data files of a chain. A Structure keeps the text of its outline.
func (d *Decoder) Data(ctx context.Context, chain *view.Chain, files []File) (data []*view.Data, fetched int, err error) {
	if d.depth == Whole || len(files) == 0 {
		return decode(ctx, d, files, d.ReadData)
	}
	keep := d.OutlineRecords(chain)
	return decode(ctx, d, files, func(source view.Source) *view.Data { return d.ReadStructure(source, keep) })
}

// decode caches no body for a Structure, which they would outweigh.
func decode[D any](ctx context.Context, d *Decoder, files []File, read func(view.Source) *D) ([]*D, int, error) {
	decoded := make([]*D, len(files))
	fetched, err := d.c.reader.gate.unpack(ctx, files, d.depth == Whole, func(i int, raw []byte, corrupt error) error {
		decoded[i] = read(files[i].source(raw, corrupt))
		return d.Err()
	})
	return decoded, fetched, err
}

func (f *File) source(raw []byte, corrupt error) view.Source {
	return view.Source{Owner: f.Owner(), Number: f.Number, Digest: f.Digest, Body: raw, Err: corrupt}
}

// Reread decodes listed data files again, for the text of some records. A corrupt one is
// an error. The caller calls release once it has dropped them. If it still holds the
// memory of a decoder, it passes that, since it must not wait for more.
func (c *Conversation) Reread(ctx context.Context, files []File, records view.Records, held *Decoder) (data []*view.Data, release func(), err error) {
	gate := c.reader.gate
	reserve := gate.reserveBrief
	if held != nil {
		reserve = func(context.Context, int64) (func(), error) { return func() {}, nil }
		held.rereading.Lock()
		defer held.rereading.Unlock()
	}
	const perRecord = 4 << 10
	bytes := TotalBytes(files)
	guess := gate.windowBytes(files) + firstGuess(min(bytes, bytes/8+perRecord*int64(records.Len())), len(files))
	data = make([]*view.Data, len(files))
	release, err = c.admit(ctx, guess, reserve, func(b *view.Builder) error {
		_, err := gate.unpack(ctx, files, false, func(i int, raw []byte, corrupt error) error {
			if corrupt != nil {
				return corrupt
			}
			data[i] = b.ReadStructure(files[i].source(raw, nil), records)
			return b.Err()
		})
		return err
	})
	return data, release, err
}

// Verify checks listed rounds, and data files by session, as the store holds them. So it
// uses no cache and applies no policy, but to its report, which quotes nothing that hide could withhold.
func (c *Conversation) Verify(ctx context.Context, rounds []File, data map[string][]File, expiries []store.Expiry) (report api.Verification, err error) {
	gate := c.reader.gate
	release, err := c.Decode(ctx, Structure, func(d *Decoder) (err error) {
		d.Hide, d.Mask = withhold.Names{}, nil
		sources := func(files []File) verify.Files {
			return func(use func(view.Source)) error {
				return gate.each(ctx, files, func(f *File, raw []byte, corrupt error) error {
					use(f.source(raw, corrupt))
					return d.Err()
				})
			}
		}
		dataOf := func(session string) verify.Files { return sources(data[session]) }
		report, err = verify.Conversation(ctx, d.Builder, sources(rounds), dataOf, expiries, gate.settings.RebuildBytes)
		return err
	})
	if err != nil {
		return api.Verification{}, err
	}
	release()
	for i := range report.Problems {
		c.reader.maskAll(&report.Problems[i])
	}
	return report, nil
}
