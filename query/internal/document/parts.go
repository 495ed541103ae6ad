package document

import (
	"context"
	"errors"
	"fmt"
	"io"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/view"
	"parley/shared/config"
)

// Part is a part of a document, as JSON. No body is read until it is written.
type Part struct {
	// Version and Damaged are those of the whole view. An outline's version also covers its expiries.
	Version string
	Damaged func() bool
	Write   func(w io.Writer) error
}

const forOutline = "outline"

// Outline returns the document without its steps, and what retention removed of it.
func (s *Service) Outline(ctx context.Context, r *access.Reader, req api.OutlineRequest) (Part, error) {
	return s.part(ctx, r, req.Selector, forOutline, func(v *View, document *view.Document) (*view.Page, error) {
		return document.Outline(req.Offset, req.Limit, v.expiries), nil
	})
}

// Talk returns one page of the talk or loose tree that holds a node. If none does, its
// Write returns a NotFoundError and writes nothing.
func (s *Service) Talk(ctx context.Context, r *access.Reader, req api.TalkRequest) (Part, error) {
	if req.ID == "" && req.At == nil && (req.Seq == 0 || req.Row == 0) {
		return Part{}, access.Invalid("id, at, or seq and row, are required")
	}
	part, err := s.part(ctx, r, req.Selector, "talk", func(_ *View, document *view.Document) (*view.Page, error) {
		page, err := document.Talk(view.TalkQuery{ID: req.ID, Seq: req.Seq, Row: req.Row, At: (*int64)(req.At), Offset: req.Offset, Limit: req.Limit})
		switch {
		case !errors.Is(err, view.ErrNoNode):
			return page, err
		case req.At != nil:
			return nil, access.NotFound("no step of conversation %s has a time", req.Conversation)
		case req.ID != "":
			return nil, access.NotFound("conversation %s has no step or talk %s", req.Conversation, req.ID)
		}
		return nil, access.NotFound("conversation %s has no step at seq %d row %d", req.Conversation, req.Seq, req.Row)
	})
	if req.At != nil { // The same URL names another instant later, if it has a time such as 2h.
		part.Version += "-" + req.At.String()
	}
	return part, err
}

func (s *Service) part(ctx context.Context, r *access.Reader, of api.Selector, purpose string, choose func(*View, *view.Document) (*view.Page, error)) (Part, error) {
	v, err := s.open(ctx, r, access.Ref{Selector: of}, purpose)
	if err != nil {
		return Part{}, err
	}
	version := v.Version
	for _, e := range v.expiries {
		version += fmt.Sprintf("-%d.%d", e.Through, max(e.At.UnixMilli(), 0))
	}
	return Part{version, v.Damaged, func(w io.Writer) error {
		return v.use(ctx, access.Structure, func(l lease) error {
			page, err := choose(v, l.document)
			if err != nil {
				return err
			}
			if err = v.writePage(ctx, w, l, page); errors.Is(err, view.ErrPageTooLarge) {
				return access.TooLargeError(fmt.Sprintf(
					"this %s page of conversation %s is over %s, the limit of a page; ask for less with limit, or use the view route, which streams",
					purpose, of.Conversation, config.Size(view.MaxPageBytes)))
			}
			return err
		})
	}}, nil
}

// writePage reads the text that the edition lacks, and only then writes. So a file that has
// been lost or damaged since the edition was built fails the request.
func (v *View) writePage(ctx context.Context, w io.Writer, l lease, page *view.Page) error {
	var files []access.File
	for _, f := range v.data[l.session] {
		if page.Missing.AnyIn(f.Number) {
			files = append(files, f)
		}
	}
	if len(files) == 0 {
		return page.Write(ctx, w, nil)
	}
	end := v.service.begin(ctx, stageText)
	data, release, err := v.conversation.Reread(ctx, files, page.Missing, l.held)
	end(err, "%d records in %d files", page.Missing.Len(), len(files))
	if err != nil {
		return err
	}
	defer release()
	return page.Write(ctx, w, data)
}

// Places says where the document shows each call.
func (s *Service) Places(ctx context.Context, r *access.Reader, of api.Selector) (places *view.Places, err error) {
	v, err := s.open(ctx, r, access.Ref{Selector: of}, "calls")
	if err != nil {
		return nil, err
	}
	err = v.use(ctx, access.Structure, func(l lease) error {
		places = l.document.Places()
		return nil
	})
	return places, err
}
