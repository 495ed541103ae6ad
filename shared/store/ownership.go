package store

// Ownership says which conversation owns each session. The owner is the conversation with
// the lowest id among those of the same sender whose rounds name the session. If there
// is none, it is the lowest among those of the service's other instances, since their
// documents take in this sender's files too.
type Ownership struct {
	// lowest has an entry for each sender, and one with an empty instance for the whole service.
	lowest map[SessionKey]string
}

// Add takes a head into account.
func (o *Ownership) Add(h *Head) {
	if o.lowest == nil {
		o.lowest = map[SessionKey]string{}
	}
	for _, session := range h.Sessions {
		for _, sender := range []Sender{h.Sender, {Service: h.Service}} {
			key := SessionKey{Sender: sender, Session: session}
			if lowest := o.lowest[key]; lowest == "" || h.Conversation < lowest {
				o.lowest[key] = h.Conversation
			}
		}
	}
}

// Of returns the conversation that owns a session, or "" if none does.
func (o *Ownership) Of(key SessionKey) string {
	if !o.NamedBySender(key) {
		key.Instance = ""
	}
	return o.lowest[key]
}

// NamedBySender reports whether a conversation of the session's own sender names it.
func (o *Ownership) NamedBySender(key SessionKey) bool {
	return o.lowest[key] != ""
}
