package history

import (
	"slices"
	"strings"
	"testing"

	"parley/query/api"
	"parley/shared/format/sessiondata"
	"parley/shared/index/history"
)

func TestACallIsToldByWhatBecameOfThePath(t *testing.T) {
	const remade = `{"k":"data","data":{"schema":"changes/1","tool":"t","changes":[{"path":"gen/a.go","operation":"modify"}]}}`
	for _, tc := range []struct{ command, record, path, operation, want string }{
		{"rm a; echo > a", "", "a", "", "wrote a; also deleted; not recorded"},
		{"rm a; echo > a", "", "a", "delete", "deleted a; not recorded"},
		{"echo > a; rm a; touch a", "", "a", "", "deleted a; also wrote; not recorded"},
		{"rm -r d; echo > d/a", "", "d/a", "", "wrote d/a; 2 paths match: 1 deleted, 1 wrote; not recorded"},
		{"rm -r d; echo > d/a", "", "d", "", "deleted d; 2 paths match: 1 deleted, 1 wrote; not recorded"},
		{"mv old new", "", "new/a.go", "", "wrote new; may take in the path; not recorded"},
		{"rm -r gen; make gen", remade, "gen", "", "modified gen/a.go"},
		{"rm -r gen; make gen", remade, "gen", "delete", "deleted gen; not recorded"},
	} {
		f, err := newFinder(&api.HistoryRequest{Path: tc.path, Operation: tc.operation})
		if err != nil {
			t.Fatal(err)
		}
		parts := strings.TrimSuffix(`{"k":"call","id":"t","name":"Bash","data":{"command":"`+tc.command+`"}},`+tc.record, ",")
		file, err := sessiondata.NewReader([]byte(`{"h":1,"schema":"sd/1","kind":"transcript","dialect":"d","src":"s","session":"s","stream":"main"}` + "\n" + `{"parts":[` + parts + "]}\n"))
		if err != nil {
			t.Fatal(err)
		}
		var c call
		for r := range file.Records() {
			for fact := range history.Facts(r) {
				seen := &sighting{source: fact.Source, change: api.Change{Recorded: fact.Source < history.FromCall}}
				f.tally(seen, fact, nil)
				c.add(seen)
			}
		}
		change := &c.best.change
		if got := strings.Join(slices.Insert(change.Remarks(), 0, api.Verb(change.Operation)+" "+change.Path), "; "); got != tc.want {
			t.Errorf("%+v gives %q", tc, got)
		}
	}
}
