package access

import (
	"context"

	"parley/query/api"
	"parley/query/internal/verify"
	"parley/query/internal/view"
	"parley/shared/store"
)

// Decoder turns listed files into the parts of a document, under the reader's hide policy.
type Decoder struct {
	c *Conversation
}

// Decoder waits for the memory to decode all the listed files, which is about their
// size. The caller calls release once it has dropped or cached what it decoded.
func (c *Conversation) Decoder(ctx context.Context) (d *Decoder, release func(), err error) {
	release, err = c.reader.gate.memory.Reserve(ctx, c.listedBytes)
	if err != nil {
		return nil, nil, err
	}
	return &Decoder{c}, release, nil
}

// Rounds decodes rounds, several at a time. It also returns how many it read from the store.
func (d *Decoder) Rounds(ctx context.Context, files []File) (rounds []*view.Round, fetched int, err error) {
	return decode(ctx, d.c, files, view.ReadRound)
}

// Data is Rounds for data files.
func (d *Decoder) Data(ctx context.Context, files []File) (data []*view.Data, fetched int, err error) {
	var workspace view.Workspace
	return decode(ctx, d.c, files, func(source view.Source) *view.Data { return workspace.ReadData(source, d.c.reader.hide) })
}

// Build makes the document from a chain and its decoded data files.
func (d *Decoder) Build(ctx context.Context, chain *view.Chain, data []*view.Data) (*view.Document, error) {
	return view.Build(ctx, chain, data, d.c.reader.hide)
}

func decode[D any](ctx context.Context, c *Conversation, files []File, read func(view.Source) *D) ([]*D, int, error) {
	decoded := make([]*D, len(files))
	fetched, err := c.reader.gate.load(ctx, files, func(i int, raw []byte, corrupt error) { decoded[i] = read(files[i].source(raw, corrupt)) })
	return decoded, fetched, c.explain(ctx, err)
}

func (f *File) source(raw []byte, corrupt error) view.Source {
	return view.Source{Owner: f.Owner(), Number: f.Number, Digest: f.Digest, Body: raw, Err: corrupt}
}

// Verify checks listed rounds, and data files by session, as the store holds them. So it
// uses no cache and applies no hide policy. The report quotes nothing that hide could withhold.
func (c *Conversation) Verify(ctx context.Context, rounds []File, data map[string][]File, expiries []store.Expiry) (api.Verification, error) {
	gate := c.reader.gate
	release, err := gate.memory.Reserve(ctx, c.listedBytes)
	if err != nil {
		return api.Verification{}, err
	}
	defer release()
	sources := func(files []File) verify.Files {
		return func(use func(view.Source)) error {
			return gate.each(ctx, files, func(f *File, raw []byte, corrupt error) error {
				use(f.source(raw, corrupt))
				return nil
			})
		}
	}
	dataOf := func(session string) verify.Files { return sources(data[session]) }
	report, err := verify.Conversation(ctx, sources(rounds), dataOf, expiries, gate.settings.RebuildBytes)
	return report, c.explain(ctx, err)
}
