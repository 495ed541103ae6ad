package history

import (
	"slices"
	"strings"
	"testing"

	"parley/shared/index/project"
	"parley/shared/store"
)

func TestAPathMatchesWholeSegments(t *testing.T) {
	file := func(path string) *Target {
		target := &Target{Path: path, file: true}
		target.place(path)
		return target
	}
	command := func(text string) *Target { return readCommand(text, false).targets[0] }
	ranIn := func(directory string) bool {
		return project.RanIn([]store.Clue{{Text: "-home-me-shop"}, {Text: "C--Shop"}}, directory)
	}
	for _, tc := range []struct {
		target                *Target
		within, covers, apart string
	}{
		{
			file("/home/me/shop/var/uploads/data.go"),
			`data.go|uploads|var/uploads/|./var/uploads|../var//uploads/*|/home/me/shop|~/shop/var|var\uploads\data.go|"uploads/data.go"|“data.go”| 'data.go:12:3' |file:///home/me/shop/var`,
			"", "a.go|data|upload|var/data.go|/var/uploads|data.go/|Data.go|uploads/data.go/x|other/var/uploads",
		},
		{file(`C:\Users\me\My Shop\Read me.md`), `c:/users/me|my shop\READ ME.md|Read\ me.md|file:///C:/Users/me/My%20Shop`, "", `D:\Users|me.md`},
		{command("rm /c/Shop/a.txt"), `C:\Shop\a.txt|c:\shop|C:`, "", `D:\Shop\a.txt`},
		{file(`C:\Shop\a.txt`), "/c/Shop/a.txt", "", "/d/Shop|c"},
		{command("rm a.txt"), `/c/Shop/a.txt|C:\Shop\a.txt`, "", "/d/Shop/a.txt"},
		{command("rsync -a /backup/ var/uploads/"), "uploads", "var/uploads/a.jpg", "backup"},
		{file("/a/cafe\u0301.txt"), "caf\u00e9.txt", "", "cafe.txt"},
		{
			command("rm -rf var/uploads"), "uploads/|var|shop/var|/home/me/shop/var/uploads",
			"uploads/a.jpg|var/uploads/2026/a.jpg|/home/me/shop/var/uploads/a.jpg", "a.jpg|var/tmp/a|web/var/uploads|/home/me/blog/var/uploads/a.jpg|/var/uploads",
		},
		{command("rm config.yaml"), "config.yaml|shop/config.yaml", "", "deploy/config.yaml|config.yaml/x"},
		{command("rm -r ~/blog/old"), "blog/old|/home/me/blog/old", "old/a", "shop/blog/old"},
		{command("rm logs/*.log"), "logs", "logs/a.log|/home/me/shop/logs/a.log", "a.log|logs/a.txt|logs/.a.log|logs/a.log/b"},
		{command("rm -r build/*/tmp"), "build|tmp", "build/x/tmp|build/x/tmp/y", "build/a.go"},
		{command(`rm 'app/[id].tsx'`), "[id].tsx", "", "app/i.tsx"},
	} {
		terms := map[string]bool{}
		tc.target.addTerms(terms)
		for want, paths := range map[Match]string{Within: tc.within, Covers: tc.covers, Apart: tc.apart} {
			for path := range strings.FieldsFuncSeq(paths, func(r rune) bool { return r == '|' }) {
				q, err := ParseQuery(path)
				if err != nil {
					t.Fatalf("%s: %v", path, err)
				}
				if got := q.Match(tc.target, ranIn); got != want {
					t.Errorf("%s against %s is %d, want %d", path, tc.target.Path, got, want)
				}
				if want != Apart && !slices.ContainsFunc(q.Terms(), func(term string) bool { return terms[term] }) {
					t.Errorf("the index would not propose %s for %s", tc.target.Path, path)
				}
			}
		}
	}
}

func TestOnlyAWholePathIsSurelyOutsideADirectory(t *testing.T) {
	for asked, outside := range map[string]bool{"a.go": false, "/home": false, "/home/me/shop/a.go": false, "/home/me/blog": true, "C:/a.go": true} {
		if q, _ := ParseQuery(asked); q.Outside("/home/me/shop") != outside || q.Outside("/") || q.Outside("") || q.String() != asked {
			t.Errorf("%s, read as %s: outside is not %v", asked, q.String(), outside)
		}
	}
}

func TestAPathMustNameSomething(t *testing.T) {
	for _, path := range []string{" ", ".", "/", `""`, "../..", "~", strings.Repeat("a/", maxSegments+1), strings.Repeat("a", maxPathBytes+1)} {
		if _, err := ParseQuery(path); err == nil {
			t.Errorf("%.20q is taken as a path", path)
		}
	}
}
