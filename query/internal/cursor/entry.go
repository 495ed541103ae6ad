package cursor

import "parley/shared/store"

// Entry is the sort key of a derived table's entry.
type Entry struct {
	Time     int64  `json:"t"`
	Seq      int64  `json:"q"`
	Row      int64  `json:"r"`
	Session  string `json:"n"`
	Service  string `json:"s"`
	Instance string `json:"i"`
}

// After is the entry as [store.EntryQuery] takes it.
func (e Entry) After() *store.Entry {
	session := store.SessionKey{Sender: store.Sender{Service: e.Service, Instance: e.Instance}, Session: e.Session}
	return &store.Entry{SeqKey: store.SeqKey{SessionKey: session, Seq: e.Seq}, Row: e.Row, Time: e.Time}
}
