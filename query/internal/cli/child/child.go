// Package child runs a Parley service as a child process, which never outlives this one.
package child

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"parley/shared/service"
)

// killDelay is how long a service has to stop before it is killed. It is above
// the services' default shutdownTimeout.
const killDelay = 30 * time.Second

// Process is one run of a service.
type Process struct {
	name, path string
	args, env  []string
	log        *Log
	listening  chan service.Status
}

// New prepares the program at path. It does not start it.
func New(path string, env []string, log *Log, args ...string) *Process {
	return &Process{
		name: filepath.Base(path), path: path, env: env, log: log,
		args:      append(args, "--log-level", log.level.String()),
		listening: make(chan service.Status, 1),
	}
}

// Run starts the process and waits for it. When the context ends, Run stops it
// with SIGTERM and returns nil. Any other end is an error.
func (p *Process) Run(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, p.path, p.args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = killDelay
	// In a process group of its own it does not get Ctrl-C. A second signal would end it at once.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}

	statuses, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer statuses.Close()
	defer childEnd.Close()
	cmd.ExtraFiles = []*os.File{childEnd} // The first of these is descriptor 3.
	cmd.Env = slices.Concat(p.env, []string{service.StatusFDVariable + "=3"})
	cmd.Stdout = os.Stdout // for an --audit-log of /dev/stdout
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	release, err := startTied(cmd)
	if err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	defer release()
	childEnd.Close() // The pipe then ends with the child.
	p.log.started(p.name, cmd.Process.Pid)

	var relaying sync.WaitGroup
	relaying.Go(func() { p.log.relay(p.name, stderr) })
	failure := p.readStatuses(statuses)
	relaying.Wait()
	_ = cmd.Wait() // ProcessState has the outcome.
	if ctx.Err() != nil {
		return nil
	}
	return errors.New(cmp.Or(failure, fmt.Sprintf("%s ended (%s), so Parley has stopped", p.name, cmd.ProcessState)))
}

// readStatuses reads the pipe to its end, and returns the failure that the service reported, if any.
func (p *Process) readStatuses(pipe io.Reader) (failure string) {
	decoder := json.NewDecoder(pipe)
	for {
		var status service.Status
		if decoder.Decode(&status) != nil {
			return failure
		}
		failure = status.Failure
		if status.Addrs != nil {
			p.listening <- status
		}
	}
}

// Listeners is where a service listens.
type Listeners struct{ status service.Status }

// Listeners waits until the service has bound its addresses. Call it once.
func (p *Process) Listeners(ctx context.Context) (Listeners, error) {
	select {
	case status := <-p.listening:
		return Listeners{status}, nil
	case <-ctx.Done():
		return Listeners{}, ctx.Err()
	}
}

// Addr is the address at which this machine reaches a protocol's listener.
func (l Listeners) Addr(protocol string) string {
	addr := l.status.Addrs[protocol]
	if host, port, _ := net.SplitHostPort(addr); net.ParseIP(host).IsUnspecified() {
		return "127.0.0.1:" + port
	}
	return addr
}

// URL is that of the HTTP listener.
func (l Listeners) URL() string {
	if l.status.TLS {
		return "https://" + l.Addr("http")
	}
	return "http://" + l.Addr("http")
}
