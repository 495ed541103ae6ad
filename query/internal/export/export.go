// Package export gives out stored files byte for byte.
package export

import (
	"context"
	"strings"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/shared/store"
)

// Emit receives one file. The body is valid only during the call, and is nil if the
// header has an error.
type Emit func(header api.ExportHeader, body []byte) error

// Files gives emit the first copy that each sender stored of each file of a conversation.
// If the request names no conversation, it gives all those of the service or the sender,
// including sessions without a round. The request may ask for the later copies too.
func Files(ctx context.Context, r *access.Reader, req api.ExportRequest, emit Emit) error {
	stored, err := r.Stored(ctx, req)
	if err != nil {
		return err
	}
	e := &exporter{stored: stored, emit: emit, sent: map[store.SessionKey]bool{}}
	if req.Conversation != "" {
		return e.conversation(ctx, req.Conversation)
	}
	if err := e.conversations(ctx, r, store.HeadQuery{Service: req.Service, Instance: req.Instance}); err != nil {
		return err
	}
	for files, err := range stored.Sessions(ctx, e.sent) {
		if err != nil {
			return err
		}
		if err := e.send(ctx, files); err != nil {
			return err
		}
	}
	return nil
}

type exporter struct {
	stored *access.Stored
	emit   Emit
	// sent holds the sessions that have been exported.
	sent map[store.SessionKey]bool
}

// conversations lists the heads twice. A new round moves a head to the front of the list,
// where a listing that has begun would miss it.
func (e *exporter) conversations(ctx context.Context, r *access.Reader, q store.HeadQuery) error {
	seen := map[string]bool{}
	for range 2 {
		var ids []string
		for h, err := range r.Heads(ctx, q) {
			if err != nil {
				return err
			}
			if !seen[h.Conversation] {
				seen[h.Conversation] = true
				ids = append(ids, h.Conversation)
			}
		}
		for _, id := range ids {
			if err := e.conversation(ctx, id); err != nil && !access.IsNotFound(err) {
				return err
			}
		}
	}
	return nil
}

// conversation returns a NotFoundError only before its first file.
func (e *exporter) conversation(ctx context.Context, id string) error {
	groups, err := e.stored.Conversation(ctx, id)
	if err != nil {
		return err
	}
	for _, files := range groups {
		if err := e.send(ctx, files); err != nil {
			return err
		}
	}
	return nil
}

// send emits one group of files, unless they are those of a session that has been sent.
func (e *exporter) send(ctx context.Context, files []access.File) error {
	if files[0].Format == store.SessionData {
		key := store.SessionKey{Sender: files[0].Sender, Session: files[0].Session}
		if e.sent[key] {
			return nil
		}
		e.sent[key] = true
	}
	return e.stored.Read(ctx, files, func(f *access.File, body []byte, corrupt error) error {
		header := api.ExportHeader{
			Instance: f.Instance, File: f.Name, Format: string(f.Format), Owner: f.Owner(), Number: f.Number,
			Bytes: int64(len(body)), Digest: f.Digest, OtherCopies: f.Others,
		}
		if f.Opaque() {
			header.Format, _, _ = strings.Cut(f.FormatVersion, "/")
			header.Number, header.FormatVersion, header.Kind = 0, f.FormatVersion, f.Kind
		}
		if corrupt != nil {
			header.Error = corrupt.Error()
		}
		return e.emit(header, body)
	})
}
