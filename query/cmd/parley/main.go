// Command parley runs Parley on one machine, pushes conversations to it and
// reads them back.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"parley/query/internal/cli"
	"parley/query/internal/cli/terminal"
	"parley/query/internal/cli/zone"
)

func main() {
	zone.AdoptPOSIX()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], terminal.NewConsole(os.Stdout), terminal.NewConsole(os.Stderr)))
}
