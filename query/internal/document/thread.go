package document

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/view"
	"parley/shared/config"
	"parley/shared/format/providerbody"
	"parley/shared/format/sessionflow"
)

// A thread is followed no further back than this, because a browser must hold it.
const (
	maxThreadCalls = 5000
	maxThreadBytes = 64 << 20
)

// Thread gives emit the calls that a request continues, the latest first. Unless the last
// one began the thread, its request is missing, and says why.
func (s *Service) Thread(ctx context.Context, r *access.Reader, req api.ThreadRequest, emit func(api.EarlierCall) error) error {
	v, err := s.open(ctx, r, access.Ref{Selector: req.Selector}, "thread")
	if err != nil {
		return err
	}
	var calls map[string]view.Call
	var files []access.File
	err = v.use(ctx, access.Structure, func(l lease) error {
		calls, files = l.document.Calls(), v.data[l.session]
		return nil
	})
	if err != nil {
		return err
	}
	return v.conversation.Bodies(ctx, files, func(read access.ReadBody) error {
		return followThread(calls, read, sessionflow.Ref{Seq: req.Seq, Row: req.Row}, emit)
	})
}

func followThread(calls map[string]view.Call, read access.ReadBody, from sessionflow.Ref, emit func(api.EarlierCall) error) error {
	request, _, err := read(from.Seq, from.Row)
	if err != nil {
		return err
	}
	passed, size := map[[2]int64]bool{{from.Seq, from.Row}: true}, 0
	for id := providerbody.Continues(request); id != ""; id = providerbody.Continues(request) {
		step := sessionflow.ID("call", id)
		call, known := calls[step]
		earlier := api.EarlierCall{ID: id, At: call.At}
		if known {
			earlier.Step = step
		}
		at, captured := bodyOf(call, sessionflow.RoleRequest)
		var stop string
		switch {
		case !known:
			stop = "no stored call of this conversation has that id"
		case captured && passed[[2]int64{at.Seq, at.Row}]:
			stop = "the thread leads back to it in a circle"
		case len(passed) > maxThreadCalls || size > maxThreadBytes:
			stop = fmt.Sprintf("a thread is followed for at most %d calls and %s", maxThreadCalls, config.Size(maxThreadBytes))
		}
		if stop != "" {
			earlier.Request.Missing, earlier.Response.Missing = stop, stop
			return emit(earlier)
		}
		passed[[2]int64{at.Seq, at.Row}] = true
		if earlier.Response, err = earlierBody(call, sessionflow.RoleResponse, read); err != nil {
			return err
		}
		if earlier.Request, err = earlierBody(call, sessionflow.RoleRequest, read); err != nil {
			return err
		}
		if err := emit(earlier); err != nil {
			return err
		}
		request = []byte(earlier.Request.Text)
		size += len(request) + len(earlier.Response.Text)
	}
	return nil
}

func bodyOf(call view.Call, role string) (at sessionflow.Ref, captured bool) {
	i := slices.IndexFunc(call.Bodies, func(b sessionflow.BodyRef) bool { return b.Role == role })
	if i < 0 {
		return at, false
	}
	return call.Bodies[i].Ref, true
}

func earlierBody(call view.Call, role string, read access.ReadBody) (api.EarlierBody, error) {
	at, captured := bodyOf(call, role)
	if !captured {
		return api.EarlierBody{Missing: "its " + role + " was not captured"}, nil
	}
	body, withheld, err := read(at.Seq, at.Row)
	if access.IsNotFound(err) || errors.As(err, new(access.WithheldError)) {
		return api.EarlierBody{Missing: err.Error()}, nil
	}
	return api.EarlierBody{Text: string(body), Withheld: withheld}, err
}
