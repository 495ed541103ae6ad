// Package harness runs Parley's built binaries on real stores and talks to them
// as their clients do. It serves the end-to-end tests, the soak run and the benchmark.
//
// A function that takes a T ends the test when it fails, so call it from the
// test's own goroutine. One that returns an error is safe anywhere.
//
// The harness writes the protocol itself, without the product's packages, so
// that a test cannot share a mistake with the code that it tests.
package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Patience bounds every wait. It is long because machines are often busy, and
// costs nothing when the awaited thing happens.
const Patience = 2 * time.Minute

// T is the part of testing.TB that the harness uses. Main gives a program one.
type T interface {
	Helper()
	Context() context.Context
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
}

// Main runs the body of a program as a test is run, cleans up, and returns the
// exit status. An interrupt cancels the T's context. A run that fails ends with its
// first failure, which the logs of its processes would otherwise bury.
func Main(body func(T)) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	p := &program{ctx: ctx}
	p.run(func() { body(p) })
	p.close()
	if first := p.failure.Load(); first != nil {
		p.Logf("FAIL: %.2000s", *first)
		return 1
	}
	return 0
}

// program is the T of whatever outlives a test.
type program struct {
	ctx      context.Context
	failure  atomic.Pointer[string]
	mu       sync.Mutex
	cleanups []func()
}

func (p *program) Helper()                  {}
func (p *program) Context() context.Context { return p.ctx }
func (p *program) Failed() bool             { return p.failure.Load() != nil }

func (p *program) Logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

func (p *program) Errorf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	p.failure.CompareAndSwap(nil, &message)
	p.Logf("%s", message)
}

func (p *program) Fatalf(format string, args ...any) {
	p.Errorf(format, args...)
	runtime.Goexit()
}

func (p *program) Cleanup(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, f)
}

// run gives f a goroutine for Fatalf to end.
func (p *program) run(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Wait()
}

func (p *program) close() {
	for _, f := range slices.Backward(p.cleanups) {
		p.run(f)
	}
}

// Check ends the test if err is not nil.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Eventually waits until done reports true.
func Eventually(t T, what string, done func() bool) {
	t.Helper()
	within(t, Patience, what, done)
}

func within(t T, patience time.Duration, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// TempDir makes a directory that goes when the test ends.
func TempDir(t T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "parley-e2e-")
	Check(t, err)
	t.Cleanup(func() { Check(t, os.RemoveAll(dir)) })
	return dir
}

// TempFile writes a file that goes when the test ends, and returns its path.
func TempFile(t T, name, content string) string {
	t.Helper()
	path := filepath.Join(TempDir(t), name)
	Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Root is the top of the checkout.
func Root(t T) string {
	t.Helper()
	return filepath.Dir(output(t, exec.CommandContext(t.Context(), "go", "env", "GOWORK")))
}

// Tool returns the path of a program that e2e/scripts/tool pins, such as nginx
// or helm, and installs it on first use.
func Tool(t T, name string) string {
	t.Helper()
	return filepath.Join(ToolPrefix(t, name), "bin", name)
}

// ToolPrefix is the folder of what e2e/scripts/tool installs under a name.
func ToolPrefix(t T, name string) string {
	t.Helper()
	SkipIfShort(t, "needs "+name)
	return output(t, exec.CommandContext(t.Context(), filepath.Join(Root(t), "e2e", "scripts", "tool"), name))
}

func output(t T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}
