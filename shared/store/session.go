package store

import "time"

// SessionKey names one sender's part of a session.
type SessionKey struct {
	Sender
	Session string
}

// ForEveryInstance is the key of the tombstone that bars the session in its whole service.
func (k SessionKey) ForEveryInstance() SessionKey {
	return SessionKey{k.ServiceWide(), k.Session}
}

// Session records the arrivals of a session's files and of the rounds that name it.
type Session struct {
	SessionKey
	// FirstArrival tells this document from one made again after a removal.
	// Both are in UTC, kept to the microsecond, and repeats count.
	FirstArrival, LastArrival time.Time
	// SDKVersion is the Sessionizer's version at the last arrival.
	SDKVersion string
	Removal    Removal
	// Claimed is as in Head.
	Claimed time.Time
	Version Version
}

// SessionQuery selects sessions. A zero field selects all.
type SessionQuery struct {
	Service  string
	Instance string
	// Sessions keeps those with one of these ids. It holds at most MaxTerms.
	Sessions []string
}
