// Package document builds a conversation's asz.view document, caches it, and writes it
// whole or in parts.
package document

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"parley/query/internal/access"
	"parley/query/internal/cache"
	"parley/query/internal/view"
	"parley/shared/store"
)

// View is one state of a conversation, known from the store's metadata alone.
// No body is read until its document is written.
type View struct {
	// Version is equal for two views exactly when they have the same files and the same
	// revision of the format, whichever process is asked.
	Version string

	service      *Service
	conversation *access.Conversation
	rounds       []access.File
	// data holds the data files of every session that a round names. Which
	// of them the document uses is known only after the fold.
	data map[string][]access.File
	// expiries are read only for an outline and for steps. No document depends on them.
	expiries []store.Expiry

	// cache is the partition of the reader's policy, and slot the conversation's key in it.
	cache *cache.Cache
	slot  string

	damaged bool
}

// Damaged reports whether the document that is being written lacks a corrupt file. Version
// does not stand for such a document, since a repair leaves it as it is.
func (v *View) Damaged() bool {
	return v.damaged
}

// Open finds a conversation and lists the files of its document.
func (s *Service) Open(ctx context.Context, r *access.Reader, ref access.Ref) (*View, error) {
	return s.open(ctx, r, ref, "view")
}

func (s *Service) open(ctx context.Context, r *access.Reader, ref access.Ref, purpose string) (*View, error) {
	end := s.begin(ctx, stageMetadata)
	v := &View{service: s, data: map[string][]access.File{}, cache: r.Cache()}
	c, err := r.Open(ctx, ref, purpose, func(l *access.Listing) (err error) {
		if err = v.list(ctx, l, ref); err == nil && (purpose == forOutline || purpose == forSteps) {
			v.expiries, err = l.Expiries(ctx, v.rounds, v.data)
		}
		return err
	})
	if err != nil {
		end(err, "")
		return nil, err
	}
	v.conversation = c
	v.Version = v.version(ref)
	// A request that names the only instance shares its slot with one that names none.
	v.slot = fmt.Sprintf("document %q %q %q", ref.Service, c.Instances(), ref.Conversation)
	end(nil, "%d rounds, %d bytes with their data files", len(v.rounds), v.Bytes())
	return v, nil
}

func (v *View) list(ctx context.Context, l *access.Listing, ref access.Ref) (err error) {
	l.Remember()
	v.rounds, err = l.Rounds(ctx)
	if err != nil {
		return err
	}
	if len(v.rounds) == 0 {
		return ref.NotFound()
	}
	var through int64
	for i := range v.rounds {
		through = max(through, v.rounds[i].ThroughSeq)
		v.data[v.rounds[i].Session] = nil
	}
	for session := range v.data {
		v.data[session], err = l.DataFiles(ctx, session, access.Seqs{Through: through})
		if err != nil {
			return err
		}
	}
	return nil
}

// version covers every file, so a late file, a new round or a removal changes it on every
// replica at once. It covers each file's sender too: if two senders shared one build, the
// removal of one's files would fail it for both.
func (v *View) version(ref access.Ref) string {
	h := sha256.New()
	add := func(owner string, files []access.File) {
		fmt.Fprintf(h, "%q %d\n", owner, len(files))
		for i := range files {
			fmt.Fprintf(h, "%d %s %q\n", files[i].Number, files[i].Digest, files[i].Instance)
		}
	}
	fmt.Fprintf(h, "%q %q\n", view.Revision, ref.Service)
	add(ref.Conversation, v.rounds)
	for _, session := range slices.Sorted(maps.Keys(v.data)) {
		add(session, v.data[session])
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// Bytes is the size of the files behind the view.
func (v *View) Bytes() int64 {
	return v.conversation.Bytes()
}
