package view_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/query/internal/view"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
)

func TestRealConversationsGiveTheirExpectedDocuments(t *testing.T) {
	dir := os.Getenv("PARLEY_CONFORMANCE")
	if dir == "" {
		t.Skip("PARLEY_CONFORMANCE names no folder of cases")
	}
	documents, _ := filepath.Glob(filepath.Join(dir, "*", "expected*.json"))
	if len(documents) == 0 {
		t.Fatalf("no cases in %s", dir)
	}
	for _, path := range documents {
		t.Run(strings.TrimPrefix(path, dir), func(t *testing.T) {
			c := loadRoot(t, filepath.Join(filepath.Dir(path), "root"))
			_, names, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".json"), "-hide-")
			c.hide = strings.ReplaceAll(names, "+", ",")
			doc := c.build(t)
			got, want := parse(t, render(t, doc, view.JSON)), parse(t, readFile(t, path))
			switch {
			case strings.Contains(path, "unjoined"):
				got, want = joinOf(got), joinOf(want)
			case c.hide != "":
				dropBodies(&got)
				dropBodies(&want)
			}
			equalJSON(t, got.Append(nil, '?'), want.Append(nil, '?'))
			checkYAML(t, doc)
		})
	}
}

func loadRoot(t *testing.T, root string) *conversation {
	t.Helper()
	c := new(conversation)
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		switch filepath.Ext(path) {
		case ".sd":
			body := readFile(t, path)
			h, _ := sessiondata.ReadHeader(body)
			c.put(&c.files, h.Seq, string(body))
		case ".sf":
			body := readFile(t, path)
			h, _ := sessionflow.ReadHeader(body)
			c.put(&c.rounds, h.Round, string(body))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	b, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// joinOf reduces a document of an older shape to what it says of provider bodies.
func joinOf(doc strictjson.Node) strictjson.Node {
	join := strictjson.NewObject()
	for _, key := range []string{"provider_bodies", "captured_prompts"} {
		join.Set(key, *doc.Get("summary").Get(key))
	}
	eachObject(doc.Get("talks"), func(n *strictjson.Node) {
		if bodies := n.Get("provider_bodies"); bodies != nil {
			join.Set(n.Get("id").Value.Text(), *bodies)
		}
	})
	slices.SortFunc(join.Items, func(a, b strictjson.Node) int { return bytes.Compare(a.Key, b.Key) })
	return join
}

// dropBodies removes the places where the Sessionizer's viewer, which refuses
// bodies under hide, differs from a server that masks them.
func dropBodies(doc *strictjson.Node) {
	doc.Get("summary").Delete("captured_prompts")
	doc.Get("summary").Get("withheld").Delete("provider_bodies")
	eachObject(doc.Get("talks"), func(n *strictjson.Node) { n.Delete("provider_bodies") })
}
