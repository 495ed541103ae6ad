package project_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"parley/shared/format/sessiondata"
	"parley/shared/index/project"
	"parley/shared/store"
)

// table is the row of one session.
type table struct {
	store.TableWriter
	row    store.Project
	writes int
}

func (t *table) GetProjects(_ context.Context, keys []store.SessionKey) ([]store.Project, error) {
	t.row.SessionKey = keys[0]
	return []store.Project{t.row}, nil
}

func (t *table) PutProjects(_ context.Context, rows []store.Project) ([]store.Version, error) {
	t.row, t.writes = rows[0], t.writes+1
	return []store.Version{"1"}, nil
}

// file has one record, with a part of this data. laterCopy makes it a copy that reads do not use.
type file struct {
	kind, stream, src, flag, data string
	laterCopy                     bool
}

func quoted(text string) []byte {
	b, _ := json.Marshal(text)
	return b
}

func slug(src string) file {
	return file{kind: "transcript", stream: "main", src: src + "/s.jsonl", data: "{}"}
}

func holding(kind, format, dir string) file {
	return file{kind: kind, stream: "main", src: "mock", data: fmt.Sprintf(format, quoted(dir))}
}

func environment(dir string) file {
	return holding("transcript", `{"type":"environment","snapshot":{"workingDirectory":%s}}`, dir)
}
func workspace(dir string) file {
	return holding("agent_meta", `{"workspacePaths":[%s,"/other"]}`, dir)
}
func root(dir string) file {
	return holding("changes", `{"schema":"changes/1","root":{"path":%s}}`, dir)
}
func cwd(dir string) file { return holding("execution", `{"schema":"execution/1","cwd":%s}`, dir) }

func inSubagent(f file) file {
	f.stream = "a1"
	return f
}

func (t *table) index(tb testing.TB, instance string, seq int, f file) {
	raw := fmt.Appendf(nil, `{"h":1,"schema":"sd/1","seq":%d,"kind":%q,"dialect":"d/1","src":%s,"session":"s","stream":%q}`+"\n"+
		`{"ord":1,"flags":[%q],"parts":[{"k":"text","text":"x"},{"k":"data","data":%s}]}`+"\n", seq, f.kind, quoted(f.src), f.stream, f.flag, f.data)
	reader, err := sessiondata.NewReader(raw)
	if err != nil {
		tb.Fatal(err)
	}
	stored := &store.File{Sender: store.Sender{Instance: instance}, Session: "s", Number: int64(seq), Digest: sessiondata.Digest(raw)}
	first := stored.Digest
	if f.laterCopy {
		first = "another"
	}
	rows := project.NewRows()
	if take := rows.Add(stored, first); take != nil {
		for r := range reader.Records() {
			take(&reader.Header, r, 0)
		}
	}
	if err := rows.Write(tb.Context(), t); err != nil {
		tb.Fatal(err)
	}
}

func TestASlugLosesTheUsersHome(t *testing.T) {
	for given, want := range map[string]string{
		"-Users-ann-shop": "shop", "-home-bob-shop": "shop", "-root-shop": "shop", "-var-home-bob-shop": "shop",
		"C--Users-ann-shop": "shop", "-mnt-c-Users-ann-shop": "shop", "--wsl-localhost-Ubuntu-22-04-home-ann-shop": "shop",
		"-Users-ann-code-web-shop": "code-web-shop", "-Users-ann--config-nvim": "config-nvim", "-Users-ann-home-page": "home-page",
		"-srv-shop": "srv-shop", "D--shop": "shop", "-rooted-shop": "rooted-shop", "-homework-a": "homework-a", "-": "/",
		"-Users-ann": "~", "-root": "~", "C--Users-ann": "~", "-Users-ann---": "", "mock": "", "streams": "", "": "",
		"-Users-ann-lee-shop ann.lee@mac": "shop", "-Users-ann-lee ann.lee@mac": "~", "-Users-ann-lee-shop ann@mac": "lee-shop",
		`C--Users-Ann-Lee-shop CORP\ann.lee@pc`: "shop", "-home-ann-lee-shop ann_lee@corp.example@pc": "shop", "-home-ann-leek ann.lee@pc": "leek",
		"-Users-ren-e-shop renée@mac": "shop", "-Users-renée-l-shop renée.l@mac": "shop",
	} {
		src, instance, _ := strings.Cut(given, " ")
		var stored table
		if stored.index(t, instance, 1, slug(src)); stored.row.Name != want {
			t.Errorf("%s gives %q, want %q", given, stored.row.Name, want)
		}
	}
}

func TestFilesGiveOneProjectInAnyOrderAndTwice(t *testing.T) {
	withheld := environment("/srv/prompt")
	withheld.flag = sessiondata.FlagSystemPrompt
	code := slug("-Users-ann-code-web-shop")
	var many []file
	for i := range 9 {
		many = append(many, cwd(fmt.Sprint("/srv/d", i)))
	}
	for name, tc := range map[string]struct {
		want  string
		files []file
	}{
		"a directory spells out the slug": {"web.shop", []file{code, environment("/Users/ann/code/web.shop")}},
		"so does its ancestor":            {"web shop", []file{code, cwd("/tmp/x"), inSubagent(cwd("/Users/ann/code/web shop/api/v1"))}},
		"or one beyond ASCII":             {"商店", []file{slug("-home-bob---"), cwd("/home/bob/商店/子")}},
		"a recorded directory":            {"billing", []file{code, root("/srv/billing")}},
		"an unrelated cwd":                {"code-web-shop", []file{cwd("/tmp/x"), code}},
		"a subagent elsewhere":            {"code-web-shop", []file{inSubagent(environment("/tmp/tree")), inSubagent(slug("-tmp-tree")), code}},
		"the environment first":           {"a", []file{cwd("/d"), root("/c"), workspace("/b"), environment("/a")}},
		"then the workspace":              {"b", []file{cwd("/d"), root("/c"), workspace("/b")}},
		"then a change":                   {"c", []file{inSubagent(root("/e")), cwd("/d"), root("/c")}},
		"the earliest":                    {"d0", many},
		"only a subagent":                 {"e", []file{inSubagent(root("/e"))}},
		"Windows":                         {"shop", []file{slug("c--Users-ann-code-shop"), cwd(`C:\Users\ann\code\shop\src\`)}},
		"WSL":                             {"shop", []file{slug("--wsl--Ubuntu-home-ann-code-shop"), cwd(`\\wsl$\Ubuntu\home\ann\code\shop`)}},
		"a URI":                           {"café 1", []file{workspace("file:///c%3A/Users/ann/cafe%CC%81%201/")}},
		"a percent sign":                  {"50%20", []file{workspace("/srv/50%20")}},
		"the home":                        {"~", []file{environment(`C:\Users\Ann Lee\`)}},
		"no directory":                    {"", []file{root("."), root(" "), root("/" + strings.Repeat("x", 4096)), withheld}},
		"a long name":                     {strings.Repeat("é", 127), []file{root("/" + strings.Repeat("é", 200))}},
	} {
		var first store.Project
		for seed := range uint64(8) {
			var stored table
			order := rand.New(rand.NewPCG(seed, 0)).Perm(len(tc.files))
			for _, i := range order {
				stored.index(t, "ann@mac", i+1, tc.files[i])
			}
			writes := stored.writes
			for _, i := range order {
				stored.index(t, "ann@mac", i+1, tc.files[i])
			}
			if seed == 0 {
				first = stored.row
			}
			if stored.row.Name != tc.want || !slices.Equal(stored.row.Clues, first.Clues) || stored.writes != writes {
				t.Errorf("%s, in the order %v: got %+v after %d more writes, want %q", name, order, stored.row, stored.writes-writes, tc.want)
			}
		}
	}
}

func TestACopyThatReadsDoNotUseIsWithdrawn(t *testing.T) {
	var stored table
	later := environment("/a")
	stored.index(t, "i", 1, later)
	later.laterCopy = true
	stored.index(t, "i", 1, later)
	if stored.index(t, "i", 1, root("/b")); stored.row.Name != "b" {
		t.Errorf("got %+v", stored.row)
	}
}
