package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// confirm fails with the outcome unless the answer is yes. The hint is for a script, which gives none.
func (a *app) confirm(ctx context.Context, question, outcome, hint string) error {
	fmt.Fprint(a.log, question, " [y/N] ")
	lines := make(chan string, 1)
	// A read of standard input cannot be interrupted, so this goroutine may never end.
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		lines <- line
	}()
	var line string
	select {
	case <-ctx.Done():
	case line = <-lines:
	}
	if !a.log.Terminal || !strings.HasSuffix(line, "\n") {
		fmt.Fprintln(a.log)
	}
	switch answer := strings.ToLower(strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))); {
	case answer == "y", answer == "yes":
		return nil
	case line == "":
		return hinted{errors.New("no answer came, so " + outcome), hint}
	}
	return errors.New(outcome)
}
