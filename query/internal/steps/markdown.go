package steps

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/view"
	"parley/shared/controls"
)

// A report clips each text at reportTextBytes, and ends after the step that passes reportBytes.
const (
	reportTextBytes = 1 << 20
	reportBytes     = 256 << 20
)

// Markdown writes a report of a talk or a conversation. It writes nothing if there is none.
func (s Service) Markdown(ctx context.Context, r *access.Reader, req api.MarkdownRequest, to io.Writer) error {
	zone, err := api.Span{Timezone: req.Timezone}.Zone()
	if err != nil {
		return access.Invalid("%v", err)
	}
	rd, err := s.open(ctx, r, &api.StepsRequest{Selector: req.Selector, Talk: req.Talk})
	if err != nil {
		return err
	}
	m := &report{out: bufio.NewWriterSize(to, 64<<10), zone: zone, begun: map[string]bool{}}
	m.head(&rd.Evidence, rd.steps, req.Talk != "" && req.Talk != api.EveryTalk, r.Masks())
	err = rd.each(ctx, rd.steps, func(_ int, step api.Step) bool {
		m.step(step)
		return m.err == nil && m.bytes < reportBytes
	})
	if err != nil {
		return err
	}
	m.end(len(rd.steps))
	return cmp.Or(m.err, m.out.Flush())
}

// report writes a sender's words only through literal and fenced, so that they stay text.
type report struct {
	out  *bufio.Writer
	err  error
	zone *time.Location

	bytes, steps, clipped int
	// talk is that of the last step, and begun has those that have had a heading.
	talk  *string
	begun map[string]bool
	// numbers has each talk's, by its id.
	numbers map[string]int
}

func (m *report) printf(format string, args ...any) {
	n, err := fmt.Fprintf(m.out, format, args...)
	m.bytes, m.err = m.bytes+n, cmp.Or(m.err, err)
}

func (m *report) time(ms int64) string {
	if ms == 0 {
		return "no time recorded"
	}
	return time.UnixMilli(ms).In(m.zone).Format("2006-01-02 15:04:05 -07:00")
}

func (m *report) head(e *api.Evidence, steps []view.Step, oneTalk, masked bool) {
	field := func(name, value string) { m.printf("- **%s:** %s\n", name, value) }
	m.printf("# %s\n\n", literal(cmp.Or(e.Title, "Untitled conversation")))
	field("Conversation", code(e.Conversation))
	var from, to int64
	m.numbers = map[string]int{}
	for i := range steps {
		m.numbers[steps[i].Talk] = steps[i].TalkNumber
		if s := &steps[i]; !s.Context {
			if oneTalk {
				field("Extract", "only "+m.talkName(s.Talk))
				oneTalk = false
			}
			if s.At != 0 {
				from, to = min(cmp.Or(from, s.At), s.At), max(cmp.Or(to, s.At), s.At)
			}
		}
	}
	field("Service", literal(e.Service))
	for _, sender := range e.Senders {
		who := literal(sender.Person)
		if sender.Team != "" {
			who += " (" + literal(sender.Team) + ")"
		}
		if sender.NamesAPerson(sender.Instance) {
			who += ", on " + code(sender.Instance)
		}
		field("Person", who)
	}
	if from != 0 {
		field("Time", fmt.Sprintf("%s to %s (%s)", m.time(from), m.time(to), m.zone))
	}
	field("Verification", e.State)
	if gone := e.Expired; gone != nil {
		field("Retention", "removed the beginning of this conversation on "+m.time(gone.At))
	}
	for _, problem := range e.Problems {
		field("Problem", literal(problem))
	}
	if e.Digest != "" {
		field("Digest", fmt.Sprintf("%s, of round %d", code(e.Digest), e.Round))
	}
	if masked {
		field("Secrets", "credentials that Parley recognises are masked")
	} else {
		field("Secrets", "not masked")
	}
	field("Size", "each text is whole up to "+size(reportTextBytes)+", and says so where it is clipped")
}

func (m *report) step(step api.Step) {
	m.steps++
	m.clipped += clip(&step, reportTextBytes)
	if m.talk == nil || *m.talk != step.Talk {
		m.talkHeading(&step)
	}
	title := literal(step.Title)
	if step.Failed {
		title += " (failed)"
	}
	m.printf("\n### %s, %s\n\n", title, m.time(step.Time))
	var where []string
	if step.ID != "" {
		where = append(where, "Step "+code(step.ID))
	} else {
		where = append(where, "No step stands on it")
	}
	if step.Row != 0 {
		where = append(where, fmt.Sprintf("seq %d row %d", step.Seq, step.Row))
	}
	if step.Call != "" {
		where = append(where, "model call "+code(step.Call))
	}
	m.printf("%s\n", strings.Join(where, ", "))
	for _, s := range step.Sections {
		if s.Title != "" {
			m.printf("\n#### %s\n", literal(s.Title))
		}
		if s.Text != "" {
			m.fenced(s)
		}
		if s.Note != "" {
			m.printf("\n> %s\n", literal(s.Note))
		}
	}
}

func (m *report) talkName(id string) string {
	if m.numbers[id] == 0 {
		return code(id)
	}
	return fmt.Sprintf("talk %d, %s", m.numbers[id], code(id))
}

func (m *report) talkHeading(step *api.Step) {
	number := m.numbers[step.Talk]
	heading := fmt.Sprintf("Talk %d, %s", number, code(step.Talk))
	switch {
	case step.Talk == "":
		heading = "Changes that no step explains"
	case step.Context:
		heading = "What led to it, in " + m.talkName(step.Talk)
	case step.Subagent != "":
		heading = "Subagent " + literal(step.Subagent) + ", " + m.talkName(step.Talk)
	case number == 0:
		heading = "Outside any talk"
	}
	if m.begun[step.Talk] {
		heading += ", continued"
	}
	m.talk, m.begun[step.Talk] = &step.Talk, true
	m.printf("\n## %s\n", heading)
}

func (m *report) end(listed int) {
	m.printf("\n---\n\n")
	if m.steps < listed {
		m.printf("This report stops at its limit of %s, after %d of %d steps. Ask for one talk at a time.", size(reportBytes), m.steps, listed)
	} else {
		m.printf("End of the report. Steps: %d.", m.steps)
	}
	if m.clipped > 0 {
		m.printf(" Clipped texts: %d. `parley show` prints a step whole.", m.clipped)
	}
	m.printf("\n")
}

func (m *report) fenced(s api.Section) {
	language := "text"
	if s.Kind == api.SectionDiff {
		language = "diff"
	}
	text := strings.TrimSuffix(controls.SafeText(s.Text), "\n")
	fence := backticks(text, 3)
	m.printf("\n%s%s\n%s\n%s\n", fence, language, text, fence)
}

// backticks returns a run that is longer than any in the text.
func backticks(text string, least int) string {
	run := 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// oneLine also replaces the separators at which some renderers end a line.
func oneLine(text string) string {
	return strings.NewReplacer("\u2028", " ", "\u2029", " ").Replace(controls.SafeLine(text))
}

// code is a code span, in which no renderer finds a link, an image, a mention or HTML.
func code(text string) string {
	text = cmp.Or(oneLine(text), " ")
	fence := backticks(text, 1)
	if strings.ContainsAny(text[:1]+text[len(text)-1:], "` ") {
		text = " " + text + " "
	}
	return fence + text + fence
}

// plainWord means nothing in any dialect of Markdown.
var plainWord = regexp.MustCompile(`^\(?[+-]?[\pL\pN]+(['-][\pL\pN]+|[.,]\pN{1,3})*\)?[.,:;]?$`)

// literal leaves the plain words at both ends of a line as they are, and makes code of the rest.
func literal(text string) string {
	words := strings.Split(oneLine(text), " ")
	first, end := 0, len(words)
	for first < end && plainWord.MatchString(words[first]) {
		first++
	}
	for first < end && plainWord.MatchString(words[end-1]) {
		end--
	}
	if first < end {
		words = append(append(words[:first:first], code(strings.Join(words[first:end], " "))), words[end:]...)
	}
	return strings.Join(words, " ")
}
