package harness

import (
	"encoding/json"
	"os"
	"strings"
)

// AuditLine is a line of the audit log, with the parts that tests look at decoded.
type AuditLine struct {
	Text      string `json:"-"`
	Event     struct{ ID, Action, Outcome, Reason string }
	User      struct{ Name string }
	Source    struct{ IP string }
	UserAgent struct{ Original string } `json:"user_agent"`
	HTTP      struct {
		Response struct {
			Status int `json:"status_code"`
		}
	}
	Parley struct {
		Credential string
		Revealed   bool
		Asked      []struct{ Service, Instance, Conversation, Session string }
		Disclosed  []struct {
			As, Service, Instance   string
			Conversations, Sessions []string
		}
	}
}

// ReadAudit needs a file of whole JSON lines.
func ReadAudit(t T, file string) (lines []AuditLine) {
	t.Helper()
	var text []byte
	// A read can overtake the write of a line.
	Eventually(t, "the audit log to end with a whole line", func() bool {
		var err error
		text, err = os.ReadFile(file)
		Check(t, err)
		return len(text) == 0 || text[len(text)-1] == '\n'
	})
	for text := range strings.Lines(string(text)) {
		line := AuditLine{Text: text}
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			t.Fatalf("the audit log has the line %q: %v", text, err)
		}
		lines = append(lines, line)
	}
	return lines
}
