package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/files"
	"parley/query/internal/steps"
	"parley/query/internal/view"
	"parley/shared/format/providerbody"
	"parley/shared/format/sessionflow"
	"parley/shared/store"
)

// promptRequest is the request of the bodies route, but Seq and Row may also be those of a step.
type promptRequest struct {
	// Link has been added to the other parameters.
	Link string `query:"link"`
	api.Selector
	ID       string `query:"id"`
	Talk     string `query:"talk"`
	Session  string `query:"session"`
	Seq      int64  `query:"seq"`
	Row      int64  `query:"row"`
	Response bool   `query:"response"`
	Offset   *int   `query:"offset" min:"0" max:"2147483647"`
	Before   int    `query:"before" min:"2" max:"2147483647"`
	Size
}

func (s *Server) readPrompt(ctx context.Context, r *access.Reader, page string, req promptRequest) (*answer, error) {
	switch {
	case req.ID == "" && req.Talk == "" && req.Row == 0:
		return nil, access.Invalid("name a step or a model call: give its link, its id, or seq and row")
	case req.Offset != nil && req.Before != 0:
		return nil, access.Invalid("give offset or before, but not both")
	}
	show := func(r *access.Reader, what string, at sessionflow.Ref, link api.Link) (a *answer, err error) {
		record := api.RecordRequest{Selector: req.Selector, Session: req.Session, Seq: at.Seq, Row: at.Row}
		err = files.Body(ctx, r, record, func(body []byte, withheld []string) error {
			a = &answer{heading: fmt.Sprintf("The %s, of %d bytes.", what, len(body))}
			a.line("%s", address(page, link))
			a.describeBody(body, withheld)
			return a.body(body, &req)
		})
		return a, err
	}
	call, link, err := s.findCall(ctx, r, &req)
	switch {
	case err != nil:
		return nil, err
	case call == nil && req.Row != 0:
		link = api.Link{Selector: req.Selector, Session: req.Session, Seq: req.Seq, Row: req.Row}
		a, err := show(r, "provider body", sessionflow.Ref{Seq: req.Seq, Row: req.Row}, link)
		if access.IsNotFound(err) {
			err = fmt.Errorf("no model call made that record, and %w; name one of the agent's steps", err)
		}
		return a, err
	case call == nil:
		return nil, access.NotFound("no model call made that step; name one of the agent's steps")
	}
	// A call's bodies are in the document's session, whichever a link has named.
	req.Session = ""
	role := sessionflow.RoleRequest
	if req.Response {
		role = sessionflow.RoleResponse
	}
	i := slices.IndexFunc(call.Bodies, func(b sessionflow.BodyRef) bool { return b.Role == role })
	if i < 0 {
		return nil, access.NotFound("no %s was captured for %s: a call has its bodies only if the Sessionizer collected provider bodies", role, link.Step)
	}
	return show(r, role+" of a model call", call.Bodies[i].Ref, link)
}

// findCall returns the model call that made a step, or a talk's first, or else nil.
func (s *Server) findCall(ctx context.Context, r *access.Reader, req *promptRequest) (*view.Call, api.Link, error) {
	found, err := steps.Service{Documents: s.documents}.Read(ctx, r, api.StepsRequest{
		Selector: req.Selector, ID: req.ID, Talk: req.Talk, Session: req.Session, Seq: req.Seq, Row: req.Row, Clip: 1, MaxBytes: 64 << 10,
	})
	i := slices.IndexFunc(found.Steps, func(s api.Step) bool { return !s.Context && s.Call != "" })
	if err != nil || i < 0 {
		return nil, api.Link{}, err
	}
	id, call := found.Steps[i].Call, new(view.Call)
	_, _, err = s.documents.Structure(ctx, r, req.Selector, func(d *view.Document, _ []store.Expiry) error {
		*call = d.Calls()[id]
		return nil
	})
	return call, found.Link(&api.Step{ID: id}), err
}

// describeBody says where the bytes are not all that the model saw.
func (a *answer) describeBody(body []byte, withheld []string) {
	if earlier := providerbody.Continues(body); earlier != "" {
		a.line("continues %s", fields("id", sessionflow.ID("call", earlier)))
		a.note("This request continues the call named above, and holds only what is new. The model also saw that call's prompt and its response: give read_prompt this link and that id.")
	}
	if len(withheld) > 0 {
		a.note("It is not as it was sent, since Parley has withheld: %s.", strings.Join(withheld, ", "))
	}
	if !utf8.Valid(body) {
		a.note("It is not all UTF-8, and U+FFFD stands for each byte that is not.")
	}
}

// framingTokens is room for the words and the tags that are added with a body.
const framingTokens = 160

// body adds the exact bytes if they fit or are asked for, and otherwise an outline.
func (a *answer) body(body []byte, req *promptRequest) error {
	room := max(req.MaxTokens-tokens(a.String())-framingTokens, framingTokens)
	from := *cmp.Or(req.Offset, new(0))
	if from > len(body) {
		return access.Invalid("offset %d is beyond the body's %d bytes", from, len(body))
	}
	// An offset inside a character gives all of that character.
	for least := max(from-utf8.UTFMax+1, 0); from > least && from < len(body) && !utf8.RuneStart(body[from]); {
		from--
	}
	// No byte is free, so nothing beyond these can fit.
	rest := string(body[from:min(len(body), from+room*token)])
	text := rest[:within(rest, room)]
	to := from + len(text)
	if req.Offset == nil && (to < len(body) || req.Before != 0) && a.outline(body, req.Before, room) {
		a.heading += " This is an outline, where … marks a cut."
		a.note("For the exact bytes, repeat this call with an offset: 0, or one from the outline.")
		return nil
	}
	a.heading += fmt.Sprintf(" After the line \"bytes:\" come bytes %d to %d exactly, and a newline.", from, to)
	a.line("bytes:\n%s", text)
	if to < len(body) {
		a.note("There is more: repeat this call with offset %d.", to)
	}
	return nil
}
