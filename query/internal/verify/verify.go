// Package verify checks a conversation's files, in a store or on disk. It checks the
// digest chain as the view does, and also rebuilds the provider bodies.
package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"parley/query/api"
	"parley/query/internal/view"
	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/store"
)

// Files calls use for one copy of each file, by ascending number. The bytes are valid
// only during the call.
type Files func(use func(view.Source)) error

func (c *checker) problem(format string, args ...any) {
	c.ProblemCount++
	if c.ProblemCount <= api.MaxProblems {
		c.Problems = append(c.Problems, fmt.Sprintf(format, args...))
	}
}

// strays reports whether a file failed in a way that gives it no place in the chain, as a second file of one number does.
func strays(file view.Source) bool { return file.Err != nil && !errors.Is(file.Err, store.ErrCorrupt) }

// Conversation checks the rounds, and all the data files of the session that they
// name. The budget bounds the rebuild of one body. Damage is reported as problems, not as an error.
// What the expiries account for is no damage. The builder counts the memory, and must hide nothing.
func Conversation(ctx context.Context, b *view.Builder, rounds Files, dataOf func(session string) Files, expiries []store.Expiry, budget int64) (api.Verification, error) {
	c := checker{builder: b, Verification: api.Verification{Problems: []string{}}}
	var read []*view.Round
	err := rounds(func(file view.Source) {
		c.Rounds++
		if strays(file) {
			c.problem("%v", file.Err)
			return
		}
		read = append(read, b.ReadRound(file))
	})
	if err != nil {
		return api.Verification{}, err
	}
	chain, err := b.Fold(ctx, read)
	if err != nil {
		return api.Verification{}, err
	}
	c.throughSeq = chain.ThroughSeq()
	if chain.Session() != "" {
		if err := dataOf(chain.Session())(c.addData); err != nil {
			return api.Verification{}, err
		}
	}
	document, err := b.Build(ctx, chain, c.data)
	if err != nil {
		return api.Verification{}, err
	}
	problems, expired := document.Problems(expiries)
	for _, problem := range api.PlainProblems(problems) {
		c.problem("%s", problem)
	}
	if expired.Any() {
		c.Expired = &api.Expired{Round: expired.Round, Seq: expired.Seq, At: expired.At.UnixMilli()}
		c.expiredSeq = expired.Seq
	}
	c.checkJoins(document)
	err = c.checkBodies(ctx, budget)
	return c.Verification, err
}

// Session checks data files that no round covers.
func Session(ctx context.Context, files Files, budget int64) (api.Verification, error) {
	c := checker{builder: new(view.Builder), Verification: api.Verification{Problems: []string{}}}
	if err := files(c.addData); err != nil {
		return api.Verification{}, err
	}
	err := c.checkBodies(ctx, budget)
	return c.Verification, err
}

type checker struct {
	api.Verification
	builder *view.Builder
	// throughSeq is the last data file whose digest is in the chain.
	throughSeq int64
	// expiredSeq is the last one that retention removed.
	expiredSeq int64
	data       []*view.Data
	bodies     providerbody.Session
	bodySeqs   []int64
}

func (c *checker) addData(file view.Source) {
	c.DataFiles++
	switch {
	case file.Number <= c.throughSeq && !strays(file):
		c.data = append(c.data, c.builder.ReadStructure(file, view.Records{}))
	case file.Err != nil:
		c.problem("%v", file.Err)
	default:
		c.checkAlone(file)
	}
	if file.Err != nil {
		return
	}
	header, _ := sessiondata.ReadHeader(file.Body)
	if header.Kind == sessiondata.KindProviderBody && c.builder.Count(int64(len(file.Body))) {
		c.bodies.Count = c.builder.Count
		c.bodies.Hold(file.Number, slices.Clone(file.Body))
		c.bodySeqs = append(c.bodySeqs, file.Number)
	}
}

// checkAlone checks a file against its own closing line, because no round has its digest.
func (c *checker) checkAlone(file view.Source) {
	reader, err := sessiondata.NewReader(file.Body)
	if err != nil {
		c.problem("data file %d of session %s cannot be read: %v", file.Number, file.Owner, err)
		return
	}
	records := 0
	for range reader.Records() {
		records++
	}
	switch closing := reader.Closing(); {
	case closing == nil:
		c.problem("data file %d of session %s breaks off after %d records", file.Number, file.Owner, records)
	case !closing.Counted || !closing.Verified():
		c.problem("data file %d of session %s does not match its closing line", file.Number, file.Owner)
	}
}

func (c *checker) checkJoins(document *view.Document) {
	for call, joined := range document.JoinedBodies() {
		switch body, err := c.bodies.At(joined.Ref.Seq, joined.Ref.Row); {
		case 0 < joined.Ref.Seq && joined.Ref.Seq <= c.expiredSeq:
		case errors.Is(err, providerbody.ErrNoRecord):
			c.problem("%s: its %s is at seq %d row %d, where there is no provider body", call, joined.Role, joined.Ref.Seq, joined.Ref.Row)
		case err == nil && body.Role != joined.Role:
			c.problem("%s: its %s is at seq %d row %d, which holds a %s", call, joined.Role, joined.Ref.Seq, joined.Ref.Row, body.Role)
		}
	}
}

func (c *checker) checkBodies(ctx context.Context, budget int64) error {
	var needs int64
	for _, seq := range c.bodySeqs {
		needs = max(needs, c.bodies.Needs(seq, budget))
	}
	if !c.builder.Count(needs) {
		return c.builder.Err()
	}
	for _, seq := range c.bodySeqs {
		for row := int64(1); ctx.Err() == nil; row++ {
			body, err := c.bodies.At(seq, row)
			if errors.Is(err, providerbody.ErrNoRecord) {
				break
			}
			if c.expiredSeq > 0 && errors.As(err, new(providerbody.LackingError)) {
				c.Expired.ProviderBodies++
				continue
			}
			c.ProviderBodies++
			if err == nil {
				_, err = body.Rebuild(ctx, budget)
			}
			if err != nil {
				c.problem("the provider body at seq %d row %d cannot be rebuilt: %v", seq, row, err)
			}
		}
	}
	return ctx.Err()
}
