package api

// SearchRequest asks for one page of the records and titles that hold some words. Without
// words, it asks for all that its filters keep.
type SearchRequest struct {
	Words string `query:"q" empty:""`
	// Tool is matched in any case.
	Tool string `query:"tool"`
	Kind string `query:"kind"`
	// Failed keeps the tool uses whose result says that they failed.
	Failed bool `query:"failed"`
	Selection
	Limit int `query:"limit" min:"1" max:"1000" default:"50"`
	Span
	Cursor string `query:"cursor" empty:""`
}

// HasFilter reports whether anything but words narrows the search.
func (r *SearchRequest) HasFilter() bool {
	return r.Tool != "" || r.Kind != "" || r.Failed || r.From != nil || r.To != nil || len(Encode(r.Selection)) > 0
}

// HitPage is one page of a search, newest first.
type HitPage struct {
	Hits []Hit `json:"hits"`
	// NextCursor is nil on the last page.
	NextCursor *string `json:"next_cursor"`
	// Behind is true if selected files are stored but not yet indexed.
	Behind bool `json:"behind"`
	// Problems names what was not searched and may hold hits, up to MaxProblems.
	Problems []string `json:"problems,omitempty"`
	// Hint says which name of an empty answer matches nothing, and which is near.
	Hint string `json:"hint,omitempty"`
	// NotSearched says of an empty answer what no search covers.
	NotSearched string `json:"not_searched,omitempty"`
}

// Hit is a record that a search found, or a conversation's present title, whose Seq and Row are 0.
type Hit struct {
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
	Time         int64   `json:"time"`
	Kind         string  `json:"kind"`
	Tool         *string `json:"tool"`
	// Failed is true for the call, result and changes of a tool use that failed.
	Failed  bool    `json:"failed,omitempty"`
	Snippet string  `json:"snippet"`
	Matches []Match `json:"matches"`
}

// Match is a range of a snippet in UTF-16 code units, without its End.
type Match struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// ExcerptRequest asks where some words stand in one record.
type ExcerptRequest struct {
	Words string `query:"q" required:"the words to search for"`
	RecordRequest
}

// Excerpt has a Hit's fields of these names. Both are empty if the record does not match.
type Excerpt struct {
	Snippet string  `json:"snippet"`
	Matches []Match `json:"matches"`
}

// ToolList is sorted.
type ToolList struct {
	Tools []string `json:"tools"`
}
