package walk

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"parley/e2e/internal/harness"
)

// A Caller makes a walk's requests.
type Caller struct {
	harness.Client
	// Reveals says that it asks with reveal=true.
	Reveals bool
	// Cached is an earlier walk of the same requests, whose ETags it presents.
	Cached []Answer
}

// An Answer is what a caller got. After a 304 it is the answer that the ETag stands for.
type Answer struct {
	Request
	*harness.Response
	NotModified bool
	// Agent is the User-Agent that was sent, which no other request has.
	Agent string
}

func (a Answer) String() string {
	return fmt.Sprintf("%s answered %d %.300s", a.Request, a.StatusCode, a.Body)
}

// Walk makes the requests, and then asks for the second page of each answer that has one.
func (c Caller) Walk(t *testing.T, requests []Request) []Answer {
	t.Helper()
	answers := c.Ask(t, requests)
	var next []Request
	for _, a := range answers {
		var page struct {
			Cursor string `json:"next_cursor"`
		}
		if a.Values.Has("limit") && json.Unmarshal(a.Body, &page) == nil && page.Cursor != "" {
			next = append(next, a.With("cursor", page.Cursor))
		} else if way := wayOn.FindStringSubmatch(a.Text()); a.Tool != "" && way != nil {
			next = append(next, a.With(way[1], way[2]))
		}
	}
	c.Cached = nil
	return append(answers, c.Ask(t, next)...)
}

var sent atomic.Int64

// Ask returns the answers in the order of the requests.
func (c Caller) Ask(t *testing.T, requests []Request) []Answer {
	t.Helper()
	answers := make([]Answer, len(requests))
	var group errgroup.Group
	group.SetLimit(4)
	for i, req := range requests {
		group.Go(func() (err error) {
			a := Answer{Request: req, Agent: fmt.Sprint("walk/", sent.Add(1))}
			client, method, path := c.With("User-Agent", a.Agent), http.MethodGet, req.Path()
			if req.Sent[0] != "" {
				client = client.With(req.Sent[0], req.Sent[1])
			}
			if c.Cached != nil && c.Cached[i].Header.Get("ETag") != "" {
				client = client.With("If-None-Match", c.Cached[i].Header.Get("ETag"))
			}
			if req.Operation != nil {
				client, method, path = client.With("Content-Type", "application/json"), http.MethodPost, "/graphql"
			} else if c.Reveals && strings.HasPrefix(path, "/api/v1/") {
				path = req.With("reveal", "true").Path()
			}
			if req.Tool != "" {
				a.Response, err = call(t.Context(), client, req)
			} else {
				a.Response, err = client.Do(t.Context(), method, path, req.Operation)
			}
			if err == nil && a.StatusCode == http.StatusNotModified {
				a.Response, a.NotModified = c.Cached[i].Response, true
			}
			answers[i] = a
			return err
		})
	}
	harness.Check(t, group.Wait())
	return answers
}
