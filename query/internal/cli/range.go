package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"parley/query/internal/client"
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

// read takes dates to be in the zone.
func (f *rangeFlags) read(zone *time.Location) (r client.Range, err error) {
	r.Selector = f.sender.selector(f.conversation)
	if r.From, _, err = parseTime("--from", f.from, zone); err != nil {
		return r, err
	}
	if f.since > 0 {
		r.From = ago(f.since).UnixMilli()
	}
	_, r.To, err = parseTime("--to", f.to, zone)
	return r, err
}

// parseTime returns the first and last millisecond of a day or an instant, or zeros for no text.
func parseTime(flag, text string, zone *time.Location) (first, last int64, err error) {
	if text == "" {
		return 0, 0, nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, zone); err == nil {
		return day.UnixMilli(), day.AddDate(0, 0, 1).UnixMilli() - 1, nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return 0, 0, fmt.Errorf("%s %q is neither a date such as 2026-03-01 nor an RFC 3339 time", flag, text)
	}
	return t.UnixMilli(), t.UnixMilli(), nil
}

func (a *app) warnIfBehind(behind bool) {
	if behind {
		fmt.Fprintln(a.log, "The index is behind: some stored files are not covered yet.")
	}
}
