package graph

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rs/zerolog"
)

func aliases(n int, field string) string {
	var query strings.Builder
	for i := range n {
		fmt.Fprintf(&query, "a%d: %s ", i, field)
	}
	return query.String()
}

func TestFieldsAreCountedWithoutRunningAny(t *testing.T) {
	var log strings.Builder
	// A resolver that ran would panic on the missing reader, and say so in the log.
	g := New(nil, Settings{}, zerolog.New(&log))
	check := func(query, refusal string) {
		t.Helper()
		got := ""
		if err := g.Plan(t.Context(), Request{Query: query}).refusal; err != nil {
			got = err.Error()
		}
		if (got == "") != (refusal == "") || !strings.Contains(got, refusal) || log.Len() > 0 {
			t.Errorf("%.60s: refusal %q, want %q; log %s", query, got, refusal, &log)
		}
	}
	const view = `getConversationView(condition: {service: {serviceName: "s"}, conversation: "c"})`
	check("{"+aliases(maxLargeFields, view+"{yaml}")+"}", "")
	check("{"+aliases(maxLargeFields+1, view+"{yaml}")+"}", "9 costly root fields")
	check("{...f} fragment f on Query {"+aliases(200, view+"{yaml}")+"}", "200 costly root fields")
	check("{"+aliases(200, view+"@skip(if: true) {yaml}")+"}", "")
	check("{"+aliases(maxRootFields+1, "listServices {id}")+"}", "65 root fields")

	const files = `getConversationRawFiles(condition: {service: {serviceName: "s"}, conversation: "c"})`
	check("{"+view+"{"+aliases(maxLargeFields, "yaml")+"}}", "")
	check("{"+view+"{"+aliases(200, "yaml")+"}}", "yaml and body 200 times")
	check("{"+files+"{"+aliases(3, "files {...f}")+"}} fragment f on ConversationRawFile {"+aliases(3, "body")+"}", "yaml and body 9 times")
	check("{"+aliases(maxRootFields, list+"{__typename conversations {__typename title}}")+"}", "")
	check("{"+list+"{conversations {"+aliases(200, "title")+"}}}", "listConversations.conversations.title 200 times")
}
