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
	backlogIndex    = store.PartBacklog
	searchIndex     = store.PartSearch
	usageIndex      = store.PartUsage
	metaIndex       = store.PartMeta
)

func (s *Store) name(i index) string {
	return s.cfg.Prefix + "-" + string(i)
}

// backing names the index behind an alias, or starts the name of one that replaced it.
func (s *Store) backing(i index) string {
	return fmt.Sprintf("%s-v%d", s.name(i), store.FormatVersion)
}

func (s *Store) aliases() (names []string) {
	for _, d := range schema() {
		names = append(names, s.name(d.index))
	}
	return names
}

// definition is an index's mapping. Its lists of fields are separated by spaces.
type definition struct {
	index    index
	keywords string
	longs    string
	// millis and micros are times. Each is a long that ends in _ms or _us, which
	// is what Parley reads, and a date of the bare name for Kibana.
	millis, micros string
	others         map[string]object
	// unkept is a field that is indexed, but left out of _source.
	unkept string
	// routed documents carry the routing of their owner.
	routed bool
	// small indices have one shard, whatever the setting.
	small bool
}

func schema() []definition {
	const (
		fileKeywords = "service instance format session digest name path format_version kind stream run"
		fileTimes    = "time from_time through_time"
		counts       = " talks steps streams segments unresolved changes lines_added lines_removed llm_calls subagents bash_runs"
		arrivals     = "first_arrival last_arrival"
	)
	body := map[string]object{"body": {"type": "binary"}}
	writeID := map[string]object{"write_id": {"type": "keyword", "index": false, "doc_values": false}}
	opaque := object{"type": "object", "enabled": false}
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
			index: headsIndex, others: writeID,
			keywords: "service instance conversation digest title sessions stage removal", longs: "round" + counts,
			millis: "time latest earliest started", micros: "arrived " + arrivals,
		},
		{
			index: sessionsIndex, others: writeID,
			keywords: "service instance session sdk_version removal", micros: arrivals,
		},
		{
			index: rejectionsIndex, small: true,
			keywords: "rejection_id service instance file session conversation digest reason detail", longs: "bytes",
			micros: "arrived",
		},
		{
			index: backlogIndex, small: true, others: writeID,
			keywords: "service instance session", longs: "seq bytes attempts", micros: "queued due",
		},
		{
			index: searchIndex, unkept: "terms",
			keywords: "service instance session digest", longs: "seq row", millis: "time",
			others: map[string]object{"terms": {"type": "text", "analyzer": "whitespace", "norms": false}, "uses": opaque},
		},
		{
			index:    usageIndex,
			keywords: "service instance session call model", longs: "in out cache_read cache_write", millis: "time",
			others: map[string]object{"finished": {"type": "boolean"}, "fragments": opaque, "write_id": writeID["write_id"]},
		},
		{index: metaIndex, small: true, longs: "format_version"},
	}
}

func definitionOf(i index) definition {
	all := schema()
	return all[slices.IndexFunc(all, func(d definition) bool { return d.index == i })]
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

func (s *Store) shards(d definition) int {
	if d.small {
		return 1
	}
	return s.cfg.Shards
}
