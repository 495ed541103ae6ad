package otlp

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"parley/shared/audit"
	"parley/shared/auth"
	"parley/shared/format/wire"
	"parley/shared/store"
)

const (
	// maxClaims is how many refused requests are read for their names at once, each for claimTimeout.
	maxClaims    = 64
	claimTimeout = 2 * time.Second
	// maxClaimedBytes bounds a service or an instance in a refusal.
	maxClaimedBytes = 256
	// maxNoted bounds the senders that are noted for one request.
	maxNoted = 100
)

// Refusals is told of each push that will be refused again until someone acts. It must not wait.
type Refusals interface {
	Note(sender store.Sender, reason, detail string)
}

// scopeError refuses a request for one of its senders.
type scopeError struct {
	error
	senders []store.Sender
}

func (e scopeError) Unwrap() error { return e.error }

// checkScope refuses the whole push, so that the sender sends it again once the token's
// scope is corrected. It skips a record without a service, which intake rejects by itself.
func checkScope(grant *auth.Grant, records []wire.Incoming) error {
	var (
		refusal scopeError
		checked *wire.Origin
	)
	for _, r := range records {
		if r.Origin == checked || r.Service == "" {
			continue
		}
		checked = r.Origin
		firstOutside := refusal.error == nil && !grant.Allows(r.Sender)
		if firstOutside || len(refusal.senders) < maxNoted && !slices.Contains(refusal.senders, r.Sender) {
			refusal.senders = append(refusal.senders, r.Sender)
		}
		if firstOutside {
			refusal.error = fmt.Errorf("%w: the token %q may not push as the service %.200q with the instance %.200q", auth.ErrForbidden, grant.Name, r.Service, r.Instance)
		}
	}
	if refusal.error == nil {
		return nil
	}
	return refusal
}

// auditRefusal logs a push that the caller had no right to.
func (rc *Receiver) auditRefusal(c call, caller *auth.Caller, refusal error, senders ...store.Sender) {
	e := audit.Event{
		Action: audit.Push, Failure: refusal.Error(), User: caller.User(), Request: c.request, Status: refusalFor(refusal).http,
		HoldsSecret: func(text string) bool { return rc.guard.HoldsSecret(c.request, text) },
	}
	for _, sender := range senders {
		e.Asked = append(e.Asked, audit.Asked{Service: sender.Service, Instance: sender.Instance})
	}
	if err := rc.audit.Write(e); err != nil {
		rc.log.Error().Err(err).Msg("a refusal is not in the audit log")
	}
}

// noteUnauthorized records a push that the guard refused, and returns the sender that it claims to be of.
func (rc *Receiver) noteUnauthorized(c call, err error) (claimed store.Sender) {
	if c.signal != signalLogs {
		return claimed
	}
	_, detail, _ := strings.Cut(err.Error(), ": ")
	if rc.guard.CheckOrigin(c.request) != nil {
		// That error quotes the caller.
		detail = "its Host or Origin is not this machine, and ingest has no --tokens-file"
	}
	claimed = rc.claimOf(c, c.open)
	rc.note(c, claimed, refusalFor(err).outcome, detail)
	return claimed
}

// noteRefused records the failure of an authorized push, unless a retry may succeed. The
// message is nil if it could not be opened. No detail quotes the request.
func (rc *Receiver) noteRefused(c call, grant *auth.Grant, m *message, err error) {
	if err == nil || c.signal != signalLogs {
		return
	}
	reason := refusalFor(err).outcome
	withToken := fmt.Sprintf("a push with the token %q ", grant.Name)
	switch scope, outside := errors.AsType[scopeError](err); {
	case outside:
		for _, sender := range scope.senders {
			if grant.Allows(sender) {
				rc.note(c, sender, reason, withToken+"also held a sender outside that token's scope")
			} else {
				rc.note(c, sender, reason, fmt.Sprintf("the scope of the token %q lacks this service or instance", grant.Name))
			}
		}
	case reason == store.RefusedTooLarge:
		var sender store.Sender
		if m.length > int64(rc.config.MaxRequestBytes) {
			// Nothing of it has been read.
			if claimed := rc.claimOf(c, func() (*message, error) { return m, nil }); grant.Allows(claimed) {
				sender = claimed
			}
		}
		rc.note(c, sender, reason, withToken+"was refused: "+err.Error())
	case reason == store.RefusedMalformed:
		rc.note(c, store.Sender{}, reason, withToken+"was not an OTLP export request")
	case reason == store.RefusedUnsupported:
		rc.note(c, store.Sender{}, reason, withToken+"had a content type or a compression that ingest does not take")
	}
}

func (rc *Receiver) claimOf(c call, open func() (*message, error)) (none store.Sender) {
	if !rc.claims.TryAcquire(1) {
		return none
	}
	defer rc.claims.Release(1)
	defer c.body.hurry(claimTimeout)()
	m, err := open()
	if err != nil {
		return none
	}
	return m.claim(rc.shapes[signalLogs])
}

// note leaves out a name that cannot be kept whole, since a part might fall in another reader's scope.
func (rc *Receiver) note(c call, sender store.Sender, reason, detail string) {
	for _, name := range []string{sender.Service, sender.Instance} {
		if name == "" || len(name) > maxClaimedBytes || !utf8.ValidString(name) || rc.guard.HoldsSecret(c.request, name) {
			sender = store.Sender{}
		}
	}
	rc.refusals.Note(sender, reason, wire.Clip(detail, store.MaxKeyBytes))
}
