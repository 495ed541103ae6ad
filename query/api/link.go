package api

import (
	"net/url"
	"strconv"
)

// Link is what an address of the web page names: a conversation, and perhaps a part of it.
type Link struct {
	Selector
	// Seq and Row name a record of Session, and so the step that stands on it.
	Session  string
	Seq, Row int64
	// Step and Talk are ids of nodes.
	Step, Talk string
	// File is the path of a changed file of the step, whose diff is brought into view.
	File string
	// At is a time, in any form that the service reads. Only the page makes such links.
	At string
}

// Params are those of the page's address.
func (l Link) Params() url.Values {
	params := url.Values{}
	for name, value := range map[string]string{
		"service": l.Service, "instance": l.Instance, "conversation": l.Conversation, "session": l.Session, "step": l.Step, "talk": l.Talk, "file": l.File,
	} {
		if value != "" {
			params.Set(name, value)
		}
	}
	if l.Row != 0 {
		params.Set("seq", strconv.FormatInt(l.Seq, 10))
		params.Set("row", strconv.FormatInt(l.Row, 10))
	}
	return params
}

// Steps is the request for what the page shows at the link. It is false for a link to a time,
// whose step must be looked up. The page's address names a talk beside its step.
func (l Link) Steps() (StepsRequest, bool) {
	req := StepsRequest{Selector: l.Selector}
	switch {
	case l.Row != 0:
		req.Session, req.Seq, req.Row = l.Session, l.Seq, l.Row
	case l.Step != "":
		req.ID = l.Step
	case l.At != "":
		return req, false
	default:
		req.Talk = l.Talk
	}
	return req, true
}

// Link is where a hit opens. It reports false while no round names the session.
func (h *Hit) Link() (Link, bool) {
	if h.Conversation == nil {
		return Link{}, false
	}
	if h.Kind == "title" {
		return Link{Selector: Selector{h.Service, h.Instance, *h.Conversation}}, true
	}
	return Link{Selector: Selector{h.Service, h.Instance, *h.Conversation}, Session: h.Session, Seq: h.Seq, Row: h.Row}, true
}
