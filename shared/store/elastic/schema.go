package elastic

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"parley/shared/store"
)

// index is what follows the prefix in the name of an alias. Every write requires
// an alias, which the cluster cannot make up as it would a missing index.
type index = store.Part

const (
	filesIndex      = store.PartFiles
	roundsIndex     = store.PartRounds
	headsIndex      = store.PartHeads
	sessionsIndex   = store.PartSessions
	rejectionsIndex = store.PartRejections
	expiriesIndex   = store.PartExpiries
	backlogIndex    = store.PartBacklog
	usageIndex      = store.PartUsage
	metaIndex       = store.PartMeta
)

func (s *Store) name(i index) string {
	return s.cfg.Prefix + "-" + string(i)
}

// anyVersion starts the name of every index that an alias has had behind it.
func (s *Store) anyVersion(i index) string {
	return s.name(i) + "-v"
}

// backing names the index that this build puts behind an alias.
func (s *Store) backing(i index) string {
	return fmt.Sprint(s.anyVersion(i), s.definitionOf(i).version)
}

func (s *Store) aliases() (names []string) {
	for _, d := range s.schema {
		names = append(names, s.name(d.index))
	}
	return names
}

// definition is an index's mapping. Its lists of fields are separated by spaces.
type definition struct {
	index index
	// version is the format in which the index was last made anew.
	version  int
	keywords string
	longs    string
	// millis and micros are times. Each is a long that ends in _ms or _us, which
	// is what Parley reads, and a date of the bare name for Kibana.
	millis, micros string
	others         map[string]object
	// added are those of the fields that an index of this version may have been made without.
	added string
	// unkept is a field that is indexed, but left out of _source.
	unkept string
	// routed indices refuse a document without the routing of its owner.
	routed bool
	// holdsEntries marks a table of store.EntryRows. Its documents are routed too, but
	// the index cannot require that: pods of format 1 probe it with an unrouted get.
	holdsEntries bool
	// rowOrder tells any two rows of a derived table apart, and is nil for other indices.
	rowOrder []any
	// kept marks the derived table whose rows outlive their session.
	kept bool
	// small indices have one shard, whatever the setting.
	small bool
}

var rowIndices = map[store.RowKind]func() definition{store.EntryRows: entriesIndex, store.CallRows: callsIndex, store.ProjectRows: projectsIndex}

// schemaWith defines every index, with meta last.
func schemaWith(tables []store.Table) []definition {
	all := fixedIndices()
	for _, t := range tables {
		d := rowIndices[t.Rows]()
		d.index, d.version = t.Name, t.Version
		all = append(all, d)
	}
	all = append(all, definition{
		index: metaIndex, small: true, longs: "format_version",
		others: map[string]object{"rules": opaque, "write_id": writeIDField}, added: "rules write_id",
	})
	for i := range all {
		d := &all[i]
		d.version = max(d.version, 1)
		for _, m := range migrations {
			if m.rebuilds(d) {
				d.version = max(d.version, m.number)
			}
		}
	}
	return all
}

var (
	// opaque is kept in _source alone.
	opaque       = object{"type": "object", "enabled": false}
	writeIDField = object{"type": "keyword", "index": false, "doc_values": false}
)

func fixedIndices() []definition {
	const (
		fileKeywords = "service instance format session digest name path format_version kind stream run"
		fileTimes    = "time from_time through_time"
		counts       = " talks steps streams segments unresolved changes lines_added lines_removed llm_calls subagents bash_runs"
		arrivals     = "first_arrival last_arrival"
		claimed      = "claimed claimed_us"
	)
	body := map[string]object{"body": {"type": "binary"}}
	writeID := map[string]object{"write_id": writeIDField}
	return []definition{
		{
			index: filesIndex, routed: true, others: body,
			keywords: fileKeywords, longs: "seq bytes lines",
			millis: fileTimes, micros: "arrived",
		},
		{
			index: roundsIndex, routed: true, others: body,
			keywords: fileKeywords + " conversation head_id title", longs: "round bytes lines through_seq" + counts,
			millis: fileTimes + " started", micros: "arrived",
		},
		{
			index: headsIndex, others: writeID, added: claimed,
			keywords: "service instance conversation digest title sessions stage removal", longs: "round" + counts,
			millis: "time latest earliest started", micros: "arrived claimed " + arrivals,
		},
		{
			index: sessionsIndex, others: writeID, added: claimed,
			keywords: "service instance session sdk_version removal", micros: "claimed " + arrivals,
		},
		{
			index: rejectionsIndex, small: true,
			keywords: "rejection_id service instance file session conversation digest reason detail", longs: "bytes",
			micros: "arrived",
		},
		{
			index: expiriesIndex, version: 2, small: true,
			keywords: "service format owner", longs: "through", micros: "expired",
		},
		{
			index: backlogIndex, small: true,
			keywords: "service instance session set_aside", longs: "seq bytes attempts strikes", micros: "queued",
			// Indexers of format 1 look for tasks by due_us, and would finish them without
			// filling later tables. Here they find none, while their pushes still add tasks.
			others: map[string]object{"write_id": writeIDField, "due": {"type": "date"}, "due_us": opaque},
		},
	}
}

func (s *Store) definitionOf(i index) definition {
	return s.schema[slices.IndexFunc(s.schema, func(d definition) bool { return d.index == i })]
}

// maxTermChars is the longest text whose UTF-8 surely fits a Lucene term. A longer
// value is kept in _source alone, and no key is that long.
const maxTermChars = 8191

func (d *definition) properties() map[string]object {
	properties := map[string]object{}
	add := func(names, suffix string, mapping object) {
		for name := range strings.FieldsSeq(names) {
			properties[name+suffix] = mapping
		}
	}
	add(d.keywords, "", object{"type": "keyword", "ignore_above": maxTermChars})
	add(d.longs, "", object{"type": "long"})
	add(d.millis, "_ms", object{"type": "long"})
	add(d.micros, "_us", object{"type": "long"})
	add(d.millis+" "+d.micros, "", object{"type": "date"})
	maps.Copy(properties, d.others)
	return properties
}

func (d *definition) mappings() object {
	mappings := object{"dynamic": "strict", "_routing": object{"required": d.routed}, "properties": d.properties()}
	if d.unkept != "" {
		mappings["_source"] = object{"excludes": []string{d.unkept}}
	}
	return mappings
}

// shards is the index's number when the files have this many.
func (d *definition) shards(ofFiles int) int {
	switch {
	case d.small:
		return 1
	case d.holdsEntries:
		return (ofFiles + 1) / 2
	}
	return ofFiles
}
