package main

import (
	"bytes"
	"encoding/json"
	"runtime"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"golang.org/x/sync/errgroup"

	"parley/e2e/internal/harness"
	"parley/shared/format/wire"
	"parley/shared/store"
	"parley/shared/store/fetch"
)

// plainDecode is the least that a straightforward reader would do: one goroutine
// decodes every line of the files, which are already in memory.
func plainDecode(t harness.T, w *workload) trial {
	files := w.Files()
	return func() time.Duration {
		return timed(t, func() error {
			for _, f := range files {
				for line := range bytes.Lines(f.Body) {
					var value any
					if err := json.Unmarshal(line, &value); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
}

func defaultWindow() store.Window {
	return store.Window{Files: fetch.DefaultWindowFiles, Bytes: store.PageBytes}
}

// listFiles lists a workload's files. A floor does this before it is timed, while a
// request's time includes it.
func listFiles(t harness.T, r store.Reader, w *workload, format store.Format) []store.File {
	files, err := store.Collect(r.Files(t.Context(), store.FileQuery{Service: w.sender.Service, Format: format, Owner: w.ID, From: 1}))
	harness.Check(t, err)
	return files
}

// viewFloor fetches a conversation's files and checks their digests, as a view does.
func viewFloor(t harness.T, r store.Reader, w *workload) trial {
	lists := [][]store.File{listFiles(t, r, w, store.SessionFlow), listFiles(t, r, w, store.SessionData)}
	harness.Equal(t, "the files behind the read floor", len(lists[0])+len(lists[1]), len(w.Files()))
	return func() time.Duration {
		return timed(t, func() error {
			for _, files := range lists {
				bodies := make([]store.Body, len(files))
				for i := range files {
					bodies[i].File = files[i]
				}
				if err := fetch.All(t.Context(), r, bodies, defaultWindow(), func(_ int, _ []byte, corrupt error) error { return corrupt }); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

// filesFloor fetches files and checks their digests, as the files route does.
func filesFloor(t harness.T, r store.Reader, files []store.File) trial {
	return func() time.Duration {
		return timed(t, func() error {
			return fetch.InOrder(t.Context(), r, files, defaultWindow(), func(_ int, _ []byte, corrupt error) error { return corrupt })
		})
	}
}

// verified is a request as ingest has it once the files have passed their checks.
type verified struct {
	files  []store.File
	bodies [][]byte
}

func verify(t harness.T, logs plog.Logs) (v verified) {
	for _, record := range wire.Receive(logs) {
		file, body, fault := record.Verify(batchBytes, time.Now())
		if fault != nil {
			t.Fatalf("a generated file is rejected: %s", fault.Detail)
		}
		v.files = append(v.files, file)
		v.bodies = append(v.bodies, body)
	}
	return v
}

// write is the write floor of one request: the files are compressed on every
// processor, and stored with the refresh that makes them readable.
func (v verified) write(t harness.T, s store.FileWriter) error {
	uploads := make([]store.Upload, len(v.files))
	var packing errgroup.Group
	packing.SetLimit(runtime.GOMAXPROCS(0))
	for i := range uploads {
		packing.Go(func() error {
			uploads[i] = store.Upload{File: v.files[i], Packed: store.Pack(v.bodies[i])}
			return nil
		})
	}
	_ = packing.Wait() // Packing cannot fail.
	_, err := s.PutFiles(t.Context(), uploads)
	return err
}

// headSearch is one plain search for the newest heads of a service.
func headSearch(t harness.T, r store.Reader, service string, heads int) trial {
	return func() time.Duration {
		return timed(t, func() error {
			read := 0
			for _, err := range r.Heads(t.Context(), store.HeadQuery{Service: service, PageSize: heads}) {
				read++
				if err != nil || read == heads {
					return err
				}
			}
			return nil
		})
	}
}
