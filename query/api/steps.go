package api

import "errors"

// StepsRequest asks for steps whole. With ID, or Seq and Row, it asks for one step and
// what led to it. With Talk it asks for a talk, and with none of them for the conversation.
type StepsRequest struct {
	Selector
	// ID names a step, a model call or a talk. A tool-use id or a call's id will do without its prefix.
	ID string `query:"id"`
	// Seq and Row name a record of Session, which is empty for the one that the document is built from.
	Session string `query:"session"`
	Seq     int64  `query:"seq"`
	Row     int64  `query:"row"`
	// Talk is a talk's id, or its number, which counts subagents' talks too.
	Talk string `query:"talk"`
	// MaxBytes bounds the steps of a page: their text, and StepBytes for each.
	MaxBytes int `query:"maxBytes" min:"1000" max:"16777216" default:"1048576"`
	// Clip bounds each section, and no later page has the rest. It is 0 for whole sections.
	Clip   int    `query:"clip" min:"1" max:"2147483647"`
	Cursor string `query:"cursor" empty:""`
}

// Check refuses two names, of which one would be ignored.
func (r *StepsRequest) Check() error {
	switch record := r.Seq != 0 || r.Row != 0; {
	case record && (r.Seq < 1 || r.Row < 1):
		return errors.New("seq and row go together, and count from 1")
	case r.ID != "" && r.Talk != "", record && r.ID+r.Talk != "":
		return errors.New("give only one of id, talk, and seq with row")
	}
	return nil
}

// MarkdownRequest asks for a report of a conversation, or of one talk.
type MarkdownRequest struct {
	Selector
	// Talk is as in a StepsRequest.
	Talk string `query:"talk"`
	// Timezone is that of its times, or empty for UTC.
	Timezone string `query:"timezone"`
}

// StepBytes is what a step counts against MaxBytes, besides its sections.
const StepBytes = 200

// Steps is one page of steps, in reading order: a subagent's follow the step that started it.
type Steps struct {
	Evidence
	Steps []Step `json:"steps"`
	// NextCursor is nil on the last page. It goes with the same request.
	NextCursor *string `json:"next_cursor"`
}

// Evidence says which conversation steps come from, and how far it can be trusted.
type Evidence struct {
	Service      string `json:"service"`
	Conversation string `json:"conversation"`
	// Session holds the records of the steps.
	Session string   `json:"session"`
	Title   string   `json:"title"`
	Senders []Holder `json:"senders"`
	// State is verified, incomplete, mismatch, or "beginning expired" if nothing else is wrong.
	State string `json:"state"`
	// Problems holds up to MaxProblems.
	Problems []string `json:"problems,omitempty"`
	Expired  *Expired `json:"expired,omitempty"`
	// Round and Digest are those of the last round that was read.
	Round  int64  `json:"round"`
	Digest string `json:"digest"`
}

// Holder is a sender that holds a part of a conversation.
type Holder struct {
	Instance string `json:"instance"`
	Whose
}

// Step is a step, or as much of it as a page has room for.
type Step struct {
	// ID is empty, and Kind is "record", for a record on which no step stands.
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Title says in words who speaks or what happens, such as "User", "Reasoning" or "Tool Bash".
	Title string `json:"title"`
	// Context is true for a step that only leads to the one that was asked for.
	Context bool `json:"context,omitempty"`
	// Talk is the id of the talk or loose tree that shows it.
	Talk string `json:"talk,omitempty"`
	// Subagent names the subagent whose step it is.
	Subagent string `json:"subagent,omitempty"`
	Time     int64  `json:"time"`
	Seq      int64  `json:"seq"`
	Row      int64  `json:"row"`
	// Call is the id of the model call that made the step. Prompt is true if its request was captured.
	Call   string `json:"call,omitempty"`
	Prompt bool   `json:"prompt,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Continued is true if the page before has its beginning.
	Continued bool      `json:"continued,omitempty"`
	Sections  []Section `json:"sections"`
}

// The kinds of a Section.
const (
	SectionText      = "text"
	SectionArguments = "arguments"
	SectionResult    = "result"
	SectionData      = "data"
	SectionDiff      = "diff"
)

// Section is one text of a step. All its strings may hold a sender's words.
type Section struct {
	Kind string `json:"kind"`
	// Title is such as "Arguments", "Error" or "Deleted a.txt (+0 -3)". A step's own words have none.
	Title string `json:"title,omitempty"`
	// Text is the part that begins at Offset, of Bytes in all.
	Text   string `json:"text"`
	Offset int    `json:"offset,omitempty"`
	Bytes  int    `json:"bytes"`
	// Note says in sentences why there is no text, or what it lacks, also where Clip cut it.
	Note string `json:"note,omitempty"`
}

// Link is where a step opens.
func (e *Evidence) Link(step *Step) Link {
	link := Link{Selector: Selector{Service: e.Service, Conversation: e.Conversation}, Step: step.ID}
	if len(e.Senders) == 1 {
		link.Instance = e.Senders[0].Instance
	}
	if step.ID == "" {
		link.Session, link.Seq, link.Row = e.Session, step.Seq, step.Row
	}
	return link
}

// ToolUseRequest asks where a tool call is, in any conversation.
type ToolUseRequest struct {
	SenderFilter
	// ID is the tool-use id, or the id of its step.
	ID string `query:"toolUse" required:"the id of a tool call"`
}

// MaxToolUses bounds a ToolUses.
const MaxToolUses = 100

// ToolUses has a place for each conversation that holds a tool call, newest first. A fork repeats its parent's.
type ToolUses struct {
	Places []ToolUse `json:"places"`
	// Behind is true if selected files are stored but not yet indexed.
	Behind bool `json:"behind"`
	// Problems names what was not searched.
	Problems []string `json:"problems,omitempty"`
}

// ToolUse is the record of a tool call.
type ToolUse struct {
	Service      string `json:"service"`
	Instance     string `json:"instance"`
	Conversation string `json:"conversation"`
	Session      string `json:"session"`
	Seq          int64  `json:"seq"`
	Row          int64  `json:"row"`
}
