package canary

import (
	"fmt"

	"parley/shared/sample"
)

// Conversation is the id of the canary, and of its session.
const Conversation = "parley-check"

// upTo returns the canary's first rounds, each with one data file. Their bytes
// depend on nothing but their number. So checks that race send the same files,
// which are kept once, and no check has to read the chain in order to extend it.
// There is no model call in it, so it adds nothing to usage.
func upTo(round int64) *sample.Conversation {
	w := sample.New(sample.Options{ID: Conversation, Title: "Canary of parley check"})
	for n := range round {
		w.Input(fmt.Sprintf("Check %d", n+1))
		w.Commit()
	}
	return w.Finish()
}
