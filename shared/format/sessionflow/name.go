package sessionflow

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"parley/shared/format/strictjson"
)

// Name returns the name that a round is served under, given the keys it is
// stored under and its file digest. It reads only the first and last lines,
// unless the header disagrees with those keys.
func Name(conversation string, number int64, fileDigest string, body []byte) string {
	if h, ok := ReadHeader(body); ok && (h.Conversation != conversation || h.Round != number) {
		checker := reader{round: &Round{}, ids: map[string]string{}, checkOnly: true}
		if r, err := checker.read(body); err == nil {
			return r.Name()
		}
	}
	trimmed := bytes.TrimRight(body, "\n")
	last := strictjson.Parse(trimmed[bytes.LastIndexByte(trimmed, '\n')+1:])
	if digest := last.Get("digest"); last.Get("t").Is("commit") && digest.Kind() == strictjson.String {
		return Path(conversation, number, digest.Text())
	}
	return Path(conversation, number, fileDigest)
}

// Name returns the round's path under a storage root.
func (r *Round) Name() string { return Path(r.Header.Conversation, r.Header.Round, r.Digest) }

// Path returns the path of a round with the given commit digest. Nothing in it
// is escaped, so it is a label and unsafe as a path on disk.
func Path(conversation string, number int64, commitDigest string) string {
	return fmt.Sprintf("_conversations/%s/rounds/r%06d-%s.sf", conversation, number, First12(commitDigest))
}

// First12 shortens a digest to the twelve characters that names and problems show.
func First12(digest string) string { return fmt.Sprintf("%.12s", digest) }

// CommitDigest returns the digest of the frames before a commit frame. Empty
// lines take no part in it.
func CommitDigest(frames []byte) string {
	h := sha256.New()
	for len(frames) > 0 {
		frames = bytes.TrimLeft(frames, "\n")
		end := len(frames)
		if i := bytes.Index(frames, []byte("\n\n")); i >= 0 {
			end = i + 1
		}
		h.Write(frames[:end])
		frames = frames[end:]
	}
	return hex.EncodeToString(h.Sum(nil))
}

// InputDigest chains the file digests of a round's window, in any order, to
// the input digest of the round before, which is "" for round 1.
func InputDigest(previous string, fileDigests []string) string {
	parts := append([]string{previous}, fileDigests...)
	slices.Sort(parts[1:])
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}

// ID joins the non-empty parts of an entity id, escaping each.
func ID(parts ...string) string {
	escaped := make([]string, 0, len(parts))
	for _, part := range parts {
		if part != "" {
			escaped = append(escaped, strings.ReplaceAll(strings.ReplaceAll(part, "%", "%25"), "/", "%2F"))
		}
	}
	return strings.Join(escaped, "/")
}

// Embed spells an id as one part of another. The result is already escaped:
// join it with "/", not with ID.
func Embed(id string) string {
	id = strings.ReplaceAll(id, "%", "%25")
	id = strings.ReplaceAll(id, "_", "%5F")
	return strings.ReplaceAll(id, "/", "_")
}
