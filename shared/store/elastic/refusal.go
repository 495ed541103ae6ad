package elastic

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"parley/shared/store"
)

const (
	// maxReasonBytes bounds what an error quotes of an answer.
	maxReasonBytes = 600
	tooManyBuckets = "too_many_buckets_exception"
	breakerTripped = "circuit_breaking_exception"
)

// cause is how the store describes an error.
type cause struct {
	Type      string  `json:"type"`
	Reason    string  `json:"reason"`
	Index     string  `json:"index"`
	RootCause []cause `json:"root_cause"`
	CausedBy  *cause  `json:"caused_by"`
}

// refusal is an error status, of a request or of one item in it.
type refusal struct {
	status int
	cause
}

func refusalIn(status int, answer []byte) *refusal {
	var parsed struct{ Error cause }
	switch c := &parsed.Error; {
	case json.Unmarshal(answer, &parsed) != nil || c.Type == "":
		return &refusal{status, cause{Type: http.StatusText(status), Reason: string(bytes.TrimSpace(answer))}}
	case len(c.RootCause) > 0:
		return &refusal{status, c.RootCause[0]}
	case c.CausedBy != nil:
		return &refusal{status, *c.CausedBy}
	}
	return &refusal{status, parsed.Error}
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("the store answered %d %s", r.status, r.Type)
	if r.Reason != "" {
		text += ": " + strings.ToValidUTF8(r.Reason[:min(len(r.Reason), maxReasonBytes)], "")
	}
	if !strings.Contains(r.Reason, r.Index) {
		text += " [" + r.Index + "]"
	}
	kind := r.Unwrap()
	switch {
	case r.status == http.StatusUnauthorized:
		text += " (check --store-user and --store-password, or --store-api-key)"
	case r.Type == breakerTripped:
		text += " (its nodes need more heap)"
	case r.Type == "strict_dynamic_mapping_exception":
		text += " (" + store.NotUpgraded + ")"
	case errors.Is(kind, store.ErrDenied):
		text += " (charts/roles lists the privileges that each part of Parley needs)"
	case errors.Is(kind, store.ErrFull):
		text += " (not even a deletion is taken until you add disk space, or raise cluster.routing.allocation.disk.watermark.high and .flood_stage)"
	}
	if kind != nil {
		text = kind.Error() + ": " + text
	}
	return text
}

// Unwrap gives the contract's name for the refusal, if it has one.
func (r *refusal) Unwrap() error {
	switch {
	case r.Type == "index_not_found_exception":
		return store.ErrNoSchema
	case r.Type == "cluster_block_exception":
		if strings.Contains(r.Reason, "flood-stage") {
			return store.ErrFull
		}
	case r.status == http.StatusTooManyRequests, r.Type == breakerTripped:
		return store.ErrOverloaded
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden:
		return store.ErrDenied
	}
	return nil
}

// refused returns the refusal in err, or an empty one.
func refused(err error) refusal {
	r := new(refusal)
	errors.As(err, &r)
	return *r
}

// tripped reports whether a circuit breaker refused the request, for want of heap.
func tripped(err error) bool {
	return refused(err).Type == breakerTripped
}

// transient reports whether the same request may fare better in a moment.
func transient(err error) bool {
	switch r := refused(err); r.status {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return r.Type != tooManyBuckets
	}
	return errors.Is(err, store.ErrOverloaded) || errors.Is(err, errNoAnswer) || errors.Is(err, errPartial)
}

var byteLimit = regexp.MustCompile(`(?:max_\w*bytes=|limit of \[)(\d+)`)

// oversize turns err into an ErrTooLarge that names the setting, if even an idle
// cluster would refuse a request of this size.
func oversize(err error, size int) error {
	r, setting := refused(err), "indexing_pressure.memory.limit"
	switch {
	case r.Type == breakerTripped:
		// The breaker counts each byte of a request twice.
		size, setting = 2*size, "network.breaker.inflight_requests.limit, or the nodes' heap"
	case strings.Contains(r.Reason, "operation of size"):
		setting = "indexing_pressure.memory.max_operation_size"
	}
	if r.status == http.StatusRequestEntityTooLarge {
		setting = "http.max_content_length, or the body limit of a proxy before the store"
	} else if limit := byteLimit.FindStringSubmatch(r.Reason); r.status != http.StatusTooManyRequests || limit == nil {
		return err
	} else if most, _ := strconv.Atoi(limit[1]); size <= most {
		return err
	}
	return fmt.Errorf("%w, which answered %d; raise %s", store.ErrTooLarge, r.status, setting)
}
