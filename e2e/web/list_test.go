package web

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
)

func TestAnEmptyListShowsHowToPushUntilSomethingLands(t *testing.T) {
	s := newSite(t).alone()
	p := visit(t, s.Query.URL)
	p.see("main", "No conversations yet", "asz push", "parley push DIR --endpoint http://HOST:HTTP_PORT")
	s = s.servedWith("--push-url", "https://in.example.com", "--push-grpc-addr", "in.example.com:443")
	p = visit(t, s.Query.URL)
	p.see("main", "--endpoint https://in.example.com", `"in.example.com:443"`)
	s.Ingest.Push(t, s.sender, harness.Talk("first", "hello").Files()...)
	p.see(".conversations", "first")
}

func TestPagingShowsEachConversationOnceThoughAllShareATime(t *testing.T) {
	s := newSite(t)
	var want []string
	var files []harness.File
	for i := range 250 {
		want = append(want, fmt.Sprintf("c%03d", i))
		files = append(files, harness.Talk(want[i], "hello").Files()...)
	}
	s.Ingest.Push(t, s.sender, files...)

	p := visit(t, s.link())
	p.see(".conversations")
	got := p.texts(".name code")
	harness.Equal(t, "rows on the first page", len(got), 100)
	for range 2 {
		p.click(".pager a", "Older")
		p.miss(".name code", got[len(got)-1])
		p.see(".conversations")
		got = append(got, p.texts(".name code")...)
	}
	p.miss(".pager a", "Older")
	slices.Sort(got)
	harness.Equal(t, "conversations", got, want)
}

func TestFiltersNarrowTheListAndSurviveAReload(t *testing.T) {
	s := newSite(t)
	for id, instance := range map[string]string{"apples": "one", "pears": "one", "plums": "two"} {
		c := harness.NewChain(id)
		c.Title = "About " + id
		c.Say("hello")
		c.Round()
		s.Ingest.Push(t, s.sender.As(instance), c.Files()...)
	}
	p := visit(t, s.link("instance", ""))
	p.see(".conversations", "apples", "pears", "plums")
	p.pick("[name=instance]", "one")
	p.miss(".conversations", "plums")
	p.typeAfter("/", "About p")
	p.await(`location.search.includes("title=About+p")`)
	p.reload()
	p.see(".conversations")
	harness.Equal(t, "titles", p.texts(".name a"), []string{"About pears"})
	p.pick("[name=stage]", "cold")
	p.see("main", "No conversation matches")
}

func TestOddIDsEachOpenTheirOwnConversation(t *testing.T) {
	s := newSite(t)
	s.sender = harness.Sender{Service: "Claude Code", Instance: "dev+ci@host"}
	ids := []string{"team/a b#1?x", "50%", "a%2Fb", "a/b", "配置 & =+"}
	for _, id := range ids {
		s.Ingest.Push(t, s.sender, harness.Talk(id, "said in ["+id+"]").Files()...)
	}
	p := visit(t, s.link())
	other := visit(t, s.link())
	for _, id := range ids {
		p.open(s.link())
		p.click(".name", id)
		p.see(".input", "said in ["+id+"]")
		p.click(".input .stamp", "")
		p.see(selected)
		other.open(p.url())
		other.see(selected, "said in ["+id+"]")
		other.see(".conversation-head", "Claude Code / dev+ci@host")
	}
}

func TestATimeTypedIntoALinkIsReadInTheReadersZoneOrRefused(t *testing.T) {
	s := newSite(t)
	for id, hour := range map[string]int{"before": 18, "within": 19} { // Midnight in the browser's zone is 18:30.
		c := harness.NewChain(id)
		c.Now = time.Date(2026, 2, 28, hour, 0, 0, 0, time.UTC)
		c.Say("hello")
		c.Round()
		s.Ingest.Push(t, s.sender, c.Files()...)
	}
	p := visit(t, s.link("from", "2026-03", "to", "March 2026"))
	p.see(".conversations")
	harness.Equal(t, "conversations", p.texts(".name code"), []string{"within"})
	p.await(`shown("[name^=until]").map((field) => field.value) == "2026-03-31,23:59"`)
	p.open(s.link("page", "usage", "from", "2026-03", "to", "2026-03"))
	p.await(`location.search.includes("from=2026-03-01") && location.search.includes("to=2026-03-31")`)

	p.open(s.link("from", "3m"))
	p.see("[role=alert]", "minutes or months")
	p.open(s.link("page", "usage", "days", "3m"))
	p.see("[role=alert]", "days is 3m")
	p.open(s.link("page", "usage", "from", "2026-03-02", "to", "2026-03-01"))
	p.see("[role=alert]", "reversed")
}

func TestEveryPageHintsAtTheNearName(t *testing.T) {
	s := newSite(t)
	s.Ingest.Push(t, s.sender, harness.Talk("c", "hello").Files()...)
	typo, hint := strings.ToUpper(s.sender.Instance), fmt.Sprintf("did you mean %q?", s.sender.Instance)
	p := visit(t, s.link())
	for _, page := range [][]string{{}, {"page", "search", "q", "hello"}, {"page", "usage"}, {"conversation", "c"}} {
		p.open(s.link(append(page, "instance", typo)...))
		p.see("main", hint)
	}
}
