package child

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"parley/query/internal/cli/terminal"
)

// Log shows the services' JSON logs as text.
type Log struct {
	console *terminal.Console
	level   zerolog.Level
}

// NewLog returns a Log that shows the events of a level and above.
func NewLog(c *terminal.Console, level zerolog.Level) *Log { return &Log{c, level} }

func (l *Log) started(name string, pid int) {
	l.show(name, fmt.Sprintf(`{"level":"info","time":%q,"message":"started","pid":%d}`, time.Now().Format(time.RFC3339), pid))
}

func (l *Log) relay(name string, stderr io.Reader) {
	lines := bufio.NewReader(stderr)
	for {
		line, err := lines.ReadString('\n')
		l.show(name, line)
		if err != nil {
			return
		}
	}
}

// show formats an event. It passes on any other line, such as one of a panic or of the audit log.
func (l *Log) show(name, line string) {
	event := struct{ Level zerolog.Level }{zerolog.NoLevel}
	if json.Unmarshal([]byte(line), &event) != nil || event.Level == zerolog.NoLevel {
		fmt.Fprint(l.console, terminal.SafeText(line))
		return
	}
	if event.Level < l.level {
		return
	}
	var text strings.Builder
	_, _ = zerolog.ConsoleWriter{Out: &text, NoColor: true, TimeFormat: time.TimeOnly}.Write([]byte(line))
	fmt.Fprintln(l.console, l.console.Paint(terminal.Dim, name), terminal.SafeLine(strings.TrimSpace(text.String())))
}
