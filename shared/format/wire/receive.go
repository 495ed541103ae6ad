package wire

import (
	"cmp"
	"fmt"
	"time"
	"unsafe"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"parley/shared/config"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/store"
)

// The reasons for which a record is rejected.
const (
	ReasonLayer      = "layer"
	ReasonAttributes = "attributes"
	ReasonSize       = "size"
	ReasonDigest     = "digest"
	ReasonLines      = "lines"
	// ReasonDeleted depends on the store, so intake gives it and Verify does not.
	ReasonDeleted = "deleted"
)

// maxNameBytes leaves room for a served name that joins several keys of the greatest length.
const maxNameBytes = 4 * store.MaxKeyBytes

// Origin is what a resource says of its records, unchecked.
type Origin struct {
	store.Sender
	SDKVersion string

	layer string
}

// Incoming is a received record.
type Incoming struct {
	*Origin

	record plog.LogRecord
}

// Fault is why a record is rejected.
type Fault struct {
	Reason string
	// Detail is a sentence for a person.
	Detail string
}

// Receive lists a request's records in order. They alias the request, which must not change.
func Receive(logs plog.Logs) []Incoming {
	records := make([]Incoming, 0, logs.LogRecordCount())
	for _, resource := range logs.ResourceLogs().All() {
		a := attributes{resource.Resource().Attributes()}
		origin := &Origin{
			Sender:     store.Sender{Service: a.raw(attrService), Instance: cmp.Or(a.raw(attrInstance), a.raw(attrLegacyInstance), "unknown")},
			SDKVersion: a.text(attrSDKVersion),
			layer:      a.raw(attrLayer),
		}
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				records = append(records, Incoming{origin, record})
			}
		}
	}
	return records
}

// Verify checks the record against its own attributes, and returns the file and
// its bytes, which must not be changed. Damage inside a file is no fault: it is
// stored, and reported when the conversation is read.
func (in Incoming) Verify(maxFileBytes config.Size, arrived time.Time) (store.File, []byte, *Fault) {
	f, err := in.required()
	// A later format, or a later version with other keys, needs only a session and a digest.
	opaque := err != nil && in.isLater()
	if opaque {
		f, err = in.requiredOfAny()
		err = cmp.Or(err, checkKey(attrSession, f.Session))
	}
	if err != nil {
		return fault(ReasonAttributes, "%v", err)
	}
	if in.layer != Layer {
		return fault(ReasonLayer, "%s is %.80q, not %s, so this is no conversation file", attrLayer, in.layer, Layer)
	}
	body := in.body()
	f.Bytes = int64(len(body))
	if f.Bytes > int64(maxFileBytes) {
		return fault(ReasonSize, "the file is %d bytes; maxFileBytes is %s (%d)", f.Bytes, maxFileBytes, int64(maxFileBytes))
	}
	if digest := sessiondata.Digest(body); digest != f.Digest {
		return fault(ReasonDigest, "the body's SHA-256 is %s, but %s is %.80q", digest, attrDigest, f.Digest)
	}
	f.Arrived = arrived
	if opaque {
		in.describeOpaque(&f, body)
		return f, body, nil
	}
	if lines := int64(sessiondata.Lines(body)); lines != f.Lines {
		return fault(ReasonLines, "the body has %d lines, but %s is %d", lines, attrLines, f.Lines)
	}
	in.describe(&f, body)
	return f, body, nil
}

func fault(reason, format string, args ...any) (store.File, []byte, *Fault) {
	return store.File{}, nil, &Fault{reason, fmt.Sprintf(format, args...)}
}

func (in Incoming) attributes() attributes { return attributes{in.record.Attributes()} }

// body does not copy a string body, since hashing and compressing only read it.
func (in Incoming) body() []byte {
	v := in.record.Body()
	if v.Type() == pcommon.ValueTypeBytes {
		return v.Bytes().AsRaw()
	}
	return unsafe.Slice(unsafe.StringData(v.Str()), len(v.Str()))
}

// requiredOfAny reads the attributes that a file of any format must have, and its session.
func (in Incoming) requiredOfAny() (store.File, error) {
	a := in.attributes()
	f := store.File{Sender: in.Sender, Format: store.Format(a.raw(attrFormat)), Session: a.raw(attrSession), Digest: a.raw(attrDigest)}
	return f, cmp.Or(checkKey(attrService, f.Service), checkKey(attrInstance, f.Instance), checkKey(attrFormat, string(f.Format)), checkKey(attrDigest, f.Digest))
}

// required reads the attributes that a data file or a round must have.
func (in Incoming) required() (store.File, error) {
	a := in.attributes()
	f, err := in.requiredOfAny()
	if err != nil {
		return f, err
	}
	switch f.Format {
	case store.SessionData:
	case store.SessionFlow:
		f.Session, f.Conversation = "", a.raw(attrConversation)
	default:
		return f, fmt.Errorf("%s is %.80q, not sd or sf", attrFormat, f.Format)
	}
	ownerKey, numberKey := keyAttributes(f.Format)
	if err := checkKey(ownerKey, f.Owner()); err != nil {
		return f, err
	}
	const notNumber = "%s is missing, negative or not a whole number"
	number, lines := a.count(numberKey), a.count(attrLines)
	switch {
	case number == nil:
		return f, fmt.Errorf(notNumber, numberKey)
	case lines == nil:
		return f, fmt.Errorf(notNumber, attrLines)
	}
	f.Number, f.Lines = *number, *lines
	return f, nil
}

// describe fills in the rest, from the attributes and the file's first line.
func (in Incoming) describe(f *store.File, body []byte) {
	a := in.attributes()
	f.Path = a.text(attrFile)
	f.FormatVersion = a.text(attrFormatVersion)
	f.Kind = a.text(attrKind)
	f.Stream = a.text(attrStream)
	f.Run = a.text(attrRun)
	f.FromTime = a.millis(attrFromTime)
	f.ThroughTime = a.millis(attrThroughTime)
	if f.Format == store.SessionData {
		h, _ := sessiondata.ReadHeader(body)
		f.Kind = cmp.Or(Clip(h.Kind, store.MaxKeyBytes), f.Kind)
		f.Name = sessiondata.Name(f.Session, f.Number, body)
		f.Time = f.ThroughTime
	} else {
		h, _ := sessionflow.ReadHeader(body)
		if session := cmp.Or(h.Session, a.raw(attrSession)); checkKey(attrSession, session) == nil {
			f.Session = session
		}
		f.Kind = cmp.Or(f.Kind, kindRound)
		f.Name = sessionflow.Name(f.Conversation, f.Number, f.Digest, body)
		f.Time = a.millis(attrSessionThroughTime)
		f.ThroughSeq = h.ThroughSeq
		f.Summary = summary(a)
	}
	f.Name = Clip(f.Name, maxNameBytes)
	f.Time = cmp.Or(f.Time, int64(in.record.Timestamp()/1e6), f.Arrived.UnixMilli())
}

func summary(a attributes) store.Summary {
	return store.Summary{
		Title:        Clip(a.raw(attrTitle), store.MaxTitleBytes),
		From:         a.millis(attrSessionFromTime),
		Talks:        a.countOrZero(attrTalks),
		Steps:        a.countOrZero(attrSteps),
		Streams:      a.countOrZero(attrStreams),
		Segments:     a.countOrZero(attrSegments),
		Unresolved:   a.countOrZero(attrUnresolved),
		Changes:      a.count(attrChanges),
		LinesAdded:   a.count(attrLinesAdded),
		LinesRemoved: a.count(attrLinesRemoved),
		LLMCalls:     a.count(attrLLMCalls),
		Subagents:    a.count(attrSubagents),
		BashRuns:     a.count(attrBashRuns),
	}
}

// Rejection is what the store keeps of a record refused for the fault. A record
// without asz.file is named by as much of its key as it has.
func (in Incoming) Rejection(f Fault, arrived time.Time) store.Rejection {
	a := in.attributes()
	r := store.Rejection{
		Sender:       store.Sender{Service: Clip(in.Service, store.MaxKeyBytes), Instance: Clip(in.Instance, store.MaxKeyBytes)},
		File:         a.text(attrFile),
		Session:      a.text(attrSession),
		Conversation: a.text(attrConversation),
		Digest:       a.text(attrDigest),
		Bytes:        int64(len(in.body())),
		Reason:       f.Reason,
		Detail:       Clip(f.Detail, store.MaxKeyBytes),
		Arrived:      arrived,
	}
	key := store.File{Format: store.Format(a.raw(attrFormat)), Session: r.Session, Conversation: r.Conversation}
	if r.File == "" && key.Owner() != "" {
		_, numberKey := keyAttributes(key.Format)
		key.Number = a.countOrZero(numberKey)
		r.File = Clip(key.Label(), store.MaxKeyBytes)
	}
	return r
}
