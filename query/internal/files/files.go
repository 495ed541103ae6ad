// Package files reads a conversation's files: whole, a record at a time, or to verify them.
package files

import (
	"context"
	"fmt"
	"math"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/shared/store"
)

// Serve gives the chosen data files of one session to emit, by ascending seq. It leaves
// out a seq that has no file.
func Serve(ctx context.Context, r *access.Reader, ref access.Ref, session string, seqs []int64, emit func(access.Served) error) error {
	var files []access.File
	c, err := r.ForFiles(ref).Open(ctx, ref, "files", func(l *access.Listing) (err error) {
		files, err = l.DataFiles(ctx, session, access.Seqs{Only: seqs})
		return err
	})
	if err != nil {
		return err
	}
	return c.Serve(ctx, [][]access.File{files}, emit)
}

// Record gives the whole line of one record to use. The record need not be in a round yet.
func Record(ctx context.Context, r *access.Reader, req api.RecordRequest, use func(line []byte) error) error {
	c, file, err := openFile(ctx, r, req, "record")
	if err != nil {
		return err
	}
	return c.Record(ctx, file, req.Row, use)
}

// Body gives one rebuilt provider body to use, with the hidden names if they changed it.
func Body(ctx context.Context, r *access.Reader, req api.RecordRequest, use func(body []byte, withheld []string) error) error {
	c, file, err := openFile(ctx, r, req, "body")
	if err != nil {
		return err
	}
	return c.Body(ctx, file, req.Row, use)
}

func openFile(ctx context.Context, r *access.Reader, req api.RecordRequest, purpose string) (c *access.Conversation, file access.File, err error) {
	c, err = r.Open(ctx, access.Ref{Selector: req.Selector}, purpose, func(l *access.Listing) error {
		session, err := l.Session(ctx, req.Session)
		if err != nil {
			return err
		}
		files, err := l.DataFiles(ctx, session, access.Seqs{Only: []int64{req.Seq}})
		if err != nil {
			return err
		}
		if len(files) == 0 {
			return access.NotFound("no file seq %d of conversation %s is stored", req.Seq, req.Conversation)
		}
		file = files[0]
		return nil
	})
	return c, file, err
}

// Verify checks a conversation's chain and every provider body, as the store holds them.
func Verify(ctx context.Context, r *access.Reader, req api.Selector) (api.Verification, error) {
	var head int64
	var rounds []access.File
	var expiries []store.Expiry
	data := map[string][]access.File{}
	c, err := r.Open(ctx, access.Ref{Selector: req}, "verification", func(l *access.Listing) (err error) {
		head = l.HeadRound()
		rounds, err = l.Rounds(ctx)
		if err != nil {
			return err
		}
		for _, session := range l.Sessions() {
			data[session], err = l.DataFiles(ctx, session, access.Seqs{Through: math.MaxInt64})
			if err != nil {
				return err
			}
		}
		expiries, err = l.Expiries(ctx, rounds, data)
		return err
	})
	if err != nil {
		return api.Verification{}, err
	}
	if len(rounds) == 0 {
		return api.Verification{Problems: []string{fmt.Sprintf("the list shows round %d, and no round is stored", head)}, ProblemCount: 1}, nil
	}
	return c.Verify(ctx, rounds, data, expiries)
}
