package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
)

// The limits of one HTTP request. Only MCP's versions before 2025-06-18 have batches.
const (
	MaxRequestBytes = 256 << 10
	maxBatch        = 16
)

// Calls returns the parameters of each call of a tool in a request's body, as far as they can
// be read, so that a call which never runs is logged too. Its error is in words for the caller.
func Calls(body []byte) (calls []url.Values, err error) {
	if !json.Valid(body) {
		return nil, errors.New("the body is not JSON")
	}
	var batch []json.RawMessage
	if json.Unmarshal(body, &batch) != nil {
		batch = []json.RawMessage{body}
	}
	if len(batch) > maxBatch {
		return nil, fmt.Errorf("the batch has %d messages; the limit is %d", len(batch), maxBatch)
	}
	for _, text := range batch {
		var message struct {
			Method string
			Params struct{ Arguments json.RawMessage }
		}
		_ = json.Unmarshal(text, &message) // The SDK says what is wrong with it.
		if message.Method == "tools/call" {
			params, _ := tool{takesLink: true}.params(message.Params.Arguments)
			calls = append(calls, params)
		}
	}
	return calls, nil
}
