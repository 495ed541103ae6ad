package cli

import (
	"bytes"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"parley/shared/secrets"
)

// offerReveal gives a command --reveal, which must be typed. Without it, the command
// says how to reveal, if what it printed has a marker.
func (a *app) offerReveal(cmd *cobra.Command, query *queryFlags) {
	cmd.Flags().BoolVar(&query.reveal, "reveal", false, "show credentials in place of their markers; needs a token that can reveal")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		printed := &markerWatch{Writer: a.out.Writer}
		a.out.Writer = printed
		err := run(cmd, args)
		a.out.Writer = printed.Writer
		if printed.seen && !query.reveal {
			fmt.Fprintln(a.log, "Credentials are masked as [secret: …]. --reveal shows them, with a token that can reveal.")
		}
		return err
	}
}

// markerWatch notices a marker in what passes through it.
type markerWatch struct {
	io.Writer
	seen bool
	// tail is the end of what has passed, where a marker may have begun.
	tail []byte
}

func (w *markerWatch) Write(p []byte) (int, error) {
	if !w.seen {
		w.tail = append(w.tail, p...)
		w.seen = bytes.Contains(w.tail, []byte(secrets.MarkerStart))
		w.tail = append(w.tail[:0], w.tail[max(0, len(w.tail)-len(secrets.MarkerStart)):]...)
	}
	return w.Writer.Write(p)
}
