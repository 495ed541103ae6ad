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

// pages returns the text of the README and of every page under docs/, by its path,
// without the code blocks, whose comments would pass for headings.
func pages(t *testing.T) map[string]string {
	t.Helper()
	texts := repoFiles(t, "README.md", "docs/*.md", "docs/*/*.md")
	codeBlock := regexp.MustCompile("(?s)```.*?```")
	for path, text := range texts {
		texts[path] = codeBlock.ReplaceAllString(text, "")
	}
	return texts
}

// link is a Markdown link to a file of the repository.
type link struct{ path, anchor string }

func linksOf(path, text string) (links []link) {
	for _, target := range captured(`\]\(([^):]+)\)`, text) {
		file, anchor, _ := strings.Cut(target, "#")
		if file == "" {
			file = filepath.Base(path)
		}
		links = append(links, link{filepath.Join(filepath.Dir(path), file), anchor})
	}
	return links
}

// anchorsOf returns the anchors that GitHub gives to a page's headings.
func anchorsOf(text string) (anchors []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range captured(`(?m)^#+ (.*)$`, text) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	t.Parallel()
	texts := pages(t)
	for path, text := range texts {
		for _, l := range linksOf(path, text) {
			if _, err := os.Stat(l.path); err != nil {
				t.Errorf("%s has a broken link: %v", path, err)
			} else if l.anchor != "" && !slices.Contains(anchorsOf(texts[l.path]), l.anchor) {
				t.Errorf("%s links to %s#%s, which is no heading", path, l.path, l.anchor)
			}
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	t.Parallel()
	texts := pages(t)
	readme := filepath.Join(harness.Root(t), "README.md")
	links := linksOf(readme, texts[readme])
	for path := range texts {
		if path != readme && !slices.Contains(links, link{path: path}) {
			t.Errorf("the README does not link to %s", path)
		}
	}
}

func TestPagesThatTheChartAndTheMakefileNameExist(t *testing.T) {
	t.Parallel()
	texts := pages(t)
	for path, text := range repoFiles(t, "Makefile", "charts/parley/*.yaml", "charts/parley/templates/*.*") {
		for _, page := range captured(`(docs/[\w/-]+\.md)`, text) {
			if _, ok := texts[filepath.Join(harness.Root(t), page)]; !ok {
				t.Errorf("%s names %s, which is no page", path, page)
			}
		}
	}
}

func TestTheReliabilityPageNamesTestsThatExist(t *testing.T) {
	t.Parallel()
	var tests []string
	for _, source := range repoFiles(t, "e2e/*_test.go", "e2e/web/*_test.go") {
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
