// Package storetest is the suite that every adapter passes on its real engine.
package storetest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"parley/shared/store"
	"parley/shared/store/connect"
	"parley/shared/store/storetest/teststore"
)

// Engine is what an adapter brings to the suite.
type Engine struct {
	// New names a store that does not exist yet.
	New func(testing.TB) teststore.Target
	// SetVersion overwrites the format version of a migrated store.
	SetVersion func(testing.TB, teststore.Target, int)
}

// Run holds an adapter to the contract.
func Run(t *testing.T, e Engine) {
	target := e.New(t)
	writer, reader := target.Open(t, connect.Options{}), target.Open(t, connect.Options{ReadOnly: true})
	if !t.Run("nothing is read, written or created before Migrate", func(t *testing.T) { testUnprepared(&fixture{t, writer, reader, "early"}) }) ||
		!t.Run("rival processes all migrate", func(t *testing.T) { testRivalMigrations(t, target) }) {
		return
	}
	// Creating a store is slow, so the tests share one and each has a service of its own.
	for _, group := range [][]test{fileTests(), bodyTests(), headTests(), sessionTests(), senderTests(), expiryTests(), indexTests(), generalTests(target)} {
		for _, test := range group {
			t.Run(test.name, func(t *testing.T) { test.run(&fixture{t, writer, reader, test.name}) })
		}
	}
	t.Run("a newer format is refused by name", func(t *testing.T) {
		e.SetVersion(t, target, store.LastMigration+41)
		testNewerFormat(&fixture{t, writer, reader, "late"})
	})
}

type test struct {
	name string
	run  func(*fixture)
}

// fixture is one test's view of the store. It writes through w and reads through
// r, which was opened apart, so every test shows that a write is visible at once.
type fixture struct {
	*testing.T
	w, r    store.Store
	service string
}

const (
	// noon is the event time of the files that a fixture makes, in Unix milliseconds.
	noon = 1_773_144_000_000
	// manyPages is more rows than two pages of any adapter hold.
	manyPages = 2100
)

func arrival(n int) time.Time {
	return time.UnixMilli(noon).Add(time.Hour + time.Duration(n)*time.Microsecond).UTC()
}

func (x *fixture) sender(instance string) store.Sender {
	return store.Sender{Service: x.service, Instance: instance}
}

// Upload returns a file with these bytes and a value in each field that both
// formats have.
func Upload(from store.Sender, format store.Format, owner string, number int64, body string) store.Upload {
	sum := sha256.Sum256([]byte(body))
	f := store.File{
		Sender: from, Format: format, Session: owner, Number: number, Digest: hex.EncodeToString(sum[:]),
		Name: fmt.Sprintf("name-%d", number), Bytes: int64(len(body)), Lines: 3, Time: noon, Arrived: arrival(0),
		Path: "a/path", FormatVersion: "1.0", Kind: "transcript", Stream: "main", Run: "run", FromTime: noon - 2, ThroughTime: noon - 1,
	}
	if format == store.SessionFlow {
		f.Conversation, f.Session, f.ThroughSeq = owner, "s", 7
		f.Summary = store.Summary{
			Title: fmt.Sprintf("as of round %d", number), From: noon - 9, Talks: 1, Steps: 2, Streams: 3, Segments: 4, Unresolved: 5,
			Changes: new(int64(0)), LinesAdded: new(int64(7)), LinesRemoved: new(int64(8)), LLMCalls: new(int64(9)), Subagents: new(int64(10)),
		}
	}
	return store.Upload{File: f, Packed: store.Pack([]byte(body))}
}

func (x *fixture) data(instance, session string, seq int64, body string) store.Upload {
	return Upload(x.sender(instance), store.SessionData, session, seq, body)
}

func (x *fixture) round(instance, conversation string, number int64, body string) store.Upload {
	return Upload(x.sender(instance), store.SessionFlow, conversation, number, body)
}

// series returns the data files 1 to n of session "s".
func (x *fixture) series(n int) []store.Upload {
	uploads := make([]store.Upload, n)
	for i := range uploads {
		uploads[i] = x.data("i", "s", int64(i+1), fmt.Sprint("file ", i+1))
	}
	return uploads
}

func (x *fixture) put(uploads ...store.Upload) []store.Stored {
	x.Helper()
	stored, err := x.w.PutFiles(x.Context(), uploads)
	x.ok(err)
	return stored
}

// files reads every field of an owner's files.
func (x *fixture) files(format store.Format, owner string) []store.File {
	x.Helper()
	return all(x, x.r.Files(x.Context(), store.FileQuery{Service: x.service, Format: format, Owner: owner, Full: true}))
}

func (x *fixture) ok(err error) {
	x.Helper()
	if err != nil {
		x.Fatal(err)
	}
}

func (x *fixture) equal(what string, got, want any) {
	x.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		x.Errorf("%s (-want +got):\n%.4000s", what, diff)
	}
}

func all[T any](x *fixture, seq iter.Seq2[T, error]) []T {
	x.Helper()
	values, err := store.Collect(seq)
	x.ok(err)
	return values
}

func each[From, To any](values []From, f func(From) To) []To {
	mapped := make([]To, len(values))
	for i, v := range values {
		mapped[i] = f(v)
	}
	return mapped
}

// FilesOf returns the metadata of the uploads.
func FilesOf(uploads ...store.Upload) []store.File {
	return each(uploads, func(u store.Upload) store.File { return u.File })
}

// listed is what Files gives of a file without Full.
func listed(f store.File) store.File {
	return store.File{
		Sender: f.Sender, Format: f.Format, Session: f.Session, Conversation: f.Conversation, Number: f.Number, Digest: f.Digest,
		Name: f.Name, Bytes: f.Bytes, Lines: f.Lines, Time: f.Time, Arrived: f.Arrived, ThroughSeq: f.ThroughSeq, Kind: f.Kind,
	}
}

func numberOf(f store.File) int64 { return f.Number }
