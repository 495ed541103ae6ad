package api_test

import (
	"strings"
	"testing"

	"parley/query/api"
)

func TestALinkIsReadAsItIsPasted(t *testing.T) {
	want := api.Link{Selector: api.Selector{Service: "Claude Code", Instance: "me@box", Conversation: "a_(b)&c"}, Session: "s", Seq: 2, Row: 15}
	query := want.Params().Encode()
	link := "https://parley.example/tools/?" + query
	for _, pasted := range []string{
		link, "  " + link + "\r\n", "<" + link + ">", "(" + link + ").", "“" + link + "”", "`" + link + "`,", "[the step](" + link + ")", "<" + link + "|the step>",
		link + "#top", link + "&q=rm+-rf&mark=x&view=record", link[:50] + "\n> " + link[50:], "?" + query, "parley.example/?" + query,
		strings.ReplaceAll(link, "&", "&amp;"), strings.NewReplacer("?", `\?`, "&", `\&`, "=", `\=`).Replace(link),
	} {
		if got, _, err := api.ParseLink(pasted); got != want || err != nil || !api.IsLink(pasted) {
			t.Errorf("%q: got %+v, %v", pasted, got, err)
		}
	}
	for pasted, cause := range map[string]string{
		"http://h/?service=s":                            "names no conversation",
		"http://h/?conversation=c&service=s&row=2":       "only one of seq and row",
		"http://h/?conversation=c&service=s&seq=x&row=2": "seq x is not a positive",
		"http://h/?conversation=c&service=s%2":           "damaged",
		"http://h/?page=search&conversation=c&service=s": "opens the search page",
	} {
		if _, _, err := api.ParseLink(pasted); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %s", pasted, err, cause)
		}
	}
	for _, id := range []string{"tool/toolu_1", "msg/1/2:0", "why?"} {
		if api.IsLink(id) {
			t.Errorf("%s is taken for a link", id)
		}
	}
}
