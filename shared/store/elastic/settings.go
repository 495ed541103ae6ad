package elastic

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"parley/shared/store"
)

// rule is an index setting that a promise rests on, and that an index template or
// an operator may have changed. An index without the setting meets the rule.
type rule struct {
	key, want string
	// fixed settings cannot be changed once the index exists.
	fixed bool
	// universal settings are known to every cluster. It refuses to be told of any other.
	universal bool
}

var rules = []rule{
	{key: "index.translog.durability", want: "request", universal: true},
	// A pipeline can change or drop a document, and the write still succeeds.
	{key: "index.default_pipeline", want: "_none", universal: true},
	{key: "index.final_pipeline", want: "_none", universal: true},
	// A life cycle policy deletes indices, or rolls them over.
	{key: "index.lifecycle.name", want: ""},
	// A snapshot by wildcard leaves a hidden index out.
	{key: "index.hidden", want: "false"},
	// These rebuild a document from its indexed fields, which do not hold all of it.
	{key: "index.mode", want: "standard", fixed: true},
	{key: "index.mapping.source.mode", want: "stored", fixed: true},
	{key: "index.derived_source.enabled", want: "false", fixed: true},
	// Under segment replication, a refresh returns before the replicas can be searched.
	{key: "index.replication.type", want: "DOCUMENT", fixed: true},
	{key: "index.append_only.enabled", want: "false", fixed: true},
}

// fieldParameters change what a search for a field finds.
var fieldParameters = []string{"type", "index", "doc_values", "enabled", "normalizer", "analyzer", "search_analyzer", "index_options", "null_value", "ignore_above"}

// described is an index as the cluster has it.
type described struct {
	definition
	name     string
	Aliases  object `json:"aliases"`
	Settings object `json:"settings"`
	Mappings struct {
		Meta    object `json:"_meta"`
		Runtime object `json:"runtime"`
		Source  struct {
			Enabled            *bool
			Mode               string
			Includes, Excludes []string
		} `json:"_source"`
		Properties map[string]object `json:"properties"`
	} `json:"mappings"`
}

func (x *described) setting(key string) string {
	value, _ := x.Settings[key].(string)
	return value
}

func (x *described) number(key string) int {
	n, _ := strconv.Atoi(x.setting(key))
	return n
}

func (x *described) breaks(r rule) bool {
	value := x.setting(r.key)
	return value != "" && !strings.EqualFold(value, r.want)
}

// mends returns the settings to change.
func (x *described) mends() object {
	changes := object{}
	for _, r := range rules {
		if !r.fixed && x.breaks(r) {
			changes[r.key] = r.want
		}
	}
	if n := x.number("index.max_terms_count"); 0 < n && n < store.MaxTerms {
		changes["index.max_terms_count"] = store.MaxTerms
	}
	return changes
}

// fault names a setting that only a new index can be rid of, or is empty.
func (x *described) fault() string {
	for _, r := range rules {
		if r.fixed && x.breaks(r) {
			return r.key + ": " + x.setting(r.key)
		}
	}
	source := &x.Mappings.Source
	switch {
	case source.Enabled != nil && !*source.Enabled:
		return "_source.enabled: false"
	case cmp.Or(source.Mode, "stored") != "stored":
		return "_source.mode: " + source.Mode
	}
	ours := x.properties()
	for _, field := range slices.Sorted(maps.Keys(ours)) {
		for _, parameter := range fieldParameters {
			if got := x.Mappings.Properties[field][parameter]; fmt.Sprint(got) != fmt.Sprint(ours[field][parameter]) {
				return fmt.Sprintf("%s.%s: %v", field, parameter, got)
			}
		}
		switch {
		case x.Mappings.Runtime[field] != nil:
			return "a runtime field in place of " + field
		case field == x.unkept:
		case matchesAny(source.Excludes, field), field == "fragments" && slices.ContainsFunc(fragmentFields(), func(f string) bool { return matchesAny(source.Excludes, f) }):
			return "_source.excludes: " + string(encode(source.Excludes))
		case len(source.Includes) > 0 && !matchesAny(source.Includes, field):
			return "_source.includes: " + string(encode(source.Includes))
		}
	}
	return ""
}

func matchesAny(patterns []string, field string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, field)
		return matched
	})
}

// fragmentFields are the only fields that lie within another.
func fragmentFields() (paths []string) {
	var fields object
	_ = json.Unmarshal(encode(store.Fragment{}), &fields) // It is JSON.
	for name := range fields {
		paths = append(paths, "fragments."+name)
	}
	return paths
}

// apart keeps index templates from a new index. Those for "*" pass over one that is
// hidden, and any other is overruled in what it has done to these indices.
func (c *creation) apart(others []*described) *creation {
	source, _ := c.Mappings["_source"].(object)
	if source == nil {
		source = object{}
	}
	for _, x := range others {
		for _, r := range rules {
			if _, known := x.Settings[r.key]; known {
				c.Settings[r.key] = r.want
			}
		}
		if x.Mappings.Source.Mode != "" {
			source["mode"] = "stored"
		}
	}
	if source["mode"] == nil {
		source["enabled"] = true
	}
	c.Settings["index.hidden"], c.Mappings["_source"] = true, source
	return c
}
