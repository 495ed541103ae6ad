package elastic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"parley/shared/store"
)

// A bulk request holds at most this much, though one document always passes.
const (
	maxBulkWrites = 1000
	maxBulkBytes  = 8 << 20
)

// socketBytes is a body that is sent whole before the server can have objected.
const socketBytes = 64 << 10

type action string

const (
	create  action = "create"
	replace action = "index"
	remove  action = "delete"
	// touch is an update that changes nothing, and returns the primary's document.
	touch action = "update"
)

// write is one item of a bulk request, and then its outcome.
type write struct {
	action action
	ref    ref
	// at, if set, is the revision that the stored document must have.
	at revision
	// doc is a JSON object. body, if not nil, becomes its field of that name.
	doc, body []byte
	// raced is set where a conflict means that another writer won, so that this
	// one has nothing to make visible.
	raced bool

	result bulkItem
	// unsure is set once an attempt has ended without an answer. A later
	// conflict may then be with that very attempt.
	unsure bool
	// oversize is set if the cluster refuses the write for its size alone.
	oversize error
}

type bulkItem struct {
	revision
	Status    int    `json:"status"`
	Refreshed bool   `json:"forced_refresh"`
	Error     *cause `json:"error"`
	Get       struct {
		Source json.RawMessage `json:"_source"`
	} `json:"get"`
}

func (w *write) conflicted() bool {
	return w.result.Status == http.StatusConflict
}

// actionBytes is more than the line that precedes a document needs.
const actionBytes = 512

func (w *write) size() int {
	return actionBytes + len(w.doc) + base64.StdEncoding.EncodedLen(len(w.body))
}

func (w *write) appendTo(buf []byte) []byte {
	type target struct {
		ref
		SeqNo       *int64 `json:"if_seq_no,omitempty"`
		PrimaryTerm int64  `json:"if_primary_term,omitempty"`
	}
	t := target{ref: w.ref}
	if w.at != (revision{}) {
		t.SeqNo, t.PrimaryTerm = &w.at.SeqNo, w.at.PrimaryTerm
	}
	buf = append(append(buf, encode(map[action]target{w.action: t})...), '\n')
	switch {
	case w.action == remove:
		return buf
	case w.body == nil:
		return append(append(buf, w.doc...), '\n')
	}
	buf = append(append(buf, w.doc[:len(w.doc)-1]...), `,"body":"`...)
	return append(base64.StdEncoding.AppendEncode(buf, w.body), "\"}\n"...)
}

// bulk carries out the writes and leaves them searchable. When it returns nil,
// each of them has either succeeded or conflicted.
func (s *Store) bulk(ctx context.Context, writes []*write) error {
	return cmp.Or(s.bulkWhatFits(ctx, writes), firstOversize(writes))
}

func firstOversize(writes []*write) (err error) {
	for _, w := range writes {
		err = cmp.Or(err, w.oversize)
	}
	return err
}

// bulkWhatFits is bulk for a caller that handles the oversize writes itself.
func (s *Store) bulkWhatFits(ctx context.Context, writes []*write) (err error) {
	if len(writes) == 0 {
		return nil
	}
	_ = s.observe(ctx, "write", writes[0].ref.Index, func() error {
		err = s.writeAndRefresh(ctx, writes)
		if writes[0].body != nil {
			// A file that does not fit is a failure, while an entry is written again smaller.
			return cmp.Or(err, firstOversize(writes))
		}
		return err
	})
	return err
}

func (s *Store) writeAndRefresh(ctx context.Context, writes []*write) error {
	if s.cfg.ReadOnly {
		return errReadOnly
	}
	for batch := range store.Batches(writes, maxBulkWrites, maxBulkBytes, func(w *write) int64 { return int64(w.size()) }) {
		if err := s.sendUntilAnswered(ctx, batch); err != nil {
			return err
		}
	}
	// An item that conflicts refreshes nothing, and the writer of the document that it
	// met may not have refreshed that yet.
	stale := map[string]bool{}
	for _, w := range writes {
		if lost := w.raced && w.conflicted() && !w.unsure; !w.result.Refreshed && !lost && w.oversize == nil && w.action != touch {
			stale[w.ref.Index] = true
		}
	}
	if len(stale) == 0 {
		return nil
	}
	return s.refresh(ctx, slices.Sorted(maps.Keys(stale))...)
}

// sendUntilAnswered sends one batch until every write has an outcome, halving it if it is too large.
func (s *Store) sendUntilAnswered(ctx context.Context, pending []*write) error {
	err := retry(ctx, writePatience, func() (err error) {
		pending, err = s.send(ctx, pending)
		return err
	})
	if !errors.Is(err, store.ErrTooLarge) {
		return err
	}
	if len(pending) == 1 {
		pending[0].oversize = err
		return nil
	}
	half := len(pending) / 2
	if err := s.sendUntilAnswered(ctx, pending[:half]); err != nil {
		return err
	}
	return s.sendUntilAnswered(ctx, pending[half:])
}

// send makes one request. With an error it returns the writes that have no outcome yet.
func (s *Store) send(ctx context.Context, writes []*write) (pending []*write, err error) {
	size := 0
	for _, w := range writes {
		size += w.size()
	}
	buf := make([]byte, 0, size)
	for _, w := range writes {
		buf = w.appendTo(buf)
	}
	var answer struct {
		Items []map[action]bulkItem `json:"items"`
	}
	req := esapi.BulkRequest{Body: bytes.NewReader(buf), Refresh: "true", RequireAlias: new(true)}
	if writes[0].unsure && size > socketBytes {
		// A server that refuses a body for its size may hang up on it, which hides the 413.
		req.Header = http.Header{"Expect": {"100-continue"}}
	}
	whole := s.do(ctx, req, &answer)
	if whole == nil && len(answer.Items) != len(writes) {
		whole = fmt.Errorf("%w: %d of %d items", errPartial, len(answer.Items), len(writes))
	}
	for i, w := range writes {
		failure := whole
		if whole == nil {
			w.result = answer.Items[i][w.action]
			failure = w.failure()
		}
		if failure == nil {
			continue
		}
		status := refused(failure).status
		w.unsure = w.unsure || status == 0 || status >= http.StatusInternalServerError
		pending = append(pending, w)
		if err == nil || transient(err) {
			err = failure
		}
	}
	return pending, oversize(err, size)
}

func (w *write) failure() error {
	r := &w.result
	switch {
	case w.conflicted() && (w.action == create || w.raced), r.Error != nil && r.Error.Type == "document_missing_exception":
		return nil
	case r.Error != nil:
		return &refusal{r.Status, *r.Error}
	case r.Status == http.StatusOK, r.Status == http.StatusCreated, r.Status == http.StatusNotFound && w.action == remove:
		return nil
	}
	return &refusal{r.Status, cause{Type: "for one item of a bulk request"}}
}

// refresh makes all that the indices hold searchable.
func (s *Store) refresh(ctx context.Context, names ...string) error {
	once := func() error {
		if s.cfg.ReadOnly {
			return errReadOnly
		}
		return s.onEveryCopy(ctx, esapi.IndicesRefreshRequest{Index: names})
	}
	return wrap("refresh", s.observe(ctx, "refresh", names[0], func() error { return retry(ctx, writePatience, once) }))
}
