// Package human formats numbers, sizes and times for people.
package human

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Number groups digits in threes.
func Number[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Count is a number with its noun, such as "1 file" or "2,048 files".
func Count[N int | int64](n N, noun string) string { return english.Plural(int(n), noun, "") }

// Size gives bytes in binary units, such as "512 bytes", "5.0 KiB" or "48 MiB".
func Size(n int64) string {
	if n < humanize.KiByte {
		return Count(n, "byte")
	}
	return humanize.IBytes(uint64(n))
}

// LocalTime formats Unix milliseconds in the local zone. It gives "-" for 0.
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
