package api

import "strings"

// Dimension is something to group usage by. Each is also a filter.
type Dimension string

// The dimensions.
const (
	ByConversation Dimension = "conversation"
	ByPerson       Dimension = "person"
	ByTeam         Dimension = "team"
	ByProject      Dimension = "project"
	ByService      Dimension = "service"
	ByInstance     Dimension = "instance"
	ByModel        Dimension = "model"
	ByDay          Dimension = "day"
	ByMonth        Dimension = "month"
)

// Dimensions lists them all.
func Dimensions() []Dimension {
	return []Dimension{ByConversation, ByPerson, ByTeam, ByProject, ByService, ByInstance, ByModel, ByDay, ByMonth}
}

const (
	// Deleted stands for each name that a deletion took from calls. It is also a filter's value.
	Deleted = "(deleted)"
	// None is the filter's value that selects what has no conversation, team, project or model.
	None = "(none)"
)

// The orders of a report's rows.
const (
	SortByKey = "key"
	// SortByCost puts the dearest first, and those without a price last.
	SortByCost = "cost"
)

// UsageReport is the groups that have usage.
type UsageReport struct {
	// Behind is true if selected files are stored but not yet indexed.
	Behind bool `json:"behind"`
	// Problems names the files whose calls are not counted, up to MaxProblems.
	Problems []string   `json:"problems,omitempty"`
	Rows     []UsageRow `json:"rows"`
	// MoreRows counts those beyond the limit. The total has them too.
	MoreRows int  `json:"more_rows,omitempty"`
	Total    Bill `json:"total"`
	// Timezone divides the days and months.
	Timezone string `json:"timezone"`
	Prices   Prices `json:"prices"`
	// Hint says which name of an empty answer matches nothing, and which is near.
	Hint string `json:"hint,omitempty"`
}

// Prices describes the prices that an answer used.
type Prices struct {
	// ID is the same in every process for the same prices, and empty without a prices file.
	ID string `json:"id"`
	// Rejected says, for each file whose last edit is not in force, what is wrong with it.
	Rejected []string `json:"rejected,omitempty"`
	// Notes says what the estimate assumes.
	Notes []string `json:"notes,omitempty"`
}

// Bill is the tokens of some calls, and their estimated cost.
type Bill struct {
	// Calls counts the finished calls, and Unknown the others, of which only the input is counted.
	Calls      int64 `json:"calls"`
	Unknown    int64 `json:"unknown"`
	In         int64 `json:"in"`
	Out        int64 `json:"out"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
	// Credits is the usage of a runtime that reports no tokens.
	Credits float64 `json:"credits,omitempty"`
	// Cost is nil when nothing has a price.
	Cost *float64 `json:"cost"`
	// LowerBound is true if there is a cost, and it lacks unknown output or something unpriced.
	LowerBound bool `json:"lower_bound"`
	// Unpriced names the models of which the cost leaves out some usage or all.
	Unpriced []string `json:"unpriced"`
	// MissingRates has those of them that have a price, each with the rates that it lacks.
	MissingRates map[string][]string `json:"missing_rates,omitempty"`
}

// UsageRow is a Bill, its key, and a field for each dimension that it is grouped by.
type UsageRow struct {
	Key *string `json:"key"`
	// Conversation points to nil for the sessions that no round names.
	Conversation **string `json:"conversation,omitempty"`
	// Person is also in every row by conversation. Several are joined by commas.
	Person   *string `json:"person,omitempty"`
	Team     *string `json:"team,omitempty"`
	Project  *string `json:"project,omitempty"`
	Service  *string `json:"service,omitempty"`
	Instance *string `json:"instance,omitempty"`
	Model    *string `json:"model,omitempty"`
	Day      *string `json:"day,omitempty"`
	Month    *string `json:"month,omitempty"`
	// Title is the conversation's, for a caller who may read it.
	Title string `json:"title,omitempty"`
	// Expired is true for a conversation that retention has removed.
	Expired bool `json:"expired,omitempty"`
	// Unreadable is true for a stored conversation of which the caller may see only the usage.
	Unreadable bool `json:"unreadable,omitempty"`
	Bill
}

// NewUsageRow returns the row of a group that has one value for each dimension in by.
func NewUsageRow(by []Dimension, values []string, b Bill) UsageRow {
	row := UsageRow{Key: new(strings.Join(values, " / ")), Bill: b}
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
	case ByPerson:
		return &r.Person
	case ByTeam:
		return &r.Team
	case ByProject:
		return &r.Project
	case ByService:
		return &r.Service
	case ByInstance:
		return &r.Instance
	case ByModel:
		return &r.Model
	case ByDay:
		return &r.Day
	case ByMonth:
		return &r.Month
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

// CallList is the calls of one session, sorted by position.
type CallList struct {
	// Behind is true if files of the session are stored but not yet indexed.
	Behind bool `json:"behind"`
	// Problems names the files whose calls are not listed, up to MaxProblems.
	Problems []string `json:"problems,omitempty"`
	Calls    []Call   `json:"calls"`
	// Total leaves out the calls that are CountedElsewhere.
	Total  Bill   `json:"total"`
	Prices Prices `json:"prices"`
}

// Call is one model call, or the credits of one turn. Seq and Row are those of the
// session's record that gives its usage.
type Call struct {
	Call    string `json:"call"`
	Session string `json:"session"`
	Seq     int64  `json:"seq"`
	Row     int64  `json:"row"`
	Time    int64  `json:"time"`
	Model   string `json:"model"`
	// Finished is false if the call's output is unknown.
	Finished   bool     `json:"finished"`
	In         int64    `json:"in"`
	Out        int64    `json:"out"`
	CacheRead  int64    `json:"cache_read"`
	CacheWrite int64    `json:"cache_write"`
	Credits    float64  `json:"credits,omitempty"`
	Cost       *float64 `json:"cost"`
	LowerBound bool     `json:"lower_bound"`
	// CountedElsewhere is true for a copy of a call that another session or sender held first.
	CountedElsewhere bool `json:"counted_elsewhere,omitempty"`
	// Expired is true if retention has removed the call's record.
	Expired bool `json:"expired,omitempty"`
	// Talk and Step are where the document shows the call, if it does and the request has a Talk.
	Talk string `json:"talk,omitempty"`
	Step string `json:"step,omitempty"`
}

// Nullable returns nil for an empty text, which is then sent as null.
func Nullable(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
