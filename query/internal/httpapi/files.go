package httpapi

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/export"
	"parley/query/internal/files"
	"parley/query/internal/withhold"
)

// maxSeqs is fixed by the protocol.
const maxSeqs = 32

// fileHeader is the line that comes before each file of the files route.
type fileHeader struct {
	File         string   `json:"file"`
	Seq          int64    `json:"seq"`
	Lines        int64    `json:"lines"`
	Bytes        int64    `json:"bytes"`
	Digest       string   `json:"digest"`
	Copies       int      `json:"copies,omitempty"`
	Withheld     []string `json:"withheld,omitempty"`
	ServedDigest string   `json:"served_digest,omitempty"`
}

// sendFiles is SkyWalking's files route.
func sendFiles(ctx context.Context, r *request) error {
	selector := r.selector()
	if selector.Service == "" || selector.Instance == "" {
		return access.Invalid("service and instance are required")
	}
	stage, err := r.coldStage()
	if err != nil {
		return err
	}
	session := r.QueryParam("session")
	if session == "" {
		return access.Invalid("session is required")
	}
	seqs, err := parseSeqs(r.QueryParams()["seq"])
	if err != nil {
		return err
	}
	r.unmasked = r.reader.CanReveal()
	return r.respond(ctx, "application/vnd.skywalking.asz.files+ndjson; charset=utf-8").stream(func(w io.Writer) error {
		return files.Serve(ctx, r.reader, access.Ref{Selector: selector, Stage: stage}, session, seqs, func(f access.Served) error {
			if f.Corrupt != "" {
				// The protocol has no line for this, and the headers may have gone.
				r.Response().Header().Add(http.TrailerPrefix+"Parley-Corrupt-Seq", strconv.FormatInt(f.Number, 10))
				return nil
			}
			return writeFramed(ctx, w, newFileHeader(f), f.Body)
		})
	})
}

func parseSeqs(given []string) ([]int64, error) {
	if len(given) == 0 {
		return nil, access.Invalid("at least one seq is required")
	}
	if len(given) > maxSeqs {
		return nil, access.Invalid("at most %d seqs are read at once, %d were named", maxSeqs, len(given))
	}
	seqs := make([]int64, len(given))
	for i, text := range given {
		seq, err := api.ParsePosition("seq", text)
		if err != nil {
			return nil, access.Invalid("%v", err)
		}
		seqs[i] = seq
	}
	slices.Sort(seqs)
	return slices.Compact(seqs), nil
}

func newFileHeader(f access.Served) fileHeader {
	line := fileHeader{File: f.Name, Seq: f.Number, Lines: f.Body.Lines, Bytes: f.Body.Bytes, Digest: f.Digest}
	if len(f.Others) > 0 {
		line.Copies = 1 + len(f.Others)
	}
	line.Withheld, line.ServedDigest = f.Body.Withheld, f.Body.Digest
	return line
}

func sendExport(ctx context.Context, r *request, req api.ExportRequest) error {
	r.unmasked = true
	return r.respond(ctx, "application/vnd.parley.export+ndjson").stream(func(w io.Writer) error {
		trailer := api.ExportTrailer{End: true}
		err := export.Files(ctx, r.reader, req, func(header api.ExportHeader, body []byte) error {
			trailer.Files++
			return writeFramed(ctx, w, header, withhold.Unchanged(body))
		})
		if err == nil && trailer.Files == 0 {
			trailer.Hint, err = r.reader.Hint(ctx, api.Selection{SenderFilter: r.senderFilter()})
		}
		if err != nil {
			return err
		}
		return writeJSON(w, trailer)
	})
}

// writeFramed sends a line that names a file, and the file, ended by a newline if it has any bytes.
func writeFramed(ctx context.Context, w io.Writer, line any, body *withhold.File) error {
	if err := writeJSON(w, line); err != nil {
		return err
	}
	if err := body.Write(ctx, w); err != nil {
		return err
	}
	if body.Unterminated() {
		if _, err := io.WriteString(w, "\n"); err != nil {
			return err
		}
	}
	return flush(w)
}

func sendRecord(ctx context.Context, r *request, req api.RecordRequest) error {
	return files.Record(ctx, r.reader, req, func(line []byte) error { return r.respond(ctx, jsonType).send(line) })
}

func sendBody(ctx context.Context, r *request, req api.RecordRequest) error {
	return files.Body(ctx, r.reader, req, func(body []byte, withheld []string) error {
		contentType := jsonType
		if !json.Valid(body) {
			contentType = "application/octet-stream"
		}
		out := r.respond(ctx, contentType)
		if withheld != nil {
			out.header.Set("Parley-Withheld", strings.Join(withheld, ","))
		}
		return out.send(body)
	})
}
