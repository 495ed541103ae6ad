package history

import (
	"fmt"
	"strings"
	"testing"

	"parley/shared/format/sessiondata"
)

func TestEachRuntimesCallsNameTheirFiles(t *testing.T) {
	call := func(name, args string) string {
		return fmt.Sprintf(`"parts":[{"k":"call","id":"t","name":%q,"data":%s}]`, name, args)
	}
	for members, want := range map[string]string{
		call("Edit", `{"file_path":"a","old_string":"x"}`):                       "modify a",
		call("Edit", `{"file_path":"a","old_string":""}`):                        "write a",
		call("fs_write", `{"command":"str_replace","path":"a"}`):                 "modify a",
		call("mcp__files__write_file", `"{\"path\":\"a\"}"`):                     "write a",
		call("execute_bash", `{"command":"rm a"}`):                               "delete a",
		call("terminal", `{"commands":["cd a","rm b"]}`):                         "delete a/b",
		call("PowerShell", `{"command":"Remove-Item .\\a.txt"}`):                 `delete .\a.txt`,
		call("apply_patch", `{"input":"*** Begin Patch\n*** Delete File: a\n"}`): "delete a",
		call("Read", `{"file_path":"a"}`):                                        "",
		call("Write", `{"file_path":7}`):                                         "",
		`"flags":["system_prompt"],` + call("Write", `{"file_path":"a"}`):        "",
	} {
		file, err := sessiondata.NewReader([]byte(`{"h":1,"schema":"sd/1","kind":"transcript","dialect":"d","src":"s","session":"s","stream":"a1"}` + "\n{" + members + "}\n"))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for r := range file.Records() {
			for f := range Facts(r) {
				for target := range f.All() {
					got = append(got, fmt.Sprint(target.Operation, " ", target.Path))
				}
			}
			if terms, _ := Entries()(&file.Header, r); (terms == "") != (want == "") {
				t.Errorf("%s has the terms %q", members, terms)
			}
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s gives %q, want %q", members, got, want)
		}
	}
}
