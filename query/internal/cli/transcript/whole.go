package transcript

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
)

// PrintSteps writes steps whole, after the conversation that they come from.
func PrintSteps(c *terminal.Console, steps *api.Steps) error {
	t := &transcript{Console: c, out: bufio.NewWriter(c)}
	t.evidence(&steps.Evidence, "at round "+human.Number(steps.Round))
	if len(steps.Steps) == 0 {
		t.line("")
		t.note("", "no steps")
	}
	agent := ""
	for i := range steps.Steps {
		step := &steps.Steps[i]
		if step.Subagent != agent {
			if agent = step.Subagent; agent == "" {
				t.section("Main agent")
			} else {
				t.section("Subagent  " + terminal.SafeLine(agent))
			}
		}
		t.wholeStep(step)
	}
	return t.out.Flush()
}

func (t *transcript) wholeStep(step *api.Step) {
	tone := map[api.Speaker]terminal.Style{api.User: terminal.Cyan, api.Agent: terminal.Green}[api.SpeakerOf(step.Kind)]
	heading := t.Paint(tone, terminal.SafeLine(step.Title))
	if step.Failed {
		heading += t.Paint(terminal.Red, " (failed)")
	}
	facts := []string{"", cmp.Or(step.ID, fmt.Sprintf("seq %d row %d", step.Seq, step.Row)), step.Call}
	if step.Time != 0 {
		facts[0] = human.LocalTime(step.Time, "2006-01-02 15:04:05 MST")
	}
	facts = slices.Compact(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }))
	t.line("")
	t.line(heading + "  " + t.Paint(terminal.Dim, terminal.SafeLine(strings.Join(facts, "  "))))
	for _, s := range step.Sections {
		// A sender's text stands deeper than any title, so that it cannot pass for one.
		if s.Title != "" {
			t.line("  " + t.Paint(terminal.Bold, terminal.SafeLine(s.Title)))
		}
		t.exactLines(s)
		t.note("  ", strings.TrimSuffix(s.Note, "."))
	}
}

// exactLines neither wraps a line nor changes its white space, so that a command or a diff can be copied.
func (t *transcript) exactLines(s api.Section) {
	for line := range strings.Lines(terminal.SafeText(s.Text)) {
		tone := terminal.Plain
		if s.Kind == api.SectionDiff {
			tone = map[byte]terminal.Style{'+': terminal.Green, '-': terminal.Red, '@': terminal.Cyan}[line[0]]
		}
		if line = strings.TrimSuffix(line, "\n"); line != "" {
			line = "    " + t.Paint(tone, line)
		}
		fmt.Fprintln(t.out, line)
	}
}
