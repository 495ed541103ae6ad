package storageroot

import (
	"slices"
	"time"

	"parley/shared/format/sessiondata"
)

// KeepSince drops the conversations whose last activity was before a time, and the sessions
// that no other conversation names. A session without a round counts as a conversation,
// and one in which nothing has a time is kept. It returns how many it dropped.
func (r *Root) KeepSince(since time.Time) (dropped int, err error) {
	rounds, data, named := map[string][]Entry{}, map[string][]Entry{}, map[string]bool{}
	for _, e := range r.Entries {
		if e.Round {
			rounds[e.Conversation], named[e.Session] = append(rounds[e.Conversation], e), true
		} else {
			data[e.Session] = append(data[e.Session], e)
		}
	}
	conversations, sessions := map[string]bool{}, map[string]bool{}
	keep := func(rounds []Entry, covered map[string]int64) (bool, error) {
		recent, err := r.activeSince(since, rounds, covered, data)
		if !recent {
			dropped++
		}
		for session := range covered {
			sessions[session] = sessions[session] || recent
		}
		return recent, err
	}
	for id, own := range rounds {
		covered := map[string]int64{}
		for _, e := range own {
			if !e.Time.Valid() {
				e.ThroughSeq = 0
			}
			covered[e.Session] = max(covered[e.Session], e.ThroughSeq)
		}
		if conversations[id], err = keep(own, covered); err != nil {
			return 0, err
		}
	}
	for session := range data {
		if named[session] {
			continue
		}
		if _, err := keep(nil, map[string]int64{session: 0}); err != nil {
			return 0, err
		}
	}
	r.Entries = slices.DeleteFunc(r.Entries, func(e Entry) bool {
		return e.Round && !conversations[e.Conversation] || !e.Round && !sessions[e.Session]
	})
	return dropped, nil
}

// activeSince goes by the rounds, and then by the records of each session's data files past
// the seq up to which those speak for it.
func (r *Root) activeSince(since time.Time, rounds []Entry, covered map[string]int64, data map[string][]Entry) (bool, error) {
	timed := false
	recent := func(t sessiondata.Time) bool {
		timed = timed || t.Valid() && !t.IsEpoch()
		return t.Valid() && !t.UTC().Before(since)
	}
	if slices.ContainsFunc(rounds, func(e Entry) bool { return recent(e.Time) }) {
		return true, nil
	}
	for session, through := range covered {
		for _, e := range slices.Backward(data[session]) {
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
