package web

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/e2e/internal/walk"
)

// pasted puts each secret in each parameter of each route, and in GraphQL's strings.
func pasted(requests []walk.Request, secrets ...string) (slips []walk.Request) {
	done := map[string]bool{}
	for _, r := range requests {
		names := slices.Collect(maps.Keys(r.Values))
		if r.Operation != nil && bytes.Contains(r.Operation, []byte(r.In.ID)) {
			names = []string{r.In.ID, agent, instanceOf(strings.TrimPrefix(r.In.ID, "conv0"))}
		}
		for i, name := range names {
			slip := r
			if r.Operation != nil {
				name = fmt.Sprint(i)
			}
			if done[r.Route+name] {
				continue
			}
			done[r.Route+name] = true
			for _, secret := range secrets {
				if r.Operation != nil {
					slip.Operation = bytes.ReplaceAll(r.Operation, []byte(names[i]), []byte(secret))
				} else {
					slip = r.With(name, secret)
				}
				slips = append(slips, slip)
			}
		}
	}
	return slips
}

// judgeLog holds the audit log to the answers that were given.
func (f *firm) judgeLog(t *testing.T, lines []harness.AuditLine, walks []walked) {
	t.Helper()
	faults, byAgent := walk.Report{}, map[string][]harness.AuditLine{}
	for _, line := range lines {
		byAgent[line.UserAgent.Original] = append(byAgent[line.UserAgent.Original], line)
		for word, m := range f.find(line.Text) {
			if m.kind.isContent() {
				faults.Add(line.Event.Action, "a line holds %s", word)
			}
		}
		for _, secret := range append([]string{walk.Needle, f.Provider.ClientSecret}, f.credentials...) {
			// The end of a JWT is what makes it one.
			if strings.Contains(line.Text, secret[max(0, len(secret)-16):]) {
				faults.Add(line.Event.Action, "a line holds %.20s", secret)
			}
		}
	}
	for _, w := range walks {
		for _, a := range w.answers {
			if own := byAgent[a.Agent]; len(own) == 1 {
				f.judgeLine(w.viewer, a, own[0], faults)
			} else if !a.Public {
				faults.Add(a.Route, "a request has %d lines", len(own))
			}
		}
	}
	if len(faults) > 0 {
		t.Errorf("the audit log:\n%s", faults)
	}
}

func (f *firm) judgeLine(v viewer, a walk.Answer, line harness.AuditLine, faults walk.Report) {
	status, outcome := a.StatusCode, "success"
	if a.NotModified {
		status = http.StatusNotModified
	}
	if status >= http.StatusBadRequest {
		outcome = "failure"
	}
	// GraphQL refuses with a 200.
	if a.Operation != nil && status == http.StatusOK && len(line.Parley.Disclosed) == 0 {
		outcome = line.Event.Outcome
	}
	got := fmt.Sprint(line.User.Name, line.Parley.Credential, line.Source.IP, line.HTTP.Response.Status, line.Event.Outcome)
	if want := fmt.Sprint(v.name, v.credential, "127.0.0.1", status, outcome); got != want {
		faults.Add(a.Route, "a line says %q, want %q", got, want)
	}

	share, _ := v.share(a.Request)
	found, said := f.read(a)
	maps.Copy(found, said)
	// given holds the conversations that the answer shows anything of.
	given := map[*owned]bool{}
	for word, m := range found {
		o := m.owners[0]
		switch {
		case m.kind == whose:
			continue
		case m.kind == session && !discloses(line, o, word):
			faults.Add(a.Route, "the session %s is in an answer and not in its line", word)
		case m.kind != session && m.kind != model && !discloses(line, o, o.ID) && (o.ID != "" || !discloses(line, o, o.Session)):
			faults.Add(a.Route, "%s is in an answer, and its conversation not in the line", word)
		case m.kind == key && !line.Parley.Revealed:
			faults.Add(a.Route, "a key is in an answer, and the line says that none was revealed")
		}
		given[o] = true
	}
	if line.Parley.Revealed && v.reveals == nil {
		faults.Add(a.Route, "a line says that secrets were revealed to %s", v)
	}

	asked := f.asked(a.Request)
	served := asked != nil && a.StatusCode == http.StatusOK && (strings.Contains(a.Route, "{conversation}") || strings.HasPrefix(a.Route, "getConversation"))
	if served && a.Operation == nil && len(line.Parley.Disclosed) == 0 {
		faults.Add(a.Route, "a conversation is served, and the line discloses nothing")
	}
	for _, group := range line.Parley.Disclosed {
		for _, id := range slices.Concat(group.Conversations, group.Sessions) {
			if !slices.ContainsFunc(f.owned, func(o *owned) bool {
				shown := given[o] || served && asked.ID == o.ID || o.ID == twinID && strings.Contains(a.Text(), `"`+twinID)
				return shown && slices.Contains(share, o.name) && o.sender == harness.Sender{Service: group.Service, Instance: group.Instance} && (id == o.ID || id == o.Session)
			}) {
				faults.Add(a.Route, "a line discloses %s of %s, which %s was not given", id, group.Instance, v)
			}
		}
	}

	// Whatever gives nothing of the conversation that it names is a refusal of some kind.
	if asked != nil && len(line.Parley.Disclosed) == 0 && (a.Operation != nil || a.Values.Get("conversation") == asked.ID) &&
		!strings.Contains(fmt.Sprintf("%q", line.Parley.Asked), `"`+asked.ID+`"`) {
		faults.Add(a.Route, "a refusal with status %d does not name the conversation", status)
	}
}

// discloses reports whether a line has the id under its sender.
func discloses(line harness.AuditLine, o *owned, id string) bool {
	for _, group := range line.Parley.Disclosed {
		if group.Service == o.sender.Service && group.Instance == o.sender.Instance && slices.Contains(slices.Concat(group.Conversations, group.Sessions), id) {
			return true
		}
	}
	return false
}

// ecsMapping is strict, so a field that is neither of Elastic Common Schema nor Parley's own is
// refused. The test's node lacks two of ECS's types, so message is text in place of
// match_only_text, and url.path a keyword in place of a wildcard.
const ecsMapping = `{"settings": {"number_of_replicas": 0}, "mappings": {
	"dynamic": "strict", "date_detection": false,
	"dynamic_templates": [{"strings": {"match_mapping_type": "string", "mapping": KEYWORD}}],
	"properties": {
		"@timestamp": {"type": "date"}, "message": {"type": "text"}, "ecs.version": KEYWORD,
		"event.id": KEYWORD, "event.kind": KEYWORD, "event.category": KEYWORD, "event.type": KEYWORD,
		"event.dataset": KEYWORD, "event.action": KEYWORD, "event.outcome": KEYWORD, "event.reason": KEYWORD,
		"user.name": KEYWORD, "user.id": KEYWORD, "user.roles": KEYWORD, "user_agent.original": KEYWORD,
		"source.ip": {"type": "ip"}, "source.port": {"type": "long"}, "network.forwarded_ip": {"type": "ip"},
		"http.request.method": KEYWORD, "http.response.status_code": {"type": "long"}, "url.path": KEYWORD,
		"host.name": KEYWORD, "process.name": KEYWORD,
		"parley": {"type": "object", "dynamic": true}
	}
}}`

func wantElasticsearchToSayWhoSaw(t *testing.T, lines []harness.AuditLine) {
	t.Helper()
	cluster := harness.NewStore(t, harness.Elastic)
	index := "/" + cluster.Prefix + "-audit"
	cluster.Ask(t, http.MethodPut, index, strings.ReplaceAll(ecsMapping, "KEYWORD", `{"type": "keyword", "ignore_above": 1024}`), nil)
	for batch := range slices.Chunk(lines, 2000) {
		var bulk strings.Builder
		for _, line := range batch {
			bulk.WriteString(`{"create":{}}` + "\n" + line.Text)
		}
		if r := cluster.Try(t, http.MethodPost, index+"/_bulk?refresh=true&filter_path=items.*.error", bulk.String()); r.Text() != "{}" {
			t.Fatalf("indexing the audit log: %s", r)
		}
	}
	who := func(query string) (names []string) {
		var answer struct {
			Aggregations struct {
				Who struct{ Buckets []struct{ Key string } }
			}
		}
		cluster.Ask(t, http.MethodPost, index+"/_search", fmt.Sprintf(`{"size": 0, "query": {"query_string": {"query": %q}},
			"aggs": {"who": {"terms": {"field": "user.name", "order": {"_key": "asc"}}}}}`, query), &answer)
		for _, bucket := range answer.Aggregations.Who.Buckets {
			names = append(names, strings.TrimSuffix(bucket.Key, "@example.com"))
		}
		return names
	}
	const saw, read = "parley.disclosed.conversations:", " AND NOT event.action:usage"
	for _, c := range [][2]string{
		{saw + "conv0ann", "ann auditor dan fay lee"},
		{saw + "conv0ann" + read, "ann auditor lee"},
		{saw + "conv0bot" + read, "auditor"},
		{saw + "conv0dan" + read, "auditor cat dan"},
		{saw + "conv0lee AND parley.revealed:true", "auditor lee"},
		{saw + "conv0bob AND parley.revealed:true", "auditor"},
		{"parley.asked.conversation:conv0cat AND parley.asked.service:Agent AND event.action:view AND event.outcome:failure", "ann dan fay lee sam"},
		{`event.action:"sign-in" AND network.forwarded_ip:"127.0.0.0/8" AND @timestamp:[now-1h TO *]`, "ann dan fay lee sam"},
	} {
		harness.Equal(t, "the users of "+c[0], strings.Join(who(c[0]), " "), c[1])
	}
}
