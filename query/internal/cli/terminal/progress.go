package terminal

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
)

// Progress is a line that is redrawn on a terminal, and silent anywhere else.
// Clear it before printing anything more.
type Progress struct {
	*Console
	drawn bool
}

// Show draws a bar and a text, or the text alone if the total is not known.
func (p *Progress) Show(done, total int64, text string) {
	const barColumns = 20
	if !p.Terminal {
		return
	}
	line := SafeLine(text)
	if total > 0 {
		filled := int(barColumns * min(done, total) / total)
		line = strings.Repeat("█", filled) + strings.Repeat("░", barColumns-filled) + " " + line
	}
	if p.Width > 0 {
		line = Shorten(line, p.Width-1) // a line that wraps cannot be redrawn
	}
	fmt.Fprint(p, "\r"+line+ansi.EraseLineRight)
	p.drawn = true
}

// Clear erases the line.
func (p *Progress) Clear() {
	if p.drawn {
		fmt.Fprint(p, "\r"+ansi.EraseLineRight)
		p.drawn = false
	}
}

// OwnLine returns a writer of JSON lines that may come while progress is drawn. On a
// terminal, each takes the place of that line, and its control characters are escaped.
func (c *Console) OwnLine() io.Writer {
	if c.Terminal {
		return ownLine{c}
	}
	return c
}

type ownLine struct{ to io.Writer }

func (w ownLine) Write(line []byte) (int, error) {
	if _, err := fmt.Fprint(w.to, "\r"+ansi.EraseLineRight+SafeText(string(line))); err != nil {
		return 0, err
	}
	return len(line), nil
}

// meterInterval is how often a meter adds a line to a log.
const meterInterval = 5 * time.Second

// Meter is Progress for work that also runs unattended. Off a terminal it prints a
// line now and then.
type Meter struct {
	Progress
	printed time.Time
}

// NewMeter returns a Meter that writes to c.
func NewMeter(c *Console) *Meter {
	return &Meter{Progress: Progress{Console: c}, printed: time.Now()}
}

// Show draws the line on a terminal. Anywhere else it prints the text, at most once in meterInterval.
func (m *Meter) Show(done, total int64, text string) {
	m.Progress.Show(done, total, text)
	if !m.Terminal && time.Since(m.printed) >= meterInterval {
		m.printed = time.Now()
		fmt.Fprintln(m, SafeLine(text))
	}
}
