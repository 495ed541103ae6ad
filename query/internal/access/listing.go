package access

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"parley/query/internal/view"
	"parley/shared/store"
)

// File is the copy of a seq or a round that reads use: the first to arrive.
type File struct {
	store.File
	// Others holds the digests of the other copies.
	Others []string
}

// TotalBytes is the size of the files.
func TotalBytes(files []File) (total int64) {
	for i := range files {
		total += files[i].Bytes
	}
	return total
}

// firstCopies keeps one copy of each number, from files in the store's order.
func firstCopies(files []store.File) []File {
	first := make([]File, 0, len(files))
	for _, f := range files {
		if len(first) == 0 || first[len(first)-1].Number != f.Number {
			first = append(first, File{File: f})
			continue
		}
		// Two instances may hold the same bytes, which are one copy.
		if last := &first[len(first)-1]; f.Digest != last.Digest && !slices.Contains(last.Others, f.Digest) {
			last.Others = append(last.Others, f.Digest)
		}
	}
	return first
}

// Listing lists a conversation's files, by ascending number. It is valid only during Open.
type Listing struct {
	c *Conversation
}

// HeadRound is the conversation's highest round number.
func (l *Listing) HeadRound() int64 {
	return l.c.round
}

// Sessions returns every session that the conversation's rounds name, sorted.
func (l *Listing) Sessions() []string {
	return l.c.sessions()
}

// Session returns asked or, if that is empty, the session that the document is built
// from: that of the first readable round. It is empty if there is none.
func (l *Listing) Session(ctx context.Context, asked string) (string, error) {
	if asked != "" {
		return asked, nil
	}
	if named := l.Sessions(); len(named) == 1 {
		return named[0], nil
	}
	rounds, err := l.c.rounds(ctx, 1)
	if err != nil {
		return "", err
	}
	first, err := l.c.firstReadable(ctx, rounds)
	if first == nil {
		return "", err
	}
	return first.Session, nil
}

// Rounds lists the rounds up to the head.
func (l *Listing) Rounds(ctx context.Context) ([]File, error) {
	files, err := l.c.rounds(ctx, 1)
	l.count(files)
	return files, err
}

func (l *Listing) count(files []File) {
	l.c.listedBytes += TotalBytes(files)
	l.c.listedFiles += len(files)
}

// Expiries returns what retention removed of the conversation, if the listed rounds lack
// their beginning, and of each session whose listed files do.
func (l *Listing) Expiries(ctx context.Context, rounds []File, data map[string][]File) ([]store.Expiry, error) {
	var keys []store.ExpiryKey
	ask := func(format store.Format, owner string, files []File) {
		if owner != "" && (len(files) == 0 || files[0].Number > 1) {
			keys = append(keys, store.ExpiryKey{Service: l.c.ref.Service, Format: format, Owner: owner})
		}
	}
	ask(store.SessionFlow, l.c.ref.Conversation, rounds)
	for _, session := range slices.Sorted(maps.Keys(data)) {
		ask(store.SessionData, session, data[session])
	}
	if len(keys) == 0 {
		return nil, nil
	}
	return l.c.reader.gate.store.GetExpiries(ctx, keys)
}

// Seqs selects data files: those in Only, or all up to Through if Only is nil.
type Seqs struct {
	Through int64
	Only    []int64
}

// DataFiles lists files of a session.
func (l *Listing) DataFiles(ctx context.Context, session string, want Seqs) ([]File, error) {
	files, err := l.c.dataFiles(ctx, session, want)
	l.count(files)
	return files, err
}

func (c *Conversation) rounds(ctx context.Context, from int64) ([]File, error) {
	copies, err := c.roundCopies(ctx, from)
	return firstCopies(copies), err
}

func (c *Conversation) roundCopies(ctx context.Context, from int64) ([]store.File, error) {
	copies, err := c.listFiles(ctx, store.FileQuery{
		Service: c.ref.Service, Instance: c.ref.Instance, Format: store.SessionFlow, Owner: c.ref.Conversation,
		From: max(from, 1), Through: c.round,
	})
	return slices.DeleteFunc(copies, func(f store.File) bool { return c.headOf(f.Instance) == nil }), err
}

func (c *Conversation) dataFiles(ctx context.Context, session string, want Seqs) ([]File, error) {
	if want.Through < 1 && len(want.Only) == 0 || session == "" || !storable(session) {
		return nil, nil
	}
	copies, err := c.dataCopies(ctx, session, want)
	return firstCopies(copies), err
}

func (c *Conversation) dataCopies(ctx context.Context, session string, want Seqs) ([]store.File, error) {
	return c.visibleCopies(ctx, store.FileQuery{
		Service: c.ref.Service, Instance: c.ref.Instance, Format: store.SessionData, Owner: session,
		From: 1, Through: want.Through, Numbers: want.Only,
	})
}

// visibleCopies lists files of a session, but for those of a sender whose part is being removed.
func (c *Conversation) visibleCopies(ctx context.Context, q store.FileQuery) ([]store.File, error) {
	session := q.Owner
	copies, err := c.listFiles(ctx, q)
	if err != nil {
		return nil, err
	}
	// confirm notices the removal of a session that one of the conversation's own heads
	// names. For any other sender, the session's own mark must be read.
	var unnamed []store.SessionKey
	for i := range copies {
		key := store.SessionKey{Sender: copies[i].Sender, Session: session}
		if !c.owners.NamedBySender(key) && !slices.Contains(unnamed, key) {
			unnamed = append(unnamed, key)
		}
	}
	if len(unnamed) == 0 {
		return copies, nil
	}
	sessions, err := c.reader.gate.store.GetSessions(ctx, unnamed)
	if err != nil {
		return nil, fmt.Errorf("read session %s: %w", session, err)
	}
	for _, s := range sessions {
		if s.Version == "" || !s.Removal.Intact() {
			copies = slices.DeleteFunc(copies, func(f store.File) bool { return f.Instance == s.Instance })
		} else {
			c.borrowed[s.SessionKey] = true
		}
	}
	return copies, nil
}

// firstReadable reads rounds one at a time until one is readable. It returns nil if none is.
func (c *Conversation) firstReadable(ctx context.Context, rounds []File) (found *File, err error) {
	for i := 0; i < len(rounds) && found == nil; i++ {
		release, err := c.admit(ctx, firstGuess(2*rounds[i].Bytes, 1), c.reader.gate.reserveBrief, func(b *view.Builder) error {
			return c.reader.gate.each(ctx, rounds[i:i+1], func(f *File, raw []byte, corrupt error) error {
				if b.ReadRound(f.source(raw, corrupt)).Readable() {
					found = f
				}
				return b.Err()
			})
		})
		if err != nil {
			return nil, err
		}
		release()
	}
	return found, nil
}
