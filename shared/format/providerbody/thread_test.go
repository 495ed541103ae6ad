package providerbody_test

import (
	"testing"

	"parley/shared/format/providerbody"
)

func TestARequestNamesTheCallThatItContinues(t *testing.T) {
	for request, want := range map[string]string{
		`{"thread":  {"type":"continue","previous_message_id":"msg\u005f1"}}`: "msg_1",
		`{"input":"more","previous_response_id":"resp_1"}`:                    "resp_1",
		`{"thread":{"type":"create"},"previous_response_id":null}`:            "",
		`{"thread":"msg_1","previous_response_id":7}`:                         "",
		`{"messages":[{"previous_response_id":"resp_1"}]}`:                    "",
		`{"previous_response_id":"resp_1"`:                                    "",
		``:                                                                    "",
	} {
		if got := providerbody.Continues([]byte(request)); got != want {
			t.Errorf("%s continues %q, want %q", request, got, want)
		}
	}
}
