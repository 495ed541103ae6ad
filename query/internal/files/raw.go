package files

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"parley/query/internal/access"
	"parley/query/internal/trace"
	"parley/shared/store"
)

// Raw is a choice of a conversation's files, known from metadata alone.
type Raw struct {
	conversation *access.Conversation
	// groups holds the data files of each session, and last the rounds.
	groups [][]access.File
}

// OpenRaw lists the files with the given names, or all of the conversation's if names is nil.
func OpenRaw(ctx context.Context, r *access.Reader, ref access.Ref, names []string, purpose string) (raw *Raw, err error) {
	_, span := trace.Start(ctx, "Read metadata from the store")
	defer func() { span.End(err, "") }()
	raw = new(Raw)
	raw.conversation, err = r.ForFiles(ref).Open(ctx, ref, purpose, func(l *access.Listing) error {
		rounds, err := l.Rounds(ctx)
		if err != nil {
			return err
		}
		if len(rounds) == 0 {
			return ref.NotFound()
		}
		raw.groups, err = choose(ctx, l, names, rounds)
		return err
	})
	return raw, err
}

func choose(ctx context.Context, l *access.Listing, names []string, rounds []access.File) ([][]access.File, error) {
	head := rounds[len(rounds)-1]
	if names == nil {
		files, err := l.DataFiles(ctx, head.Session, access.Seqs{Through: head.ThroughSeq})
		return [][]access.File{files, rounds}, err
	}
	chosen := parseNames(names, head.Session)
	var groups [][]access.File
	for _, session := range chosen.sessions {
		var files []access.File
		for only := range slices.Chunk(chosen.seqs[session], store.MaxTerms) {
			some, err := l.DataFiles(ctx, session, access.Seqs{Only: only})
			if err != nil {
				return nil, err
			}
			files = append(files, some...)
		}
		groups = append(groups, files)
	}
	return append(groups, slices.DeleteFunc(rounds, func(f access.File) bool { return !chosen.rounds[f.Number] })), nil
}

// List returns the files: data files by session and seq, then rounds.
func (r *Raw) List() []access.File {
	return slices.Concat(r.groups...)
}

// Bytes is their total size.
func (r *Raw) Bytes() int64 {
	return access.TotalBytes(r.List())
}

// Read gives the files to emit in the order of List. Under hide it leaves out a
// data file that is past every round.
func (r *Raw) Read(ctx context.Context, emit func(access.Served) error) error {
	_, span := trace.Start(ctx, "Read bodies from the store")
	err := r.conversation.Serve(ctx, r.groups, emit)
	span.End(err, "%d bytes", r.Bytes())
	return err
}

// selection is what a list of file names asks for.
type selection struct {
	// sessions starts with the head's, and goes on in the order first named.
	sessions []string
	// seqs are sorted and distinct.
	seqs   map[string][]int64
	rounds map[int64]bool
}

// Names are not escaped, so a session, a stream or a conversation may hold slashes.
const dataPath = `/(?:(?:streams|runs)/.*/[^/]+|provider_body/provider_body)-[^/-]+-(\d{6,})\.sd$`

var (
	dataName  = regexp.MustCompile(`(?s)^(.+?)` + dataPath)
	dataTail  = regexp.MustCompile(`(?s)^` + dataPath)
	roundName = regexp.MustCompile(`(?s)^_conversations/.+/rounds/r(\d{6,})-[0-9a-fA-F]+\.sf$`)
)

// parseNames ignores a name of no known form.
func parseNames(names []string, headSession string) *selection {
	chosen := &selection{sessions: []string{headSession}, seqs: map[string][]int64{headSession: nil}, rounds: map[int64]bool{}}
	for _, name := range names {
		if m := roundName.FindStringSubmatch(name); m != nil {
			if round, err := strconv.ParseInt(m[1], 10, 64); err == nil {
				chosen.rounds[round] = true
			}
			continue
		}
		session, digits := splitDataName(name, headSession)
		seq, err := strconv.ParseInt(digits, 10, 64)
		if err != nil {
			continue
		}
		if _, known := chosen.seqs[session]; !known {
			chosen.sessions = append(chosen.sessions, session)
		}
		chosen.seqs[session] = append(chosen.seqs[session], seq)
	}
	for session, numbers := range chosen.seqs {
		slices.Sort(numbers)
		chosen.seqs[session] = slices.Compact(numbers)
	}
	return chosen
}

// splitDataName prefers the head's session where a name can be split in two ways.
func splitDataName(name, headSession string) (session, seq string) {
	if tail, ok := strings.CutPrefix(name, headSession); ok {
		if m := dataTail.FindStringSubmatch(tail); m != nil {
			return headSession, m[1]
		}
	}
	if m := dataName.FindStringSubmatch(name); m != nil {
		return m[1], m[2]
	}
	return "", ""
}
