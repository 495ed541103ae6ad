package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/cursor"
	"parley/query/internal/view"
	"parley/shared/format/strictjson"
)

const (
	defaultPageBytes = 1 << 20
	// sectionBytes is what a section counts against a page, besides its words.
	sectionBytes = 20
	// leastPiece is the least of a text that is worth beginning.
	leastPiece = 200
)

// place is where a page begins. It names its step, and so holds while the conversation grows.
type place struct {
	Step    string `json:"s"`
	Section int    `json:"n,omitempty"`
	Offset  int    `json:"o,omitempty"`
}

func keyOf(s *view.Step) string {
	if s.ID != "" {
		return s.ID
	}
	return fmt.Sprintf("%d/%d/%d", s.Ref.Seq, s.Ref.Row, s.Ref.Block)
}

// Read returns one page of steps.
func (s Service) Read(ctx context.Context, r *access.Reader, req api.StepsRequest) (api.Steps, error) {
	from, err := cursor.Decode[place](req.Cursor)
	if err != nil {
		return api.Steps{}, err
	}
	rd, err := s.open(ctx, r, &req)
	if err != nil {
		return api.Steps{}, err
	}
	steps := rd.steps
	p := pager{limit: cmp.Or(req.MaxBytes, defaultPageBytes), steps: []api.Step{}}
	if from != nil {
		first := slices.IndexFunc(steps, func(s view.Step) bool { return keyOf(&s) == from.Step })
		if first < 0 || from.Section < 0 || from.Offset < 0 {
			return api.Steps{}, access.Invalid("the cursor is not a next_cursor of this request")
		}
		steps, p.from = steps[first:], *from
	}
	var next *string
	// The last of these cannot fit, so a page that has more after it always meets its next step.
	steps = steps[:min(len(steps), p.limit/api.StepBytes+2)]
	err = rd.each(ctx, steps, func(i int, step api.Step) bool {
		if req.Clip > 0 {
			clip(&step, req.Clip)
		}
		rest, full := p.add(step)
		if full {
			rest.Step = keyOf(&steps[i])
			next = cursor.Encode(rest)
		}
		return !full
	})
	return api.Steps{Evidence: rd.Evidence, Steps: p.steps, NextCursor: next}, err
}

// clip cuts each long section, and says so. It returns how many it cut.
func clip(step *api.Step, limit int) (clipped int) {
	for i := range step.Sections {
		if s := &step.Sections[i]; len(s.Text) > limit {
			s.Text = strictjson.Clip(s.Text, limit)
			s.Note = strings.TrimSpace(fmt.Sprintf("Clipped to the first %s of %s. %s", size(len(s.Text)), size(s.Bytes), s.Note))
			clipped++
		}
	}
	return clipped
}

// pager fills a page. Each page takes something, however small its limit.
type pager struct {
	limit, used int
	// from is where the first step goes on.
	from  place
	steps []api.Step
}

// add takes as much of a step as fits. If that is not all, it returns where the rest begins.
func (p *pager) add(step api.Step) (rest place, full bool) {
	at, sections := p.from, step.Sections
	p.from = place{}
	step.Continued, step.Sections = at.Section > 0 || at.Offset > 0, []api.Section{}
	p.used += api.StepBytes
	for ; at.Section < len(sections); at = (place{Section: at.Section + 1}) {
		s := sections[at.Section]
		for s.Offset = min(at.Offset, len(s.Text)); s.Offset < len(s.Text) && !utf8.RuneStart(s.Text[s.Offset]); {
			s.Offset++
		}
		s.Text = s.Text[s.Offset:]
		p.used += sectionBytes + len(s.Title) + len(s.Note)
		room := p.limit - p.used
		if len(p.steps)+len(step.Sections) == 0 {
			room = max(room, leastPiece)
		}
		if full = len(s.Text) > room; full && room < leastPiece {
			break
		}
		if full {
			s.Text, s.Note = beginning(s.Text, room), ""
			at.Offset = s.Offset + len(s.Text)
		}
		// A piece must not keep its whole text in memory.
		s.Text = strings.Clone(s.Text)
		p.used += len(s.Text)
		if step.Sections = append(step.Sections, s); full {
			break
		}
	}
	if len(step.Sections) > 0 {
		p.steps = append(p.steps, step)
	}
	return at, full
}

// beginning returns up to limit bytes, which end with a line if one ends in their second half.
func beginning(text string, limit int) string {
	text = strictjson.Clip(text, limit)
	if end := strings.LastIndexByte(text, '\n'); end >= limit/2 {
		return text[:end+1]
	}
	return text
}
