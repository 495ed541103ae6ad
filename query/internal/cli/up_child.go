package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"parley/query/internal/cli/terminal"
)

// killDelay is how long a service has to stop before it is killed. It is above
// the services' default shutdownTimeout.
const killDelay = 30 * time.Second

// child is a service that up runs.
type child struct {
	name      string
	args, env []string
	log       *serviceLog
	listeners map[string]chan listener // by protocol
}

// listener is an address that a service has bound.
type listener struct {
	Protocol, Addr string
	TLS            bool
}

// local is the address at which this machine reaches the listener.
func (l listener) local() string {
	if host, port, _ := net.SplitHostPort(l.Addr); net.ParseIP(host).IsUnspecified() {
		return "127.0.0.1:" + port
	}
	return l.Addr
}

func (l listener) url() string {
	if l.TLS {
		return "https://" + l.local()
	}
	return "http://" + l.local()
}

func newChild(name string, env []string, log *serviceLog, args ...string) *child {
	// The addresses are learnt from the log, at level info.
	args = append(args, "--log-level", min(log.level, zerolog.InfoLevel).String())
	return &child{
		name: name, args: args, env: env, log: log,
		listeners: map[string]chan listener{"http": make(chan listener, 1), "grpc": make(chan listener, 1)},
	}
}

// listener waits until the service listens for a protocol. Call it once for each.
func (c *child) listener(ctx context.Context, protocol string) (listener, error) {
	select {
	case l := <-c.listeners[protocol]:
		return l, nil
	case <-ctx.Done():
		return listener{}, ctx.Err()
	}
}

// run returns once the process has ended, which the context asks of it with
// SIGTERM. Any other end is an error.
func (c *child) run(ctx context.Context) error {
	path, err := besideThisProgram(c.name)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, path, c.args...)
	cmd.Env, cmd.WaitDelay = c.env, killDelay
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	// In a group of its own, it is signalled once, by this process, and not by the terminal too.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	release, err := startTied(cmd)
	if err != nil {
		return fmt.Errorf("start %s: %w", c.name, err)
	}
	defer release()
	c.log.print(c.name, "info", fmt.Sprintf(`{"level":"info","time":%q,"message":"started","pid":%d}`, time.Now().Format(time.RFC3339), cmd.Process.Pid))

	cause := c.follow(stderr)
	_ = cmd.Wait() // the state says more
	switch {
	case ctx.Err() != nil:
		return nil
	case cause != "":
		return errors.New(cause)
	}
	return fmt.Errorf("%s ended (%s), so Parley has stopped", c.name, cmd.ProcessState)
}

// follow relays the log to its end. It returns why the service said that it
// cannot run, if it did.
func (c *child) follow(stderr io.Reader) (cause string) {
	for lines := bufio.NewReader(stderr); ; {
		line, err := lines.ReadString('\n')
		var event struct {
			Level, Message, Error string
			listener
		}
		switch {
		case line == "":
		case strings.HasPrefix(line, c.name+": "): // a bad setting
			cause = strings.TrimSpace(line)
		case json.Unmarshal([]byte(line), &event) != nil:
			fmt.Fprint(c.log.console, terminal.SafeText(line))
		case event.Message == c.name+" cannot run":
			cause = event.Message + ": " + event.Error
		default:
			if event.Message == "listening" {
				select {
				case c.listeners[event.Protocol] <- event.listener:
				default:
				}
			}
			c.log.print(c.name, event.Level, line)
		}
		if err != nil {
			return cause
		}
	}
}

func besideThisProgram(name string) (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", fmt.Errorf("find this program: %w", err)
	}
	path := filepath.Join(filepath.Dir(self), name)
	if _, err := os.Stat(path); err != nil {
		return "", withHint(fmt.Errorf("%s is not installed beside parley: %w", name, err),
			"'make build' and 'make install' put the three programs in one directory.")
	}
	return path, nil
}

// serviceLog shows the services' JSON logs as text.
type serviceLog struct {
	console *terminal.Console
	level   zerolog.Level
}

func newServiceLog(c *terminal.Console, level string) (*serviceLog, error) {
	l, err := zerolog.ParseLevel(level)
	if err != nil || l < zerolog.DebugLevel || l > zerolog.ErrorLevel {
		return nil, fmt.Errorf("--log-level %q: want debug, info, warn or error", level)
	}
	return &serviceLog{c, l}, nil
}

func (s *serviceLog) print(service, level, event string) {
	if l, _ := zerolog.ParseLevel(level); l < s.level {
		return
	}
	var text strings.Builder
	_, _ = zerolog.ConsoleWriter{Out: &text, NoColor: true, TimeFormat: time.TimeOnly}.Write([]byte(event))
	fmt.Fprintln(s.console, s.console.Paint(terminal.Dim, service), terminal.SafeLine(strings.TrimSpace(text.String())))
}
