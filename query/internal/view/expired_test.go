package view_test

import (
	"slices"
	"testing"

	"parley/shared/store"
)

func TestExpiriesAccountOnlyForALackingBeginning(t *testing.T) {
	type numbers = []int64
	for name, tc := range map[string]struct {
		// Each pair is of rounds and of seqs.
		absent        [2]numbers
		removed, want [2]int64
		altered       int64
		problems      []string
	}{
		"a resumed conversation":       {absent: [2]numbers{{1}, {1, 2}}, removed: [2]int64{1, 2}, want: [2]int64{1, 2}},
		"a file that no round covered": {absent: [2]numbers{{1}, {1, 2, 3}}, removed: [2]int64{1, 3}, want: [2]int64{1, 3}},
		"a session that stayed":        {absent: [2]numbers{{1, 2}, nil}, removed: [2]int64{2, 0}, want: [2]int64{2, 0}},
		"a session without a round":    {absent: [2]numbers{nil, {1, 2, 3}}, removed: [2]int64{0, 3}, want: [2]int64{0, 3}},
		"all pushed again":             {removed: [2]int64{2, 4}},
		"a beginning that is lost after it was pushed again": {
			absent: [2]numbers{{1}, {1}}, removed: [2]int64{3, 6}, problems: []string{"round 1 is missing before round 2"},
		},
		"no expiry": {
			absent: [2]numbers{{1}, {1, 2}}, problems: []string{"round 1 is missing before round 2"},
		},
		"a gap right after it": {
			absent: [2]numbers{{1, 2}, {1, 2, 3, 4, 5}}, removed: [2]int64{1, 2}, want: [2]int64{1, 2},
			problems: []string{"round 2 is missing before round 3", "round 3: landed file seq 5 is missing"},
		},
		"a gap in what was pushed again": {
			absent: [2]numbers{{2}, {2}}, removed: [2]int64{2, 4},
			problems: []string{"round 2 is missing before round 3", "round 1: landed file seq 2 is missing"},
		},
		"an altered file after it": {
			absent: [2]numbers{{1}, {1, 2}}, removed: [2]int64{1, 2}, want: [2]int64{1, 2}, altered: 5,
			problems: []string{"round 3: the input digest does not match the landed files"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := threeRounds(sound)
			for i, files := range []map[int64]string{c.rounds, c.files} {
				for _, number := range tc.absent[i] {
					delete(files, number)
				}
			}
			if tc.altered > 0 {
				c.files[tc.altered] += "\n"
			}
			problems, expired := c.build(t).Problems([]store.Expiry{
				{ExpiryKey: store.ExpiryKey{Format: store.SessionFlow, Owner: "c"}, Through: tc.removed[0]},
				{ExpiryKey: store.ExpiryKey{Format: store.SessionData, Owner: "s"}, Through: tc.removed[1]},
				{ExpiryKey: store.ExpiryKey{Format: store.SessionData, Owner: "other"}, Through: 9},
			})
			if !slices.Equal(problems, tc.problems) || [2]int64{expired.Round, expired.Seq} != tc.want {
				t.Errorf("got %q after %+v, want %q after %v", problems, expired, tc.problems, tc.want)
			}
		})
	}
}
