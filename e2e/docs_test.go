package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

// repoFiles returns the text of each file that matches a pattern, by its path.
func repoFiles(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(harness.Root(t), pattern))
		if len(paths) == 0 {
			t.Fatalf("no file matches %s: %v", pattern, err)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			harness.Check(t, err)
			texts[path] = string(text)
		}
	}
	return texts
}

// captured returns what the pattern's group matches, sorted and without repeats.
func captured(pattern string, texts ...string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestTheSettingsPageHasEveryFlagAndNoOther(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(harness.Root(t), "docs/reference/settings.md"))
	harness.Check(t, err)
	firstCells := map[string][]string{}
	for section := range strings.SplitSeq(string(page), "\n## ") {
		heading, text, _ := strings.Cut(section, "\n")
		firstCells[heading] = captured(`(?m)^\|([^|]*)`, text)
	}
	const flag = `--([a-z][a-z-]*)`
	for _, name := range []string{"parley-ingest", "parley-query"} {
		help := harness.Run(t, suite.Command(t, name, "--help"))
		offered := captured(`(?m)^ +(?:-\w, )?`+flag, help.Stdout, help.Stderr)
		offered = slices.DeleteFunc(offered, func(f string) bool { return f == "help" || f == "version" || f == "config" })
		documented := captured(flag, slices.Concat(firstCells["Both services"], firstCells[name])...)
		harness.Equal(t, "the documented flags of "+name, documented, offered)
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages := repoFiles(t, "README.md", "docs/*.md", "docs/*/*.md")
	punctuation := regexp.MustCompile(`[^\w -]`)
	for path, text := range pages {
		for _, link := range captured(`\]\(([^):]+)\)`, text) {
			file, anchor, _ := strings.Cut(link, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", path, link, err)
			}
			named := func(heading string) bool {
				return anchor == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
			}
			if anchor != "" && !slices.ContainsFunc(captured(`(?m)^#+ (.*)$`, pages[target]), named) {
				t.Errorf("%s links to %s, which is no heading", path, link)
			}
		}
	}
}

func TestTheReliabilityPageNamesTestsThatExist(t *testing.T) {
	t.Parallel()
	var tests []string
	for _, source := range repoFiles(t, "e2e/*_test.go") {
		tests = append(tests, captured(`(?m)^func (Test\w+)`, source)...)
	}
	for _, page := range repoFiles(t, "docs/internals/reliability.md") {
		for _, name := range captured("`(Test\\w+)`", page) {
			if !slices.Contains(tests, name) {
				t.Errorf("there is no test %s", name)
			}
		}
	}
}
