package config

import (
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"parley/shared/when"
)

// Size is a flag value in bytes. MB and M are powers of 1,000, and MiB and Mi of 1,024.
type Size int64

// The units of a Size.
const (
	KiB Size = 1 << 10
	MiB Size = 1 << 20
	GiB Size = 1 << 30
)

var sizeUnits = map[string]Size{
	"": 1, "b": 1, "byte": 1, "bytes": 1,
	"k": 1e3, "kb": 1e3, "m": 1e6, "mb": 1e6, "g": 1e9, "gb": 1e9, "t": 1e12, "tb": 1e12,
	"ki": KiB, "kib": KiB, "mi": MiB, "mib": MiB, "gi": GiB, "gib": GiB, "ti": 1 << 40, "tib": 1 << 40,
}

// Set implements pflag.Value. It refuses a bare number so small that it was surely meant
// in a larger unit: a limit of 15 bytes would reject every file for good.
func (s *Size) Set(text string) error {
	number, unit := leadingNumber(text)
	scale := sizeUnits[strings.ToLower(unit)]
	n, ok := scaled(number, int64(scale))
	switch {
	case !ok || scale == 0 || scale == 1 && strings.Contains(number, "."):
		return errors.New("want a size such as 512KiB, 15MiB, 10MB or 1Gi, or a whole number of bytes")
	case unit == "" && 0 < n && n < int64(KiB):
		return fmt.Errorf("so small a size needs a unit, such as %[1]dMiB, or %[1]dB for bytes", n)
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

// Duration is a flag value for a wait, as [when.ParseTimeout] reads it. It is never negative.
type Duration time.Duration

const day = 24 * time.Hour

// Set implements pflag.Value.
func (d *Duration) Set(text string) error {
	t, err := when.ParseTimeout(text)
	*d = Duration(t)
	return err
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

// Retention is a flag value for how long data is kept, as [when.ParseAge] reads it.
// Zero, also written "never", sets no limit.
type Retention time.Duration

var nearMonths = regexp.MustCompile(`(?i)\d ?ms\b`)

// Set implements pflag.Value.
func (r *Retention) Set(text string) error {
	if strings.EqualFold(strings.TrimSpace(text), "never") {
		text = "0"
	}
	if nearMonths.MatchString(text) {
		return errors.New("ms could be milliseconds or months: write seconds, or days such as 90d")
	}
	t, err := when.ParseAge(text)
	*r = Retention(t)
	return err
}

// String gives what Set reads back, and so "30min" for a Duration's "30m".
func (r Retention) String() string {
	text := Duration(r).String()
	if nearMonths.MatchString(text) {
		return fmt.Sprint(time.Duration(r).Seconds(), "s")
	}
	if strings.HasSuffix(text, "m") {
		text += "in"
	}
	return text
}

// Type implements pflag.Value.
func (Retention) Type() string { return "duration" }

// Cutoff returns the time so long before now, or the zero time if there is no limit.
func (r Retention) Cutoff() time.Time {
	if r == 0 {
		return time.Time{}
	}
	return time.Now().Add(-time.Duration(r))
}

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

// Paths is a flag value that names files, and may be given several times.
type Paths []string

// Set implements pflag.Value. A variable can be given only once, so commas divide
// the text, if it names no file and a part of it does.
func (p *Paths) Set(text string) error {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	parts := strings.Split(text, ",")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	if exists(text) || !slices.ContainsFunc(parts, exists) {
		parts = []string{text}
	}
	*p = append(*p, slices.DeleteFunc(parts, func(path string) bool { return path == "" })...)
	return nil
}

func (p Paths) String() string { return strings.Join(p, ",") }

// Type implements pflag.Value.
func (Paths) Type() string { return "file" }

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
