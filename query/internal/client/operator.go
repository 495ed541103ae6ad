package client

import (
	"context"

	"parley/query/api"
)

// Verify has the service check a conversation.
func (c *Client) Verify(ctx context.Context, s Selector) (api.Verification, error) {
	var report api.Verification
	err := c.Get(ctx, s.path("verification"), s.params(), &report)
	return report, err
}

// Sender is what became of all that one sender has pushed. Times are Unix milliseconds.
type Sender struct {
	Service       string `json:"service"`
	Instance      string `json:"instance"`
	LastArrival   int64  `json:"last_arrival"`
	Version       string `json:"version"`
	Conversations int64  `json:"conversations"`
	Sessions      int64  `json:"sessions"`
	DataFiles     int64  `json:"data_files"`
	Rounds        int64  `json:"rounds"`
	Bytes         int64  `json:"bytes"`

	// Each list holds the latest of what its count counts.
	RoundlessCount int `json:"sessions_without_round_count"`
	Roundless      []struct {
		Session     string `json:"session"`
		DataFiles   int64  `json:"data_files"`
		LastArrival int64  `json:"last_arrival"`
	} `json:"sessions_without_round"`
	RejectionCount int `json:"rejection_count"`
	Rejections     []struct {
		File    string `json:"file"`
		Reason  string `json:"reason"`
		Detail  string `json:"detail"`
		Arrived int64  `json:"arrived"`
	} `json:"rejections"`
}

// Senders returns those that the selector's service and instance match.
func (c *Client) Senders(ctx context.Context, s Selector) ([]Sender, error) {
	var answer struct{ Senders []Sender }
	err := c.Get(ctx, "/api/v1/senders", s.params(), &answer)
	return answer.Senders, err
}
