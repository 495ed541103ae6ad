package audit

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"parley/shared/format/wire"
	"parley/shared/secrets"
)

// Event is one line of the log.
type Event struct {
	// ID is shared by the lines of one action. If it is empty, the line gets its own.
	ID     string
	Action string
	// Failure says why the action was refused or has failed. It is empty after success.
	Failure string
	User    User
	Asked   []Asked
	// Disclosed is what the user was given, and Changed what was removed, moved or restored.
	Disclosed, Changed Set
	// Revealed is true if secrets were not masked in what was disclosed.
	Revealed bool
	// Reason is the user's own.
	Reason string
	// Phase and Options are set by a command. Options are its other settings, as name=value.
	Phase   Phase
	Options []string

	// Request and Status are set by a service.
	Request *http.Request
	Status  int
	// HoldsSecret, if set, knows secrets that the built-in rules do not.
	HoldsSecret func(text string) bool
}

// Phase is the place of a line in a command's run.
type Phase string

// The phases. A line of Start has no outcome yet.
const (
	Start    Phase = "start"
	Progress Phase = "progress"
	End      Phase = "end"
)

// The actions that are no read or removal.
const (
	Push    = "push"
	SignIn  = "sign-in"
	SignOut = "sign-out"
)

// User is who acted. The zero value is a caller who gave no valid credential.
type User struct {
	Name string `json:"name,omitempty"`
	ID   string `json:"id,omitempty"`
	// Roles are the groups that gave a person rights.
	Roles []string `json:"roles,omitempty"`
	// Credential says what vouches for the name.
	Credential string `json:"-"`
}

// Asked is what a request named, as the user typed it.
type Asked struct {
	Service      string `json:"service,omitempty"`
	Instance     string `json:"instance,omitempty"`
	Conversation string `json:"conversation,omitempty"`
	Session      string `json:"session,omitempty"`
	Person       string `json:"person,omitempty"`
	Team         string `json:"team,omitempty"`
}

// These bound what a caller without a token can put in a line.
const (
	maxAskedBytes = 6 << 10
	maxForwarded  = 8
	maxTyped      = 1024
)

type object = map[string]any

func (e *Event) fields(program, host string) object {
	outcome, category, kind := "success", "database", "access"
	switch {
	case e.Action == SignIn:
		category, kind = "authentication", "start"
	case e.Action == SignOut:
		category, kind = "authentication", "end"
	case e.Action == Push, !e.Changed.Empty(), e.Request == nil && e.Disclosed.Empty():
		kind = "change"
	}
	event := object{
		"id": cmp.Or(e.ID, rand.Text()), "kind": "event", "dataset": "parley.audit", "action": e.Action,
		"category": []string{category}, "type": []string{kind},
	}
	if e.Failure != "" {
		outcome, event["reason"] = "failure", e.typed(e.Failure)
	} else if e.Phase == Start {
		outcome = "unknown"
	}
	event["outcome"] = outcome
	line := object{
		"@timestamp": time.Now().UTC().Format("2006-01-02T15:04:05.000Z07:00"),
		"message":    e.Action + " by " + cmp.Or(e.User.Name, "an unknown caller") + ": " + outcome,
		"ecs":        object{"version": "8.11.0"},
		"event":      event,
		"user":       e.User,
		"host":       object{"name": host},
		"process":    object{"name": program},
		"parley":     e.ownFields(),
	}
	if e.Request != nil {
		e.addRequest(line)
	}
	return line
}

func (e *Event) ownFields() any {
	var asked []Asked
	room := maxAskedBytes
	for _, a := range e.Asked {
		if a != (Asked{}) && (e.Request == nil || room > 0) {
			room -= len(`{"session":""},`) + len(a.Service) + len(a.Instance) + len(a.Conversation) + len(a.Session) + len(a.Person) + len(a.Team)
			asked = append(asked, Asked{e.typed(a.Service), e.typed(a.Instance), e.typed(a.Conversation), e.typed(a.Session), e.typed(a.Person), e.typed(a.Team)})
		}
	}
	return struct {
		Credential string        `json:"credential"`
		Revealed   bool          `json:"revealed"`
		Reason     string        `json:"reason,omitempty"`
		Phase      Phase         `json:"phase,omitempty"`
		Options    []string      `json:"options,omitempty"`
		Asked      []Asked       `json:"asked,omitempty"`
		Disclosed  []groupFields `json:"disclosed,omitempty"`
		Changed    []groupFields `json:"changed,omitempty"`
	}{cmp.Or(e.User.Credential, "none"), e.Revealed, e.typed(e.Reason), e.Phase, e.Options, asked, e.Disclosed.fields(), e.Changed.fields()}
}

// addRequest leaves out the query string, which holds the words that were searched for.
func (e *Event) addRequest(line object) {
	r := e.Request
	segments := strings.Split(beginning(r.URL.EscapedPath()), "/")
	for i := range segments {
		segment, _ := url.PathUnescape(segments[i]) // Only a segment that was cut can fail, and is left out.
		segments[i] = e.typed(segment)
	}
	line["url"] = object{"path": e.typed(strings.Join(segments, "/"))}
	line["http"] = object{"request": object{"method": r.Method}, "response": object{"status_code": e.Status}}
	if agent := r.UserAgent(); agent != "" {
		line["user_agent"] = object{"original": e.typed(agent)}
	}
	if peer, err := netip.ParseAddrPort(r.RemoteAddr); err == nil {
		line["source"] = object{"ip": peer.Addr().WithZone(""), "port": peer.Port()}
	}
	var forwarded []netip.Addr
	for hop := range strings.SplitSeq(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",") {
		hop = strings.TrimSpace(hop)
		ip, err := netip.ParseAddr(hop)
		if err != nil {
			// Some proxies add the port.
			withPort, _ := netip.ParseAddrPort(hop)
			ip = withPort.Addr()
		}
		if ip.IsValid() {
			forwarded = append(forwarded, ip.WithZone(""))
		}
	}
	if forwarded != nil {
		line["network"] = object{"forwarded_ip": forwarded[max(len(forwarded)-maxForwarded, 0):]}
	}
}

// typed makes a user's text fit for the log, where a key may have been pasted in the wrong place.
func (e *Event) typed(text string) string {
	if text == "" {
		return ""
	}
	text = secrets.Default().MaskText(beginning(text))
	if e.HoldsSecret != nil && e.HoldsSecret(text) {
		return "[secret]"
	}
	return wire.Clip(text, maxTyped)
}

// beginning bounds the search for secrets. It is long enough to hold any key that begins in what is kept.
func beginning(text string) string {
	if len(text) <= 8*maxTyped {
		return text
	}
	return secrets.TrimCut(text[:8*maxTyped])
}
