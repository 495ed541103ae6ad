package api

import "context"

// Expired is the beginning that a resumed conversation lacks because retention removed it.
type Expired struct {
	// Round and Seq are the last round and data file of that beginning. Either may be 0.
	Round int64 `json:"round"`
	Seq   int64 `json:"seq"`
	// At is when it was removed, in Unix milliseconds.
	At int64 `json:"at"`
	// ProviderBodies, in a Verification, counts the later bodies that were made from it.
	ProviderBodies int `json:"provider_bodies,omitempty"`
	// Problems, in an outline, are those of the summary that it does not account for.
	Problems []string `json:"problems,omitempty"`
}

// Expired returns nil unless retention has removed the conversation's beginning.
func (c *Client) Expired(ctx context.Context, s Selector) (*Expired, error) {
	outline, err := get[struct{ Expired *Expired }](ctx, c, s.path("outline"), OutlineRequest{Selector: s, Limit: 1})
	return outline.Expired, err
}
