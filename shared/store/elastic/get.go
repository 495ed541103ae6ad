package elastic

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// ref is the address of a document, as mget and bulk take it.
type ref struct {
	Index   string `json:"_index"`
	ID      string `json:"_id"`
	Routing string `json:"routing,omitempty"`
}

// hashID makes an id of fixed length from names of any length and content.
func hashID(parts ...string) string {
	var key []byte
	for _, part := range parts {
		key = append(binary.BigEndian.AppendUint64(key, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:])
}

// fetched is one document of an mget.
type fetched[D any] struct {
	revision
	Index  string `json:"_index"`
	Found  *bool  `json:"found"`
	Source D      `json:"_source"`
	Error  *cause `json:"error"`
}

func (g *fetched[D]) found() bool {
	return g.Found != nil && *g.Found
}

func (g *fetched[D]) err() error {
	switch {
	case g.Error == nil && g.Found == nil:
		return fmt.Errorf("%w: a document is neither found nor absent", errPartial)
	case g.Error == nil:
		return nil
	}
	// An item of an mget has no status of its own.
	status := http.StatusServiceUnavailable
	switch g.Error.Type {
	case "index_not_found_exception":
		status = http.StatusNotFound
	case "index_closed_exception", "illegal_argument_exception":
		status = http.StatusBadRequest
	case "security_exception":
		status = http.StatusForbidden
	}
	return &refusal{status, *g.Error}
}

// get reads documents as they are now, refreshed or not, without their bodies.
func get[D any](ctx context.Context, s *Store, refs []ref) ([]fetched[D], error) {
	return getExcept[D](ctx, s, refs, []string{"body"})
}

// getExcept is get without those fields.
func getExcept[D any](ctx context.Context, s *Store, refs []ref, excluded []string) ([]fetched[D], error) {
	all := make([]fetched[D], 0, len(refs))
	for page := range slices.Chunk(refs, pageHits) {
		once := func() error {
			docs, err := getOnce[D](ctx, s.read, page, excluded...)
			if err != nil {
				return err
			}
			for i := range docs {
				if err := docs[i].err(); err != nil {
					return err
				}
			}
			all = append(all, docs...)
			return nil
		}
		if err := s.observe(ctx, "read", page[0].Index, func() error { return retry(ctx, readPatience, once) }); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// getOnce leaves the errors of single documents to its caller.
func getOnce[D any](ctx context.Context, do func(context.Context, esapi.Request, any) error, refs []ref, excluded ...string) ([]fetched[D], error) {
	var answer struct {
		Docs []fetched[D] `json:"docs"`
	}
	if err := do(ctx, esapi.MgetRequest{Body: jsonBody(object{"docs": refs}), SourceExcludes: excluded}, &answer); err != nil {
		return nil, err
	}
	if len(answer.Docs) != len(refs) {
		return nil, fmt.Errorf("%w: %d of %d documents", errPartial, len(answer.Docs), len(refs))
	}
	return answer.Docs, nil
}

func refsOf[K any](keys []K, refOf func(K) ref) []ref {
	refs := make([]ref, len(keys))
	for i, key := range keys {
		refs[i] = refOf(key)
	}
	return refs
}
