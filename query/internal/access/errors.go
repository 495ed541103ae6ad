package access

import (
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"parley/query/api"
	"parley/shared/panics"
)

// NotFoundError says what is not there, in words for the caller.
type NotFoundError string

func (e NotFoundError) Error() string { return string(e) }

// NotFound returns a NotFoundError.
func NotFound(format string, args ...any) error {
	return NotFoundError(fmt.Sprintf(format, args...))
}

// IsNotFound reports whether err is or wraps a NotFoundError.
func IsNotFound(err error) bool {
	return errors.As(err, new(NotFoundError))
}

// WithheldError says what the hide policy keeps from the caller.
type WithheldError string

func (e WithheldError) Error() string { return string(e) }

// reasoned is an error that a program must tell from others of its type.
type reasoned struct {
	error
	reason api.Reason
}

func (e reasoned) Unwrap() error { return e.error }

// ReasonOf returns an error's reason, if it has one.
func ReasonOf(err error) api.Reason {
	if e, ok := errors.AsType[reasoned](err); ok {
		return e.reason
	}
	if errors.As(err, new(WithheldError)) {
		return api.Withheld
	}
	return ""
}

// TooLargeError says which setting a conversation exceeds.
type TooLargeError string

func (e TooLargeError) Error() string { return string(e) }

// InvalidError says what is wrong with a request.
type InvalidError string

func (e InvalidError) Error() string { return string(e) }

// Invalid returns an InvalidError.
func Invalid(format string, args ...any) error {
	return InvalidError(fmt.Sprintf(format, args...))
}

// LogFailure starts the log line of a failed read, with the stack if it was a panic.
//
//nolint:zerologlint // The caller sends it.
func LogFailure(log zerolog.Logger, err error) *zerolog.Event {
	event := log.Error().Err(err)
	if panicked, ok := errors.AsType[*panics.Error](err); ok {
		event = event.Bytes("stack", panicked.Stack)
	}
	return event
}
