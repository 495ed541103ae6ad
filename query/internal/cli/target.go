package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"parley/query/api"
	"parley/query/internal/cli/terminal"
)

// target is the steps that a command line names.
type target struct {
	client *api.Client
	api.StepsRequest
	// otherHost is that of a link, if the tool asks another. It is never contacted.
	otherHost string
}

const quoteLinks = "Put the link in quotes: a shell cuts it at the first &."

// findSteps reads a link, the id of a tool call, or a conversation and a step.
func (f *conversationFlags) findSteps(ctx context.Context, a *app, args []string) (t target, err error) {
	given := strings.TrimSpace(args[len(args)-1])
	if len(args) == 2 {
		t.ID = given
		t.client, t.Selector, err = f.find(ctx, a, args[0])
		return t, err
	}
	if t.client, err = f.query.client(); err != nil {
		return t, err
	}
	if !api.IsLink(given) {
		return t, f.findToolUse(ctx, a, &t, given)
	}
	link, host, err := api.ParseLink(given)
	switch sender := f.sender; {
	case errors.Is(err, api.ErrCutLink):
		return t, withHint(err, quoteLinks)
	case err != nil:
		return t, err
	case sender.service != "" && link.Service != "" && sender.service != link.Service, sender.instance != "" && link.Instance != "" && sender.instance != link.Instance:
		return t, errors.New("the link names another sender than --service and --instance do")
	case sender.instance != "":
		link.Instance = sender.instance
	}
	if own, _ := url.Parse(t.client.PageLink(nil)); own != nil && own.Host != host {
		t.otherHost = host
	}
	if link.Service == "" {
		if !strings.Contains(given, "&") {
			fmt.Fprintln(a.log, "The link names only a conversation. Did it have more?", quoteLinks)
		}
		f.sender.instance = link.Instance
		if _, link.Selector, err = f.find(ctx, a, link.Conversation); err != nil {
			return t, t.explain(err)
		}
	}
	t.StepsRequest, err = t.client.StepsAt(ctx, link)
	return t, t.explain(err)
}

func (f *conversationFlags) findToolUse(ctx context.Context, a *app, t *target, id string) error {
	found, err := t.client.ToolUses(ctx, api.ToolUseRequest{SenderFilter: f.sender.filter(), ID: id})
	switch {
	case err != nil:
		return err
	case len(found.Places) == 0:
		// If this fails, the error below is still right.
		if whole, rows, _ := a.lookUp(ctx, t.client, f.sender.filter(), id); len(rows) > 0 {
			return withHint(fmt.Errorf("%s is a conversation, and no step", whole), "'parley view' prints it:\n  %s", commandLine("parley", "view", whole))
		}
		hint := "Only a tool call is found by its id alone. For any other step, give its link, or its conversation first:\n  " + commandLine("parley", "show", "CONVERSATION", id)
		if found.Behind {
			hint += "\nSome files are not indexed yet, and may hold it."
		}
		for _, problem := range found.Problems {
			hint += "\nNot searched: " + terminal.SafeLine(problem)
		}
		return withHint(fmt.Errorf("no tool call has the id %s", id), "%s", hint)
	case len(found.Places) > 1:
		hint := "Name one:"
		for _, p := range found.Places[:min(len(found.Places), shownCandidates)] {
			hint += "\n  " + commandLine(p.Conversation, id, "--service", p.Service, "--instance", p.Instance)
		}
		if len(found.Places) > shownCandidates {
			hint += "\n  and more"
		}
		return withHint(fmt.Errorf("several conversations hold the tool call %s", id), "%s", hint)
	}
	p := found.Places[0]
	t.Selector, t.ID = api.Selector{Service: p.Service, Instance: p.Instance, Conversation: p.Conversation}, id
	return nil
}

// read returns the steps, with each text cut at clip bytes unless that is 0.
func (t *target) read(ctx context.Context, clip int) (api.Steps, error) {
	req := t.StepsRequest
	req.Clip = clip
	steps, err := t.client.Steps(ctx, req)
	return steps, t.explain(err)
}

// explain names a link's host if the service that was asked in its place could not help.
func (t *target) explain(err error) error {
	if t.otherHost != "" && (api.IsNotFound(err) || isUnreachable(err)) {
		return withHint(err, "The link is to %s, but the tool asks only the service at --url or PARLEY_URL. Set that if you trust it with your token.", terminal.SafeLine(t.otherHost))
	}
	return err
}

// commandLine joins words for a shell.
func commandLine(words ...string) string {
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return terminal.SafeLine(strings.Join(words, " "))
}
