package harness

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Suite starts the binaries of one run. They are those in PARLEY_TEST_BIN, or
// else are built from the checkout when first needed.
type Suite struct {
	env    []string
	bin    func(T) string
	shared map[Kind]func(T) *Stack
	bulk   map[Kind]func(T) *Stack
}

// NewSuite returns a suite whose binaries and shared stacks last as long as owner.
func NewSuite(owner T) *Suite {
	s := &Suite{bin: once(owner, "build the binaries", build), shared: map[Kind]func(T) *Stack{}, bulk: map[Kind]func(T) *Stack{}}
	for _, kind := range Kinds() {
		s.shared[kind] = once(owner, "start the shared stack", func(t T) *Stack { return s.Stack(t, NewStore(t, kind)) })
		s.bulk[kind] = once(owner, "start the bulk stack", func(t T) *Stack { return s.WithEnv("PARLEY_INDEX=false").Stack(t, NewStore(t, kind)) })
	}
	return s
}

// RunTests is a TestMain: it sets *suite, runs the tests, and exits.
func RunTests(m *testing.M, suite **Suite) {
	p := &program{ctx: context.Background()}
	*suite = NewSuite(p)
	if m.Run() != 0 {
		p.failure.Store(new("a test failed"))
	}
	p.close()
	if p.Failed() {
		os.Exit(1)
	}
}

// once makes a value for owner on first use. Every caller fails if that did.
func once[V any](owner T, what string, create func(T) V) func(T) V {
	get := sync.OnceValues(func() (v V, ok bool) {
		var wg sync.WaitGroup
		wg.Go(func() { v, ok = create(owner), true })
		wg.Wait()
		return v, ok
	})
	return func(t T) V {
		t.Helper()
		v, ok := get()
		if !ok {
			t.Fatalf("could not %s; the cause is logged above", what)
		}
		return v
	}
}

func build(t T) string {
	if dir := os.Getenv("PARLEY_TEST_BIN"); dir != "" {
		return dir
	}
	dir := TempDir(t)
	output(t, exec.CommandContext(t.Context(), "go", "-C", Root(t), "build", "-o", dir, "./ingest/cmd/...", "./query/cmd/..."))
	return dir
}

// Binary is the path of parley, parley-ingest or parley-query.
func (s *Suite) Binary(t T, name string) string {
	t.Helper()
	return filepath.Join(s.bin(t), name)
}

// WithEnv returns a suite whose processes also get these NAME=value pairs.
func (s *Suite) WithEnv(env ...string) *Suite {
	with := *s
	with.env = slices.Concat(s.env, env)
	return &with
}

// Command prepares one of the binaries. It inherits no PARLEY_ variable.
func (s *Suite) Command(t T, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(s.Binary(t, name), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "PARLEY_") })
	// An erasure takes a cluster half a minute, so a test that wants one asks for it.
	cmd.Env = slices.Concat(cmd.Env, []string{"PARLEY_ERASE_WAIT=0"}, s.env)
	return cmd
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Exit           int
}

// Parley runs the command-line tool to its end.
func (s *Suite) Parley(t T, args ...string) Result {
	t.Helper()
	return Run(t, s.Command(t, "parley", args...))
}

// Run runs a command to its end. A status other than 0 is a result, not a failure.
// A report of the race detector fails the test.
func Run(t T, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	dieWithParent(cmd)
	Check(t, cmd.Start())
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	err := cmd.Wait()
	if _, exited := errors.AsType[*exec.ExitError](err); ctx.Err() != nil || err != nil && !exited {
		t.Fatalf("%s: %v\n%s", cmd, errors.Join(err, ctx.Err()), &stderr)
	}
	if _, report, found := strings.Cut(stderr.String(), raceWarning); found {
		t.Errorf("%s has a data race:%.4000s", cmd, report)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Exit: cmd.ProcessState.ExitCode()}
}

// Stack is one ingest and one query process on one store.
type Stack struct {
	Store  Store
	Ingest *Ingest
	Query  *Query
}

// Stack starts both services, each with the given flags, and waits until they are ready.
func (s *Suite) Stack(t T, store Store, args ...string) *Stack {
	t.Helper()
	return &Stack{Store: store, Ingest: s.Ingest(t, store, args...), Query: s.Query(t, store, args...)}
}

// Shared returns the stack with default settings that all tests share. A test
// keeps to services of its own there (see NewSender) and stops nothing. It may
// start further processes on the stack's store, which is cheaper than a new store.
func (s *Suite) Shared(t *testing.T, kind Kind) *Stack {
	t.Helper()
	return join(t, kind, s.shared[kind])
}

// OnEachBulkStore is OnEachStore for a test that pushes thousands of files or hundreds
// of megabytes. Its stacks index nothing, so no test of search waits behind those.
func (s *Suite) OnEachBulkStore(t *testing.T, test func(*testing.T, *Stack)) {
	t.Helper()
	SkipIfShort(t, "pushes much")
	OnEachKind(t, func(t *testing.T, kind Kind) { test(t, join(t, kind, s.bulk[kind])) })
}

func join(t *testing.T, kind Kind, start func(T) *Stack) *Stack {
	t.Helper()
	SkipWithout(t, kind)
	stack := start(t)
	t.Cleanup(func() {
		if t.Failed() {
			stack.Ingest.showLog(t, warnings)
			stack.Query.showLog(t, warnings)
		}
	})
	return stack
}

// OnEachStore runs a parallel subtest on the shared stack of each kind.
func (s *Suite) OnEachStore(t *testing.T, test func(*testing.T, *Stack)) {
	t.Helper()
	OnEachKind(t, func(t *testing.T, kind Kind) { test(t, s.Shared(t, kind)) })
}

// OnEachKind runs a parallel subtest for each kind of store.
func OnEachKind(t *testing.T, test func(*testing.T, Kind)) {
	t.Helper()
	t.Parallel()
	for _, kind := range Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			SkipWithout(t, kind)
			t.Parallel()
			test(t, kind)
		})
	}
}

// SkipWithout skips a test that needs a cluster when none is named. In CI, only -short does that.
func SkipWithout(t *testing.T, kind Kind) {
	t.Helper()
	if kind == Elastic && os.Getenv(storeVariable) == "" && (testing.Short() || os.Getenv("CI") == "") {
		t.Skip(noCluster)
	}
}

// SkipIfShort keeps a test out of `go test -short`, which needs only Go and is quick.
// It does nothing in a program.
func SkipIfShort(t T, reason string) {
	t.Helper()
	if test, ok := t.(*testing.T); ok && testing.Short() {
		test.Skip("-short leaves out a test that " + reason)
	}
}
