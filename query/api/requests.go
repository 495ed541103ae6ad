// Package api declares the requests and answers of the query service's /api/v1 routes.
// The service, its client and the OpenAPI file all follow these types. Times are Unix
// milliseconds, where 0 is no time.
package api

// MaxPage is the most rows that one page of a list or a search holds.
const MaxPage = 1000

// Selector names a conversation. It is the request of the view and verification routes.
type Selector struct {
	Service string `query:"service" required:""`
	// Instance is empty for every instance of the service.
	Instance     string `query:"instance"`
	Conversation string `path:"conversation"`
}

// SenderFilter selects senders. An empty field selects all.
type SenderFilter struct {
	Service  string `query:"service"`
	Instance string `query:"instance"`
}

// PeopleFilter selects senders by whose they are, in any case. An empty field selects all.
type PeopleFilter struct {
	// Person is a name in the people file, or the instance of a sender that is nobody's.
	Person string `query:"person"`
	Team   string `query:"team"`
}

// SendersRequest asks what became of the pushes of some senders.
type SendersRequest struct {
	SenderFilter
	PeopleFilter
}

// ListRequest asks for one page of conversations. An empty field selects all.
type ListRequest struct {
	SenderFilter
	PeopleFilter
	// Project is matched in any case.
	Project      string `query:"project"`
	Conversation string `query:"conversation"`
	// IDPrefix keeps the conversations whose id begins with it.
	IDPrefix string `query:"idPrefix"`
	// Title is a plain substring, matched without regard to case.
	Title string `query:"title" empty:""`
	// Stage is hot or cold.
	Stage string `query:"stage"`
	Limit int    `query:"limit" min:"1" max:"1000" default:"100"`
	// Span keeps the conversations whose life overlaps it.
	Span
	Cursor string `query:"cursor" empty:""`
}

// OutlineRequest asks for a document without its steps.
type OutlineRequest struct {
	// Offset and Limit page the talks. Limit is 0 for all.
	Offset int `query:"offset" min:"0" max:"2147483647" default:"0"`
	Limit  int `query:"limit" min:"1" max:"2147483647"`
	Selector
}

// TalkRequest asks for the tree that holds a node.
type TalkRequest struct {
	// Limit and Offset page the tree's nodes. Offset is nil for the page that holds the node.
	Limit  int  `query:"limit" min:"1" max:"2147483647" default:"2000"`
	Offset *int `query:"offset" min:"0" max:"2147483647"`
	// ID names the node. Without it, Seq and Row name a record that the node stands on.
	ID  string `query:"id"`
	Seq int64  `query:"seq"`
	Row int64  `query:"row"`
	// At, in place of those, names the first step from that time on, or else the last step.
	At *Time `query:"at"`
	Selector
}

// RecordRequest asks for one record, or for the provider body that it holds.
type RecordRequest struct {
	Selector
	// Session is empty for the one that the document is built from.
	Session string `query:"session"`
	Seq     int64  `path:"seq"`
	Row     int64  `path:"row"`
}

// CallsRequest asks for the model calls of a conversation.
type CallsRequest struct {
	Selector
	// Session is empty for the one that the document is built from.
	Session string `query:"session"`
	// FromSeq and ToSeq are included. Zero is no bound.
	FromSeq int `query:"fromSeq" min:"1"`
	ToSeq   int `query:"toSeq" min:"1"`
	// Talk keeps the calls of one talk or loose tree, or all if it is EveryTalk. Each then names its place.
	Talk string `query:"talk"`
}

// EveryTalk asks for the place of every call, and also keeps those that have none.
const EveryTalk = "*"

// Selection narrows a search or a sum. An empty field selects all.
type Selection struct {
	SenderFilter
	PeopleFilter
	Conversations []string `query:"conversation" max:"100"`
	// Project is matched in any case.
	Project string `query:"project"`
}

// UsageRequest asks for tokens and cost, in groups.
type UsageRequest struct {
	// GroupBy holds dimensions, of which each element may list several with commas.
	GroupBy []string `query:"groupBy" default:"conversation"`
	Selection
	Model string `query:"model"`
	// Day is a date such as 2026-03-10, and Month one such as 2026-03, in the span's zone.
	Day   string `query:"day"`
	Month string `query:"month"`
	Span
	Sort string `query:"sort" default:"key"`
	// Offset skips rows. Limit is 0 for all the others.
	Offset int `query:"offset" min:"0" max:"2147483647"`
	Limit  int `query:"limit" min:"1" max:"2147483647"`
}

// ExportRequest asks for stored files. Without a Conversation it asks for all those
// of the service or the sender.
type ExportRequest struct {
	Service      string `query:"service" required:""`
	Instance     string `query:"instance"`
	Conversation string `query:"conversation"`
	// Copies is first or AllCopies.
	Copies string `query:"copies" default:"first"`
}

// AllCopies has an export follow each file with the later ones of its sender and number.
const AllCopies = "all"
