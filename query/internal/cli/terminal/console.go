// Package terminal writes text that is safe to display, and draws tables and progress.
package terminal

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"parley/shared/controls"
)

// Console is standard output or standard error. Text that came from a
// conversation or a server passes through SafeText or SafeLine on its way there.
type Console struct {
	io.Writer
	Terminal, Color bool
	Width           int // in columns; 0 if there is no limit
}

// NewConsole detects whether f is a terminal, how wide it is, and whether it takes color.
func NewConsole(f *os.File) *Console {
	c := &Console{Writer: f, Terminal: term.IsTerminal(int(f.Fd()))}
	if c.Terminal {
		c.Width, _, _ = term.GetSize(int(f.Fd()))
		c.Color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return c
}

// Style is a color or a weight of text.
type Style ansi.Attr

// The styles.
const (
	Plain  = Style(ansi.AttrReset)
	Bold   = Style(ansi.AttrBold)
	Dim    = Style(ansi.AttrFaint)
	Red    = Style(ansi.AttrRedForegroundColor)
	Green  = Style(ansi.AttrGreenForegroundColor)
	Yellow = Style(ansi.AttrYellowForegroundColor)
	Cyan   = Style(ansi.AttrCyanForegroundColor)
)

// Paint styles text that is already safe, if the console takes color.
func (c *Console) Paint(s Style, text string) string {
	if !c.Color || s == Plain || text == "" {
		return text
	}
	return ansi.SGR(ansi.Attr(s)) + text + ansi.ResetStyle
}

// CopyExact copies a document. A file or a pipe gets its exact bytes. A terminal
// gets its control characters as escapes, and a final line break.
func (c *Console) CopyExact(from io.Reader) error {
	if !c.Terminal {
		_, err := io.Copy(c, from)
		return err
	}
	in := bufio.NewReader(from)
	out := bufio.NewWriter(c)
	for last := '\n'; ; {
		r, _, err := in.ReadRune()
		if err != nil {
			if last != '\n' {
				fmt.Fprintln(out)
			}
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return errors.Join(err, out.Flush())
		}
		if _, err := out.WriteString(controls.SafeRune(r)); err != nil {
			return err
		}
		last = r
	}
}

// PrintJSON prints a value for scripts.
func (c *Console) PrintJSON(value any) error {
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(value); err != nil {
		return err
	}
	return c.CopyExact(strings.NewReader(text.String()))
}

// SafeText escapes every control character but line breaks and tabs.
func SafeText(text string) string { return controls.SafeText(text) }

// SafeLine is SafeText on one line.
func SafeLine(text string) string { return controls.SafeLine(text) }
