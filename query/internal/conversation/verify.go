package conversation

import (
	"context"
	"fmt"
	"math"

	"parley/query/api"
	"parley/query/internal/verify"
	"parley/query/internal/view"
	"parley/shared/auth"
)

// Verify checks a conversation as the store holds it now, so it uses no cache. A
// report quotes nothing that hide could withhold.
func (s *Service) Verify(ctx context.Context, grant *auth.Grant, ref Ref) (api.Verification, error) {
	c, err := s.locate(ctx, grant, ref)
	if err != nil {
		return api.Verification{}, err
	}
	rounds, err := s.rounds(ctx, c, 1)
	if err != nil {
		return api.Verification{}, err
	}
	need, data := totalBytes(rounds), map[string][]File{}
	for _, session := range c.sessions() {
		if data[session], err = s.dataFiles(ctx, c, session, seqs{through: math.MaxInt64}); err != nil {
			return api.Verification{}, err
		}
		need += totalBytes(data[session])
	}
	if err := s.confirm(ctx, c); err != nil {
		return api.Verification{}, err
	}
	if len(rounds) == 0 {
		return api.Verification{Problems: []string{fmt.Sprintf("the list shows round %d, and no round is stored", c.head)}, ProblemCount: 1}, nil
	}
	s.audit(grant, ref, "verification").Int64("round", c.head).Msg("read")

	release, err := s.memory.Take(ctx, need)
	if err != nil {
		return api.Verification{}, err
	}
	defer release()
	sources := func(files []File) verify.Files {
		return func(use func(view.Source, error)) error {
			return s.eachOrCorrupt(ctx, files, func(f *File, raw []byte, corrupt error) error {
				use(view.Source{Owner: f.Owner(), Number: f.Number, Digest: f.Digest, Body: raw}, corrupt)
				return nil
			})
		}
	}
	report, err := verify.Conversation(ctx, sources(rounds), func(session string) verify.Files { return sources(data[session]) }, s.settings.Window.Bytes)
	return report, s.explain(ctx, c, err)
}
