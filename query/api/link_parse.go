package api

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// IsLink reports whether text looks like an address, and so is no id.
func IsLink(text string) bool {
	return strings.Contains(text, "://") || linkParam.MatchString(asTyped(text))
}

var (
	linkParam = regexp.MustCompile(`\?(service|instance|conversation|page)=`)
	// A shell escapes what is pasted, and mail breaks long lines and spells & as HTML does.
	pasted = strings.NewReplacer(`\?`, "?", `\&`, "&", `\=`, "=", `\%`, "%", `\+`, "+", `\_`, "_", "&amp;", "&")
	broken = regexp.MustCompile(`[ \t]*\r?\n[ \t>]*`)
)

func asTyped(text string) string { return pasted.Replace(broken.ReplaceAllString(text, "")) }

// ErrCutLink means that a link has lost its conversation.
var ErrCutLink = errors.New("the link names no conversation")

// ParseLink reads an address of the web page as people paste it: perhaps in brackets or quotes,
// in Markdown, or at the end of a sentence. It also returns the host. That and the service may be empty.
func ParseLink(text string) (link Link, host string, err error) {
	text = asTyped(text)
	if i := strings.LastIndex(text, "]("); i >= 0 {
		text = text[i+2:]
	}
	// Parley escapes all of these but the full stop in the links that it makes.
	text = strings.Trim(text, " \t<>()[]\"'`“”‘’.,;")
	text, _, _ = strings.Cut(text, "#")
	page, query, _ := strings.Cut(text, "?")
	if address, err := url.Parse(page); err == nil {
		host = address.Host
	}
	query, _, _ = strings.Cut(query, "|") // Slack puts a label there.
	params, err := url.ParseQuery(query)
	if err != nil {
		return Link{}, host, fmt.Errorf("the link is damaged: %w", err)
	}
	link = Link{
		Selector: Selector{params.Get("service"), params.Get("instance"), params.Get("conversation")},
		Session:  params.Get("session"), Step: params.Get("step"), Talk: params.Get("talk"), At: params.Get("at"),
	}
	switch {
	case params.Has("page"):
		return Link{}, host, fmt.Errorf("the link opens the %s page, and no conversation or step", params.Get("page"))
	case link.Conversation == "":
		return Link{}, host, ErrCutLink
	case params.Has("seq") != params.Has("row"):
		return Link{}, host, errors.New("the link is cut short: it has only one of seq and row")
	case params.Has("seq"):
		if link.Seq, err = ParsePosition("the link's seq", params.Get("seq")); err == nil {
			link.Row, err = ParsePosition("the link's row", params.Get("row"))
		}
	}
	return link, host, err
}
