package history

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"parley/shared/costtest"
)

func TestACommandShowsOnlyWhatItPlainlyDoes(t *testing.T) {
	for command, want := range map[string]string{
		`rm -rf var/uploads bin`:                                       "delete var/uploads/**, delete bin/**",
		`sudo -u www FOO=1 timeout 5s /bin/rm -f -- -x "a b.txt"`:      "delete -x, delete a b.txt",
		`cd web && rm dist/a.js; (cd x; rm b); rm c`:                   "delete web/dist/a.js, delete web/x/b, delete web/c",
		`rm src/{a,b}.go my\ file C:\tmp\x`:                            `delete src/a.go, delete src/b.go, delete my file, delete C:\tmp\x`,
		`d=old; for f in a b; do rm "$d/$f"; done`:                     "delete old/a, delete old/b",
		`rm "$OUT/report.pdf" $ALL`:                                    "delete $OUT/report.pdf",
		`bash -lc 'cd a && rm b'; rm c`:                                "delete a/b, delete c",
		`T=[secret: github-pat 12ab] rm a`:                             "delete a",
		`git -C shop rm -r old && git mv a.go b.go`:                    "delete shop/old/**, move a.go/**, write b.go",
		`mv a.txt b.txt old/; cp c.txt d.txt`:                          "move a.txt/**, write old/a.txt, move b.txt/**, write old/b.txt, write d.txt",
		`rsync -a --exclude x /backup/uploads/ var/uploads/`:           "write var/uploads/**",
		`sed -i '' 's/a/b/' x.go; sed -i.bak -e s/a/b/ y.go`:           "modify x.go, modify y.go",
		`perl -pi -e 's/a/b/' z.pl; chmod +x run.sh`:                   "modify z.pl, modify run.sh",
		"cat a.txt > b.txt 2>/dev/null <<EOF\nrm c.txt\nEOF":           "write b.txt",
		`echo x | tee -a log.txt; curl -so out.json http://h/a.b`:      "write log.txt, write out.json",
		`git checkout main -- a.go; git restore --staged b.go`:         "write a.go/**",
		`find var -name '*.tmp' -delete`:                               "delete var/*.tmp/**",
		`gofmt -w a.go && npm run build -- --out=dist/x`:               "unknown a.go, unknown dist/x",
		`python tools/fix.py data.csv; go test ./a/...`:                "unknown data.csv",
		"python3 - <<'E'\nopen('a/b.txt', 'w').write('x')\nE":          "unknown a/b.txt",
		`rm a.txt; Remove-Item (Get-Item b.txt)`:                       "delete a.txt, unknown b.txt",
		`ssh host rm /etc/x.conf`:                                      "unknown /etc/x.conf",
		`ssh host 'cd /srv; rm var/a.txt'; gh pr create -b 'see a.go'`: "unknown /srv, unknown var/a.txt",
		`make clean`: "",

		`find t -name '*.jpg' | sort | xargs rm`:                    "delete t/*.jpg/**",
		`find t ! -name keep -exec rm {} +; find -name a -delete`:   "delete t/*/**, delete a/**",
		`echo a.txt | xargs rm; git ls-files b | xargs rm`:          "delete a.txt, unknown b",
		`grep -rl foo t/ | xargs sed -i s/a/b/`:                     "unknown t",
		`ls t; xargs rm; ls u | xargs sed -n 1p; ls v | tee`:        "",
		`npx rimraf t; shred -n 3 -u key`:                           "delete t/**, unknown key",
		`mv old new; cp -r tpl out/; mv a.txt dir`:                  "move old/**, write new/**, write out/tpl/**, move a.txt/**, write dir, unknown dir/a.txt",
		`pushd a && rm x && (popd) && rm y && popd && rm z`:         "delete a/x, delete a/y, delete z",
		`cd a; cd b; cd -; rm x; popd; rm y; cd; rm z`:              "delete a/x, delete y, delete ~/z",
		"apply_patch <<E\n*** Update File: a\n*** Move to: b\nE":    "move a, write b",
		`PS> Remove-Item -Recurse -Force t, 'a b' -EA Stop 2>$null`: "delete t/**, delete a b/**",
		`PS> if (Test-Path a) { rm .\src\a }; del b -WhatIf # rm c`: `delete .\src\a`,
		`PS> Copy-Item -Destination b -Path a; Set-Content c d`:     "write b, write c",
		`PS> gci logs | ? Length | Remove-Item; echo x > $env:T\a`:  `unknown logs, write $env:T\a`,
		`PS> $a = Get-Content .\a.txt | Select-String b.txt 2>&1`:   "reads",

		`cat a.go | grep -n x; du -sh var/*; ls -la var; sed -n 1,5p a.go; find . -name a.go`: "reads",
		`echo "rm -rf var" # rm x`: "reads",
		`git add a.go && git log -- a.go; git rm --cached a.go; git rm -n a; command -v rm`: "reads",
	} {
		s, got := readCommand(strings.CutPrefix(command, "PS> ")), []string{}
		for _, target := range s.targets {
			got = append(got, fmt.Sprint(target.Operation, " ", strings.TrimSuffix(target.Path, "/"), map[bool]string{true: "/**"}[target.tree]))
		}
		if !s.acts {
			got = append(got, "reads")
		}
		if strings.Join(got, ", ") != want || s.left < 0 {
			t.Errorf("%s\n got %q\nwant %s", command, got, want)
		}
	}
}

func TestACommandThatIsTooLargeSaysSo(t *testing.T) {
	for name, command := range map[string]string{
		"long":      "rm a.txt\n" + strings.Repeat("#", maxCommandBytes),
		"braces":    "rm a.txt; rm " + strings.Repeat("{a,b}", 60),
		"chain":     "rm a.txt\n" + strings.Repeat("a|", maxDepth) + "a",
		"variables": "rm a.txt; x=x;" + strings.Repeat("x=$x$x;", 60),
	} {
		if s := readCommand(command, false); s.left >= 0 || len(s.targets) != 1 {
			t.Errorf("%s: %d targets, with %d left", name, len(s.targets), s.left)
		}
	}
	const depth = 50_000
	s := readCommand(strings.Repeat("( ", depth)+"rm a.txt"+strings.Repeat(" )", depth), false)
	if len(s.targets) != 1 || s.targets[0].Operation != Unknown {
		t.Errorf("a deeply nested command was parsed, or lost: %v", s.targets)
	}
}

func TestALongWordIsNotCopiedForEachOfManyOthers(t *testing.T) {
	costtest.SkipIfShort(t)
	long := strings.Repeat("b", 100_000)
	for _, command := range []string{
		"mv " + strings.Repeat("a ", 5000) + long,
		"find " + strings.Repeat("a ", 5000) + "-delete -name " + long,
		"cd " + long + strings.Repeat("; git -C a", 5000),
		strings.Repeat("env -- ", 10_000) + "rm a",
	} {
		costtest.Check(t, maxWork, 10, func() { readCommand(command, false) })
	}
}

func FuzzTheIndexProposesWhatMatches(f *testing.F) {
	for command, path := range map[string]string{
		"cd a && rm -rf b/{c,d} $X": "/x/a/b/c/e", "find a -name '*' -exec rm {} +": "a/b/c", "cp -t a b; sed -i": "a", "0&0\x12\x9fOB\xa6\x87&0": "0", "git -C a mv */b c >d <<E\nx\nE": "x/b/c",
	} {
		f.Add(command, path)
	}
	f.Fuzz(func(t *testing.T, command, path string) {
		q, err := ParseQuery(path)
		for _, target := range readCommand(command, false).targets {
			terms := map[string]bool{}
			target.addTerms(terms)
			if err == nil && q.Match(target, func(string) bool { return true }) != Apart && !slices.ContainsFunc(q.Terms(), func(term string) bool { return terms[term] }) {
				t.Errorf("%q matches %q, and shares no term with it", path, target.Path)
			}
		}
	})
}
