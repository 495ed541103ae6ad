package history

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"parley/shared/format/sessiondata"
	"parley/shared/format/strictjson"
	"parley/shared/index/names"
)

// Operation is what was done to a path. A change record may hold any other word.
type Operation string

// The operations. Only a change record tells whether a file was new.
const (
	Create     Operation = "create"
	Modify     Operation = "modify"
	Delete     Operation = "delete"
	TypeChange Operation = "type_change"
	// Write made a file or changed one.
	Write Operation = "write"
	// Move gave a file another path, which has a Write.
	Move Operation = "move"
	// Unknown is for a path that a command names without showing what it does to it.
	Unknown Operation = "unknown"
)

// Operations lists them, with the most telling first.
func Operations() []Operation {
	return []Operation{Delete, Move, Create, Write, Modify, TypeChange, Unknown}
}

// Source is what a Fact comes from.
type Source int

// The sources, with the most trusted first.
const (
	FromRuntime Source = iota
	FromPlugin
	FromCall
	// FromFailure is a failed result. It has only a Use.
	FromFailure
)

// Fact is what one part of a record says of one call.
type Fact struct {
	Source Source
	// Use is the tool-use id, or the id of a change that no call explains.
	Use, Tool string
	// Command is a shell call's, and Root a change record's.
	Command, Root string
	// Targets is nil for a call that changes nothing. It is valid only as long as its record.
	Targets iter.Seq[*Target]
	// Unexplained is true for a change record of no call.
	Unexplained bool
	// Cut is true for a change record that lists fewer files than changed.
	Cut bool
	// Unlisted is true if files may have changed that no fact of the call names.
	Unlisted bool
}

// All yields the targets, if there are any.
func (f *Fact) All() iter.Seq[*Target] {
	if f.Targets == nil {
		return slices.Values([]*Target(nil))
	}
	return f.Targets
}

// Facts yields a record's calls, failed results, and records of changes.
func Facts(r *sessiondata.Record) iter.Seq[*Fact] {
	return func(yield func(*Fact) bool) {
		if r.HasFlag(sessiondata.FlagSystemPrompt) || r.HasFlag(sessiondata.FlagToolSchemas) {
			return
		}
		for _, p := range r.Parts() {
			var f *Fact
			switch {
			case p.Kind.Is("call"):
				f = factOfCall(p)
			case p.Kind.Is("result") && p.Failed.True():
				f = &Fact{Source: FromFailure, Use: p.Of.Text()}
			case p.Kind.Is("data") && p.Field("schema").Is(sessiondata.SchemaChanges):
				f = factOfChanges(p)
			}
			if f == nil {
				continue
			}
			if f.Use, f.Tool = names.Bounded(f.Use), names.Bounded(f.Tool); !yield(f) {
				return
			}
		}
	}
}

// factOfChanges returns nil if nothing changed.
func factOfChanges(p *sessiondata.Part) *Fact {
	f := &Fact{
		Source: FromRuntime, Use: cmp.Or(p.Field("tool").Text(), p.Field("id").Text()), Tool: p.Field("tool_name").Text(),
		Root: strictjson.Clip(p.Field("root").Get("path").Text(), maxPathBytes),
	}
	if p.Field("captured_by").Is("asz-plugin") {
		f.Source, f.Unexplained = FromPlugin, !p.Field("tool").HasText()
	}
	changes, listed := p.Field("changes"), int64(0)
	for range changes.Elements() {
		listed++
	}
	// The runtime records only its editing tools, whose arguments name their file.
	f.Cut = p.Field("changed_files").Int() > listed
	f.Unlisted = f.Cut && f.Source != FromRuntime
	if listed == 0 && !f.Cut {
		return nil
	}
	f.Targets = func(yield func(*Target) bool) {
		for change := range changes.Elements() {
			t := &Target{
				Path: change.Get("path").Text(), Operation: cmp.Or(Operation(names.Bounded(change.Get("operation").Text())), Unknown), file: true,
				Additions: count(change.Get("additions")), Deletions: count(change.Get("deletions")), Shared: change.Get("attribution").Is("shared"),
			}
			whole := t.Path
			if f.Root != "" && !isAbsolute(whole) {
				whole = f.Root + "/" + whole
			}
			if t.Path != "" && t.place(whole) && !yield(t) {
				return
			}
		}
	}
	return f
}

func count(v strictjson.Value) *int64 {
	if n, ok := v.AsInt(); ok {
		return &n
	}
	return nil
}

// editors gives the operation of each editing tool, by its name in lower case and without underscores.
var editors = map[string]Operation{
	"edit": Modify, "multiedit": Modify, "notebookedit": Modify, "editfile": Modify, "strreplace": Modify, "fsappend": Modify,
	"write": Write, "writefile": Write, "fswrite": Write, "createfile": Write,
	"deletefile": Delete, "filedelete": Delete,
}

var shells = wordSet("bash shell executebash runcommand runshellcommand terminal execute")

func factOfCall(p *sessiondata.Part) *Fact {
	f := &Fact{Source: FromCall, Use: p.ID.Text(), Tool: p.Name.Text()}
	// An MCP server's tool is named as in mcp__files__write_file.
	name := f.Tool[strings.LastIndex("__"+f.Tool, "__"):]
	name = strings.ToLower(strings.ReplaceAll(name, "_", ""))
	switch op := editors[name]; {
	case op != "":
		if t := editedFile(arguments(p), op); t != nil {
			f.Targets = slices.Values([]*Target{t})
		}
	case name == "applypatch":
		args, s := arguments(p), newShell()
		if s.patch(cmp.Or(args.Get("input").Text(), args.Get("patch").Text(), commandIn(args))); s.acts {
			f.Targets, f.Unlisted = slices.Values(s.targets), s.left < 0
		}
	case shells[name] || name == "powershell":
		f.Command = commandIn(arguments(p))
		if s := readCommand(f.Command, name == "powershell"); s.acts {
			f.Targets, f.Unlisted = slices.Values(s.targets), s.left < 0
		}
	}
	return f
}

// arguments also decodes those that a runtime keeps as a string of JSON.
func arguments(p *sessiondata.Part) strictjson.Value {
	if inner := strictjson.Parse([]byte(p.Data.Text())); inner.Kind() == strictjson.Object {
		return inner
	}
	return p.Data
}

func editedFile(args strictjson.Value, op Operation) *Target {
	// Kiro's fs_write edits too, and an Edit of no text makes a file.
	if command := args.Get("command"); command.Is("str_replace") || command.Is("insert") || command.Is("append") {
		op = Modify
	} else if args.Get("old_string").Is("") {
		op = Write
	}
	for _, key := range []string{"file_path", "notebook_path", "path", "targetFile"} {
		if t := (&Target{Path: args.Get(key).Text(), Operation: op, file: true}); t.place(t.Path) {
			return t
		}
	}
	return nil
}

func commandIn(args strictjson.Value) string {
	command := args
	for _, key := range []string{"command", "commands", "cmd"} {
		if v := args.Get(key); v != nil {
			command = v
			break
		}
	}
	var lines []string
	for line := range command.Elements() {
		lines = append(lines, line.Text())
	}
	return cmp.Or(command.Text(), strings.Join(lines, "\n"))
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
