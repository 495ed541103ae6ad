package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/shared/config"
)

// rangeFlags narrow a search or a sum by sender, conversation and time.
type rangeFlags struct {
	sender       senderFlags
	conversation string
	since        config.Duration
	from, to     string
}

func (f *rangeFlags) declare(cmd *cobra.Command) {
	fs := cmd.Flags()
	f.sender.declare(fs)
	fs.StringVar(&f.conversation, "conversation", "", "only the conversation of this `id`")
	fs.Var(&f.since, "since", "only the last so long, such as 2h or 7d")
	fs.StringVar(&f.from, "from", "", "only from this `time` on: a date such as 2026-03-01, or an RFC 3339 time")
	fs.StringVar(&f.to, "to", "", "only up to this `time`; a date includes its whole day")
	cmd.MarkFlagsMutuallyExclusive("since", "from")
}

func (f *rangeFlags) selection() api.Selection {
	selection := api.Selection{SenderFilter: f.sender.filter()}
	if f.conversation != "" {
		selection.Conversations = []string{f.conversation}
	}
	return selection
}

// span reads the dates in --from and --to as days of the zone.
func (f *rangeFlags) span(zone *time.Location) (api.Span, error) {
	from, _, err := parseTime("--from", f.from, zone)
	if err != nil {
		return api.Span{}, err
	}
	if f.since > 0 {
		from = apiTime(ago(f.since))
	}
	_, to, err := parseTime("--to", f.to, zone)
	return api.Span{From: from, To: to}, err
}

// parseTime returns the first and last millisecond of a day or an instant. Both are nil for no text.
func parseTime(flag, text string, zone *time.Location) (first, last *api.Time, err error) {
	if text == "" {
		return nil, nil, nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, zone); err == nil {
		return apiTime(day), apiTime(day.AddDate(0, 0, 1).Add(-time.Millisecond)), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return nil, nil, fmt.Errorf("%s %q is neither a date such as 2026-03-01 nor an RFC 3339 time", flag, text)
	}
	return apiTime(t), apiTime(t), nil
}

func apiTime(t time.Time) *api.Time { return new(api.Time(t.UnixMilli())) }

// ago returns the time d before now, or the zero time if d is 0.
func ago(d config.Duration) time.Time {
	if d == 0 {
		return time.Time{}
	}
	return time.Now().Add(-time.Duration(d))
}

func (a *app) warnIfBehind(behind bool) {
	if behind {
		fmt.Fprintln(a.log, "The index is behind: some stored files are not covered yet.")
	}
}
