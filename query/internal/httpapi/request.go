package httpapi

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/shared/audit"
	"parley/shared/auth"
	"parley/shared/store"
)

// request is one that the audit log records.
type request struct {
	echo.Context
	// caller is nil while unknown, and reader until the caller is admitted.
	caller *auth.Caller
	reader *access.Reader

	log *audit.Log
	// event is what every line of the request has.
	event  audit.Event
	logged bool
	// mayDiscloseNothing lets an answer go out though no read has said what it discloses.
	mayDiscloseNothing bool

	// unmasked is set if the answer may hold secrets, which a browser must not keep on its disk.
	unmasked bool
}

// pathParam returns a segment of the path, decoded. echo leaves segments escaped when it
// routes on the escaped path, which it does only if decoding would lose something.
func (r *request) pathParam(name string) string {
	value := r.Param(name)
	if r.Request().URL.RawPath != "" {
		value, _ = url.PathUnescape(value) // The server has parsed this path already.
	}
	return value
}

// reveal acts on the parameter that every route of /api/v1 takes, and removes it.
func (r *request) reveal() (err error) {
	given, ok := r.QueryParams()["reveal"]
	delete(r.QueryParams(), "reveal")
	switch value := strings.ToLower(strings.TrimSpace(strings.Join(given, ","))); {
	case !ok || value == "false":
	case value == "true":
		r.reader, err = r.reader.Reveal(r.senderFilter())
		r.unmasked = true
	default:
		err = access.Invalid("reveal %.100q is neither true nor false", value)
	}
	return err
}

func (r *request) senderFilter() api.SenderFilter {
	return api.SenderFilter{Service: r.QueryParam("service"), Instance: r.QueryParam("instance")}
}

// selector names the conversation of one of SkyWalking's routes.
func (r *request) selector() api.Selector {
	return api.Selector{Service: r.QueryParam("service"), Instance: r.QueryParam("instance"), Conversation: r.pathParam("conversation")}
}

func (r *request) coldStage() (store.Stage, error) {
	if !r.QueryParams().Has("coldStage") {
		return store.Hot, nil
	}
	given := r.QueryParam("coldStage")
	switch strings.ToLower(strings.TrimSpace(given)) {
	case "true":
		return store.Cold, nil
	case "false":
		return store.Hot, nil
	}
	return "", access.Invalid("coldStage %s is neither true nor false", given)
}

// header joins all the headers of one name into one list.
func (r *request) header(name string) string {
	return strings.Join(r.Request().Header.Values(name), ",")
}

// acceptsGzip follows the entry for gzip, or the entry for * if there is none.
func acceptsGzip(acceptEncoding string) bool {
	anything := false
	for entry := range strings.SplitSeq(strings.ToLower(acceptEncoding), ",") {
		coding, parameters, _ := strings.Cut(entry, ";")
		switch strings.TrimSpace(coding) {
		case "gzip", "x-gzip":
			return wanted(parameters)
		case "*":
			anything = wanted(parameters)
		}
	}
	return anything
}

func wanted(parameters string) bool {
	for parameter := range strings.SplitSeq(parameters, ";") {
		if name, value, _ := strings.Cut(parameter, "="); strings.TrimSpace(name) == "q" {
			q, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
			return err == nil && q > 0
		}
	}
	return true
}

// holdsTag compares as If-None-Match does, without regard to weakness, since a
// proxy may have weakened the tag.
func holdsTag(ifNoneMatch, tag string) bool {
	for held := range strings.SplitSeq(ifNoneMatch, ",") {
		held = strings.TrimPrefix(strings.TrimSpace(held), "W/")
		if held == tag || held == "*" {
			return true
		}
	}
	return false
}
