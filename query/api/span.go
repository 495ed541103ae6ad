package api

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strings"
	"time"

	"parley/shared/store"
	"parley/shared/when"
)

// Time is in Unix milliseconds. A parameter may give it in any form that [when.Parse] reads.
type Time int64

// String has 13 digits, since fewer could be read as seconds or as a date.
func (t Time) String() string { return fmt.Sprintf("%013d", int64(t)) }

// Span is a range of time with both ends included. A nil end is no bound.
type Span struct {
	From *Time `query:"from"`
	To   *Time `query:"to"`
	// Timezone is that of days, and of times without an offset. TZ is its short name.
	Timezone string `query:"timezone"`
	TZ       string `query:"tz"`
}

// Range is the answer of the range route: the ends of a Span, as they were read.
type Range struct {
	From *Time `json:"from"`
	To   *Time `json:"to"`
}

// Zone is UTC unless the span names another.
func (s Span) Zone() (*time.Location, error) {
	if s.Timezone != "" && s.TZ != "" && s.Timezone != s.TZ {
		return nil, errors.New("timezone and tz differ: give one")
	}
	// A plus that was not escaped arrives as a space.
	zone, err := store.ParseZone(strings.Replace(cmp.Or(s.Timezone, s.TZ, "UTC"), " ", "+", 1))
	if err != nil {
		return nil, fmt.Errorf("timezone: %w", err)
	}
	return zone, nil
}

// finish reads both ends. A month, a day or a minute is included whole.
func (s *Span) finish(query url.Values) error {
	zone, err := s.Zone()
	if err != nil {
		return err
	}
	now := time.Now().In(zone)
	for _, name := range []string{"from", "to"} {
		if !query.Has(name) {
			continue
		}
		period, err := when.Parse(query.Get(name), now)
		switch {
		case err != nil:
			return fmt.Errorf("%s %.100s: %w", name, query.Get(name), err)
		case name == "from":
			s.From = new(Time(period.First.UnixMilli()))
		default:
			s.To = new(Time(period.Last.UnixMilli()))
		}
	}
	if from, to := s.Bounds(); from > to {
		const layout = "2006-01-02 15:04:05.999 -07:00"
		return fmt.Errorf("the range is reversed: from, %s, is after to, %s", time.UnixMilli(from).In(zone).Format(layout), time.UnixMilli(to).In(zone).Format(layout))
	}
	return nil
}

// Bounds returns both ends, with the extremes of an int64 for those that are absent.
func (s Span) Bounds() (from, to int64) {
	from, to = math.MinInt64, math.MaxInt64
	if s.From != nil {
		from = int64(*s.From)
	}
	if s.To != nil {
		to = int64(*s.To)
	}
	return from, to
}
