// Package audit writes the audit log: one JSON line for each read, refusal and removal,
// with the field names of Elastic Common Schema.
package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
)

// ErrUnwritable is wrapped by a failure to write a line.
var ErrUnwritable = errors.New("the audit log cannot be written")

// Flag declares --audit-log.
func Flag(fs *pflag.FlagSet, path *string) {
	fs.StringVar(path, "audit-log", "", "`file` to which the audit log is appended, in place of standard error; it may be rotated at any time")
}

// Log is safe for concurrent use.
type Log struct {
	path, program, host string
	stderr              io.Writer

	failures atomic.Int64
	// turn is held by whoever writes.
	turn chan struct{}
	// torn is set while the log ends in a part of a line.
	torn bool
}

// Open returns the log of a program. It writes to stderr if the path is empty.
func Open(path, program string, stderr io.Writer) (*Log, error) {
	host, _ := os.Hostname() // A line without it is still of use.
	l := &Log{path: path, program: program, host: host, stderr: stderr, turn: make(chan struct{}, 1)}
	if path != "" {
		if _, err := l.append(nil); err != nil {
			return nil, fmt.Errorf("--audit-log: %w", err)
		}
	}
	return l, nil
}

// Expose registers the metric of failed writes.
func (l *Log) Expose(registry prometheus.Registerer) {
	registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name: "parley_audit_failures_total", Help: "Lines that could not be written to the audit log. Such a read is refused.",
	}, func() float64 { return float64(l.failures.Load()) }))
}

// Write returns once the operating system has the line.
func (l *Log) Write(e Event) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(e.fields(l.program, l.host)) // Strings and numbers cannot fail.
	if err := l.writeInTurn(line.Bytes()); err != nil {
		l.failures.Add(1)
		return fmt.Errorf("%w: %w", ErrUnwritable, err)
	}
	return nil
}

// patience keeps requests from piling up behind a write that hangs.
const patience = 10 * time.Second

func (l *Log) writeInTurn(line []byte) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-time.After(patience):
		return fmt.Errorf("an earlier write has not ended after %s", patience)
	}
	if l.torn {
		line = append([]byte{'\n'}, line...)
	}
	n, err := l.append(line)
	if n > 0 {
		l.torn = line[n-1] != '\n'
	}
	return err
}

// append opens the file each time, so that it can be rotated without a signal.
func (l *Log) append(line []byte) (int, error) {
	if l.path == "" {
		return l.stderr.Write(line)
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(line)
	return n, errors.Join(err, file.Close())
}
