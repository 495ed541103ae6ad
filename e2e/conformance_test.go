package e2e

import (
	"encoding/json"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

// conformanceFiles finds files among the cases, and needs at least one.
func conformanceFiles(t *testing.T, pattern string) []string {
	t.Helper()
	dir := os.Getenv("PARLEY_CONFORMANCE")
	if dir == "" {
		t.Skip("PARLEY_CONFORMANCE names no folder of cases")
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(harness.Root(t), dir)
	}
	names, err := fs.Glob(os.DirFS(dir), pattern)
	if len(names) == 0 {
		t.Fatalf("nothing in %s matches %s (%v)", dir, pattern, err)
	}
	for i := range names {
		names[i] = filepath.Join(dir, names[i])
	}
	return names
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	harness.Check(t, err)
	return content
}

// pushStorageRoot sends a root with the command-line tool, as a new sender.
func pushStorageRoot(t *testing.T, in *harness.Ingest, root string) harness.Sender {
	t.Helper()
	sender := harness.NewSender()
	if r := suite.Parley(t, "push", root, "--endpoint", in.URL, "--service", sender.Service, "--instance", sender.Instance); r.Exit != 0 {
		t.Fatalf("parley push: %+v", r)
	}
	return sender
}

func caseConversation(t *testing.T, dir string) string {
	t.Helper()
	var expected struct{ Conversation string }
	harness.Check(t, json.Unmarshal(contentOf(t, filepath.Join(dir, "expected.json")), &expected))
	return expected.Conversation
}

// everyView reads a document from the route as JSON and as YAML, and from GraphQL.
func everyView(t *testing.T, q harness.Client, sender harness.Sender, conversation string) map[string]harness.Outline {
	t.Helper()
	yaml := q.With("Accept", viewYAML).Get(t, sender.ViewPath(conversation)).Want(t, http.StatusOK)
	graph, reason := q.ViewYAML(t, sender, conversation)
	if reason != nil {
		t.Fatalf("getConversationView: %s", *reason)
	}
	harness.Equal(t, "the YAML of GraphQL and of the route", *graph, yaml.Text())
	return map[string]harness.Outline{
		"JSON": harness.JSONOutline(t, q.View(t, sender, conversation).JSON),
		"YAML": harness.YAMLOutline(t, yaml.Body),
	}
}

func without(o harness.Outline, pattern *regexp.Regexp) harness.Outline {
	return slices.DeleteFunc(slices.Clone(o), pattern.MatchString)
}

func only(o harness.Outline, pattern *regexp.Regexp) harness.Outline {
	return slices.DeleteFunc(slices.Clone(o), func(line string) bool { return !pattern.MatchString(line) })
}

// joins is what a document says of provider bodies: its two totals, and each call's own by the call's id.
func joins(o harness.Outline) map[string]string {
	found := map[string]string{}
	ids := map[string]string{}
	for _, line := range o {
		path, value, _ := strings.Cut(line, " = ")
		if node, ok := strings.CutSuffix(path, "/id"); ok {
			ids[node] = value
		}
		if node, rest, ok := strings.Cut(path, "/provider_bodies"); ok && !strings.HasSuffix(node, "/attrs") {
			found[ids[node]+rest] = value
		} else if path == "/summary/captured_prompts" {
			found[path] = value
		}
	}
	return found
}

func TestConformanceCasesGiveTheirDocumentsAndFiles(t *testing.T) {
	roots := conformanceFiles(t, "*/root")
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) { wantConformance(t, s, roots) })
}

func wantConformance(t *testing.T, s *harness.Stack, roots []string) {
	for _, root := range roots {
		dir := filepath.Dir(root)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			sender := pushStorageRoot(t, s.Ingest, root)
			conversation := caseConversation(t, dir)
			want := harness.JSONOutline(t, contentOf(t, filepath.Join(dir, "expected.json")))
			for form, got := range everyView(t, s.Query.Client, sender, conversation) {
				// The expected document of such a case has an older shape.
				if strings.HasSuffix(dir, "-unjoined") {
					harness.Equal(t, "the join in "+form, joins(got), joins(want))
					continue
				}
				harness.Equal(t, form, got, want)
				if yaml, err := os.ReadFile(filepath.Join(dir, "expected.yaml")); err == nil {
					harness.Equal(t, form+" against expected.yaml", got, harness.YAMLOutline(t, yaml))
				}
			}
			wantSameRoot(t, s.Query, sender, conversation, root)
		})
	}
}

// wantSameRoot needs both file reads to give back a storage root, byte for byte.
func wantSameRoot(t *testing.T, q *harness.Query, sender harness.Sender, conversation, root string) {
	t.Helper()
	want := map[string]string{}
	harness.Check(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			want[name] = harness.Digest(contentOf(t, filepath.Join(root, name)))
		}
		return err
	}))
	raw, framed := map[string]string{}, map[string]string{}
	for _, f := range q.RawFiles(t, sender, conversation, nil, true).Files {
		raw[f.ID] = harness.Digest([]byte(*f.Body))
		if f.Seq != nil {
			for _, frame := range q.Files(t, sender, conversation, *f.Session, *f.Seq) {
				framed[frame.File] = harness.Digest(frame.Body)
			}
		}
	}
	harness.Equal(t, "getConversationRawFiles", raw, want)
	maps.DeleteFunc(want, func(name, _ string) bool { return strings.HasSuffix(name, ".sf") })
	harness.Equal(t, "the files route", framed, want)
}

func TestConformanceCasesUnderHide(t *testing.T) {
	cases := conformanceFiles(t, "*/expected-hide-*.json")
	// The Sessionizer's viewer, which wrote these, refuses bodies where a server masks them.
	differences := regexp.MustCompile(`^/(talks|loose)/.*\d/provider_bodies|^/summary/captured_prompts|^/summary/withheld/provider_bodies`)
	asWithoutHide := regexp.MustCompile(`^/(talks|loose)/.*\d/provider_bodies|^/summary/captured_prompts`)
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		for _, path := range cases {
			names := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "expected-hide-"), ".json")
			t.Run(names, func(t *testing.T) {
				dir := filepath.Dir(path)
				sender := pushStorageRoot(t, s.Ingest, filepath.Join(dir, "root"))
				conversation := caseConversation(t, dir)
				q := suite.Query(t, s.Store, "--hide", strings.ReplaceAll(names, "+", ","))
				want := harness.JSONOutline(t, contentOf(t, path))
				open := harness.JSONOutline(t, contentOf(t, filepath.Join(dir, "expected.json")))
				requests := 0
				for _, f := range s.Query.RawFiles(t, sender, conversation, nil, true).Files {
					if strings.Contains(f.ID, "/provider_body/") {
						requests += strings.Count(*f.Body, `"role":"request"`)
					}
				}
				for form, got := range everyView(t, q.Client, sender, conversation) {
					harness.Equal(t, form, without(got, differences), without(want, differences))
					harness.Equal(t, "the bodies of calls in "+form, only(got, asWithoutHide), only(open, asWithoutHide))
					if line := "/summary/withheld/provider_bodies = " + strconv.Itoa(requests); !slices.Contains(got, line) {
						t.Errorf("%s lacks %s", form, line)
					}
				}
			})
		}
	})
}

func TestConformanceSessionWhoseIDNeedsEscaping(t *testing.T) {
	const id = "s%foo/bar"
	round := contentOf(t, conformanceFiles(t, "escaped-session/*.sf")[0])
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		s.Ingest.Push(t, sender, harness.RoundFile(id, 1, round))
		// Only the session node has these.
		harness.Equal(t, "the summary",
			only(harness.JSONOutline(t, s.Query.Verified(t, sender, id).JSON), regexp.MustCompile(`^/summary/(from|to|provider_bodies) `)),
			harness.Outline{"/summary/provider_bodies = 3", "/summary/from = 1767225600000", "/summary/to = 1767225607000"})
	})
}
