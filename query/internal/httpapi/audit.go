package httpapi

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"parley/query/internal/access"
	"parley/query/internal/entityid"
	"parley/shared/audit"
	"parley/shared/auth"
)

// requestKey finds the request of an audited route in its echo.Context.
const requestKey = "request"

func (s *Server) newRequest(c echo.Context, action string) *request {
	r := &request{Context: c, log: s.Audit, event: audit.Event{ID: rand.Text(), Action: action, Request: c.Request()}}
	r.event.HoldsSecret = func(text string) bool { return s.Guard.HoldsSecret(c.Request(), text) || s.Gate.HoldsSecret(text) }
	c.Set(requestKey, r)
	return r
}

// askedOf lists a path's conversation, and the parameters that name something. The others may hold words of a transcript.
func askedOf(params url.Values, conversation string) []audit.Asked {
	first := audit.Asked{
		Service: params.Get("service"), Instance: params.Get("instance"), Conversation: conversation,
		Session: params.Get("session"), Person: params.Get("person"), Team: params.Get("team"),
	}
	if id := params.Get("serviceId"); id != "" {
		first.Service = parseServiceID(id)
	}
	all := []audit.Asked{first}
	if prefix := params.Get("idPrefix"); prefix != "" {
		all = append(all, audit.Asked{Conversation: prefix + "*"})
	}
	for _, id := range params["conversation"] {
		if all[0].Conversation == "" {
			all[0].Conversation = id
		} else {
			all = append(all, audit.Asked{Conversation: id})
		}
	}
	return all
}

func parseServiceID(id string) string {
	// Form encoding makes a space of an unescaped "+", and no id holds a space.
	return entityid.ParseService(strings.ReplaceAll(id, " ", "+"))
}

// logAnswer comes before each write of an answer, so that nothing is sent that the log lacks.
// It writes the request's line, and later another only if more has been disclosed.
func (r *request) logAnswer(status int) error {
	given := r.reader.TakeDisclosures()
	if r.logged && given.Set.Empty() {
		return nil
	}
	if !given.Declared && !r.mayDiscloseNothing {
		return errors.New("the read has not said what it discloses")
	}
	e := r.event
	e.Disclosed, e.Revealed = given.Set, given.Revealed
	// GraphQL answers 200 whatever it has found.
	if given.Failed != nil && !given.Declared {
		e.Failure = http.StatusText(classify(r, given.Failed).status)
	}
	return r.writeLine(e, status)
}

// logRefusal writes the line of a request that gets no answer. Only the guard's reasons are
// quoted, since others may repeat what the caller has typed.
func (r *request) logRefusal(status int, err error) error {
	e := r.event
	e.Failure = cmp.Or(http.StatusText(status), "the caller left")
	if errors.Is(err, auth.ErrUnauthenticated) || errors.Is(err, auth.ErrForbidden) || errors.As(err, new(access.WithheldError)) {
		e.Failure = err.Error()
	}
	return r.writeLine(e, status)
}

func (r *request) writeLine(e audit.Event, status int) error {
	r.logged = true
	e.Status, e.User = status, r.caller.User()
	return r.log.Write(e)
}
