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

	"parley/e2e/internal/walk"
)

const systemPrompt, toolSchemas = "system_prompt", "tool_schemas"

// marker begins what stands in a key's place.
const marker = "[secret: "

// A reader is a caller of one service, and what it may see there.
type reader struct {
	walk.Caller
	canReveal bool
	// hidden lists the service's hidden names, and unmasked is its --secrets off.
	hidden   []string
	unmasked bool
}

// hides reports whether the reader's service must keep a plant from everyone.
func (r reader) hides(p *plant) bool {
	return p.kind == prompt && slices.Contains(r.hidden, systemPrompt) ||
		p.kind == schema && slices.Contains(r.hidden, toolSchemas) ||
		p.kind == either && len(r.hidden) > 0
}

// getsKeys reports whether a route may show this reader keys.
func (r reader) getsKeys(route string) bool {
	return r.unmasked || r.canReveal && (route == walk.FilesRoute || route == walk.RawFiles || route == walk.ExportRoute) ||
		r.Reveals && strings.HasPrefix(route, "/api/v1/")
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
		return (r.Reveals || r.unmasked) && len(r.hidden) == 0
	}
	return len(r.hidden) == 0 || p.place == flaggedPrompt || p.place == flaggedSchema
}

// mayBeRefused reports whether a body is one that cannot be masked, and so may be withheld whole.
func (r reader) mayBeRefused(body *string) bool {
	return !utf8.ValidString(*body) && (len(r.hidden) > 0 || !r.Reveals && !r.unmasked) ||
		len(r.hidden) > 0 && !json.Valid([]byte(*body))
}

// wantStatus keeps a walk from passing on errors.
func (r reader) wantStatus(a walk.Answer, faults walk.Report) {
	want := a.Status
	switch {
	case a.Route == walk.ExportRoute && (len(r.hidden) > 0 || !r.getsKeys(walk.ExportRoute)):
		want = http.StatusForbidden
	case strings.Contains(a.Route, walk.BodiesRoute) && a.StatusCode == http.StatusForbidden && a.At.Body != nil && r.mayBeRefused(a.At.Body):
		return
	case a.At != nil && a.At.Seq == a.In.Corrupt && a.StatusCode == http.StatusInternalServerError:
		return
	}
	if want != walk.AnyStatus && a.StatusCode != want {
		faults.Add("", "%s, want %d", a, want)
	}
	if a.Operation != nil {
		var graph struct {
			Data   struct{ Result any }
			Errors []any
		}
		if json.Unmarshal(a.Body, &graph) != nil || graph.Data.Result == nil || graph.Errors != nil {
			faults.Add("", "%s, want data and no errors", a)
		}
	}
}

// A verdict is what one reader's answers show.
type verdict struct {
	reader
	eye    *eye
	faults walk.Report
	// seen holds the plants that were seen whole, and cut those that some answer has only a part of.
	seen, cut map[*plant]bool
}

// judge holds a walk to all that its reader may and must see.
func (w *world) judge(t *testing.T, name string, r reader, answers []walk.Answer) {
	t.Helper()
	v := verdict{r, w.eye, walk.Report{}, map[*plant]bool{}, map[*plant]bool{}}
	walked := map[*conversation]bool{}
	// oneByOne holds the files that were each asked for alone.
	oneByOne := map[*conversation]map[int]string{}
	for _, a := range answers {
		in := w.written(a.In)
		walked[in] = true
		r.wantStatus(a, v.faults)
		v.look(a.Route, string(a.Body))
		v.look(a.Route, fmt.Sprint(a.Header, a.Trailer))
		// Of GraphQL's files only the bodies are revealed, and those are held to the stored bytes.
		if r.getsKeys(a.Route) && a.Route != walk.RawFiles && bytes.Contains(a.Body, []byte(marker)) {
			v.faults.Add(a.Route, "an answer is masked")
		}
		if a.StatusCode != http.StatusOK || a.Status != http.StatusOK {
			continue
		}
		switch a.Route {
		case walk.FilesRoute, walk.RawFiles:
			files := v.files(a, in)
			if len(a.Values["seq"]) == 1 {
				if oneByOne[in] == nil {
					oneByOne[in] = map[int]string{}
				}
				maps.Copy(oneByOne[in], files)
			} else {
				v.bodies(a.Route, in, files)
			}
		case walk.BodiesRoute:
			if r.getsKeys(a.Route) && len(r.hidden) == 0 && string(a.Body) != *a.At.Body {
				v.faults.Add(a.Request.String(), "a body is not as stored")
			}
		case walk.ExportRoute:
			v.export(a)
		}
	}
	for c, files := range oneByOne {
		v.bodies(walk.FilesRoute, c, files)
	}
	for _, p := range w.plants {
		if walked[p.in] && r.mustSee(p) && !v.seen[p] {
			v.faults.Add("", "%s is nowhere to be seen", p)
		}
		if walked[p.in] && r.Reveals && strings.HasPrefix(p.place, "astride the view's clip") && !v.cut[p] {
			v.faults.Add("", "%s is nowhere cut in two", p)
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
			v.faults.Add(route, "%s leaks", p)
		}
	}
}

func (v verdict) files(a walk.Answer, in *conversation) map[int]string {
	asStored := v.getsKeys(a.Route) && len(v.hidden) == 0
	files := v.servedFiles(a, in, v.faults)
	for seq, served := range files {
		stored := string(a.In.Data[seq-1].Body)
		if asStored && served != stored {
			v.faults.Add(a.Route, "%s %d is not as stored", a.In.ID, seq)
		}
		if err := checkFile(served, stored); err != nil {
			v.faults.Add(a.Route, "%s %d is served wrongly: %v", a.In.ID, seq, err)
		}
	}
	return files
}

func (v verdict) bodies(route string, c *conversation, files map[int]string) {
	for _, text := range rebuildAll(v.reader, c, files, route, v.faults) {
		v.look(route, text)
	}
}

func (v verdict) export(a walk.Answer) {
	if a.In == nil {
		return
	}
	for i, f := range slices.Concat(a.In.Data, a.In.Rounds) {
		if i+1 != a.In.Corrupt && !bytes.Contains(a.Body, f.Body) {
			v.faults.Add(a.Route, "%s lacks the stored bytes of %v", a.In.ID, f.Attrs)
		}
	}
}
