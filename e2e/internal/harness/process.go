package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Process is a running program. It is killed when the test ends, and its log is
// shown if the test failed. A panic or a data race in the log fails the test.
type Process struct {
	cmd    *exec.Cmd
	log    logBuffer
	exited chan struct{}
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// raceWarning starts a report in a binary that was built with -race, as by `make test-race`.
const raceWarning = "WARNING: DATA RACE"

var (
	crash    = regexp.MustCompile(`(?m)^panic: |^fatal error: |panic serving|goroutine \d+ \[running\]|` + raceWarning)
	warnings = regexp.MustCompile(`^[^{]|"level":"(warn|error|fatal|panic)"`)
	anyLine  = regexp.MustCompile(``)
	peakRSS  = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
)

// Start runs a command in the background, keeping all that it prints.
func Start(t T, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.log, &p.log
	dieWithParent(cmd)
	Check(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // Wait reports the status.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if at := crash.FindStringIndex(p.Log()); at != nil {
			t.Errorf("%s crashed:\n%.4000s", p, p.Log()[at[0]:])
		} else if t.Failed() {
			p.showLog(t, anyLine)
		}
	})
	return p
}

func (p *Process) String() string {
	return fmt.Sprintf("%s (pid %d)", filepath.Base(p.cmd.Path), p.PID())
}

// PID is the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log is all that the process has printed.
func (p *Process) Log() string {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	return p.log.text.String()
}

func (p *Process) showLog(t T, filter *regexp.Regexp) {
	const most = 20
	var lines []string
	for line := range strings.Lines(p.Log()) {
		if filter.MatchString(line) {
			lines = append(lines, fmt.Sprintf("%.500s", strings.TrimSpace(line)))
		}
	}
	if len(lines) > 0 {
		t.Logf("the log of %s ends:\n%s", p, strings.Join(lines[max(0, len(lines)-most):], "\n"))
	}
}

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Terminate sends SIGTERM and does not wait.
func (p *Process) Terminate(t T) {
	t.Helper()
	Check(t, p.cmd.Process.Signal(syscall.SIGTERM))
}

// Wait waits for the process to exit, and returns its status.
func (p *Process) Wait(t T) int {
	t.Helper()
	Eventually(t, p.String()+" to exit", func() bool { return !p.Running() })
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM and needs a clean exit.
func (p *Process) Stop(t T) {
	t.Helper()
	p.Terminate(t)
	if status := p.Wait(t); status != 0 {
		t.Fatalf("%s exited with status %d after SIGTERM", p, status)
	}
}

// Kill is kill -9, and returns once the process is gone.
func (p *Process) Kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

// signal reaches the children too of a process that leads a group. It fails only
// if the process has exited.
func (p *Process) signal(s syscall.Signal) {
	if attr := p.cmd.SysProcAttr; attr != nil && attr.Setpgid && p.Running() {
		_ = syscall.Kill(-p.PID(), s)
	}
	_ = p.cmd.Process.Signal(s)
}

// Await waits for a condition that only a running process can bring about.
func (p *Process) Await(t T, what string, done func() bool) {
	t.Helper()
	p.awaitWithin(t, Patience, what, done)
}

func (p *Process) awaitWithin(t T, patience time.Duration, what string, done func() bool) {
	t.Helper()
	within(t, patience, p.String()+" "+what, func() bool {
		t.Helper()
		running := p.Running()
		if done() {
			return true
		}
		if !running {
			t.Fatalf("%s ended (%s) before it came %s:\n%s", p, p.cmd.ProcessState, what, p.Log())
		}
		return false
	})
}

// AwaitLog waits for a line that holds all the words, and returns it.
func (p *Process) AwaitLog(t T, words ...string) string {
	t.Helper()
	var found string
	p.Await(t, fmt.Sprintf("to log %q", words), func() bool {
		for found = range strings.Lines(p.Log()) {
			lacks := func(word string) bool { return !strings.Contains(found, word) }
			if strings.HasSuffix(found, "\n") && !slices.ContainsFunc(words, lacks) {
				return true
			}
		}
		return false
	})
	return found
}

// Addr waits until the service listens for "http" or "grpc", and returns where.
func (p *Process) Addr(t T, protocol string) string {
	t.Helper()
	var line struct{ Addr string }
	Check(t, json.Unmarshal([]byte(p.AwaitLog(t, `"message":"listening"`, `"protocol":"`+protocol+`"`)), &line))
	return line.Addr
}

// PeakRSS is the most memory that the process has had resident, in bytes. It needs Linux.
func (p *Process) PeakRSS(t T) int64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	Check(t, err)
	match := peakRSS.FindSubmatch(status)
	if match == nil {
		t.Fatalf("%s has no peak memory: it has exited", p)
	}
	kib, err := strconv.ParseInt(string(match[1]), 10, 64)
	Check(t, err)
	return kib << 10
}
