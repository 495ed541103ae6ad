package main

import (
	"errors"
	"net/url"
	"strings"
	"time"
	_ "time/tzdata" // so that --timezone works in an image without zone files

	"github.com/spf13/pflag"

	"parley/query/internal/signon"
	"parley/query/internal/withhold"
	"parley/shared/config"
	"parley/shared/format/providerbody"
	"parley/shared/secrets"
	"parley/shared/store/connect"
	"parley/shared/store/fetch"
)

type settings struct {
	store            connect.Settings
	listMaxLimit     config.Count
	requestTimeout   config.Duration
	readWindow       config.Count
	maxResponseBytes config.Size
	cacheBytes       config.Size
	admissionBytes   config.Size
	maxViewBytes     config.Size
	coldAfter        config.Retention
	deleteAfter      config.Retention
	hide             hideValue
	secrets          secrets.Settings
	zone             zoneValue
	pricesFiles      config.Paths
	peopleFile       string
	publicURL        pageValue
	pushURL          string
	pushGRPCAddr     string
	signOn           signon.Settings
}

func defaults() *settings {
	return &settings{
		listMaxLimit:     10_000,
		requestTimeout:   config.Duration(120 * time.Second),
		readWindow:       fetch.DefaultWindowFiles,
		maxResponseBytes: providerbody.DefaultBudget,
		cacheBytes:       256 * config.MiB,
		admissionBytes:   128 * config.MiB,
		maxViewBytes:     512 * config.MiB,
		zone:             zoneValue{time.UTC},
	}
}

func (s *settings) declare(fs *pflag.FlagSet) {
	s.store.Declare(fs)
	fs.Var(config.Positive(&s.listMaxLimit), "conversation-list-max-limit",
		"most rows in one listConversations answer; protects the store and this process from an unbounded list. It counts conversations, where SkyWalking counts rounds")
	fs.Var(config.Positive(&s.requestTimeout), "view-request-timeout",
		"longest that a read may take, waiting and sending included; keeps a slow store or a slow reader from holding memory")
	fs.Var(config.Positive(&s.readWindow), "read-window",
		"most file bodies in one page from the store; protects the memory of both. It is a batch size, and never shortens an answer")
	fs.Var(config.Positive(&s.maxResponseBytes), "max-response-bytes",
		"most memory for rebuilding one provider body; below 8 MiB, also most file bytes in one page from the store (one file always passes)")
	fs.Var(&s.cacheBytes, "cache-bytes",
		"memory for documents and the files behind them, so that a reload reads only what is new; 0 turns the cache off")
	fs.Var(config.Positive(&s.admissionBytes), "admission-bytes",
		"memory for the reads under way: a quarter for small reads, a quarter for exports and files, and half for large views; each waits only for its own kind")
	fs.Var(config.Positive(&s.maxViewBytes), "max-view-bytes",
		"most memory for one conversation, which is about half its files for a whole view and a quarter for the web page; one that needs more is refused, which protects this process")
	fs.Var(&s.hide, "hide",
		"what to withhold from every reader, comma-separated: system_prompt, tool_schemas")
	s.secrets.Declare(fs)
	fs.Var(&s.zone, "timezone",
		"zone of the times in a GraphQL Duration, as a name such as Asia/Kolkata or an offset such as +0800")
	fs.Var(&s.pricesFiles, "prices-file",
		"`file` of prices from which cost is estimated: your own YAML, or LiteLLM's JSON list. Repeat it for both, and yours win. An edit applies at once, to the past too")
	fs.StringVar(&s.peopleFile, "people-file", "",
		"YAML `file` that says whose each sender is, and their team; an edit applies at once, to the past too")
	fs.Var(&s.publicURL, "public-url",
		"where people open the web page, for the links in MCP's answers (default: the request's own address); with sign-on, the provider must know ADDRESS/auth/callback as a redirect URI")
	fs.StringVar(&s.pushURL, "push-url", "", "`URL` at which senders reach parley-ingest over HTTP, for the page to show while nothing is stored")
	fs.StringVar(&s.pushGRPCAddr, "push-grpc-addr", "", "the same for gRPC, as `HOST:PORT`")
	s.signOn.Declare(fs)
	fs.Var(&s.coldAfter, "cold-after",
		"the value given to parley sweep, to report in the TTL queries; it tells clients that there is a cold stage")
	fs.Var(&s.deleteAfter, "delete-after",
		"the value given to parley sweep, to report in the TTL queries; this service deletes nothing")
}

type hideValue struct{ withhold.Names }

func (*hideValue) Type() string { return "names" }

func (h *hideValue) Set(text string) (err error) {
	h.Names, err = withhold.ParseNames(text)
	return err
}

// pageValue is the web page's address, which ends in a slash, or nil.
type pageValue struct{ address *url.URL }

func (*pageValue) Type() string { return "address" }

func (p *pageValue) String() string {
	if p.address == nil {
		return ""
	}
	return p.address.String()
}

func (p *pageValue) Set(text string) error {
	if text = strings.TrimSpace(text); text == "" {
		p.address = nil
		return nil
	}
	u, err := url.Parse(strings.TrimRight(strings.TrimSuffix(text, "/auth/callback"), "/") + "/")
	if err != nil || u.Host == "" || u.User != nil || strings.ContainsAny(text, "?#") || u.Scheme != "https" && u.Scheme != "http" {
		return errors.New("want an https:// or http:// address without a query, such as https://parley.example.com")
	}
	p.address = u
	return nil
}

type zoneValue struct{ *time.Location }

func (*zoneValue) Type() string { return "zone" }

func (z *zoneValue) Set(text string) error {
	for _, layout := range []string{"-0700", "-07:00"} {
		if t, err := time.Parse(layout, text); err == nil {
			_, offset := t.Zone()
			z.Location = time.FixedZone(text, offset)
			return nil
		}
	}
	zone, err := time.LoadLocation(text)
	if err != nil {
		return errors.New("want a zone's name, such as Asia/Kolkata, or an offset, such as +0800")
	}
	z.Location = zone
	return nil
}
