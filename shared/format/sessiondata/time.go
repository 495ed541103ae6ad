package sessiondata

import (
	"cmp"
	"time"
)

// Time is an instant as the files write it. The zero Time is no time.
type Time struct {
	sec   int64
	nsec  int32
	valid bool
}

// ParseTime reads YYYY-MM-DDThh:mm:ss, an optional fraction of up to nine
// digits, and Z or an offset. Any other text is no time.
func ParseTime[T ~string | ~[]byte](s T) Time {
	if len(s) < 20 || s[4] != '-' || s[7] != '-' || s[10] != 'T' || s[13] != ':' || s[16] != ':' {
		return Time{}
	}
	year, month, day := number(s[:4], 9999), number(s[5:7], 12), number(s[8:10], 31)
	hour, minute, second := number(s[11:13], 23), number(s[14:16], 59), number(s[17:19], 59)
	nsec, zone := fraction(s[19:])
	offset, ok := zoneOffset(zone)
	if !ok || min(year, month-1, day-1, hour, minute, second, nsec) < 0 {
		return Time{}
	}
	t := time.Date(year, time.Month(month), day, hour, minute, second, 0, time.UTC)
	if day > 28 && t.Day() != day {
		return Time{}
	}
	return Time{sec: t.Unix() - int64(offset), nsec: int32(nsec), valid: true}
}

// number returns the value of a run of digits, or -1 if one is not a digit or the value is above most.
func number[T ~string | ~[]byte](digits T, most int) int {
	n := 0
	for i := range len(digits) {
		d := digits[i] - '0'
		if d > 9 {
			return -1
		}
		n = n*10 + int(d)
	}
	if n > most {
		return -1
	}
	return n
}

// fraction splits off a leading fraction of a second. A malformed one is -1.
func fraction[T ~string | ~[]byte](s T) (nsec int, rest T) {
	if s[0] != '.' {
		return 0, s
	}
	i := 1
	for scale := 100_000_000; scale > 0 && i < len(s) && s[i]-'0' <= 9; scale /= 10 {
		nsec += int(s[i]-'0') * scale
		i++
	}
	if i == 1 {
		return -1, s
	}
	return nsec, s[i:]
}

func zoneOffset[T ~string | ~[]byte](s T) (seconds int, ok bool) {
	if len(s) != 6 || s[3] != ':' {
		return 0, len(s) == 1 && s[0] == 'Z'
	}
	hours, minutes := number(s[1:3], 23), number(s[4:], 59)
	seconds = hours*3600 + minutes*60
	if s[0] == '-' {
		seconds = -seconds
	}
	return seconds, hours >= 0 && minutes >= 0 && (s[0] == '+' || s[0] == '-')
}

// Valid reports whether t is a time.
func (t Time) Valid() bool { return t.valid }

// IsEpoch reports whether t is 1970-01-01T00:00:00Z.
func (t Time) IsEpoch() bool { return t == Time{valid: true} }

// UTC returns a valid t as a time.Time.
func (t Time) UTC() time.Time { return time.Unix(t.sec, int64(t.nsec)).UTC() }

// Millis returns Unix milliseconds, rounded down, or 0 for no time.
func (t Time) Millis() int64 { return t.sec*1000 + int64(t.nsec/1e6) }

// MillisSince returns t - u in milliseconds, rounded down.
func (t Time) MillisSince(u Time) int64 {
	return (t.sec-u.sec-1)*1000 + int64((t.nsec-u.nsec+1e9)/1e6)
}

// Compare orders instants, with no time after all of them.
func (t Time) Compare(u Time) int {
	switch {
	case t.valid == u.valid:
		return cmp.Or(cmp.Compare(t.sec, u.sec), cmp.Compare(t.nsec, u.nsec))
	case t.valid:
		return -1
	}
	return 1
}
