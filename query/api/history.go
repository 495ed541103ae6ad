package api

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// HistoryRequest asks for one page of the calls that changed a path.
type HistoryRequest struct {
	Path string `query:"path" required:"a file or a directory, such as config.yaml or var/uploads"`
	Tool string `query:"tool"`
	// Operation keeps the calls that did this to a matching file.
	Operation string `query:"operation"`
	// Failed keeps the calls that failed, of which edits are otherwise left out.
	Failed bool `query:"failed"`
	Selection
	Limit int `query:"limit" min:"1" max:"1000" default:"50"`
	Span
	Cursor string `query:"cursor" empty:""`
}

// HistoryPage is one page of a path's history, newest first.
type HistoryPage struct {
	Changes []Change `json:"changes"`
	// NextCursor is nil on the last page.
	NextCursor *string `json:"next_cursor"`
	// Behind is true if selected files are stored but not yet indexed.
	Behind bool `json:"behind"`
	// Note says what no history can hold.
	Note string `json:"note"`
	// Problems names what could not be read and may hold changes, up to MaxProblems.
	Problems []string `json:"problems,omitempty"`
	// Hint says why an answer may be empty.
	Hint string `json:"hint,omitempty"`
}

// Change is what one call did to the files that match a path.
type Change struct {
	Service  string `json:"service"`
	Instance string `json:"instance"`
	Whose
	Project string `json:"project,omitempty"`
	// Conversation is nil while no round names the session.
	Conversation *string `json:"conversation"`
	Session      string  `json:"session"`
	Stream       string  `json:"stream"`
	Seq          int64   `json:"seq"`
	Row          int64   `json:"row"`
	// Step is the id of the call's step, if others stand on the same record.
	Step string `json:"step,omitempty"`
	// Time is when the call ended if the change is Recorded, and else when it began.
	Time int64 `json:"time"`
	// Tool is nil for a change that no call explains, and empty if the record does not name it.
	Tool *string `json:"tool"`
	// Command is the beginning of a shell call's command.
	Command string `json:"command,omitempty"`

	// Path is spelled as in the record or the call. Of several files it is a deleted one, if any.
	Path string `json:"path"`
	// Root is the directory that a recorded Path is relative to.
	Root string `json:"root,omitempty"`
	// Operation is create, modify, delete or type_change, or without a record also write, move or unknown.
	Operation string `json:"operation"`
	// Recorded is false if only an editing tool's arguments or a shell command name the path.
	Recorded bool `json:"recorded"`
	// Files counts the call's matching paths. If there are several, or several operations, Operations counts them by operation.
	Files      int            `json:"files"`
	Operations map[string]int `json:"operations,omitempty"`
	// Additions and Deletions are the lines of those files, where the record counts them.
	Additions *int64 `json:"additions,omitempty"`
	Deletions *int64 `json:"deletions,omitempty"`

	// Covers is true if Path is a directory or a pattern that may take in the asked path.
	Covers bool `json:"covers,omitempty"`
	// Failed is true if the call failed. Without a record it may then have done nothing.
	Failed bool `json:"failed,omitempty"`
	// Cut is true if the call's change record was too large to list its files.
	Cut bool `json:"cut,omitempty"`
	// Shared is true if another call ran at the same time, and may have made the change.
	Shared bool `json:"shared,omitempty"`
}

var verbs = map[string]string{
	"create": "created", "modify": "modified", "delete": "deleted", "type_change": "changed the type of", "write": "wrote", "move": "moved", "unknown": "named",
}

// Verb says an operation as something that a call did.
func Verb(operation string) string { return cmp.Or(verbs[operation], operation) }

// Remarks say how much a change did, and how sure that is. They may hold a sender's words.
func (c *Change) Remarks() (remarks []string) {
	say := func(holds bool, words string) {
		if holds {
			remarks = append(remarks, words)
		}
	}
	var counts []string
	for _, operation := range slices.Sorted(maps.Keys(c.Operations)) {
		verb := strings.TrimSuffix(Verb(operation), " of")
		counts = append(counts, humanize.Comma(int64(c.Operations[operation]))+" "+verb)
		say(c.Files == 1 && operation != c.Operation, "also "+verb)
	}
	say(c.Files > 1, fmt.Sprintf("%s paths match: %s", humanize.Comma(int64(c.Files)), strings.Join(counts, ", ")))
	if c.Additions != nil && c.Deletions != nil {
		say(true, fmt.Sprintf("+%d -%d", *c.Additions, *c.Deletions))
	}
	say(c.Covers, "may take in the path")
	say(!c.Recorded && !c.Cut, "not recorded")
	say(c.Cut, "its record was cut")
	say(c.Failed, "the call failed")
	say(c.Shared, "or another call at the same time did")
	return remarks
}

// Link is where a change opens. It reports false while no round names the session.
func (c *Change) Link() (Link, bool) {
	if c.Conversation == nil {
		return Link{}, false
	}
	link := Link{Selector: Selector{c.Service, c.Instance, *c.Conversation}, Step: c.Step}
	if c.Step == "" {
		link.Session, link.Seq, link.Row = c.Session, c.Seq, c.Row
	}
	if c.Recorded {
		link.File = c.Path
	}
	return link, true
}
