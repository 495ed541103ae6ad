package web

import (
	"testing"

	"parley/e2e/internal/harness"
)

func TestThePageDownloadsTheToolsReport(t *testing.T) {
	s := newSite(t)
	w, call := incident()
	p := s.read(w, "talk", call.Talk)
	p.see(".reply", "Space is free.")
	p.catchDownloads()
	zone := eval[string](p, "Intl.DateTimeFormat().resolvedOptions().timeZone")
	download := func(button, name string, flags ...string) {
		p.click(".report button", button)
		p.await("window.named === %s", name)
		tool := suite.Parley(t, append([]string{"view", "incident", "--markdown", "--timezone", zone, "--service", s.sender.Service, "--url", s.Query.URL}, flags...)...)
		harness.Equal(t, name, eval[string](p, "saved.text()"), tool.Stdout)
	}
	download("Download talk", "incident-talk-2.md", "--talk", "2")
	download("Download all", "incident.md")
}
