package deploy

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/format/sessiondata"
	"parley/shared/sample"
)

type savedObject struct {
	ID, Type   string
	References []struct{ ID, Type, Name string }
	Attributes struct {
		Title, TimeFieldName, SourceFilters, FieldFormatMap, PanelsJSON string

		Columns               []string
		Sort                  [][2]string
		KibanaSavedObjectMeta struct{ SearchSourceJSON string }
		State                 struct {
			DatasourceStates struct {
				FormBased struct {
					Layers map[string]struct {
						Columns map[string]struct{ OperationType, SourceField string }
					}
				}
			}
		}
	}
}

func savedObjects(t *testing.T, prefix string) map[string]savedObject {
	objects := map[string]savedObject{}
	for line := range strings.Lines(succeeded(t, suite.Parley(t, "kibana", "--index-prefix", prefix))) {
		o := fromJSON[savedObject](t, line)
		objects[o.ID] = o
	}
	return objects
}

func TestSavedObjectsReferOnlyToEachOther(t *testing.T) {
	t.Parallel()
	objects, others := savedObjects(t, "one"), savedObjects(t, "two")
	var shown []string
	for id, o := range objects {
		harness.Equal(t, id+" under another prefix", others[id].ID, "")
		for _, ref := range o.References {
			harness.Equal(t, "type of "+ref.ID, objects[ref.ID].Type, ref.Type)
		}
		if o.Type == "search" || o.Type == "lens" {
			shown = append(shown, id)
		}
	}
	dashboard := objects["one-overview"]
	for i, panel := range fromJSON[[]struct{ Type, PanelIndex, PanelRefName string }](t, dashboard.Attributes.PanelsJSON) {
		ref := dashboard.References[i]
		harness.Equal(t, "panel", panel.Type+" "+panel.PanelIndex+":"+panel.PanelRefName, ref.Type+" "+ref.Name)
		shown = slices.DeleteFunc(shown, func(id string) bool { return id == ref.ID })
	}
	harness.Equal(t, "objects that the dashboard lacks", shown, []string{"one-conversation-files"})
}

func TestTheReadersRoleIsEnoughForTheDashboard(t *testing.T) {
	t.Parallel()
	objects, readable := savedObjects(t, "parley"), readRole(t, "kibana-reader").Indices[0].Names
	var shown []string
	for _, panel := range objects["parley-overview"].References {
		shown = append(shown, objects[objects[panel.ID].References[0].ID].Attributes.Title)
	}
	harness.Equal(t, "the dashboard's indices", slices.Compact(slices.Sorted(slices.Values(shown))), slices.Sorted(slices.Values(readable)))
}

func TestOfAConversationsTextTheReadersRoleReachesOnlyTheTitle(t *testing.T) {
	onCluster(t)
	s := harness.NewStore(t, harness.Elastic)
	ingest, sender := suite.Ingest(t, s), harness.NewSender()
	w := sample.New(sample.Options{ID: "c", Title: "headline"})
	w.Input("confidential")
	w.Call(sample.Turn{Text: "confidential", Usage: sessiondata.Tokens{In: 1}})
	pushSample(t, ingest, sender, w)
	spoiled := harness.Talk("spoiled", "confidential").Data[0].With("asz.lines", 99)
	harness.Equal(t, "rejected", ingest.Send(t.Context(), harness.Transport{}, sender.Logs(spoiled)).Rejected, 1)

	// reached names what the indices give away, whether in documents or to a search.
	reached := func(indices ...string) (found []string) {
		for _, index := range indices {
			search := func(query string) string {
				var answer struct {
					Hits struct{ Hits json.RawMessage }
				}
				s.Ask(t, http.MethodGet, "/"+s.Prefix+strings.TrimPrefix(index, "parley")+"/_search?size=1000&lenient=true&q="+query, "", &answer)
				return string(answer.Hits.Hits)
			}
			documents := search("*")
			harness.Equal(t, index+" is empty", documents == "[]", false)
			for what, there := range map[string]bool{
				"bodies": strings.Contains(documents, `"body"`), "text": strings.Contains(documents, "confidential"),
				"titles": strings.Contains(documents, "headline"), "words": search("confidential") != "[]",
			} {
				if there {
					found = append(found, what)
				}
			}
		}
		slices.Sort(found)
		return slices.Compact(found)
	}
	for name, want := range map[string][]string{"kibana-reader": {"titles"}, "kibana-files": {"bodies", "titles"}} {
		var indices []string
		for _, grant := range readRole(t, name).Indices {
			indices = append(indices, grant.Names...)
		}
		harness.Equal(t, "what "+name+" reaches", reached(indices...), want)
	}
	harness.Equal(t, "what the search index gives", reached("parley-search"), []string{"words"})
}

// dataView is an index pattern with the fields that Kibana would find for it.
type dataView struct {
	store harness.Store
	index string
	types map[string]string // by field, without those that the view filters out
}

func openView(t *testing.T, s harness.Store, o savedObject) dataView {
	t.Helper()
	var indices map[string]struct {
		Mappings struct {
			Properties map[string]struct{ Type string }
		}
	}
	s.Ask(t, http.MethodGet, "/"+o.Attributes.Title+"/_mapping", "", &indices)
	harness.Equal(t, "indices of "+o.ID, len(indices), 1)
	v := dataView{s, o.Attributes.Title, map[string]string{}}
	for _, index := range indices {
		for name, field := range index.Mappings.Properties {
			v.types[name] = field.Type
		}
	}
	for _, filter := range fromJSON[[]struct{ Value string }](t, o.Attributes.SourceFilters) {
		delete(v.types, filter.Value)
	}
	return v
}

func (v dataView) wantFields(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if v.types[name] == "" {
			t.Errorf("%s has no field %s", v.index, name)
		}
	}
}

// discover searches as Kibana's Discover does, and returns the hits' fields.
func (v dataView) discover(t *testing.T, query any, sort [][2]string) (hits []map[string][]any) {
	t.Helper()
	order := []any{}
	for _, by := range sort {
		order = append(order, map[string]string{by[0]: by[1]})
	}
	var text json.RawMessage
	v.store.Ask(t, http.MethodPost, "/"+v.index+"/_search", toJSON(t, map[string]any{
		"size": 500, "query": query, "sort": order, "_source": false, "fields": slices.Collect(maps.Keys(v.types)),
		"highlight": fromJSON[any](t, `{"fields": {"*": {}}, "fragment_size": 2147483647}`),
	}), &text)
	answer := fromJSON[struct {
		Shards struct{ Failed int } `json:"_shards"`
		Hits   struct {
			Hits []struct{ Fields map[string][]any }
		}
	}](t, string(text))
	harness.Equal(t, "failed shards", answer.Shards.Failed, 0)
	harness.Equal(t, "a body in the answer of "+v.index, regexp.MustCompile(`"body"|[^"]{1000}`).Match(text), false)
	for _, hit := range answer.Hits.Hits {
		hits = append(hits, hit.Fields)
	}
	return hits
}

func TestEverySavedObjectWorksOnTheRealIndices(t *testing.T) {
	onCluster(t)
	s, day := fillForKibana(t)
	objects := savedObjects(t, s.Prefix)
	readable := slices.Concat(readRole(t, "kibana-reader").Indices[0].Names, readRole(t, "kibana-files").Indices[0].Names)
	found := map[string]string{}
	for id, o := range objects {
		switch name := strings.TrimPrefix(id, s.Prefix+"-"); o.Type {
		case "index-pattern":
			v := openView(t, s, o)
			harness.Equal(t, "type of the time field of "+name, v.types[o.Attributes.TimeFieldName], "date")
			harness.Equal(t, "a role covers "+name, slices.Contains(readable, "parley"+strings.TrimPrefix(v.index, s.Prefix)), true)
			if formats := o.Attributes.FieldFormatMap; formats != "" {
				v.wantFields(t, slices.Collect(maps.Keys(fromJSON[map[string]any](t, formats)))...)
			}
			word := fmt.Sprintf(`{"bool": {"filter": [{"multi_match": {"query": "common", "lenient": true}}, {"exists": {"field": %q}}]}}`, o.Attributes.TimeFieldName)
			if len(v.discover(t, json.RawMessage(word), nil)) == 0 {
				t.Errorf("%s finds nothing", name)
			}
		case "search":
			found[name] = runSearch(t, openView(t, s, objects[o.References[0].ID]), o)
		case "lens":
			found[name] = runChart(t, openView(t, s, objects[o.References[0].ID]), o)
		}
	}
	harness.Equal(t, "what each found", found, map[string]string{
		"arrivals":           "4 hits",
		"conversation-files": "303 hits, with seq from 1 to 300",
		"largest":            "4 hits, with steps from 300 to 1",
		"rejected":           "1 hits",
		"tokens-by-day":      "2026-01-01 map[cache_read:50300 cache_write:4000 in:111 out:620]",
		"credits-by-day":     "2026-01-01 map[credits:0.25]",
	})
	for chart, fields := range map[string][]string{"tokens-by-day": {"in", "out", "cache_read", "cache_write"}, "credits-by-day": {"credits"}} {
		figures := maps.Clone(day)
		maps.DeleteFunc(figures, func(field string, _ any) bool { return !slices.Contains(fields, field) })
		harness.Equal(t, chart+" in the API", fmt.Sprint(day["day"], " ", figures), found[chart])
	}
}

func runSearch(t *testing.T, v dataView, o savedObject) string {
	v.wantFields(t, o.Attributes.Columns...)
	source := fromJSON[struct {
		IndexRefName string
		Filter       []struct {
			Query any
			Meta  struct {
				Key    string
				Negate bool
			}
		}
	}](t, o.Attributes.KibanaSavedObjectMeta.SearchSourceJSON)
	harness.Equal(t, "reference", source.IndexRefName, o.References[0].Name)
	clauses := map[bool][]any{false: {}, true: {}}
	for _, filter := range source.Filter {
		v.wantFields(t, filter.Meta.Key)
		clauses[filter.Meta.Negate] = append(clauses[filter.Meta.Negate], filter.Query)
	}
	hits := v.discover(t, map[string]any{"bool": map[string]any{"filter": clauses[false], "must_not": clauses[true]}}, o.Attributes.Sort)
	if by := o.Attributes.Sort[0][0]; v.types[by] == "long" && len(hits) > 0 {
		return fmt.Sprintf("%d hits, with %s from %v to %v", len(hits), by, hits[0][by][0], hits[len(hits)-1][by][0])
	}
	return fmt.Sprintf("%d hits", len(hits))
}

// runChart makes the aggregation of a chart by day, within the time picker's range, and returns its first bar.
func runChart(t *testing.T, v dataView, o savedObject) string {
	metrics, day := map[string]any{}, ""
	for id, layer := range o.Attributes.State.DatasourceStates.FormBased.Layers {
		harness.Equal(t, "reference", o.References[0].Name, "indexpattern-datasource-layer-"+id)
		for name, column := range layer.Columns {
			if v.wantFields(t, column.SourceField); column.OperationType == "date_histogram" {
				day = column.SourceField
			} else {
				metrics[name] = map[string]any{column.OperationType: map[string]string{"field": column.SourceField}}
			}
		}
	}
	var answer struct {
		Aggregations struct {
			Days struct{ Buckets []map[string]any }
		}
	}
	v.store.Ask(t, http.MethodPost, "/"+v.index+"/_search", fmt.Sprintf(
		`{"size": 0, "query": {"range": {%[1]q: {"gte": "2025-12-01T00:00:00.000Z", "format": "strict_date_optional_time"}}},
		"aggs": {"days": {"date_histogram": {"field": %[1]q, "calendar_interval": "1d"}, "aggs": %s}}}`, day, toJSON(t, metrics)), &answer)
	bar := answer.Aggregations.Days.Buckets[0]
	for name := range metrics {
		metrics[name] = bar[name].(map[string]any)["value"]
	}
	return fmt.Sprint(time.UnixMilli(int64(bar["key"].(float64))).UTC().Format(time.DateOnly), " ", metrics)
}
