// Package human formats numbers, sizes and times for people.
package human

import (
	"fmt"
	"strconv"
	"time"
)

// Number groups digits in threes.
func Number[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count is a number with its noun, such as "1 file" or "2,048 files".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Size gives bytes in binary units, such as "5.0 KiB".
func Size(n int64) string {
	switch size := float64(n); {
	case n < 1<<10:
		return Count(n, "byte")
	case n < 1<<20:
		return fmt.Sprintf("%.1f KiB", size/(1<<10))
	case n < 1<<30:
		return fmt.Sprintf("%.1f MiB", size/(1<<20))
	default:
		return fmt.Sprintf("%.1f GiB", size/(1<<30))
	}
}

// LocalTime formats Unix milliseconds, of which 0 is no time.
func LocalTime(ms int64, layout string) string {
	if ms == 0 {
		return "-"
	}
	return time.UnixMilli(ms).Format(layout)
}

// ToTheMinute is the layout of a time in a table.
const ToTheMinute = "2006-01-02 15:04"

// Elapsed gives milliseconds in their two largest units.
func Elapsed(ms int64) string {
	switch s := ms / 1000; {
	case s < 1:
		return fmt.Sprintf("%dms", ms)
	case s < 60:
		return fmt.Sprintf("%.1fs", float64(ms)/1000)
	case s < 3600:
		return fmt.Sprintf("%dm %ds", s/60, s%60)
	case s < 86400:
		return fmt.Sprintf("%dh %dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd %dh", s/86400, s/3600%24)
	}
}
