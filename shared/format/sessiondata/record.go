package sessiondata

import "parley/shared/format/strictjson"

// The flags that change what a reader does. The set of flags is open.
const (
	FlagSystemPrompt = "system_prompt"
	FlagToolSchemas  = "tool_schemas"
	FlagSynthetic    = "synthetic"
)

// A Record is one line of a file. Its fields are slices of that line, decoded
// on request: r.ID.Text(), r.Ord.Int(). An absent field is nil.
type Record struct {
	// Row counts from 1, the line after the header.
	Row int64
	// Line is the stored line without its LF.
	Line []byte

	Ord, Off, Bytes strictjson.Value // ints

	SHA, ID, Parent, Call, Run, Continues strictjson.Value // strings
	Tool, Child, Batch, Label, StartedBy  strictjson.Value
	From, Time, Trigger, Model            strictjson.Value

	Flags   strictjson.Value // a list of strings, or of nulls that read as ""
	Usage   strictjson.Value // an object; see Tokens
	Dropped strictjson.Value // a list

	// PartCount is how many parts Parts yields. It can be half the line's length.
	PartCount  int
	parts      strictjson.Value
	firstParts []Part
}

// HasFlag reports whether the record carries the flag.
func (r *Record) HasFlag(flag string) bool {
	for v := range r.Flags.Elements() {
		if v.Is(flag) {
			return true
		}
	}
	return false
}

// At returns the record's time.
func (r *Record) At() Time {
	var buf [40]byte
	return ParseTime(r.Time.AppendText(buf[:0]))
}

// Tokens is what a model call used. It marshals as a record's usage.
type Tokens struct {
	In         int64 `json:"in,omitempty"`
	Out        int64 `json:"out,omitempty"`
	CacheRead  int64 `json:"cache_read,omitempty"`
	CacheWrite int64 `json:"cache_write,omitempty"`
}

// Tokens returns the record's usage, and whether it has any.
func (r *Record) Tokens() (t Tokens, ok bool) {
	for key, v := range r.Usage.Members() {
		switch string(key) {
		case "in":
			t.In = v.Int()
		case "out":
			t.Out = v.Int()
		case "cache_read":
			t.CacheRead = v.Int()
		case "cache_write":
			t.CacheWrite = v.Int()
		}
	}
	return t, r.Usage.Kind() == strictjson.Object
}

// field returns where a scalar field is kept, or nil for an unlisted key.
func (r *Record) field(key []byte) *strictjson.Value {
	switch string(key) {
	case "ord":
		return &r.Ord
	case "off":
		return &r.Off
	case "sha":
		return &r.SHA
	case "bytes":
		return &r.Bytes
	case "id":
		return &r.ID
	case "parent":
		return &r.Parent
	case "call":
		return &r.Call
	case "run":
		return &r.Run
	case "continues":
		return &r.Continues
	case "tool":
		return &r.Tool
	case "child":
		return &r.Child
	case "batch":
		return &r.Batch
	case "label":
		return &r.Label
	case "started_by":
		return &r.StartedBy
	case "from":
		return &r.From
	case "time":
		return &r.Time
	case "trigger":
		return &r.Trigger
	case "usage":
		return &r.Usage
	case "model":
		return &r.Model
	case "dropped":
		return &r.Dropped
	}
	return nil
}

func (r *Record) wellTyped() bool {
	return strictjson.AllFitInt(r.Ord, r.Off, r.Bytes) && r.Ord.Int() >= 0 && r.Off.Int() >= 0 &&
		strictjson.AllFit(strictjson.String, r.SHA, r.ID, r.Parent, r.Call, r.Run, r.Continues, r.Tool,
			r.Child, r.Batch, r.Label, r.StartedBy, r.From, r.Time, r.Trigger, r.Model) &&
		r.Usage.Fits(strictjson.Object) && r.Dropped.Fits(strictjson.List)
}
