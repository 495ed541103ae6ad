package canary

import (
	"testing"

	"parley/shared/format/sessiondata"
)

// A new release extends the chains that older ones stored. If package sample has
// to write other bytes, the canary needs another id.
func TestTheCanaryIsTheSameInEveryRelease(t *testing.T) {
	const want = "6bc5899e77d5fa782673bc9230229f1952fc88ec40aa26c35dc3361859c1e47e"
	for _, rounds := range []int64{3, 50} {
		if got := sessiondata.Digest(upTo(rounds).Rounds[2].File.Body); got != want {
			t.Errorf("of %d rounds, the third has the digest %s, want %s", rounds, got, want)
		}
	}
}
