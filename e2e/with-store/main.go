// Command with-store runs a command with a variable that names a store. If the
// variable is not set yet, that is a private node on a free loopback port, which is
// stopped and removed however the command ends. The Makefile uses it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"parley/e2e/internal/harness"
)

func main() {
	engine := flag.String("engine", string(harness.Elasticsearch), "elasticsearch, elasticsearch-8.13 or opensearch")
	flag.Parse()
	if flag.NArg() < 2 {
		fmt.Fprintln(os.Stderr, "usage: with-store [-engine NAME] VARIABLE COMMAND [ARGUMENT...]")
		os.Exit(2)
	}
	status := 0
	failed := harness.Main(func(t harness.T) { status = run(t, harness.Engine(*engine), flag.Arg(0), flag.Args()[1:]) })
	os.Exit(max(status, failed))
}

func run(t harness.T, engine harness.Engine, variable string, command []string) int {
	if os.Getenv(variable) == "" {
		t.Logf("Starting %s, which its first use installs. To use a cluster of your own, set %s.", engine, variable)
		config := harness.ClusterConfig{Engine: engine, Heap: "2g", Settings: []string{"cluster.no_master_block: all"}}
		if engine == harness.OpenSearch {
			config.Settings = []string{"cluster.no_cluster_manager_block: all"}
		}
		node := harness.StartCluster(t, config).Nodes[0]
		harness.Check(t, os.Setenv(variable, node.Reach(harness.Store{}).URL))
		t.Logf("It is at %s", os.Getenv(variable))
	}
	// Only SIGTERM is passed on. A terminal's signals reach the command itself, and a second would end it at once.
	terminated, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	harness.Check(t, t.Context().Err())
	cmd := exec.CommandContext(terminated, command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	// A command that stops cleanly on a signal has not failed.
	cmd.Cancel = func() error { return errors.Join(cmd.Process.Signal(syscall.SIGTERM), os.ErrProcessDone) }
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatalf("%v", err)
	}
	if cmd.ProcessState.Exited() {
		return cmd.ProcessState.ExitCode()
	}
	return 1
}
