package find

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"parley/query/api"
	"parley/shared/format/sessiondata"
)

const value = "plum-Orchard-4471"

// bodyFileOf frames a provider_body file of the session s, as an export does.
func bodyFileOf(instance string, seq int64, records ...string) string {
	body := `{"h":1,"schema":"sd/1","kind":"provider_body","dialect":"d","src":".","session":"s"}` + "\n" + strings.Join(records, "\n") + "\n"
	header, _ := json.Marshal(api.ExportHeader{
		Instance: instance, File: fmt.Sprint("f", seq), Format: "sd", Owner: "s", Number: seq, Bytes: int64(len(body)), Digest: sessiondata.Digest([]byte(body)),
	})
	return string(header) + "\n" + body
}

// request is the record of a body that adds to all of a base, if that is not empty.
func request(base, more string) string {
	id := func(body string) string { return sessiondata.Digest([]byte(body)) }
	depth, copied := 0, ""
	if base != "" {
		depth, copied = 1, fmt.Sprintf(`{"copy":{"from":%q,"sha256":%[1]q,"len":%d}},`, id(base), len(base))
	}
	return fmt.Sprintf(`{"id":%q,"parts":[{"k":"data","data":{"schema":"provider_body/1","role":"request","sha256":%[1]q,"bytes":%d,"depth":%d,"segments":[%s{"lit":%q}]}}]}`,
		id(base+more), len(base+more), depth, copied, more)
}

func end(files int) string { return fmt.Sprintf(`{"end":true,"files":%d}`+"\n", files) }

func search(t *testing.T, stored int64, frames ...string) Report {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Join(frames, "")) }))
	defer server.Close()
	s := Search{OnFile: func() {}}
	s.Client, _ = api.NewClient(api.ClientConfig{URL: server.URL})
	s.Value, _ = ParseValue([]byte(value))
	if err := s.Read(t.Context(), api.ExportRequest{Service: "v"}, stored); err != nil {
		t.Fatal(err)
	}
	return s.Report
}

func TestAValueThatOnlyARebuildShowsIsFound(t *testing.T) {
	f := func(want string, frames ...string) {
		t.Helper()
		report := search(t, 0, append(frames, end(len(frames)))...)
		got := report.Problems
		for _, p := range report.Places {
			got = append(got, fmt.Sprint(p.In, " ", p.Instance, " ", p.Seq, " ", p.Row, " ", p.Later))
		}
		if diff := cmp.Diff([]string{want}, got); diff != "" {
			t.Error(diff)
		}
	}
	for cut := 1; cut < len(value); cut++ {
		f("request a 2 1 false", bodyFileOf("a", 1, request("", value[:cut])), bodyFileOf("a", 2, request(value[:cut], value[cut:])))
	}
	base, rest := request("", value[:5]), request(value[:5], value[5:])
	f("request b 2 1 false", bodyFileOf("b", 2, rest), bodyFileOf("a", 1, base))
	f("request a 2 1 true", bodyFileOf("a", 1, request("", "x")), bodyFileOf("a", 1, base), bodyFileOf("a", 2, request("x", "y")), bodyFileOf("a", 2, rest))
	f("request a 1 1 false", bodyFileOf("a", 1, request("", value)))
}

func TestWhatWasNotReadIsAProblem(t *testing.T) {
	f := func(want string, stored int64, frames ...string) {
		t.Helper()
		if got := search(t, stored, frames...).Problems; len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	sound := bodyFileOf("a", 1, request("", "x"))
	f("what follows the first 1 file: the answer was cut short", 0, sound)
	f("1 of the 2 files stored", 2, sound, end(1))
	f("1 other version of f1", 0, strings.Replace(sound, "{", `{"other_copies":["d"],`, 1), end(1))
	f("row 1 of f2, which cannot be rebuilt", 0, bodyFileOf("a", 2, request(value[:5], value[5:])), end(1))
	f("after the damage in f1", 0, bodyFileOf("a", 1, "{", request("", "x")), end(1))
	f("[secret: value ", 0, `{"error":"`+value+` is corrupt"}`+"\n", end(1))
}

func TestTheWorkFollowsTheFilesAndNotTheBodies(t *testing.T) {
	const bodies = 100
	base := strings.Repeat("words ", 200_000)
	records := []string{request("", base)}
	for i := range bodies {
		records = append(records, request(base, fmt.Sprint(i)))
	}
	frame := bodyFileOf("a", 1, records...)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	report := search(t, 1, frame, end(1))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; report.ProblemCount > 0 || used > uint64(bodies*len(base)/3) {
		t.Errorf("allocated %d bytes for a file of %d: %q", used, len(frame), report.Problems)
	}
}

func TestPlacesBeyondTheLimitAreCounted(t *testing.T) {
	records := make([]string, placesPerOwner+7)
	for i := range records {
		records[i] = `{"id":"` + value + `"}`
	}
	if report := search(t, 1, bodyFileOf("a", 1, records...), end(1)); len(report.Places) != placesPerOwner || report.Unlisted != 7 {
		t.Errorf("%d places, and %d more", len(report.Places), report.Unlisted)
	}
}
