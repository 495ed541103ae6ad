package api

import "context"

// SecretsRequest asks for the keys that were found. An empty field selects all.
type SecretsRequest struct {
	Selection
	// Span keeps the places whose time is in it.
	Span
	Rule string `query:"rule"`
	// Fingerprint is the beginning of one, such as the four digits of a marker.
	Fingerprint string `query:"fingerprint"`
}

// SecretList has one entry for each distinct key, with the latest LastTime first.
type SecretList struct {
	Secrets []Secret `json:"secrets"`
	// Behind is true if selected files are stored but not yet scanned by the rules in force.
	Behind bool `json:"behind"`
	// Problems names what the list may leave out, up to MaxProblems.
	Problems []string `json:"problems,omitempty"`
	// Hint says which name of an empty answer matches nothing, and which is near.
	Hint string `json:"hint,omitempty"`
}

// Secret is one key, and where it stands among what was selected. It never holds the key's value.
type Secret struct {
	Rule        string `json:"rule"`
	Fingerprint string `json:"fingerprint"`
	FirstTime   int64  `json:"first_time"`
	LastTime    int64  `json:"last_time"`
	// Conversations is sorted.
	Conversations []string `json:"conversations"`
	PlaceCount    int      `json:"place_count"`
	// Places holds the newest of those counted, and at least one of each conversation. It is newest first.
	Places []Place `json:"places"`
}

// Place is a record that holds a key, unless In is InFile or InTitle.
type Place struct {
	Service  string `json:"service"`
	Instance string `json:"instance"`
	Whose
	// Conversation is nil while no round names the session.
	Conversation *string `json:"conversation"`
	Session      string  `json:"session"`
	Seq          int64   `json:"seq"`
	Row          int64   `json:"row"`
	Time         int64   `json:"time"`
	// In is message, reasoning, call, result, change, request, response, record, file or title.
	In string `json:"in"`
}

// The places that are no record.
const (
	// InFile is a data file's header, or bytes of it that cannot be read as records. Row is 0.
	InFile = "file"
	// InTitle is a conversation's title. Session is empty, and Seq and Row are 0.
	InTitle = "title"
)

// Secrets lists the keys that were found.
func (c *Client) Secrets(ctx context.Context, request SecretsRequest) (SecretList, error) {
	return get[SecretList](ctx, c, "/api/v1/secrets", request)
}
