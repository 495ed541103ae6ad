package api

// ThreadRequest asks for the calls that a request continues. Seq and Row are that request's position.
type ThreadRequest struct {
	Selector
	Seq int64 `path:"seq"`
	Row int64 `path:"row"`
}

// EarlierCall is a call whose prompt and reply the model saw again in a later one.
type EarlierCall struct {
	// ID is the provider's, by which the next request names the call.
	ID string `json:"id"`
	// Step is the id of its node, if the conversation has one.
	Step     string      `json:"step,omitempty"`
	At       int64       `json:"at"`
	Request  EarlierBody `json:"request"`
	Response EarlierBody `json:"response"`
}

// EarlierBody is a provider body, or the reason why it is not given.
type EarlierBody struct {
	Text     string   `json:"text,omitempty"`
	Withheld []string `json:"withheld,omitempty"`
	Missing  string   `json:"missing,omitempty"`
}
