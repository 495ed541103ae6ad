package wire

import (
	"cmp"
	"fmt"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/store"
)

// Source is a file to send.
type Source struct {
	Format store.Format
	Body   []byte
	// Path is its place under the storage root. Empty means its served name.
	Path string
	// Owner and Number are its session and seq, or its conversation and round.
	// They are used only if the file's header is damaged and lacks them.
	Owner  string
	Number int64
	// Opaque, if set, takes the place of Format and Number. Path and Owner are then required.
	Opaque *Opaque
}

// Outgoing is a file with the attributes that the Sessionizer would give it.
type Outgoing struct {
	Source
	Digest string
	// Latest is the time of a data file's latest record, or a round's
	// session_through_time. It is zero if there is none.
	Latest time.Time
	// Fallback is the record's timestamp if Latest is zero. It starts as a data file's "at".
	// The Sessionizer prefers the greatest Latest of the session's data files,
	// which only the caller knows. Zero means the time of sending.
	Fallback time.Time

	details pcommon.Map
}

// Describe reads a file's attributes out of it. It fails only if neither the
// header nor the source gives the file's keys.
func Describe(s Source) (*Outgoing, error) {
	o := &Outgoing{Source: s, Digest: sessiondata.Digest(s.Body), details: pcommon.NewMap()}
	switch {
	case s.Opaque != nil:
		o.describeOpaque()
	case s.Format == store.SessionData:
		o.describeData()
	case s.Format == store.SessionFlow:
		o.describeRound()
	default:
		return nil, fmt.Errorf("describe %s: unknown format %q", s.Path, s.Format)
	}
	if o.Owner == "" {
		return nil, fmt.Errorf("describe %s: its first line does not say which session or conversation it belongs to", o.Path)
	}
	return o, nil
}

func (o *Outgoing) describeData() {
	o.put(attrFormatVersion, sessiondata.Schema)
	if r, err := sessiondata.NewReader(o.Body); err == nil {
		h := &r.Header
		o.takeKeys(h.Session, h.Seq)
		o.put(attrKind, h.Kind)
		o.put(attrStream, h.Stream)
		o.put(attrRun, h.Batch)
		o.Fallback = instant(h.At)
		if first, last := recordTimes(r); first.Valid() {
			o.Latest = last.UTC()
			o.put(attrFromTime, first.UTC().Format(time.RFC3339Nano))
			o.put(attrThroughTime, last.UTC().Format(time.RFC3339Nano))
		}
	}
	o.Path = cmp.Or(o.Path, sessiondata.Name(o.Owner, o.Number, o.Body))
}

func recordTimes(r *sessiondata.Reader) (first, last sessiondata.Time) {
	for record := range r.Records() {
		at := record.At()
		if at.Compare(first) < 0 {
			first = at
		}
		if at.Valid() && (!last.Valid() || at.Compare(last) > 0) {
			last = at
		}
	}
	return first, last
}

func (o *Outgoing) describeRound() {
	h, _ := sessionflow.ReadHeader(o.Body)
	o.takeKeys(h.Conversation, h.Round)
	o.Path = cmp.Or(o.Path, sessionflow.Name(o.Owner, o.Number, o.Digest, o.Body))
	o.Latest = instant(h.SessionThroughTime)
	o.put(attrFormatVersion, sessionflow.Schema)
	o.put(attrKind, kindRound)
	o.put(attrSession, cmp.Or(h.Session, o.Owner))
	o.put(attrFromTime, h.FromTime)
	o.put(attrThroughTime, h.ThroughTime)
	if h.SessionFromTime != "" && h.SessionThroughTime != "" {
		o.put(attrSessionFromTime, h.SessionFromTime)
		o.put(attrSessionThroughTime, h.SessionThroughTime)
	}
	o.put(attrTitle, h.Title)
	for _, c := range []struct {
		key   string
		count *int64
	}{
		{attrTalks, &h.Talks}, {attrSteps, &h.Steps}, {attrStreams, &h.Streams}, {attrSegments, &h.Segments},
		{attrUnresolved, &h.Unresolved}, {attrChanges, h.Changes}, {attrLinesAdded, h.LinesAdded},
		{attrLinesRemoved, h.LinesRemoved}, {attrLLMCalls, h.LLMCalls}, {attrSubagents, h.Subagents}, {attrBashRuns, h.BashRuns},
	} {
		if c.count != nil {
			o.details.PutInt(c.key, *c.count)
		}
	}
}

func (o *Outgoing) takeKeys(owner string, number int64) {
	o.Owner = cmp.Or(owner, o.Owner)
	if number > 0 {
		o.Number = number
	}
}

func (o *Outgoing) put(key, value string) {
	if value != "" {
		o.details.PutStr(key, value)
	}
}

func instant(text string) time.Time {
	if t := sessiondata.ParseTime(text); t.Valid() {
		return t.UTC()
	}
	return time.Time{}
}

// Batch builds one request.
type Batch struct {
	// Logs is the request so far.
	Logs plog.Logs

	sdkName, sdkVersion string
	records             map[store.Sender]plog.LogRecordSlice
}

// NewBatch starts an empty request from the named program.
func NewBatch(sdkName, sdkVersion string) *Batch {
	return &Batch{plog.NewLogs(), sdkName, sdkVersion, map[store.Sender]plog.LogRecordSlice{}}
}

// Add appends a copy of the file under the sender's resource, and returns its record.
func (b *Batch) Add(sender store.Sender, o *Outgoing) plog.LogRecord {
	record := b.recordsOf(sender).AppendEmpty()
	if utf8.Valid(o.Body) {
		record.Body().SetStr(string(o.Body))
	} else {
		record.Body().SetEmptyBytes().FromRaw(o.Body)
	}
	now := time.Now()
	record.SetObservedTimestamp(pcommon.NewTimestampFromTime(now))
	if stamp := cmp.Or(o.Latest, o.Fallback, now); stamp.Unix() >= 0 {
		record.SetTimestamp(pcommon.NewTimestampFromTime(stamp))
	}
	record.SetSeverityNumber(plog.SeverityNumberInfo)
	record.SetSeverityText("INFO")

	attrs := record.Attributes()
	o.details.CopyTo(attrs)
	attrs.PutStr(attrFormat, string(o.Format))
	attrs.PutStr(attrFile, o.Path)
	attrs.PutStr(attrDigest, o.Digest)
	attrs.PutInt(attrLines, int64(sessiondata.Lines(o.Body)))
	if o.Opaque != nil {
		attrs.PutStr(attrSession, o.Owner)
		return record
	}
	ownerKey, numberKey := keyAttributes(o.Format)
	attrs.PutStr(ownerKey, o.Owner)
	attrs.PutInt(numberKey, o.Number)
	return record
}

func (b *Batch) recordsOf(sender store.Sender) plog.LogRecordSlice {
	if records, ok := b.records[sender]; ok {
		return records
	}
	resource := b.Logs.ResourceLogs().AppendEmpty()
	attrs := resource.Resource().Attributes()
	attrs.PutStr(attrService, sender.Service)
	attrs.PutStr(attrInstance, sender.Instance)
	attrs.PutStr(attrLayer, Layer)
	attrs.PutStr(attrSDKName, b.sdkName)
	attrs.PutStr(attrSDKVersion, b.sdkVersion)
	attrs.PutStr(attrSDKLanguage, "go")
	scope := resource.ScopeLogs().AppendEmpty()
	scope.Scope().SetName(b.sdkName)
	scope.Scope().SetVersion(b.sdkVersion)
	b.records[sender] = scope.LogRecords()
	return scope.LogRecords()
}
