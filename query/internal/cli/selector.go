package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"parley/query/internal/cli/terminal"
	"parley/shared/lifecycle"
)

// selectorFlags choose a service, and within it an instance, a conversation or both.
type selectorFlags struct {
	senderFlags
	conversation string
}

func (f *selectorFlags) declare(cmd *cobra.Command) {
	f.senderFlags.declare(cmd.Flags())
	cmd.Flags().StringVar(&f.conversation, "conversation", "", "only the conversation with this `id`")
}

// declareForRemoval also refuses a command line that selects a whole service.
func (f *selectorFlags) declareForRemoval(cmd *cobra.Command) {
	f.declare(cmd)
	cmd.Args = cobra.MatchAll(takes(), func(*cobra.Command, []string) error {
		switch {
		case f.service == "":
			return errors.New("--service is required")
		case f.instance == "" && f.conversation == "":
			return errors.New("without --conversation, --instance is required")
		}
		return nil
	})
}

func (f *selectorFlags) forLifecycle() lifecycle.Selector {
	return lifecycle.Selector{Service: f.service, Instance: f.instance, Conversation: f.conversation}
}

// String is the flags as they would be typed.
func (f *selectorFlags) String() string {
	text := "--service " + shellWord(f.service)
	if f.instance != "" {
		text += " --instance " + shellWord(f.instance)
	}
	if f.conversation != "" {
		text += " --conversation " + shellWord(f.conversation)
	}
	return terminal.SafeLine(text)
}

func (f *selectorFlags) nothingStored() error {
	return withHint(fmt.Errorf("nothing is stored for %s", f), "'parley list' and 'parley senders' show what is.")
}
