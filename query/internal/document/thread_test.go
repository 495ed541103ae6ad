package document

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/view"
	"parley/shared/format/sessionflow"
)

// threadOf is a thread of calls m/0 to m/n. The request of m/i is at row i of seq 1, and its response of seq 2.
type threadOf struct {
	calls map[string]view.Call
	// instead holds the text or the error that a row has in place of its request.
	instead map[int64]any
	reply   []byte
	reads   int
}

func newThread(n int64) *threadOf {
	th := &threadOf{calls: map[string]view.Call{}, instead: map[int64]any{0: "{}"}, reply: []byte("reply")}
	for i := range n + 1 {
		th.calls[fmt.Sprint("call/m%2F", i)] = view.Call{Bodies: []sessionflow.BodyRef{
			{Role: sessionflow.RoleRequest, Ref: sessionflow.Ref{Seq: 1, Row: i}},
			{Role: sessionflow.RoleResponse, Ref: sessionflow.Ref{Seq: 2, Row: i}},
		}}
	}
	return th
}

func continuing(i int64) string { return fmt.Sprintf(`{"previous_response_id":"m/%d"}`, i) }

func (th *threadOf) follow(from int64) (got []api.EarlierCall, err error) {
	read := func(seq, row int64) ([]byte, []string, error) {
		th.reads++
		if seq == 2 {
			return th.reply, nil, nil
		}
		switch v := th.instead[row].(type) {
		case error:
			return nil, nil, v
		case string:
			return []byte(v), nil, nil
		}
		return []byte(continuing(row - 1)), nil, nil
	}
	err = followThread(th.calls, read, sessionflow.Ref{Seq: 1, Row: from}, func(call api.EarlierCall) error {
		got = append(got, call)
		return nil
	})
	return got, err
}

func TestAThreadSaysWhereAndWhyItEnds(t *testing.T) {
	for want, damage := range map[string]func(*threadOf){
		"m/2 m/1 m/0: ":                         func(*threadOf) {},
		"m/2 m/1: no stored call":               func(th *threadOf) { delete(th.calls, "call/m%2F1") },
		"m/2 m/1: its request was not captured": func(th *threadOf) { th.calls["call/m%2F1"] = view.Call{} },
		"m/2 m/1: cannot be rebuilt":            func(th *threadOf) { th.instead[1] = access.NotFound("cannot be rebuilt") },
		"m/2: withheld":                         func(th *threadOf) { th.instead[2] = access.WithheldError("withheld") },
		"m/2 m/1 m/2: the thread leads back":    func(th *threadOf) { th.instead[1] = continuing(2) },
		"m/3: the thread leads back":            func(th *threadOf) { th.instead[3] = continuing(3) },
		"m/2 m/1: a thread is followed for":     func(th *threadOf) { th.reply = make([]byte, maxThreadBytes) },
	} {
		th := newThread(3)
		damage(th)
		calls, err := th.follow(3)
		if err != nil {
			t.Fatal(err)
		}
		var ids []string
		for _, call := range calls {
			ids = append(ids, call.ID)
		}
		why := calls[len(calls)-1].Request.Missing
		if got := strings.Join(ids, " ") + ": " + why; !strings.HasPrefix(got, want) || (why == "") != strings.HasSuffix(want, ": ") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAFailedReadIsNoGapInAThread(t *testing.T) {
	th := newThread(3)
	th.instead[1] = context.Canceled
	if _, err := th.follow(3); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestALongThreadReadsEachBodyOnceUpToTheLimit(t *testing.T) {
	for _, n := range []int64{maxThreadCalls, maxThreadCalls + 50} {
		th := newThread(n)
		calls, err := th.follow(n)
		if cut := calls[len(calls)-1].Request.Missing != ""; err != nil || cut != (n > maxThreadCalls) || th.reads != 1+2*maxThreadCalls {
			t.Errorf("%d calls: %d reads, cut %v, error %v", n, th.reads, cut, err)
		}
	}
}
