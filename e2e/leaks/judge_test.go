package leaks

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

const systemPrompt, toolSchemas = "system_prompt", "tool_schemas"

// marker begins what stands in a key's place.
const marker = "[secret: "

// hides reports whether the reader's service must keep a plant from everyone.
func (r reader) hides(p *plant) bool {
	return p.kind == prompt && slices.Contains(r.hidden, systemPrompt) ||
		p.kind == schema && slices.Contains(r.hidden, toolSchemas) ||
		p.kind == either && len(r.hidden) > 0
}

// getsKeys reports whether a route may show this reader keys.
func (r reader) getsKeys(route string) bool {
	return r.unmasked || r.canReveal && (route == filesRoute || route == rawFiles || route == exportRoute) ||
		r.reveals && strings.HasPrefix(route, "/api/v1/")
}

// mustSee reports whether a walk must come across all of a plant. That is the control: it
// shows that the walk gets to every place, and that masking leaves the rest.
func (r reader) mustSee(p *plant) bool {
	switch {
	case r.hides(p):
		return false
	case p.kind == plain:
		return true
	case p.kind == key:
		return (r.reveals || r.unmasked) && len(r.hidden) == 0
	}
	return len(r.hidden) == 0 || p.place == flaggedPrompt || p.place == flaggedSchema
}

// mayBeRefused reports whether a body is one that cannot be masked, and so may be withheld whole.
func (r reader) mayBeRefused(b *body) bool {
	return !utf8.ValidString(b.text) && (len(r.hidden) > 0 || !r.reveals && !r.unmasked) ||
		len(r.hidden) > 0 && !json.Valid([]byte(b.text))
}

// wantStatus keeps a walk from passing on errors.
func (r reader) wantStatus(a answer, faults report) {
	want := a.status
	switch {
	case a.route == exportRoute && (len(r.hidden) > 0 || !r.getsKeys(exportRoute)):
		want = http.StatusForbidden
	case a.route == bodiesRoute && a.StatusCode == http.StatusForbidden && a.at.body != nil && r.mayBeRefused(a.at.body):
		return
	case a.at != nil && a.at.seq == a.in.corrupt && a.StatusCode == http.StatusInternalServerError:
		return
	}
	if want != anyStatus && a.StatusCode != want {
		faults.add("", "%s, want %d", a, want)
	}
	if a.operation != nil {
		var graph struct {
			Data   struct{ Result any }
			Errors []any
		}
		if json.Unmarshal(a.Body, &graph) != nil || graph.Data.Result == nil || graph.Errors != nil {
			faults.add("", "%s, want data and no errors", a)
		}
	}
}

// A verdict is what one reader's answers show.
type verdict struct {
	reader
	eye    *eye
	faults report
	// seen holds the plants that were seen whole, and cut those that some answer has only a part of.
	seen, cut map[*plant]bool
}

// judge holds a walk to all that its reader may and must see.
func (w *world) judge(t *testing.T, name string, r reader, answers []answer) {
	t.Helper()
	v := verdict{r, w.eye, report{}, map[*plant]bool{}, map[*plant]bool{}}
	walked := map[*conversation]bool{}
	// oneByOne holds the files that were each asked for alone.
	oneByOne := map[*conversation]map[int]string{}
	for _, a := range answers {
		walked[a.in] = true
		r.wantStatus(a, v.faults)
		v.look(a.route, string(a.Body))
		v.look(a.route, fmt.Sprint(a.Header, a.Trailer))
		// Of GraphQL's files only the bodies are revealed, and those are held to the stored bytes.
		if r.getsKeys(a.route) && a.route != rawFiles && bytes.Contains(a.Body, []byte(marker)) {
			v.faults.add(a.route, "an answer is masked")
		}
		if a.StatusCode != http.StatusOK || a.status != http.StatusOK {
			continue
		}
		switch a.route {
		case filesRoute, rawFiles:
			files := v.files(a)
			if len(a.values["seq"]) == 1 {
				if oneByOne[a.in] == nil {
					oneByOne[a.in] = map[int]string{}
				}
				maps.Copy(oneByOne[a.in], files)
			} else {
				v.bodies(a.route, a.in, files)
			}
		case bodiesRoute:
			if r.getsKeys(a.route) && len(r.hidden) == 0 && string(a.Body) != a.at.body.text {
				v.faults.add(a.request.String(), "a body is not as stored")
			}
		case exportRoute:
			v.export(a)
		}
	}
	for c, files := range oneByOne {
		v.bodies(filesRoute, c, files)
	}
	for _, p := range w.plants {
		if walked[p.in] && r.mustSee(p) && !v.seen[p] {
			v.faults.add("", "%s is nowhere to be seen", p)
		}
		if walked[p.in] && r.reveals && strings.HasPrefix(p.place, "astride the view's clip") && !v.cut[p] {
			v.faults.add("", "%s is nowhere cut in two", p)
		}
	}
	if len(v.faults) > 0 {
		t.Errorf("%s:\n%s", name, v.faults)
	}
}

func (v verdict) look(route, text string) {
	found := v.eye.look(text)
	for p := range found {
		if v.eye.whole(found, p) {
			v.seen[p] = true
		} else {
			v.cut[p] = true
		}
		if v.hides(p) || p.kind == key && !v.getsKeys(route) {
			v.faults.add(route, "%s leaks", p)
		}
	}
}

func (v verdict) files(a answer) map[int]string {
	asStored := v.getsKeys(a.route) && len(v.hidden) == 0
	files := v.servedFiles(a, v.faults)
	for seq, served := range files {
		stored := string(a.in.data[seq-1].Body)
		if asStored && served != stored {
			v.faults.add(a.route, "%s %d is not as stored", a.in.id, seq)
		}
		if err := checkFile(served, stored); err != nil {
			v.faults.add(a.route, "%s %d is served wrongly: %v", a.in.id, seq, err)
		}
	}
	return files
}

func (v verdict) bodies(route string, c *conversation, files map[int]string) {
	for _, text := range rebuildAll(v.reader, c, files, route, v.faults) {
		v.look(route, text)
	}
}

func (v verdict) export(a answer) {
	if a.in == nil {
		return
	}
	for i, f := range slices.Concat(a.in.data, a.in.rounds) {
		if i+1 != a.in.corrupt && !bytes.Contains(a.Body, f.Body) {
			v.faults.add(a.route, "%s lacks the stored bytes of %v", a.in.id, f.Attrs)
		}
	}
}
