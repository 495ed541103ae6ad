package sqlite

import (
	"context"
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"parley/shared/store"
)

// schemaFiles holds NAME.sql, which creates a part, and N-NAME.sql, which is what
// migration N does to it. Columns that end in _ms are Unix milliseconds, and those in
// _us microseconds.
//
//go:embed schema
var schemaFiles embed.FS

// part is the tables of one store.Part.
type part struct {
	// Table has only a Name unless the part is derived.
	store.Table
	derived bool
	// file is its NAME among the schemaFiles.
	file string
}

var rowFiles = map[store.RowKind]string{store.EntryRows: "entries", store.CallRows: "calls", store.ProjectRows: "projects"}

// partsWith lists every part, with meta first. Rounds are among the files.
func partsWith(tables []store.Table) (parts []part) {
	for _, name := range []store.Part{store.PartMeta, store.PartFiles, store.PartHeads, store.PartSessions, store.PartRejections, store.PartExpiries, store.PartBacklog} {
		parts = append(parts, part{Table: store.Table{Name: name}, file: string(name)})
	}
	for _, t := range tables {
		parts = append(parts, part{t, true, rowFiles[t.Rows]})
	}
	return parts
}

// inTable puts a table's own names in a statement about entries.
func inTable(table store.Part, statement string) string {
	prefix := string(table) + "_"
	if table == store.PartSearch {
		prefix = ""
	}
	return strings.ReplaceAll(statement, "{T}", prefix)
}

// script is the statements that take the part from one format to another. Format 0 has no part.
func (p part) script(from, to int) string {
	var script []byte
	for format := from + 1; format <= to; format++ {
		name := fmt.Sprint(format, "-", p.file)
		if format == 1 {
			name = p.file
		}
		statements, _ := schemaFiles.ReadFile("schema/" + name + ".sql") // Most migrations leave a part alone.
		script = append(script, statements...)
	}
	return inTable(p.Name, string(script))
}

var creation = regexp.MustCompile(`(?m)^CREATE (?:VIRTUAL )?(TABLE|TRIGGER) (?:IF NOT EXISTS )?(\w+)`)

// object is a table or a trigger.
type object struct{ kind, name string }

// objects lists what the part consists of in a format, in the order of creation.
func (p part) objects(format int) (all []object) {
	for _, match := range creation.FindAllStringSubmatch(p.script(0, format), -1) {
		all = append(all, object{strings.ToLower(match[1]), match[2]})
	}
	return all
}

// survey is the state of the schema.
type survey struct {
	meta
	// empty is true of a new file. No other lacks every part, since the schema is made in one transaction.
	empty bool
	// missing has an object that the part should have and lacks, for each such part.
	missing map[store.Part]object
	// unclaimed lists the tables that lack the column claimed_us, as those of format 1 do.
	unclaimed []string
	// hasLedger is true if the table calls is the usage ledger, as it is not in format 1.
	hasLedger bool
}

var nameColumn = columns[string]{"name", func(name *string) []any { return []any{name} }}

func (s *Store) survey(ctx context.Context, db querier) (v survey, err error) {
	present, err := columns[object]{"type, name", func(o *object) []any { return []any{&o.kind, &o.name} }}.all(ctx, db, "sqlite_schema")
	if err != nil {
		return v, err
	}
	if slices.Contains(present, object{"table", "meta"}) {
		if v.meta, err = s.readMeta(ctx, db); err != nil {
			return v, err
		}
	}
	if v.unclaimed, err = nameColumn.all(ctx, db, `sqlite_schema WHERE name IN ('heads', 'sessions') AND NOT instr(sql, 'claimed_us')`); err != nil {
		return v, err
	}
	ledger, err := nameColumn.all(ctx, db, callsTable+` AND `+isLedger)
	if err != nil {
		return v, err
	}
	v.hasLedger = len(ledger) > 0
	v.empty, v.missing = true, map[store.Part]object{}
	for _, p := range s.parts {
		for _, o := range p.objects(min(max(v.migrated, 1), s.format)) {
			if slices.Contains(present, o) {
				v.empty = false
			} else if v.missing[p.Name] == (object{}) {
				v.missing[p.Name] = o
			}
		}
	}
	if v.oldest > 0 {
		s.established.Store(true)
	}
	return v, store.CheckFormat(v.oldest, s.format)
}

// vitalLoss fails for a vital part that is gone or unfilled, unless it is in remake.
func (s *Store) vitalLoss(v *survey, remake ...store.Part) error {
	for _, p := range s.parts {
		if o, gone := v.missing[p.Name]; gone && !v.empty && p.Name.Vital() && !slices.Contains(remake, p.Name) {
			return p.Name.Gone("the " + o.kind + " " + o.name)
		}
	}
	return v.Unfilled(remake...)
}

// Check implements [store.Checker].
func (s *Store) Check(ctx context.Context) error {
	return s.do(ctx, "check", "schema", func() error {
		v, err := s.survey(ctx, s.readers)
		if err != nil {
			return err
		}
		if err := s.vitalLoss(&v); err != nil || v.oldest > 0 {
			return err
		}
		return store.ErrNoSchema
	})
}
