package when

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A date is followed by the end, or by a time of day.
const afterDate = `(?:(?:t|,? (?:@ |at )?)(?P<clock>\d.*)| ?(?P<utc>z|utc|gmt))?$`

var (
	datePatterns = []*regexp.Regexp{
		regexp.MustCompile(`^(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)` + afterDate),
		regexp.MustCompile(`^(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)` + afterDate),
		regexp.MustCompile(`^(?P<day>\d\d?) (?P<month>[a-z]{3,}),? (?P<year>\d{4})` + afterDate),
		regexp.MustCompile(`^(?P<month>[a-z]{3,}) (?P<day>\d\d?),? (?P<year>\d{4})` + afterDate),
		regexp.MustCompile(`^(?P<word>yesterday|today|tomorrow)` + afterDate),
		regexp.MustCompile(`^(?P<word>last )?(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day)` + afterDate),
		regexp.MustCompile(`^(?P<word>this|last|previous)[-_ ](?:month|(?P<week>week))$`),
		regexp.MustCompile(`^(?P<year>\d{4})[-/](?P<month>\d\d?)$`),
		regexp.MustCompile(`^(?P<month>[a-z]{3,}) (?P<year>\d{4})$`),
	}
	clockPattern  = regexp.MustCompile(`^(\d\d?)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?(?: ?([ap]m))?( ?[-+a-z].*| \d\d:\d\d)?$`)
	offsetPattern = regexp.MustCompile(`^(?:z|utc|gmt)?(?:([-+]?)(\d\d?)(?::?([0-5]\d))?)?$`)

	// nearMisses are refused with their own reason.
	nearMisses = map[*regexp.Regexp]string{
		regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d\d`): "the order of its day, month and year is unclear: write it as 2026-03-10",
		regexp.MustCompile(`^\d\d?(:\d\d| ?[ap]m$)`):    "it lacks a day: write it as today 12:00 or 2026-03-10 12:00",
		regexp.MustCompile(`^20\d\d$`):                  "it could be a year or a length of time: add a month, as in 2026-01, or a unit",
	}
)

// parseDate reads a month, a week or a day, with any time of day. Text of another shape gives errNoTime.
func parseDate(text string, now time.Time) (Period, error) {
	for _, pattern := range datePatterns {
		if m := pattern.FindStringSubmatch(text); m != nil {
			parts := map[string]string{}
			for i, name := range pattern.SubexpNames() {
				parts[name] = m[i]
			}
			return fromParts(parts, now)
		}
	}
	for pattern, reason := range nearMisses {
		if pattern.MatchString(text) {
			return Period{}, errors.New(reason)
		}
	}
	return Period{}, errNoTime
}

// fromParts works on wall clocks, held as times in UTC, and applies the zone last.
func fromParts(parts map[string]string, now time.Time) (Period, error) {
	if parts["utc"] != "" {
		now = now.UTC()
	}
	year, month, date := number(parts["year"]), monthOf(parts["month"]), number(cmp.Or(parts["day"], "1"))
	wall := time.Date(year, month, date, 0, 0, 0, 0, time.UTC)
	_, hasDay := parts["clock"] // Only a day can have a time.
	ahead := map[string]int{"yesterday": -1, "tomorrow": 1, "last": -1, "previous": -1}[parts["word"]]
	switch {
	case parts["week"] != "":
		monday := time.Date(now.Year(), now.Month(), now.Day()+7*ahead-(int(now.Weekday())+6)%7, 0, 0, 0, 0, time.UTC)
		return between(monday, monday.Add(7*day), now.Location()), nil
	case parts["weekday"] != "":
		// A bare weekday may be today, and "last" is before it.
		wall = time.Date(now.Year(), now.Month(), now.Day()-min(1, len(parts["word"])), 0, 0, 0, 0, time.UTC)
		for !strings.EqualFold(wall.Weekday().String(), parts["weekday"]) {
			wall = wall.Add(-day)
		}
	case parts["word"] != "" && !hasDay:
		wall = time.Date(now.Year(), now.Month()+time.Month(ahead), 1, 0, 0, 0, 0, time.UTC)
	case parts["word"] != "":
		wall = time.Date(now.Year(), now.Month(), now.Day()+ahead, 0, 0, 0, 0, time.UTC)
	case wall.Month() != month || wall.Day() != date:
		return Period{}, errors.New("the calendar has no such date")
	}
	if parts["clock"] != "" {
		return atClock(wall, parts["clock"], now.Location())
	}
	unit, end := Day, wall.Add(day)
	if !hasDay {
		unit, end = Month, wall.AddDate(0, 1, 0)
	}
	p := between(wall, end, now.Location())
	p.Unit = unit
	return p, nil
}

func atClock(wall time.Time, text string, zone *time.Location) (Period, error) {
	m := clockPattern.FindStringSubmatch(text)
	if m == nil {
		return Period{}, errors.New("want a time of day such as 12:00, 12:00:30 or 12:00+05:30")
	}
	hour, minute, second, fraction, half, offset := number(m[1]), m[2], m[3], m[4], m[5], strings.TrimSpace(m[6])
	if hour > 23 || number(minute) > 59 || number(second) > 59 || half != "" && (hour < 1 || hour > 12) {
		return Period{}, errors.New("a day has no such time")
	}
	if half != "" {
		hour = hour%12 + map[string]int{"pm": 12}[half]
	}
	if offset != "" {
		// A URL turns a plus into a space. Only RFC 3339 is strict enough to tell that from a second time.
		o := offsetPattern.FindStringSubmatch(offset)
		if o == nil || number(o[2]) > 14 || o[2] != "" && o[1] == "" && second == "" {
			return Period{}, fmt.Errorf("%q is not a sure zone: write UTC, or an offset such as +05:30", strings.ToUpper(offset))
		}
		zone = time.FixedZone("", number(o[1]+"1")*(number(o[2])*3600+number(o[3])*60))
	}
	wall = time.Date(wall.Year(), wall.Month(), wall.Day(), hour, number(minute), number(second), number((fraction + "000")[:3])*1e6, time.UTC)
	length := time.Minute
	switch {
	case fraction != "" || second != "" && offset != "":
		length = time.Millisecond
	case second != "":
		length = time.Second
	}
	return between(wall, wall.Add(length), zone), nil
}

// between returns the time from when a zone's clocks first reach one reading until they
// last stand before another. Clocks may skip a reading, midnight too, or show it twice.
func between(start, end time.Time, zone *time.Location) Period {
	first, _ := instants(start, zone)
	before, last := instants(end.Add(-time.Millisecond), zone)
	if before.After(last) {
		last = before.Add(-time.Millisecond)
	}
	return Period{First: first, Last: last}
}

// instants returns the first and the last time when a zone's clocks show a reading. If they
// skip it, these are the time of the jump and some time before it.
func instants(wall time.Time, zone *time.Location) (first, last time.Time) {
	read := func(near time.Time) (t time.Time, shown bool) {
		_, assumed := near.In(zone).Zone()
		t = wall.Add(-time.Duration(assumed) * time.Second).In(zone)
		_, actual := t.Zone()
		return t, actual == assumed
	}
	first, firstShown := read(wall.Add(-day))
	last, lastShown := read(wall.Add(day))
	switch {
	case !firstShown && !lastShown:
		first, _ = first.ZoneBounds()
	case !firstShown:
		first = last
	case !lastShown:
		last = first
	}
	return first, last
}

func monthOf(text string) time.Month {
	for month := time.January; month <= time.December && text != ""; month++ {
		if strings.HasPrefix(strings.ToLower(month.String()), text) {
			return month
		}
	}
	return time.Month(number(text))
}

// number reads digits that a pattern has matched, and gives 0 for none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
