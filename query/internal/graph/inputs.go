package graph

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	"parley/query/api"
	"parley/shared/store"
)

// layer is the only one that Parley has.
const layer = "AI_AGENT"

// long is the scalar Long. No argument has that type, so it is only written.
type long int64

func (long) ImplementsGraphQLType(name string) bool { return name == "Long" }

func (l *long) UnmarshalGraphQL(input any) error {
	switch n := input.(type) {
	case int32:
		*l = long(n)
	case int64:
		*l = long(n)
	default:
		return fmt.Errorf("%v is not a Long", input)
	}
	return nil
}

// identifier is the scalar ID. The library's own is written with Go's escapes, which
// are not all JSON's, and is not read from a number in a variable.
type identifier string

func (identifier) ImplementsGraphQLType(name string) bool { return name == "ID" }

func (id *identifier) UnmarshalGraphQL(input any) error {
	switch v := input.(type) {
	case string:
		*id = identifier(v)
	case int32, int64:
		*id = identifier(fmt.Sprint(v))
	default:
		return fmt.Errorf("%.100s is not an ID", fmt.Sprint(v))
	}
	return nil
}

// identifiers is a list of ID as it was given. The library would copy a variable for
// every field that names it, before the fields can be counted.
type identifiers struct{ Given []any }

func (identifiers) ImplementsGraphQLType(name string) bool { return name == "[ID!]" }

func (ids *identifiers) UnmarshalGraphQL(input any) error {
	var isList bool
	if ids.Given, isList = input.([]any); !isList {
		ids.Given = []any{input}
	}
	return nil
}

func (ids identifiers) MarshalJSON() ([]byte, error) { return json.Marshal(ids.Given) }

// strings is nil only for an absent list.
func (ids *identifiers) strings() ([]string, error) {
	if ids == nil {
		return nil, nil
	}
	all := make([]string, len(ids.Given))
	for i, input := range ids.Given {
		if err := (*identifier)(&all[i]).UnmarshalGraphQL(input); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// toInt fits a count, which a sender may have stated at any size, into GraphQL's 32 bits.
func toInt(n int64) int32 {
	return int32(max(math.MinInt32, min(n, math.MaxInt32)))
}

// value reads an optional input, for which absent and null mean the same.
func value[T any](optional *T) (v T) {
	if optional != nil {
		v = *optional
	}
	return v
}

func isOurs(name *string) bool {
	return value(name) == "" || *name == layer
}

type serviceCondition struct {
	ServiceName string
	Layer       *string
}

type instanceCondition struct {
	ServiceName  string
	InstanceName string
	Layer        *string
}

// name is empty if the condition can match nothing.
func (c serviceCondition) name() string {
	if !isOurs(c.Layer) {
		return ""
	}
	return c.ServiceName
}

// sender returns the filter of two conditions. Its service is empty if they can match nothing.
func sender(service serviceCondition, instance *instanceCondition) api.SenderFilter {
	switch {
	case instance == nil:
		return api.SenderFilter{Service: service.name()}
	case instance.ServiceName != service.ServiceName || instance.InstanceName == "" || !isOurs(instance.Layer):
		return api.SenderFilter{Instance: instance.InstanceName}
	}
	return api.SenderFilter{Service: service.name(), Instance: instance.InstanceName}
}

type duration struct {
	Start     string
	End       string
	Step      string
	ColdStage *bool
}

// span is from the start of the first unit to the end of the last, on the zone's clocks.
func (d duration) span(zone *time.Location) (store.Span, error) {
	layout, unit := "2006-01-02 150405", time.Second
	switch d.Step {
	case "DAY":
		layout, unit = "2006-01-02", 24*time.Hour
	case "HOUR":
		layout, unit = "2006-01-02 15", time.Hour
	case "MINUTE":
		layout, unit = "2006-01-02 1504", time.Minute
	}
	var clock [2]time.Time
	for i, text := range []string{d.Start, d.End} {
		var err error
		// The library would also take a one-digit hour, or a fraction of a second.
		clock[i], err = time.Parse(layout, text)
		if err != nil || clock[i].Format(layout) != text {
			return store.Span{}, fmt.Errorf("the duration's %.100q is not a time of the form %q, which step %s needs", text, layout, d.Step)
		}
	}
	// The unit is added on the clock, because a day is not always 24 hours long.
	return store.Span{From: instant(clock[0], zone), To: instant(clock[1].Add(unit), zone) - 1}, nil
}

func instant(clock time.Time, zone *time.Location) int64 {
	return time.Date(clock.Year(), clock.Month(), clock.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, zone).UnixMilli()
}

func (d duration) stage() store.Stage {
	if value(d.ColdStage) {
		return store.Cold
	}
	return store.Hot
}
