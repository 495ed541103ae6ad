package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/steps"
)

type stepsRequest struct {
	// Link has been added to the other parameters.
	Link string `query:"link"`
	api.StepsRequest
	Size
}

// A page of steps is first tried with as many bytes as prose would fit in, and has no fewer than the least.
const (
	bytesPerToken  = 3
	leastPageBytes = 300
)

func (s *Server) readSteps(ctx context.Context, r *access.Reader, page string, req stepsRequest) (*answer, error) {
	return req.fit(ctx, r, min(req.MaxBytes, req.MaxTokens*bytesPerToken), leastPageBytes, func(r *access.Reader, bytes int) (*answer, error) {
		req.MaxBytes = bytes
		found, err := steps.Service{Documents: s.documents}.Read(ctx, r, req.StepsRequest)
		if err != nil {
			return nil, err
		}
		a := &answer{heading: english.Plural(len(found.Steps), "step", "") + ", in order.", amount: bytes}
		a.evidence(&found.Evidence)
		if i := slices.IndexFunc(found.Steps, func(s api.Step) bool { return !s.Context }); i >= 0 {
			a.line("%s", address(page, found.Link(&found.Steps[i])))
		} else {
			a.line("%s", address(page, api.Link{Selector: req.Selector}))
		}
		var before api.Step
		for _, step := range found.Steps {
			a.step(&step, &before)
			before = step
		}
		a.caveats(false, "", "Problem", found.Problems)
		if slices.ContainsFunc(found.Steps, func(s api.Step) bool { return s.Prompt }) {
			a.note("For what the model was sent, call read_prompt with this link, and for another step also its id.")
		}
		a.goOn(found.NextCursor)
		return a, nil
	})
}

func (a *answer) evidence(e *api.Evidence) {
	a.line("%s round=%d", fields("title", e.Title, "state", e.State), e.Round)
	for _, holder := range e.Senders[:min(len(e.Senders), maxProblems)] {
		a.line("sent by %s %s", fields("instance", holder.Instance), whose(holder.Whose, ""))
	}
	if more := len(e.Senders) - maxProblems; more > 0 {
		a.line("and by %d more", more)
	}
}

// step names the talk, the subagent and the call only where they are not those of the step before.
func (a *answer) step(step, before *api.Step) {
	if step.Talk != before.Talk || step.Subagent != before.Subagent {
		a.line("# %s", cmp.Or(fields("talk", step.Talk, "subagent", step.Subagent), "in no talk"))
	}
	heading := fmt.Sprintf("## %s %s %s", quote(step.Title), when(step.Time, api.Span{}), cmp.Or(fields("id", step.ID), fmt.Sprintf("seq=%d row=%d", step.Seq, step.Row)))
	say := func(holds bool, words string) {
		if holds {
			heading += " (" + words + ")"
		}
	}
	say(step.Context, "leads to the step asked for")
	say(step.Failed, "failed")
	say(step.Continued, "continued")
	say(step.Call != "" && step.Call != before.Call && !step.Prompt, "prompt not captured")
	a.line("%s", heading)
	for _, section := range step.Sections {
		if end := section.Offset + len(section.Text); section.Offset > 0 || section.Text != "" && end < section.Bytes {
			a.line("%s, bytes %d to %d of %d:", quote(cmp.Or(section.Title, "Text")), section.Offset, end, section.Bytes)
		} else if section.Title != "" {
			a.line("%s:", quote(section.Title))
		}
		a.text(section.Text)
		if section.Note != "" {
			a.line("Note: %s", visible(clip(section.Note, fieldBytes)))
		}
	}
}
