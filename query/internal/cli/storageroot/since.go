package storageroot

import (
	"slices"
	"time"

	"parley/shared/format/sessiondata"
)

// Dropped counts the conversations that KeepSince has dropped.
type Dropped struct {
	Conversations int
	// Backfilled counts those among them with a file that was collected since the time.
	Backfilled int
}

// KeepSince drops the conversations whose last activity was before a time, and the sessions
// that no other conversation names. A judgment is activity too. A session without a round
// counts as a conversation, and one in which nothing has a time is kept.
func (r *Root) KeepSince(since time.Time) (dropped Dropped, err error) {
	type key struct{ conversation, loneSession string }
	rounds, files := map[key][]Entry{}, map[string][]Entry{}
	// covered has the sessions of each, with the seq up to which its rounds' times speak for them.
	covered, named := map[key]map[string]int64{}, map[string]bool{}
	for _, e := range r.Entries {
		if !e.Round {
			files[e.Session] = append(files[e.Session], e)
			continue
		}
		k := key{conversation: e.Conversation}
		if covered[k] == nil {
			covered[k] = map[string]int64{}
		}
		if !e.Time.Valid() {
			e.ThroughSeq = 0
		}
		rounds[k] = append(rounds[k], e)
		covered[k][e.Session] = max(covered[k][e.Session], e.ThroughSeq)
		named[e.Session] = true
	}
	for session := range files {
		if !named[session] {
			covered[key{loneSession: session}] = map[string]int64{session: 0}
		}
	}
	kept, keptSessions := map[key]bool{}, map[string]bool{}
	for k, sessions := range covered {
		if kept[k], err = r.activeSince(since, rounds[k], sessions, files); err != nil {
			return dropped, err
		}
		backfilled := false
		for session := range sessions {
			keptSessions[session] = keptSessions[session] || kept[k]
			backfilled = backfilled || slices.ContainsFunc(files[session], func(e Entry) bool { return notBefore(e.Time, since) })
		}
		if !kept[k] {
			dropped.Conversations++
			if backfilled {
				dropped.Backfilled++
			}
		}
	}
	r.Entries = slices.DeleteFunc(r.Entries, func(e Entry) bool {
		return e.Round && !kept[key{conversation: e.Conversation}] || !e.Round && !keptSessions[e.Session]
	})
	return dropped, nil
}

func notBefore(t sessiondata.Time, since time.Time) bool { return t.Valid() && !t.UTC().Before(since) }

// activeSince goes by the rounds, the judgments, and the records that no round covers.
func (r *Root) activeSince(since time.Time, rounds []Entry, covered map[string]int64, files map[string][]Entry) (bool, error) {
	timed := false
	recent := func(t sessiondata.Time) bool {
		timed = timed || t.Valid() && !t.IsEpoch()
		return notBefore(t, since)
	}
	if slices.ContainsFunc(rounds, func(e Entry) bool { return recent(e.Time) }) {
		return true, nil
	}
	for session, through := range covered {
		for _, e := range slices.Backward(files[session]) {
			if e.Opaque != nil && recent(e.Time) {
				return true, nil
			}
			if !e.IsData() || e.Number <= through {
				continue
			}
			body, err := r.Read(e)
			if err != nil {
				return false, err
			}
			file, err := sessiondata.NewReader(body)
			if err != nil {
				continue
			}
			for record := range file.Records() {
				if recent(record.At()) {
					return true, nil
				}
			}
		}
	}
	return !timed, nil
}
