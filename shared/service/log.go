package service

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"
)

// newLogger writes JSON lines, or text for a terminal.
func newLogger(out io.Writer, level zerolog.Level) zerolog.Logger {
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		out = zerolog.ConsoleWriter{Out: f, TimeFormat: time.TimeOnly}
	}
	// zerolog's own timestamp has whole seconds, unless a global is changed.
	stamp := zerolog.HookFunc(func(e *zerolog.Event, _ zerolog.Level, _ string) {
		e.Str(zerolog.TimestampFieldName, time.Now().UTC().Format("2006-01-02T15:04:05.000Z07:00"))
	})
	return zerolog.New(zerolog.SyncWriter(out)).Level(level).Hook(stamp)
}

// ParseLogLevel accepts the levels that --log-level takes.
func ParseLogLevel(text string) (zerolog.Level, error) {
	level, err := zerolog.ParseLevel(text)
	if err != nil || level < zerolog.DebugLevel || level > zerolog.ErrorLevel {
		return 0, errors.New("want debug, info, warn or error")
	}
	return level, nil
}

// logLevel is the value of --log-level.
type logLevel zerolog.Level

func (l *logLevel) Set(text string) error {
	level, err := ParseLogLevel(text)
	if err != nil {
		return err
	}
	*l = logLevel(level)
	return nil
}

func (l *logLevel) String() string { return zerolog.Level(*l).String() }
func (l *logLevel) Type() string   { return "level" }
