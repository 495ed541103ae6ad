package sqlite_test

import (
	"bytes"
	"os"
	"testing"

	"parley/shared/store"
	"parley/shared/store/connect"
	"parley/shared/store/storetest/teststore"
)

func TestARemovedSessionsTermsLeaveTheDiskWhenAnotherProcessErases(t *testing.T) {
	target := teststore.SQLite(t)
	// FTS5 keeps only what a term adds to the one before it, so these share nothing.
	sessions := []string{"unaffected", "confidential", "private"}
	key := func(session string) store.SessionKey {
		return store.SessionKey{Sender: store.Sender{Service: "s", Instance: "i"}, Session: session}
	}
	var entries []store.Entry
	for _, session := range sessions {
		for row := range int64(100) {
			if session == sessions[0] || row == 0 {
				entries = append(entries, store.Entry{SeqKey: store.SeqKey{SessionKey: key(session), Seq: 1}, Row: row + 1, Terms: session + "word"})
			}
		}
	}
	if err := target.Store.PutEntries(t.Context(), store.PartSearch, entries); err != nil {
		t.Fatal(err)
	}
	onDisk := func(session string) bool {
		file, _ := os.ReadFile(pathOf(target))
		log, _ := os.ReadFile(pathOf(target) + "-wal")
		return bytes.Contains(append(file, log...), []byte(session+"word"))
	}
	eraser := target.Open(t, connect.Options{})
	for _, session := range sessions[1:] {
		if err := target.Store.DeleteSessionFiles(t.Context(), store.Session{SessionKey: key(session), Removal: store.Deleted}); err != nil || !onDisk(session) {
			t.Fatalf("before the erasure, the term of %s should still be on the disk (%v)", session, err)
		}
		outcome, err := eraser.Erase(t.Context(), 0, func(string) {})
		if err != nil || outcome != (store.Erasure{Owed: true}) || onDisk(session) || !onDisk(sessions[0]) {
			t.Errorf("after the erasure, only the term of %s should be gone (%+v, %v)", session, outcome, err)
		}
	}
}
