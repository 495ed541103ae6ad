package files

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFileNamesSelectByKeyAlone(t *testing.T) {
	got := parseNames([]string{
		"other/runs/r1/journal-unknown-000009.sd",
		"a/streams/b/streams/main/transcript-20260101T000000.000000000Z-000002.sd",
		"a/streams/b/provider_body/provider_body-x-1000001.sd",
		"a/streams/b/streams/team/agent/my-kind-x-000002.sd",
		"with/slash/streams/main/meta-x-000003.sd",
		"_conversations/team/a b/rounds/r000007-00ff.sf",
		"a/streams/b/unknown-000004.sd",
		"other/streams/main/transcript-x-00005.sd",
		"other/streams/main/transcript-x-99999999999999999999.sd",
		"_conversations/c/rounds/r000008-nothex.sf",
		"",
	}, "a/streams/b")
	want := &selection{
		sessions: []string{"a/streams/b", "other", "with/slash"},
		seqs:     map[string][]int64{"a/streams/b": {2, 1000001}, "other": {9}, "with/slash": {3}},
		rounds:   map[int64]bool{7: true},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(selection{})); diff != "" {
		t.Error(diff)
	}
}
