package elastic

import (
	"time"

	"parley/shared/store"
)

// A document holds each time twice: as a number, which is exact for any value that
// a sender may state, and as a date for people, if a date field can take it.

func dateOf(t time.Time) string {
	if t = t.UTC(); t.Year() <= 1 || t.Year() > 9999 {
		return ""
	}
	return t.Format("2006-01-02T15:04:05.000Z")
}

func dateOfMillis(ms int64) string {
	if ms == 0 {
		return ""
	}
	return dateOf(time.UnixMilli(ms))
}

func fromMicros(us int64) time.Time {
	return time.UnixMicro(us).UTC()
}

// senderFields has the shape of store.Sender, so that each converts to the other.
type senderFields struct {
	Service  string `json:"service"`
	Instance string `json:"instance"`
}

type arrivedFields struct {
	Arrived   string `json:"arrived,omitempty"`
	ArrivedUS int64  `json:"arrived_us"`
}

func arrivedAt(t time.Time) arrivedFields {
	return arrivedFields{dateOf(t), t.UnixMicro()}
}

type arrivalFields struct {
	FirstArrival   string `json:"first_arrival,omitempty"`
	FirstArrivalUS int64  `json:"first_arrival_us"`
	LastArrival    string `json:"last_arrival,omitempty"`
	LastArrivalUS  int64  `json:"last_arrival_us"`
}

func arrivals(first, last time.Time) arrivalFields {
	return arrivalFields{dateOf(first), first.UnixMicro(), dateOf(last), last.UnixMicro()}
}

type claimedFields struct {
	Claimed   string `json:"claimed,omitempty"`
	ClaimedUS int64  `json:"claimed_us,omitempty"`
}

func claimedAt(t time.Time) claimedFields {
	if t.IsZero() {
		return claimedFields{}
	}
	return claimedFields{dateOf(t), t.UnixMicro()}
}

func (d *claimedFields) claimed() time.Time {
	if d.ClaimedUS == 0 {
		return time.Time{}
	}
	return fromMicros(d.ClaimedUS)
}

// summaryFields has Title even when it is empty, so that one that is not indexed is known to be over-long.
type summaryFields struct {
	Title        string `json:"title"`
	Started      string `json:"started,omitempty"`
	StartedMS    int64  `json:"started_ms,omitempty"`
	Talks        int64  `json:"talks"`
	Steps        int64  `json:"steps"`
	Streams      int64  `json:"streams"`
	Segments     int64  `json:"segments"`
	Unresolved   int64  `json:"unresolved"`
	Changes      *int64 `json:"changes,omitempty"`
	LinesAdded   *int64 `json:"lines_added,omitempty"`
	LinesRemoved *int64 `json:"lines_removed,omitempty"`
	LLMCalls     *int64 `json:"llm_calls,omitempty"`
	Subagents    *int64 `json:"subagents,omitempty"`
	BashRuns     *int64 `json:"bash_runs,omitempty"`
}

func summaryFieldsOf(s *store.Summary) summaryFields {
	return summaryFields{
		Title: s.Title, Started: dateOfMillis(s.From), StartedMS: s.From,
		Talks: s.Talks, Steps: s.Steps, Streams: s.Streams, Segments: s.Segments, Unresolved: s.Unresolved,
		Changes: s.Changes, LinesAdded: s.LinesAdded, LinesRemoved: s.LinesRemoved,
		LLMCalls: s.LLMCalls, Subagents: s.Subagents, BashRuns: s.BashRuns,
	}
}

func (d *summaryFields) summary() store.Summary {
	return store.Summary{
		Title: d.Title, From: d.StartedMS,
		Talks: d.Talks, Steps: d.Steps, Streams: d.Streams, Segments: d.Segments, Unresolved: d.Unresolved,
		Changes: d.Changes, LinesAdded: d.LinesAdded, LinesRemoved: d.LinesRemoved,
		LLMCalls: d.LLMCalls, Subagents: d.Subagents, BashRuns: d.BashRuns,
	}
}

// fileFields is what data files and rounds have in common. Session, Name and Kind
// are written even when empty, so that one without a doc value is known to be over-long.
type fileFields struct {
	senderFields
	Format  store.Format `json:"format"`
	Session string       `json:"session"`
	Digest  string       `json:"digest"`
	Name    string       `json:"name"`
	Kind    string       `json:"kind"`
	Bytes   int64        `json:"bytes"`
	Lines   int64        `json:"lines"`
	Time    string       `json:"time,omitempty"`
	TimeMS  int64        `json:"time_ms"`
	arrivedFields
	Path          string `json:"path,omitempty"`
	FormatVersion string `json:"format_version,omitempty"`
	Stream        string `json:"stream,omitempty"`
	Run           string `json:"run,omitempty"`
	FromTime      string `json:"from_time,omitempty"`
	FromTimeMS    int64  `json:"from_time_ms,omitempty"`
	ThroughTime   string `json:"through_time,omitempty"`
	ThroughTimeMS int64  `json:"through_time_ms,omitempty"`
}

type dataFields struct {
	Seq int64 `json:"seq"`
}

type roundFields struct {
	Conversation string `json:"conversation"`
	Round        int64  `json:"round"`
	// HeadID is the id of the round's head: one field to group rounds by.
	HeadID     string `json:"head_id"`
	ThroughSeq int64  `json:"through_seq"`
	summaryFields
}

// encodeFile returns the document of a file, all but its body.
func encodeFile(f *store.File) []byte {
	common := fileFields{
		senderFields: senderFields(f.Sender), Format: f.Format, Session: f.Session, Digest: f.Digest,
		Name: f.Name, Kind: f.Kind, Bytes: f.Bytes, Lines: f.Lines,
		Time: dateOfMillis(f.Time), TimeMS: f.Time, arrivedFields: arrivedAt(f.Arrived),
		Path: f.Path, FormatVersion: f.FormatVersion, Stream: f.Stream, Run: f.Run,
		FromTime: dateOfMillis(f.FromTime), FromTimeMS: f.FromTime,
		ThroughTime: dateOfMillis(f.ThroughTime), ThroughTimeMS: f.ThroughTime,
	}
	if f.Format == store.SessionData {
		return encode(struct {
			fileFields
			dataFields
		}{common, dataFields{f.Number}})
	}
	return encode(struct {
		fileFields
		roundFields
	}{common, roundFields{
		Conversation: f.Conversation, Round: f.Number, HeadID: headID(store.HeadKey{Sender: f.Sender, Conversation: f.Conversation}),
		ThroughSeq: f.ThroughSeq, summaryFields: summaryFieldsOf(&f.Summary),
	}})
}

// fileDoc reads the document of either format.
type fileDoc struct {
	fileFields
	dataFields
	roundFields
}

func (d *fileDoc) file() store.File {
	f := store.File{
		Sender: store.Sender(d.senderFields), Format: d.Format, Session: d.Session, Conversation: d.Conversation,
		Number: d.Seq, Digest: d.Digest, Name: d.Name, Bytes: d.Bytes, Lines: d.Lines,
		Time: d.TimeMS, Arrived: fromMicros(d.ArrivedUS), ThroughSeq: d.ThroughSeq, Summary: d.summary(),
		Path: d.Path, FormatVersion: d.FormatVersion, Kind: d.Kind, Stream: d.Stream, Run: d.Run,
		FromTime: d.FromTimeMS, ThroughTime: d.ThroughTimeMS,
	}
	if d.Format == store.SessionFlow {
		f.Number = d.Round
	}
	return f
}
