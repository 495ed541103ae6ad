// Package canary tests an installation from outside: it pushes one more round of a
// fixed conversation, and reads it back as clients do.
package canary

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"

	"parley/query/api"
	"parley/query/internal/cli/push"
	"parley/shared/format/sessiondata"
	"parley/shared/sample"
	"parley/shared/store"
)

// maxRounds allows a check every hour for two years. A check holds the whole canary in memory.
const maxRounds = 20_000

// Step is a part of a check.
type Step string

// The steps, in order. The list is also read before the push, for the last round.
const (
	Push  Step = "push"
	List  Step = "list"
	View  Step = "view"
	Files Step = "files"
)

// A step fails with one of these, or with its client's error.
var (
	ErrRejected = errors.New("ingest rejected a file")
	ErrUnseen   = errors.New("what ingest acknowledged is not there")
	ErrDamaged  = errors.New("the canary is not verified")
	ErrAltered  = errors.New("the digests differ")
	ErrFull     = fmt.Errorf("the canary has reached its limit of %d rounds", maxRounds)
)

// Failure is the error of a step.
type Failure struct {
	Step Step
	Err  error
}

func (f *Failure) Error() string { return fmt.Sprintf("the %s step failed: %v", f.Step, f.Err) }
func (f *Failure) Unwrap() error { return f.Err }

// Check is one run.
type Check struct {
	Ingest *push.Client
	Query  *api.Client
	Sender store.Sender
	// OnStep is called after each step that passes, with what the step saw.
	OnStep func(step Step, seen string)

	round  int64
	canary *sample.Conversation
}

// Run returns a *Failure for the first step that fails.
func (c *Check) Run(ctx context.Context) error {
	last, err := c.listedRound(ctx)
	if err == nil && last >= maxRounds {
		err = ErrFull
	}
	if err != nil {
		return &Failure{List, err}
	}
	c.round = last + 1
	c.canary = upTo(c.round)
	for _, step := range []struct {
		Step
		run func(context.Context) (string, error)
	}{{Push, c.push}, {List, c.list}, {View, c.view}, {Files, c.files}} {
		seen, err := step.run(ctx)
		if err != nil {
			return &Failure{step.Step, err}
		}
		c.OnStep(step.Step, seen)
	}
	return nil
}

func (c *Check) newest() sample.Round { return c.canary.Rounds[c.round-1] }

func (c *Check) push(ctx context.Context) (string, error) {
	return fmt.Sprintf("round %d of %s is acknowledged", c.round, Conversation), c.send(ctx, c.newest().Files())
}

func (c *Check) send(ctx context.Context, files []sample.File) error {
	report, err := c.Ingest.Push(ctx, push.FromSample(files, c.Sender))
	if err == nil && len(report.Rejected) > 0 {
		return fmt.Errorf("%w: %s: %s", ErrRejected, report.Rejected[0].Name, report.Rejected[0].Reason)
	}
	return err
}

// listedRound is 0 if the list lacks the canary.
func (c *Check) listedRound(ctx context.Context) (int64, error) {
	sender := api.SenderFilter{Service: c.Sender.Service, Instance: c.Sender.Instance}
	for row, err := range c.Query.List(ctx, api.ListRequest{SenderFilter: sender, Conversation: Conversation, Limit: 1}) {
		return max(row.Round, 0), err
	}
	return 0, nil
}

// list accepts a later round too, which a concurrent check may have pushed.
func (c *Check) list(ctx context.Context) (string, error) {
	round, err := c.listedRound(ctx)
	if err == nil && round < c.round {
		err = fmt.Errorf("%w: the list lacks round %d", ErrUnseen, c.round)
	}
	return fmt.Sprintf("shows round %d", round), err
}

// route returns a path that SkyWalking's clients use. A proxy may treat those
// differently from /api/v1.
func (c *Check) route(name string) (path string, params url.Values) {
	return "/ai-agent/conversations/" + Conversation + "/v1/" + name, url.Values{"service": {c.Sender.Service}, "instance": {c.Sender.Instance}}
}

func (c *Check) view(ctx context.Context) (string, error) {
	var doc struct {
		Summary api.Summary
		Files   []struct{ File, Digest string }
	}
	path, params := c.route("view")
	if err := c.Query.Get(ctx, path, params, &doc); err != nil {
		return "", err
	}
	if doc.Summary.State != "verified" {
		problems := strings.Join(doc.Summary.Problems[:min(len(doc.Summary.Problems), 3)], "; ")
		// Sending all files again repairs a loss, so that it fails only this check.
		return "", errors.Join(fmt.Errorf("%w: it is %s: %s", ErrDamaged, doc.Summary.State, problems), c.send(ctx, c.canary.Files()))
	}
	digests := map[string]string{}
	for _, f := range doc.Files {
		digests[f.File] = f.Digest
	}
	files := c.canary.Files()
	for _, f := range files {
		got, shown := digests[f.Name]
		if !shown {
			return "", fmt.Errorf("%w: the view lacks %s", ErrUnseen, f.Name)
		}
		if err := compare(f, got); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("is verified, with the digests of all %d files", len(files)), nil
}

func (c *Check) files(ctx context.Context) (string, error) {
	path, params := c.route("files")
	params.Set("session", Conversation)
	params.Set("seq", strconv.FormatInt(c.round, 10))
	answer, err := c.Query.Open(ctx, path, params, "*/*")
	if err != nil {
		return "", err
	}
	defer answer.Close()

	sent := c.newest().Data[0]
	lines := bufio.NewReader(io.LimitReader(answer, 1<<20))
	naming, err := lines.ReadBytes('\n')
	if errors.Is(err, io.EOF) && len(naming) == 0 {
		return "", fmt.Errorf("%w: the answer lacks %s", ErrUnseen, sent.Name)
	}
	var named struct{ Digest string }
	if err := errors.Join(err, json.Unmarshal(naming, &named)); err != nil {
		return "", fmt.Errorf("read the line that names the file: %w", err)
	}
	body, err := io.ReadAll(lines)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", sent.Name, err)
	}
	if err := compare(sent, named.Digest); err != nil {
		return "", err
	}
	return fmt.Sprintf("serves seq %d byte for byte", c.round), compare(sent, sessiondata.Digest(body))
}

func compare(sent sample.File, got string) error {
	if want := sessiondata.Digest(sent.Body); got != want {
		return fmt.Errorf("%w: %s was sent as %s and came back as %s", ErrAltered, sent.Name, want, got)
	}
	return nil
}
