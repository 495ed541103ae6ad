package document

import (
	"context"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/view"
	"parley/shared/store"
)

const forSteps = "steps"

// Structure is for a read that takes its text from the records. It gives use the document,
// which use must not keep. It returns the conversation, and the data files of the document's
// session by ascending seq.
func (s *Service) Structure(
	ctx context.Context, r *access.Reader, of api.Selector, use func(*view.Document, []store.Expiry) error,
) (c *access.Conversation, files []access.File, err error) {
	v, err := s.open(ctx, r, access.Ref{Selector: of}, forSteps)
	if err != nil {
		return nil, nil, err
	}
	err = v.use(ctx, access.Structure, func(l lease) error {
		files = v.data[l.session]
		return use(l.document, v.expiries)
	})
	return v.conversation, files, err
}
