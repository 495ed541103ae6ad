package otlp

import (
	"context"
	"errors"
	"net/http"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/types/known/durationpb"

	"parley/ingest/internal/intake"
	"parley/shared/auth"
	"parley/shared/format/wire"
	"parley/shared/lifecycle"
	"parley/shared/store"
)

// retryAfter is how long an overloaded receiver asks its senders to stay away.
const retryAfter = 5 * time.Second

// maxMessageBytes bounds an error's text, which gRPC carries in a header.
const maxMessageBytes = 1024

var (
	errMalformed      = errors.New("malformed request")
	errTooLarge       = errors.New("request too large")
	errOverloaded     = errors.New("overloaded")
	errAbandoned      = errors.New("the upload broke off")
	errUnsupported    = errors.New("unsupported request")
	errNoRoute        = errors.New("not found")
	errUnknownService = errors.New(`health is reported only for the service ""`)
	errMethod         = errors.New("method not allowed")
)

// refusal is how both transports answer one kind of failure.
type refusal struct {
	// outcome labels it in metrics.
	outcome string
	grpc    codes.Code
	http    int
}

const (
	outcomeSuccess     = "success"
	outcomePartial     = "partial"
	outcomeUnavailable = "unavailable"
)

// alerted are the outcomes that the chart's alerts look at.
var alerted = []string{"malformed", "too_large", "unsupported", "unauthenticated", "forbidden", "overloaded", outcomeUnavailable}

// refusalFor maps a failure to its answer. The Sessionizer sends everything again, but
// a Collector drops its data unless the status is retryable, so that is the default.
func refusalFor(err error) refusal {
	is := func(target error) bool { return errors.Is(err, target) }
	switch {
	case is(errMalformed):
		return refusal{"malformed", codes.InvalidArgument, http.StatusBadRequest}
	case is(errTooLarge):
		// Not RESOURCE_EXHAUSTED: the Sessionizer would stop at this request on
		// every pass, and never send the ones behind it.
		return refusal{"too_large", codes.InvalidArgument, http.StatusRequestEntityTooLarge}
	case is(errUnsupported):
		return refusal{"unsupported", codes.Unimplemented, http.StatusUnsupportedMediaType}
	case is(errNoRoute):
		return refusal{"unsupported", codes.Unimplemented, http.StatusNotFound}
	case is(errUnknownService):
		return refusal{"unsupported", codes.NotFound, http.StatusNotFound}
	case is(errMethod):
		return refusal{"unsupported", codes.Unimplemented, http.StatusMethodNotAllowed}
	case is(auth.ErrSuspended):
		return refusal{"unauthenticated", codes.Unavailable, http.StatusServiceUnavailable}
	case is(auth.ErrUnauthenticated):
		return refusal{"unauthenticated", codes.Unauthenticated, http.StatusUnauthorized}
	case is(auth.ErrForbidden):
		return refusal{"forbidden", codes.PermissionDenied, http.StatusForbidden}
	case is(errOverloaded), is(intake.ErrBusy), is(store.ErrOverloaded):
		return refusal{"overloaded", codes.ResourceExhausted, http.StatusTooManyRequests}
	case is(errAbandoned), is(context.Canceled):
		return refusal{"abandoned", codes.Unavailable, http.StatusServiceUnavailable}
	case is(lifecycle.ErrRemoving):
		return refusal{"removing", codes.Unavailable, http.StatusServiceUnavailable}
	}
	return refusal{outcomeUnavailable, codes.Unavailable, http.StatusServiceUnavailable}
}

// status is the google.rpc.Status that both transports carry.
func (r refusal) status(err error) *status.Status {
	s := status.New(r.grpc, wire.Clip(err.Error(), maxMessageBytes))
	var details []protoadapt.MessageV1
	switch r.http {
	case http.StatusTooManyRequests:
		// Without this detail a standard client takes the code as final.
		details = append(details, &errdetails.RetryInfo{RetryDelay: durationpb.New(retryAfter)})
	case http.StatusRequestEntityTooLarge:
		details = append(details, &errdetails.ErrorInfo{Domain: "parley", Reason: wire.TooLarge})
	}
	if detailed, err := s.WithDetails(details...); err == nil {
		return detailed
	}
	return s
}
