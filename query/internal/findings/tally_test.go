package findings

import (
	"fmt"
	"strings"
	"testing"

	"parley/query/api"
	"parley/shared/index/findings"
)

// tallied adds places, newest first, in which each key has so many in each conversation.
func tallied(most limits, keys, conversations, places int) ([]api.Secret, string) {
	t := newTally(most, func(findings.Key) bool { return true })
	for i := range conversations * places * keys {
		place := api.Place{Conversation: new(fmt.Sprint(i / keys / places)), Time: int64(-i / keys)}
		if !t.add(findings.Key{Fingerprint: fmt.Sprint(i % keys)}, place) {
			break
		}
	}
	return t.secrets(), strings.Join(t.problems, "\n")
}

func TestEveryConversationKeepsAPlaceAndEveryCutIsNamed(t *testing.T) {
	check := func(most limits, want, problem string) {
		t.Helper()
		all, problems := tallied(most, 3, 50, 30)
		s := all[0]
		got := fmt.Sprintf("%d keys, %d conversations, %d of %d places, %d to %d", len(all), len(s.Conversations), len(s.Places), s.PlaceCount, s.FirstTime, s.LastTime)
		if got != want || !strings.Contains(problems, problem) || (problem == "") != (problems == "") {
			t.Errorf("within %+v: %s, and the problems %q", most, got, problems)
		}
	}
	check(limits{keys: 3, read: 4500, kept: 1000}, "3 keys, 50 conversations, 69 of 1500 places, -1499 to 0", "")
	check(limits{keys: 2, read: 4500, kept: 1000}, "2 keys, 50 conversations, 69 of 1500 places, -1499 to 0", "newest 2 keys")
	check(limits{keys: 3, read: 180, kept: 1000}, "3 keys, 2 conversations, 21 of 60 places, -59 to 0", "newest 180 places")
	check(limits{keys: 3, read: 4500, kept: 60}, "3 keys, 11 conversations, 20 of 330 places, -329 to 0", "newest 60 places")
}
