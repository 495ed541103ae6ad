package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"parley/query/api"
	"parley/query/internal/cli/push"
)

// hinted is an error that says what to try next.
type hinted struct {
	error
	hint string
}

func (h hinted) Unwrap() error { return h.error }

func withHint(err error, format string, args ...any) error {
	return hinted{err, fmt.Sprintf(format, args...)}
}

// hintFor returns an error's own hint, or one for the faults that any command
// can meet.
func hintFor(err error) string {
	if h, ok := errors.AsType[hinted](err); ok {
		return h.hint
	}
	refusal, answered := errors.AsType[*api.StatusError](err)
	switch {
	case errors.Is(err, push.ErrDenied) && strings.Contains(err.Error(), "may not push as"):
		return "Give a --service and an --instance that the token covers, in the same case."
	case errors.Is(err, push.ErrDenied):
		return "Give a token that can push, with PARLEY_TOKEN or --token."
	case isForbiddenBy(err, "hide is"):
		return "No token lifts hide."
	case isForbiddenBy(err, "reveal"):
		return "Give a token with can: [reveal], by PARLEY_TOKEN or --token."
	case isDenied(api.StatusOf(err)):
		return "Give a token that can read, with PARLEY_TOKEN or --token."
	case answered && refusal.Detail == "":
		return "--url must lead to the query service, which listens on port 12800 by default."
	case isUntrusted(err):
		return "If a private authority signed the server's certificate, name it with --ca-file."
	case isUnreachable(err):
		return "Start Parley with 'parley up', or say where it is with --url or PARLEY_URL."
	}
	return ""
}

func isDenied(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// isForbiddenBy reports a 403 whose reason has these words.
func isForbiddenBy(err error, words string) bool {
	refusal, ok := errors.AsType[*api.StatusError](err)
	return ok && refusal.Status == http.StatusForbidden && strings.Contains(refusal.Detail, words)
}

func isUntrusted(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}

func isUnreachable(err error) bool {
	_, ok := errors.AsType[*net.OpError](err)
	return ok
}

// shellWord quotes text, where that is needed, for a command to be pasted.
func shellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
