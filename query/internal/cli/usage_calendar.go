package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/zone"
	"parley/shared/store"
	"parley/shared/when"
)

// calendarFlags choose a day, a month, and the zone that divides them.
type calendarFlags struct {
	day, month calendarValue
	zone       string
}

func (f *calendarFlags) declare(fs *pflag.FlagSet) {
	f.day.unit, f.month.unit = when.Day, when.Month
	fs.Var(&f.day, "day", "only this `day`, such as 2026-03-10, today or yesterday")
	fs.Var(&f.month, "month", "only this `month`, such as 2026-03, this or last")
	fs.StringVar(&f.zone, "timezone", "", "`zone` of days and times, as a name such as Asia/Kolkata or an offset such as +05:30 (default: your own)")
}

// calendarValue is a time that names one whole day, or one whole month.
type calendarValue struct {
	when.Time
	unit when.Unit
}

func (v *calendarValue) Set(text string) error {
	err := v.Time.Set(text)
	if err != nil && v.Time.Set(text+" month") == nil { // as in --month last
		err = nil
	}
	if err != nil && !strings.ContainsAny(text, "0123456789") || err == nil && v.In(time.UTC).Unit != v.unit {
		err = errors.New(map[when.Unit]string{
			when.Day:   "want one day, such as 2026-03-10 or yesterday; --since and --to take any range",
			when.Month: "want one month, such as 2026-03 or last; --since and --to take any range",
		}[v.unit])
	}
	return err
}

func (f *calendarFlags) location() (*time.Location, error) {
	if f.zone != "" {
		in, err := store.ParseZone(strings.TrimSpace(f.zone))
		if err != nil {
			return nil, fmt.Errorf("--timezone: %w", err)
		}
		return in, nil
	}
	in, err := zone.Local()
	if err != nil {
		return nil, withHint(err, nameAZone)
	}
	return in, nil
}

const nameAZone = "Give --timezone, with a name such as Europe/Berlin."

// span returns what a range, the day and the month have in common, and the notes that tell
// the user how they were read. byDate says that the service must divide days or months.
func (f *calendarFlags) span(within *timeFlags, byDate bool) (span api.Span, notes []string, err error) {
	if !byDate && f.zone == "" && *within == (timeFlags{}) && !f.day.IsSet() && !f.month.IsSet() {
		return span, nil, nil
	}
	in, err := f.location()
	if err != nil {
		return span, nil, err
	}
	if byDate && in.String() == "" {
		return span, nil, withHint(errors.New("your time zone has no name by which the query service could divide days"), nameAZone)
	}
	if span, err = within.span(in); err != nil {
		return span, nil, err
	}
	span.Timezone = in.String()
	for _, v := range []calendarValue{f.day, f.month} {
		if !v.IsSet() {
			continue
		}
		from, to := span.Bounds()
		period := v.In(in)
		span.From, span.To = new(api.Time(max(from, period.First.UnixMilli()))), new(api.Time(min(to, period.Last.UnixMilli())))
		if *span.From > *span.To {
			return span, nil, fmt.Errorf("%s lies outside the other dates that were given", v.Time)
		}
	}
	return span, []string{describeSpan(span, in)}, nil
}

// describeSpan is as in "Time zone: Asia/Kolkata, from 2026-03-01 00:00 to 2026-03-31 23:59."
func describeSpan(span api.Span, in *time.Location) string {
	text, layout := "Time zone: "+in.String(), human.ToTheMinute
	if in.String() == "" {
		text, layout = text+"your own", layout+" -07:00"
	}
	if span.From != nil || span.To != nil {
		text += ","
	}
	if span.From != nil {
		text += " from " + time.UnixMilli(int64(*span.From)).In(in).Format(layout)
	}
	if span.To != nil {
		text += " to " + time.UnixMilli(int64(*span.To)).In(in).Format(layout)
	}
	return text + "."
}
