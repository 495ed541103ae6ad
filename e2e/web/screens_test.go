package web

import (
	"bytes"
	"image"
	"image/png"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
	"parley/shared/secrets/secretstest"
)

// A screen is reached by a link and then perhaps some clicks, and is there once it shows such an element.
type screen struct {
	name, link, shows string
	then              func(*page)
}

func clicking(selectorsAndTexts ...string) func(*page) {
	return func(p *page) {
		for i := 0; i < len(selectorsAndTexts); i += 2 {
			p.click(selectorsAndTexts[i], selectorsAndTexts[i+1])
		}
	}
}

// bulky has what scrolls within a step: a long output, a wide table and long code. It also has an image.
func bulky(t *testing.T) *sample.Conversation {
	var picture bytes.Buffer
	harness.Check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 48))))
	lines, cells := strings.Repeat("compiled a package\n", 60), strings.Repeat("| a_long_column_name ", 9)+"|\n"
	w := sample.New(sample.Options{ID: "bulky", Seed: 9})
	w.Input("Build it.")
	w.Use(sample.Tool{ID: "long", Name: "Build", Result: "\x1b[32mok\x1b[0m\n" + lines, Image: picture.Bytes(), Failed: true})
	w.Reply("# Done\n\nSee [the log](https://example.com).\n\n" + cells + strings.Repeat("|---", 9) + "|\n" + cells + "\n```\n" + lines + "```")
	return w.Finish()
}

// screens serves every screen of the page, and lists them and the servers' origins. Add a new screen here.
func (s site) screens() (screens []screen, origins []string) {
	empty := s.alone()
	s = s.alone().servedWith("--prices-file", harness.TempFile(s.t, "prices.yaml", sample.DemoPrices))
	s.sender = harness.Sender{Service: sample.DemoService, Instance: sample.DemoInstance}
	w, call := incident()
	leaky, use := leak(secretstest.GitHub(s.t.Name()))
	leaked := leaky.Finish()
	var files []sample.File
	for _, c := range append(sample.Demo(time.Now()), w.Finish(), leaked, bulky(s.t)) {
		files = append(files, c.Files()...)
	}
	s.push(files)
	gap := harness.Talk("gap", "one", "two")
	s.Ingest.Push(s.t, s.sender, append(gap.Data[1:2:2], gap.Rounds...)...)
	s.awaitIndex()
	company := suite.Site(s.t, s.Store, harness.Company{
		People: `people: [{name: dev@example.com, team: shop, instances: ["dev@*"]}]`,
		Tokens: "tokens: [{name: finance, secret: " + secretOf("finance") + ", can: [usage]}]\nrules: [{group: leads, can: [read], reach: all}]",
	})

	flaky := func(params ...string) string { return s.link(append(params, "conversation", "sample-flaky-test")...) }
	tidy := func(params ...string) string { return s.link(append(params, "conversation", "incident")...) }
	prompt := func(tab string) string { return tidy("step", call.Tools[0].ID, "prompt", tab) }
	guarded := func(link string) string { return strings.Replace(link, s.Query.URL, company.URL, 1) }
	withToken := func(name string) func(*page) {
		return func(p *page) {
			p.click("[name=token]", "")
			p.offerToken(name)
		}
	}
	return []screen{
		{"welcome", empty.Query.URL, "main pre", nil},
		{"list", s.Query.URL, ".conversations .billed", nil},
		{"list-empty", s.link("title", "absent"), ".nothing", nil},
		{"list-error", s.link("from", "3m"), "[role=alert]", nil},
		{"sign-in", company.URL, ".sign-in", nil},
		{"sign-in-refused", company.URL, ".sign-in [role=alert]", withToken("unknown")},
		{"usage-only", guarded(tidy()), ".nothing", withToken("finance")},

		{"talk", flaky(), ".reasoning", clicking(".work > button", "")},
		{"subagent", flaky(), ".subagent .reply", clicking(".entry", "Good catch", ".work > button", "", ".subagent > button", "")},
		{"step", tidy("step", call.Tools[0].ID), ".diff", nil},
		{"long-output", s.link("conversation", "bulky", "step", "tool/long"), selected + " img", nil},
		{"reset", s.link("conversation", "sample-rate-limit"), ".reader .step", clicking(".outside > button", "", ".outside .entry", "")},
		{"talks", flaky(), "[data-front=list] .entry", func(p *page) {
			p.adopt(looks[len(looks)-1])
			p.see(".reply")
			p.click(".list-toggle", "")
		}},
		{"timeline", flaky("view", "timeline"), ".span-row", nil},
		{"changes", flaky("view", "changes"), ".change", nil},
		{"cost-of-calls", tidy("talk", call.Talk, "view", "cost"), ".calls", nil},
		{"cost-of-talks", flaky("view", "cost"), ".talks", nil},
		{"record", tidy("seq", "1", "row", "1", "view", "record"), ".record", nil},
		{"damaged", s.link("conversation", "gap"), ".verification", nil},
		{"not-found", s.link("conversation", "absent"), "[role=alert]", nil},
		{"step-not-found", tidy("step", "absent"), "[role=alert]", nil},
		{"masked", s.link("conversation", leaked.ID, "step", use.ID), ".diff .marker", nil},
		{"revealed", s.link("conversation", leaked.ID), ".input:not(:has(.marker))", clicking("button", "Reveal secrets")},

		{"prompt-request", prompt("request"), ".prompt .turn", nil},
		{"prompt-response", prompt("response"), ".prompt .block", nil},
		{"prompt-change", prompt("change"), ".turn.added", nil},
		{"prompt-raw", prompt("raw"), ".raw-response", nil},

		{"search-blank", s.link("page", "search"), "main form", nil},
		{"search", s.link("page", "search", "q", "uploads"), ".hit", nil},
		{"search-empty", s.link("page", "search", "q", "zzzzzz"), ".nothing", nil},
		{"history-blank", s.link("page", "history"), ".nothing", nil},
		{"history", s.link("page", "history", "path", "uploads"), ".hits", nil},
		{"history-empty", s.link("page", "history", "path", "absent.go"), ".nothing", nil},
		{"usage", s.link("page", "usage", "days", "all"), ".bars", nil},
		{"usage-empty", s.link("page", "usage", "from", "2001-01-01", "to", "2001-01-02"), ".nothing", nil},
		{"secrets", s.link("page", "secrets"), ".key-place", nil},
		{"secrets-empty", s.link("page", "secrets", "conversation", "incident"), ".nothing", nil},
	}, []string{empty.Query.URL, s.Query.URL, company.URL}
}
