package api

import "strings"

// Dimension is something to group usage by.
type Dimension string

// The dimensions.
const (
	ByConversation Dimension = "conversation"
	ByService      Dimension = "service"
	ByInstance     Dimension = "instance"
	ByModel        Dimension = "model"
	ByDay          Dimension = "day"
)

// Dimensions lists them all.
func Dimensions() []Dimension {
	return []Dimension{ByConversation, ByService, ByInstance, ByModel, ByDay}
}

// UsageReport is the groups that have calls, sorted by key.
type UsageReport struct {
	// Behind is true if selected files are stored but not yet indexed.
	Behind bool `json:"behind"`
	// Problems names the files whose calls are not counted, up to MaxProblems.
	Problems []string   `json:"problems,omitempty"`
	Rows     []UsageRow `json:"rows"`
	Total    Bill       `json:"total"`
	// Hint says which name of an empty answer matches nothing, and which is near.
	Hint string `json:"hint,omitempty"`
}

// Bill is the tokens of some calls, and their estimated cost.
type Bill struct {
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
	// Calls counts the calls whose usage is known, and Unknown the others.
	Calls int64 `json:"calls"`
	// Cost is nil when nothing has a price.
	Cost    *float64 `json:"cost"`
	In      int64    `json:"in"`
	Out     int64    `json:"out"`
	Unknown int64    `json:"unknown"`
	// Unpriced names the models with tokens that the cost leaves out.
	Unpriced []string `json:"unpriced"`
}

// UsageRow is a Bill, its key, and a field for each dimension that it is grouped by.
// The keys are sent in alphabetical order, which an embedded Bill would break.
type UsageRow struct {
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
	Calls      int64 `json:"calls"`
	// Conversation points to nil for the sessions that no round names.
	Conversation **string `json:"conversation,omitempty"`
	Cost         *float64 `json:"cost"`
	Day          *string  `json:"day,omitempty"`
	In           int64    `json:"in"`
	Instance     *string  `json:"instance,omitempty"`
	Key          *string  `json:"key"`
	Model        *string  `json:"model,omitempty"`
	Out          int64    `json:"out"`
	Service      *string  `json:"service,omitempty"`
	Unknown      int64    `json:"unknown"`
	Unpriced     []string `json:"unpriced"`
}

// NewUsageRow returns the row of a group that has one value for each dimension in by.
func NewUsageRow(by []Dimension, values []string, b Bill) UsageRow {
	row := UsageRow{
		Key: new(strings.Join(values, " / ")), Calls: b.Calls, Unknown: b.Unknown, Cost: b.Cost, Unpriced: b.Unpriced,
		In: b.In, Out: b.Out, CacheRead: b.CacheRead, CacheWrite: b.CacheWrite,
	}
	for i, dimension := range by {
		if dimension == ByConversation {
			row.Conversation = new(Nullable(values[i]))
		} else {
			*row.field(dimension) = &values[i]
		}
	}
	if len(by) == 1 {
		row.Key = *row.field(by[0])
	}
	return row
}

// field returns where the row keeps its value in a dimension, or nil.
func (r *UsageRow) field(d Dimension) **string {
	switch d {
	case ByConversation:
		return r.Conversation
	case ByService:
		return &r.Service
	case ByInstance:
		return &r.Instance
	case ByModel:
		return &r.Model
	case ByDay:
		return &r.Day
	}
	return nil
}

// Value returns the row's value in a dimension, or "" if it has none.
func (r *UsageRow) Value(d Dimension) string {
	if field := r.field(d); field != nil && *field != nil {
		return **field
	}
	return ""
}

// Bill returns the row's figures.
func (r *UsageRow) Bill() Bill {
	return Bill{
		Calls: r.Calls, Unknown: r.Unknown, Cost: r.Cost, Unpriced: r.Unpriced,
		In: r.In, Out: r.Out, CacheRead: r.CacheRead, CacheWrite: r.CacheWrite,
	}
}

// CallList is the calls of one session, sorted by position.
type CallList struct {
	// Behind is true if files of the session are stored but not yet indexed.
	Behind bool `json:"behind"`
	// Problems names the files whose calls are not listed, up to MaxProblems.
	Problems []string `json:"problems,omitempty"`
	Calls    []Call   `json:"calls"`
	Total    Bill     `json:"total"`
}

// Call is one model call. Seq, Row and Time are those of the record that gives its usage.
type Call struct {
	Call    string `json:"call"`
	Session string `json:"session"`
	Seq     int64  `json:"seq"`
	Row     int64  `json:"row"`
	Time    int64  `json:"time"`
	Model   string `json:"model"`
	// Finished is false if the call's usage is unknown.
	Finished   bool     `json:"finished"`
	In         int64    `json:"in"`
	Out        int64    `json:"out"`
	CacheRead  int64    `json:"cache_read"`
	CacheWrite int64    `json:"cache_write"`
	Cost       *float64 `json:"cost"`
}

// Nullable returns nil for an empty text, which is then sent as null.
func Nullable(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
