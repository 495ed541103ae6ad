package index

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"parley/shared/index/usage"
	"parley/shared/store"
)

func TestACallsFragmentIsItsLastFinishedRecordWithAUsage(t *testing.T) {
	got := usage.NewRows()
	batch{got}.addFile(&store.File{Number: 3, Time: 5000, Arrived: time.UnixMicro(7)}, []byte(strings.Join([]string{
		`{"h":1,"schema":"sd/1","kind":"transcript","dialect":"d","src":"s","session":"s"}`,
		`{"call":"a","model":"m","flags":["finished"],"usage":{"out":9}}`,
		`{"call":"a","flags":["finished"],"usage":{"out":159},"time":"1970-01-01T00:00:01Z"}`,
		`{"call":"a","flags":["finished"]}`,
		`{"call":"b","usage":{"out":9},"time":"0000-01-01T00:00:00Z"}`,
		`{"flags":["finished"],"usage":{"out":1}}`,
	}, "\n")+"\n"), "")
	want := usage.Rows{
		{ID: "a"}: {3: {Seq: 3, Row: 2, Arrived: 7, Time: 1000, Model: "m", Finished: true, Tokens: store.Tokens{Out: 159}}},
		{ID: "b"}: {3: {Seq: 3, Row: 4, Arrived: 7, Time: 5000}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
