package project

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/unicode/norm"

	"parley/shared/format/strictjson"
	"parley/shared/store"
)

const (
	// home is the project of a session that ran in the user's home itself.
	home = "~"
	// maxNameBytes is the longest name that file systems allow.
	maxNameBytes = 255
)

var (
	leadingSlug = regexp.MustCompile(`^((?:[A-Za-z]-)?-[^/\\]*)[/\\]`)
	// Homes lie on a Windows drive, also as WSL mounts it, in WSL as Windows sees it, or under a few roots of Unix.
	homeDirectory = regexp.MustCompile(`(?i)^(?:/?[a-z]:|/mnt/[a-z]|/wsl[^/]*/[^/]+|/var|/usr|/export)?/(?:(?:Users|home)/[^/]+|root)$`)
	homeSlug      = regexp.MustCompile(`(?i)^(?:[a-z]-|-mnt-[a-z]|--wsl.*?|-var|-usr|-export)?-(?:(Users|home)-|root(?:-|$))(.*)`)
	driveSlug     = regexp.MustCompile(`(?i)^(?:[a-z]-|-mnt-[a-z])-`)
)

// nameOf takes clues in the order of merge.
func nameOf(clues []store.Clue, instance string) string {
	if len(clues) == 0 {
		return ""
	}
	var name string
	if dir := launchDirectory(clues); dir != "" {
		name = lastName(dir)
	} else if clues[0].Rank == slug {
		name = withoutHome(clues[0].Text, instance)
	} else {
		name = lastName(clues[0].Text)
	}
	return strings.TrimSpace(strictjson.Clip(norm.NFC.String(name), maxNameBytes))
}

// launchDirectory is the recorded directory, or the ancestor of one, that has the session's slug.
func launchDirectory(clues []store.Clue) string {
	i := slices.IndexFunc(clues, func(c store.Clue) bool { return c.Rank == slug })
	if i < 0 {
		return ""
	}
	want := strings.TrimLeft(dashed(clues[i].Text), "-")
	for _, c := range clues {
		for dir := c.Text; c.Rank != slug && len(dir) > 1; dir = path.Dir(dir) {
			if strings.EqualFold(strings.TrimLeft(dashed(dir), "-"), want) {
				return dir
			}
		}
	}
	return ""
}

// slugIn returns the first segment of a transcript's source, if that is a slug.
func slugIn(src string) string {
	if match := leadingSlug.FindStringSubmatch(src); match != nil {
		return match[1]
	}
	return ""
}

// dashed leaves only ASCII's letters and digits, since versions of the runtime differ in what else they keep.
func dashed(text string) string {
	var b strings.Builder
	for _, r := range text {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			b.WriteRune(r)
		} else {
			b.WriteString("--"[:utf16.RuneLen(r)])
		}
	}
	return b.String()
}

// clean spells a path or a file URI with single slashes and none at its end. It is empty if it names no directory.
func clean(dir string) string {
	dir = strings.TrimSpace(dir)
	if u, err := url.Parse(dir); err == nil && u.Scheme == "file" {
		dir = "/" + u.Host + strings.ToValidUTF8(u.Path, "\ufffd")
	}
	dir = path.Clean(strings.ReplaceAll(dir, `\`, "/"))
	if last := path.Base(dir); last == "." || last == ".." {
		return ""
	}
	return dir
}

func lastName(dir string) string {
	if homeDirectory.MatchString(dir) {
		return home
	}
	return path.Base(dir)
}

// withoutHome is what follows the user's home in a slug, or else the slug without its drive.
func withoutHome(slug, instance string) string {
	if slug == "-" {
		return "/"
	}
	match := homeSlug.FindStringSubmatch(slug)
	if match == nil {
		return strings.Trim(driveSlug.ReplaceAllString(slug, ""), "-")
	}
	rest := match[2]
	if match[1] != "" {
		rest = afterUser(rest, instance)
	}
	if rest == "" {
		return home
	}
	return strings.Trim(rest, "-")
}

// afterUser cuts a user's name off a slug. Only an instance such as ann.lee@mac tells that it has several words.
func afterUser(slug, instance string) string {
	user := instance[strings.LastIndexByte(instance, '\\')+1:] + "@"
	for at := strings.LastIndexByte(user, '@'); at > 0; at = strings.LastIndexByte(user, '@') {
		user = user[:at]
		want := dashed(user)
		// A letter beyond ASCII is either dashed or kept.
		for _, end := range []int{len(want), len(user)} {
			if end <= len(slug) && (slug + "-")[end] == '-' && strings.EqualFold(dashed(slug[:end]), want) {
				return slug[min(end+1, len(slug)):]
			}
		}
	}
	_, rest, _ := strings.Cut(slug, "-")
	return rest
}
