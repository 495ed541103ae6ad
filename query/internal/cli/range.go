package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/shared/when"
)

// timeFlags narrow a read by time.
type timeFlags struct {
	since, from, to when.Time
}

func (f *timeFlags) declare(cmd *cobra.Command) {
	fs := cmd.Flags()
	fs.Var(&f.since, "since", "only from this time on, such as 2h, 7d, yesterday, 2026-03 or '2026-03-10 12:00'")
	fs.Var(&f.from, "from", "the same as --since")
	fs.Var(&f.to, "to", "only up to this time; a month, a day or a minute is included whole")
	cmd.MarkFlagsMutuallyExclusive("since", "from")
}

// span reads the times that have no offset in the zone.
func (f *timeFlags) span(zone *time.Location) (span api.Span, err error) {
	from := cmp.Or(f.since, f.from)
	if from.IsSet() {
		span.From = new(api.Time(from.In(zone).First.UnixMilli()))
	}
	if f.to.IsSet() {
		span.To = new(api.Time(f.to.In(zone).Last.UnixMilli()))
	}
	if first, last := span.Bounds(); first > last {
		return span, fmt.Errorf("the range is reversed: its start, %s, is after --to %s", from, f.to)
	}
	return span, nil
}

// rangeFlags narrow a search or a sum by sender, conversation and time.
type rangeFlags struct {
	sender       senderFlags
	conversation string
	timeFlags
}

func (f *rangeFlags) declare(cmd *cobra.Command) {
	f.sender.declare(cmd.Flags())
	cmd.Flags().StringVar(&f.conversation, "conversation", "", "only the conversation of this `id`")
	f.timeFlags.declare(cmd)
}

func (f *rangeFlags) selection() api.Selection {
	selection := api.Selection{SenderFilter: f.sender.filter()}
	if f.conversation != "" {
		selection.Conversations = []string{f.conversation}
	}
	return selection
}

func (a *app) warnIfBehind(behind bool) {
	if behind {
		fmt.Fprintln(a.log, "The index is behind: some stored files are not covered yet.")
	}
}
