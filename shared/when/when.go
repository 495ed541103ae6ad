// Package when reads the times and lengths of time that people type and that Parley prints.
// Its errors give the cause, and leave it to the caller to name the text and its place.
package when

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

// Period is what a time names, to the millisecond and with both ends included: a month,
// a day, a minute, a second, or an instant.
type Period struct {
	First, Last time.Time
	// Unit is empty unless the period is a whole day or month.
	Unit Unit
}

// Unit is a division of the calendar.
type Unit string

// The units.
const (
	Day   Unit = "day"
	Month Unit = "month"
)

func instant(t time.Time) Period { return Period{First: t, Last: t} }

const longestText = 100

var (
	errNoTime = errors.New("want a time such as 2026-03-10, 2026-03-10 12:00, 2026-03, yesterday, last month, or 2h or 30d for so long ago")

	epochPattern    = regexp.MustCompile(`^(?:(\d{10})(?:\.(\d+))?|-?\d{12,19})$`)
	compactPattern  = regexp.MustCompile(`^(20\d{6})(\d\d|\d{4}|\d{6})$`)
	relativePattern = regexp.MustCompile(`^(?:(?:now ?)?- ?|last |past )?(.*?)(?: ago)?$`)
)

// Parse reads a time. One without an offset is in the zone of now.
func Parse(text string, now time.Time) (Period, error) {
	if len(text) > longestText {
		return Period{}, errNoTime
	}
	text = clean(text)
	switch text {
	case "now", "just now":
		return instant(now), nil
	case "0":
		return instant(time.UnixMilli(0)), nil
	}
	if m := compactPattern.FindStringSubmatch(text); m != nil {
		// A mistyped date must not pass for Unix milliseconds, which would be in 1976 or 2612.
		p, err := parseDate(m[1]+"t"+m[2], now)
		if len(text) > 10 {
			return p, err
		}
		if err == nil {
			return p, errors.New("it could be a date and an hour, or Unix seconds: write it as 2026-03-10 12:00")
		}
	}
	if t, ok := parseEpoch(text); ok {
		return instant(t), nil
	}
	if p, err := parseDate(text, now); !errors.Is(err, errNoTime) {
		return p, err
	}
	length, err := parseLength(relativePattern.FindStringSubmatch(text)[1], false)
	if errors.Is(err, errNoLength) {
		err = errNoTime
	}
	return instant(length.before(now)), err
}

// parseEpoch tells the unit of a Unix time by its size.
func parseEpoch(text string) (time.Time, bool) {
	m := epochPattern.FindStringSubmatch(text)
	if m == nil {
		return time.Time{}, false
	}
	if m[1] != "" {
		text = m[1] + (m[2] + "000")[:3]
	}
	n, err := strconv.ParseInt(text, 10, 64)
	for _, t := range []time.Time{time.UnixMicro(n), time.Unix(0, n)} {
		if 2010 < t.Year() && t.Year() < 2100 {
			return t, err == nil
		}
	}
	return time.UnixMilli(n), err == nil
}

var dashes = strings.NewReplacer("‐", "-", "–", "-", "−", "-")

// clean undoes what pasting does to a value, and lowers its case.
func clean(text string) string {
	text = strings.Trim(strings.TrimSpace(norm.NFKC.String(text)), "\ufeff\u200b\u200e\"'‘’“”")
	return strings.ToLower(strings.Join(strings.Fields(dashes.Replace(text)), " "))
}

// Time is a flag value that Parse reads: a time, or a length of time before the moment
// when it was set. The zero value is a flag that was not given.
type Time struct {
	text string
	now  time.Time
}

// Set implements pflag.Value.
func (t *Time) Set(text string) error {
	*t = Time{text, time.Now()}
	_, err := Parse(text, t.now)
	return err
}

func (t Time) String() string { return t.text }

// Type implements pflag.Value.
func (Time) Type() string { return "time" }

// IsSet reports whether the flag was given.
func (t Time) IsSet() bool { return t.text != "" }

// In returns the period in a zone. Its times are zero if the flag was not given.
func (t Time) In(zone *time.Location) Period {
	if !t.IsSet() {
		return Period{}
	}
	p, _ := Parse(t.text, t.now.In(zone)) // Set has checked it, and no zone makes it fail.
	return p
}
