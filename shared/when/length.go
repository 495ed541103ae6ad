package when

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// unit is a fixed time, or a number of calendar months.
type unit struct {
	fixed  time.Duration
	months int
}

var units = func() map[string]unit {
	byName := map[string]unit{}
	for names, u := range map[string]unit{
		"ns":                          {fixed: time.Nanosecond},
		"us μs":                       {fixed: time.Microsecond},
		"ms millisecond milliseconds": {fixed: time.Millisecond},
		"s sec secs second seconds":   {fixed: time.Second},
		"m min mins minute minutes":   {fixed: time.Minute},
		"h hr hrs hour hours":         {fixed: time.Hour},
		"d day days":                  {fixed: day},
		"w wk wks week weeks":         {fixed: 7 * day},
		"mo mos mon mth month months": {months: 1},
		"y yr yrs year years":         {months: 12},
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = u
		}
	}
	return byName
}()

const term = `(\d*\.?\d+) ?(\pL+) ?`

var (
	termPattern   = regexp.MustCompile(term)
	lengthPattern = regexp.MustCompile(`^(?:` + term + `)+$`)
	numberPattern = regexp.MustCompile(`^\d*\.?\d+$`)

	errNoLength = errors.New("want a length of time with a unit, such as 90s, 15min, 2h, 30d or 1w")
	errTooLong  = errors.New("it is longer than 290 years")
)

// ParseTimeout reads a length of time as Go writes it, with days, weeks and the units'
// names besides. A bare number is seconds, and m is minutes.
func ParseTimeout(text string) (time.Duration, error) {
	text = clean(text)
	if numberPattern.MatchString(text) {
		text += "s"
	}
	return fixed(parseLength(text, true))
}

// ParseAge is ParseTimeout for a length that may well be days or months, where a guess
// would be wrong by far. It refuses a bare number other than 0, and an m that no hours or
// seconds beside it show to be minutes.
func ParseAge(text string) (time.Duration, error) {
	text = clean(text)
	if text == "0" {
		return 0, nil
	}
	return fixed(parseLength(text, false))
}

// After returns the time that lies a length ahead. It reads the length as ParseAge does,
// and takes months and years too.
func After(text string, now time.Time) (time.Time, error) {
	length, err := parseLength(clean(text), false)
	return now.AddDate(0, length.months, 0).Add(length.fixed), err
}

func fixed(length unit, err error) (time.Duration, error) {
	if err == nil && length.months > 0 {
		days := length.months/12*365 + length.months%12*30 + int(length.fixed/day)
		return 0, fmt.Errorf("months and years vary in length: write days, such as %dd", days)
	}
	return length.fixed, err
}

func parseLength(text string, mIsMinutes bool) (sum unit, err error) {
	if numberPattern.MatchString(text) {
		return sum, errNoUnit(text)
	}
	if !lengthPattern.MatchString(text) {
		return sum, errNoLength
	}
	terms := termPattern.FindAllStringSubmatch(text, -1)
	mIsMinutes = mIsMinutes || slices.ContainsFunc(terms, func(t []string) bool {
		return units[t[2]].fixed == time.Hour || units[t[2]].fixed == time.Second
	})
	for _, t := range terms {
		n, _ := strconv.ParseFloat(t[1], 64) // At worst it is infinite, and so too long.
		u, known := units[t[2]]
		switch {
		case !known:
			return sum, fmt.Errorf("%q is not a unit: %w", t[2], errNoLength)
		case t[2] == "m" && !mIsMinutes:
			return sum, fmt.Errorf("m could be minutes or months: write %smin, or days such as %.0fd", t[1], n*30)
		case u.months > 0 && n != math.Trunc(n):
			return sum, errors.New("months and years must be whole")
		case (n*float64(u.months)+float64(sum.months))/12*float64(365*day)+n*float64(u.fixed)+float64(sum.fixed) > 290*365*float64(day):
			return sum, errTooLong
		}
		sum.months += int(n) * u.months
		sum.fixed += time.Duration(math.Round(n * float64(u.fixed)))
	}
	return sum, nil
}

func errNoUnit(number string) error {
	return fmt.Errorf("it needs a unit, such as %[1]sd for days, %[1]sh for hours or %[1]ss for seconds", number)
}

// before goes back by the calendar for months, to the last day of one that is too short.
func (u unit) before(now time.Time) time.Time {
	if u.months > 0 {
		then := now.AddDate(0, -u.months, 0)
		if then.Day() != now.Day() && then.Day() <= 3 {
			then = then.AddDate(0, 0, -then.Day())
		}
		now = then
	}
	return now.Add(-u.fixed)
}
