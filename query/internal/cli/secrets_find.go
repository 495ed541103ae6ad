package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"parley/query/api"
	"parley/query/internal/cli/find"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
)

// errFound ends a search that read everything and found the value.
var errFound = errors.New("the value is stored")

// findScope is what a search will read.
type findScope struct {
	conversation string
	// files has the services, each with its count of files, or 0 if that is not known.
	files map[string]int64
	bytes int64
	// whose has the senders' people, which an export does not give.
	whose map[api.SenderFilter]api.Whose
}

func (c *secretsCommand) findValue(ctx context.Context, client *api.Client) error {
	input, err := c.log.ReadHidden(ctx, os.Stdin, "Value to find (not shown): ", find.MaxInput+1)
	if err != nil {
		return fmt.Errorf("read the value: %w", err)
	}
	search := &find.Search{Client: client, Report: find.Report{Places: []find.Place{}, Problems: []string{}}}
	if search.Value, err = find.ParseValue(input); err != nil {
		return err
	}
	scope, err := c.scope(ctx, client)
	if err != nil {
		return err
	}
	bar := terminal.NewMeter(c.log)
	search.OnFile = func() {
		bar.Show(search.Bytes, scope.bytes, fmt.Sprintf("Read %s, %s", human.Count(search.Files, "file"), human.Size(search.Bytes)))
	}
	for _, service := range slices.Sorted(maps.Keys(scope.files)) {
		request := api.ExportRequest{Service: service, Instance: c.within.sender.instance, Conversation: scope.conversation}
		err := search.Read(ctx, request, scope.files[service])
		bar.Clear()
		if err != nil {
			return fmt.Errorf("--find reads an export: %w", err)
		}
	}
	for i := range search.Places {
		p := &search.Places[i]
		p.Whose = cmp.Or(scope.whose[api.SenderFilter{Service: p.Service, Instance: p.Instance}], api.Whose{Person: p.Instance})
	}
	if c.json {
		err = c.out.PrintJSON(search.Report)
	} else {
		err = c.printPlaces(client, search.Places)
	}
	if err != nil {
		return err
	}
	return c.conclude(&search.Report, len(scope.files))
}

// scope fails if the flags select nothing, since "not found" would then mislead.
func (c *secretsCommand) scope(ctx context.Context, client *api.Client) (findScope, error) {
	sender := &c.within.sender
	id, rows, err := c.lookUp(ctx, client, sender.filter(), c.within.conversation)
	if err != nil {
		return findScope{}, err
	}
	scope := findScope{conversation: id, files: map[string]int64{}, whose: map[api.SenderFilter]api.Whose{}}
	for _, row := range rows {
		scope.files[row.Service] = 0
		scope.whose[api.SenderFilter{Service: row.Service, Instance: row.Instance}] = row.Whose
	}
	if id == "" {
		list, err := client.Senders(ctx, api.SendersRequest{SenderFilter: sender.filter()})
		if err != nil {
			return scope, err
		}
		for _, s := range list.Senders {
			scope.whose[api.SenderFilter{Service: s.Service, Instance: s.Instance}] = s.Whose
			if files := s.DataFiles + s.Rounds; files > 0 {
				scope.files[s.Service] += files
				scope.bytes += s.Bytes
			}
		}
	}
	if len(scope.files) == 0 {
		return scope, sender.explain(ctx, client, id, errors.New("nothing was read, since the flags and the token's scope select no stored file"))
	}
	return scope, nil
}

func (c *secretsCommand) conclude(r *find.Report, services int) error {
	for _, problem := range r.Problems {
		fmt.Fprintf(c.log, "Not read: %s.\n", terminal.SafeLine(problem))
	}
	read := fmt.Sprintf("%s (%s) of %s", human.Count(r.Files, "file"), human.Size(r.Bytes), human.Count(services, "service"))
	if len(r.Places) > 0 {
		fmt.Fprintf(c.log, "Found in %s, among %s.\n", human.Count(len(r.Places)+r.Unlisted, "place"), read)
	}
	if r.Unlisted > 0 {
		fmt.Fprintf(c.log, "%s of them are not listed, all in the conversations above.\n", human.Number(r.Unlisted))
	}
	switch {
	case r.ProblemCount > 0:
		return fmt.Errorf("the search is incomplete: it read %s, and the value may be in the %s that it could not read", read, human.Count(r.ProblemCount, "part"))
	case len(r.Places) > 0:
		return errFound
	}
	fmt.Fprintf(c.log, "Not found in %s, which is all that the flags and the token's scope select.\n", read)
	fmt.Fprintln(c.log, "A part of the value, or the value in another encoding such as base64, needs a search of its own.")
	return nil
}
