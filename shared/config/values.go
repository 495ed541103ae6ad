package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// Size is a flag value in bytes, written as a bare number or with KiB, MiB or GiB.
type Size int64

// The units of a Size.
const (
	KiB Size = 1 << 10
	MiB Size = 1 << 20
	GiB Size = 1 << 30
)

// Set implements pflag.Value.
func (s *Size) Set(text string) error {
	number, unit := leadingNumber(text)
	scale := map[string]Size{"": 1, "b": 1, "bytes": 1, "kib": KiB, "mib": MiB, "gib": GiB}[strings.ToLower(unit)]
	n, ok := scaled(number, int64(scale))
	if !ok || scale == 0 || scale == 1 && strings.Contains(number, ".") {
		return errors.New("want a whole number of bytes, or a size such as 512KiB, 15MiB or 1GiB")
	}
	*s = Size(n)
	return nil
}

// String is exact: "15 MiB", or "15728641 bytes" where no larger unit divides the size.
func (s Size) String() string {
	switch {
	case s == 0:
		return "0"
	case s%GiB == 0:
		return fmt.Sprintf("%d GiB", s/GiB)
	case s%MiB == 0:
		return fmt.Sprintf("%d MiB", s/MiB)
	case s%KiB == 0:
		return fmt.Sprintf("%d KiB", s/KiB)
	}
	return fmt.Sprintf("%d bytes", int64(s))
}

// Type implements pflag.Value.
func (Size) Type() string { return "size" }

// Duration is a flag value written as Go's durations are, with d for days besides,
// or as a bare number of seconds. It is never negative.
type Duration time.Duration

const day = 24 * time.Hour

// Set implements pflag.Value.
func (d *Duration) Set(text string) error {
	number, unit := leadingNumber(text)
	whole := int64(0)
	rest := number + unit
	ok := number != ""
	if unit == "" {
		whole, ok = scaled(number, int64(time.Second))
	} else if after, days := strings.CutPrefix(unit, "d"); days {
		whole, ok = scaled(number, int64(day))
		rest = after
	}
	if unit == "" || rest == "" {
		rest = "0"
	}
	part, err := time.ParseDuration(rest)
	if !ok || err != nil || part < 0 || int64(part) > math.MaxInt64-whole {
		return errors.New("want a number of seconds, or a duration such as 500ms, 90s, 1h30m or 30d")
	}
	*d = Duration(whole) + Duration(part)
	return nil
}

// String leaves out units that are zero: "30d", "2m", "1m30s".
func (d Duration) String() string {
	t := time.Duration(d)
	switch {
	case t == 0:
		return "0"
	case t%day == 0:
		return fmt.Sprintf("%dd", t/day)
	case t%time.Hour == 0:
		return strings.TrimSuffix(t.String(), "0m0s")
	case t%time.Minute == 0:
		return strings.TrimSuffix(t.String(), "0s")
	}
	return t.String()
}

// Type implements pflag.Value.
func (Duration) Type() string { return "duration" }

// Count is a flag value that is a decimal whole number, never negative.
type Count int

// Set implements pflag.Value.
func (c *Count) Set(text string) error {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil {
		return fmt.Errorf("want a whole number, not negative and at most %d", math.MaxInt32)
	}
	*c = Count(n)
	return nil
}

func (c Count) String() string { return strconv.Itoa(int(c)) }

// Type implements pflag.Value.
func (Count) Type() string { return "int" }

// Positive makes a *Size, *Duration or *Count refuse zero:
//
//	fs.Var(config.Positive(&c.MaxFileBytes), "max-file-bytes", "…")
func Positive(v pflag.Value) pflag.Value { return positive{v} }

type positive struct{ pflag.Value }

func (p positive) Set(text string) error {
	if err := p.Value.Set(text); err != nil {
		return err
	}
	if p.String() == "0" {
		return errors.New("must be more than zero")
	}
	return nil
}

var numberPattern = regexp.MustCompile(`^[0-9]*\.?[0-9]+`)

func leadingNumber(text string) (number, rest string) {
	text = strings.TrimSpace(text)
	number = numberPattern.FindString(text)
	return number, strings.TrimSpace(text[len(number):])
}

// scaled multiplies a decimal number by a unit, and reports whether the product fits.
func scaled(number string, unit int64) (int64, bool) {
	n, err := strconv.ParseFloat(number, 64)
	n = math.Round(n * float64(unit))
	return int64(n), err == nil && n < math.MaxInt64
}
