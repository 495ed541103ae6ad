package cli

import (
	"cmp"
	"context"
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
	fs.Var(&f.since, "since", "only from this time on, such as 2h, 7d, yesterday, 'last month', 2026-03 or '2026-03-10 12:00'")
	fs.Var(&f.from, "from", "the same as --since")
	fs.Var(&f.to, "to", "only up to this time; a month, a day or a minute is included whole")
	cmd.MarkFlagsMutuallyExclusive("since", "from")
}

// span reads dates, and times of day that have no offset, in a zone.
func (f *timeFlags) span(in *time.Location) (span api.Span, err error) {
	from := cmp.Or(f.since, f.from)
	if from.IsSet() {
		span.From = new(api.Time(from.In(in).First.UnixMilli()))
	}
	if f.to.IsSet() {
		span.To = new(api.Time(f.to.In(in).Last.UnixMilli()))
	}
	if first, last := span.Bounds(); first > last {
		return span, fmt.Errorf("the range is reversed: its start, %s, is after --to %s", from, f.to)
	}
	return span, nil
}

// rangeFlags narrow a search or a sum by sender, person, project, conversation and time.
type rangeFlags struct {
	sender       senderFlags
	people       peopleFlags
	project      string
	conversation string
	timeFlags
}

func (f *rangeFlags) declare(cmd *cobra.Command) {
	f.sender.declare(cmd.Flags())
	f.people.declare(cmd.Flags())
	declareProject(cmd.Flags(), &f.project)
	cmd.Flags().StringVar(&f.conversation, "conversation", "", "only the conversation of this `id`, or of the only one that begins so")
	f.timeFlags.declare(cmd)
}

func (f *rangeFlags) asGiven() api.Selection {
	selection := api.Selection{SenderFilter: f.sender.filter(), PeopleFilter: api.PeopleFilter(f.people), Project: f.project}
	if f.conversation != "" {
		selection.Conversations = []string{f.conversation}
	}
	return selection
}

// selection has the whole id of the conversation.
func (f *rangeFlags) selection(ctx context.Context, a *app, client *api.Client) (api.Selection, error) {
	selection := f.asGiven()
	if f.conversation == "" {
		return selection, nil
	}
	// One who may see only usage cannot list, so must give a whole id. The read itself reports any failure here.
	if me, err := client.Me(ctx); err == nil && !me.CanRead {
		return selection, nil
	}
	id, _, err := a.lookUp(ctx, client, selection.SenderFilter, f.conversation)
	selection.Conversations = []string{id}
	return selection, err
}

func (a *app) warnIfBehind(behind bool) {
	if behind {
		fmt.Fprintln(a.log, "The index is behind: some stored files are not covered yet.")
	}
}
