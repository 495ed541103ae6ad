package api

import (
	"context"
	"io"
)

// maxStepsBytes is the largest page of steps.
const maxStepsBytes = 16 << 20

// Steps returns all the pages of a request as one, in which each step and section is whole.
func (c *Client) Steps(ctx context.Context, req StepsRequest) (all Steps, err error) {
	for req.MaxBytes = maxStepsBytes; ; {
		page, err := get[Steps](ctx, c, req.path("steps"), req)
		if err != nil {
			return Steps{}, err
		}
		if all.Join(page); page.NextCursor == nil {
			return all, nil
		}
		req.Cursor = *page.NextCursor
	}
}

// Join adds the next page.
func (s *Steps) Join(next Steps) {
	s.Evidence, s.NextCursor = next.Evidence, next.NextCursor
	for _, step := range next.Steps {
		if !step.Continued || len(s.Steps) == 0 {
			s.Steps = append(s.Steps, step)
			continue
		}
		last := &s.Steps[len(s.Steps)-1]
		for _, piece := range step.Sections {
			if n := len(last.Sections); piece.Offset > 0 && n > 0 {
				last.Sections[n-1].Text += piece.Text
				last.Sections[n-1].Note = piece.Note
			} else {
				last.Sections = append(last.Sections, piece)
			}
		}
	}
}

// OpenMarkdown streams a report.
func (c *Client) OpenMarkdown(ctx context.Context, req MarkdownRequest) (io.ReadCloser, error) {
	return c.Open(ctx, req.path("markdown"), Encode(req), "text/markdown")
}

// StepsAt returns the request for what the page shows at a link.
func (c *Client) StepsAt(ctx context.Context, link Link) (StepsRequest, error) {
	req, ok := link.Steps()
	if ok {
		return req, nil
	}
	var found struct{ Node string }
	params := Encode(TalkRequest{Selector: link.Selector, Limit: 1})
	params.Set("at", link.At)
	err := c.Get(ctx, req.path("talk"), params, &found)
	req.ID = found.Node
	return req, err
}

// ToolUses finds the records that hold a tool call.
func (c *Client) ToolUses(ctx context.Context, req ToolUseRequest) (ToolUses, error) {
	return get[ToolUses](ctx, c, "/api/v1/tool-uses", req)
}
