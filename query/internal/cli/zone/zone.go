// Package zone finds the user's time zone, and a name for it that the query service knows.
// Go's own time.Local often has no name, and is silently UTC where it cannot read TZ.
package zone

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // so that names work in an image without zone files

	"parley/shared/store"
)

const (
	systemZone = "/etc/localtime"
	zoneList   = "/usr/share/zoneinfo/zone.tab"
)

// Local returns the zone of TZ, or else the system's. Its name is empty if no name or
// offset that [store.ParseZone] takes has its rules.
func Local() (*time.Location, error) {
	setting, isSet := os.LookupEnv("TZ")
	tz := strings.TrimPrefix(setting, ":")
	if !isSet {
		tz = systemZone
	}
	if named, err := store.ParseZone(tz); err == nil {
		return named, nil
	}
	zone, err := read(tz)
	if tz == "" || tz == systemZone && errors.Is(err, fs.ErrNotExist) {
		return time.UTC, nil
	}
	if err != nil {
		return nil, fmt.Errorf("your time zone, %s, cannot be read: %w", tz, err)
	}
	for _, name := range likelyNames(tz, zone) {
		if named, err := store.ParseZone(name); err == nil && agree(named, zone) {
			return named, nil
		}
	}
	return zone, nil
}

// AdoptPOSIX makes a TZ such as JST-9 the local zone of the process.
func AdoptPOSIX() {
	if zone := fromPOSIX(os.Getenv("TZ")); zone != nil && time.Local.String() == "UTC" {
		time.Local = zone
	}
}

func read(tz string) (*time.Location, error) {
	if zone := fromPOSIX(tz); zone != nil {
		return zone, nil
	}
	if !filepath.IsAbs(tz) {
		tz = filepath.Join(filepath.Dir(zoneList), tz)
	}
	data, err := os.ReadFile(tz)
	if err != nil {
		return nil, err
	}
	return time.LoadLocationFromTZData("", data)
}

var posixStart = regexp.MustCompile(`^(<|[A-Za-z]{3,}[-+\d])`)

// fromPOSIX reads rules such as CET-1CEST,M3.5.0,M10.5.0/3, or returns nil. Go parses
// those only at the end of a zone file (RFC 8536), so it is given one with nothing else.
func fromPOSIX(rules string) *time.Location {
	rules = strings.TrimPrefix(rules, ":")
	// The file has one kind of time, with an empty name, which shows if the rules do not parse.
	block := "TZif2" + strings.Repeat("\x00", 31) + "\x00\x00\x00\x01\x00\x00\x00\x01" + strings.Repeat("\x00", 7)
	zone, err := time.LoadLocationFromTZData("", []byte(block+block+"\n"+rules+"\n"))
	if err != nil || !posixStart.MatchString(rules) {
		return nil
	}
	if name, _ := time.Now().In(zone).Zone(); name == "" {
		return nil
	}
	return zone
}

// likelyNames has the ends of the paths that lead to a zone's file, its offset, and then every name.
func likelyNames(tz string, zone *time.Location) []string {
	var names []string
	link, _ := os.Readlink(tz)
	target, _ := filepath.EvalSymlinks(tz)
	written, _ := os.ReadFile("/etc/timezone")
	for _, path := range []string{tz, link, target, strings.TrimSpace(string(written))} {
		for more := true; more; _, path, more = strings.Cut(path, "/") {
			names = append(names, path)
		}
	}
	// A host's zone that is mounted on a container's /etc/localtime replaces this file.
	names = slices.DeleteFunc(names, func(name string) bool { return name == "Etc/UTC" })
	names = append(names, "UTC", time.Now().In(zone).Format("-07:00"))
	list, _ := os.ReadFile(zoneList)
	for line := range strings.Lines(string(list)) {
		if fields := strings.Fields(line); len(fields) > 2 && line[0] != '#' {
			names = append(names, fields[2])
		}
	}
	return names
}

// agree reports whether two zones have the same offset in each hour from 2020 until a year from now.
func agree(a, b *time.Location) bool {
	end := time.Now().AddDate(1, 0, 0)
	for t := time.Date(2020, 1, 1, 0, 20, 0, 0, time.UTC); t.Before(end); t = t.Add(time.Hour) {
		_, inA := t.In(a).Zone()
		if _, inB := t.In(b).Zone(); inA != inB {
			return false
		}
	}
	return true
}
