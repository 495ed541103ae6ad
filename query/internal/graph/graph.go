// Package graph answers SkyWalking's GraphQL queries.
package graph

import (
	"bufio"
	"bytes"
	"context"
	_ "embed" // for the schema
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"time"
	"unicode/utf8"

	"github.com/graph-gophers/graphql-go"
	gqlerrors "github.com/graph-gophers/graphql-go/errors"
	"github.com/rs/zerolog"

	"parley/query/internal/access"
	"parley/query/internal/document"
	"parley/shared/panics"
)

//go:embed schema.graphql
var schemaText string

// MaxRequestBytes bounds a request. It holds the names of some 30,000 files.
const MaxRequestBytes = 4 << 20

// The usual introspection query has about 200 selections and a depth of 13.
const (
	maxQueryBytes = 64 << 10
	maxDepth      = 20
	maxSelections = 2000
)

// Settings are what the queries report or depend on.
type Settings struct {
	// Zone is the one that a Duration is read in.
	Zone *time.Location
	// ColdAfter and DeleteAfter are only reported. Zero is unset.
	ColdAfter, DeleteAfter time.Duration
	// ListMaxLimit is the most rows that one list holds.
	ListMaxLimit int
	// AnswerBytes is the memory that large answers share.
	AnswerBytes int64
}

// Graph executes requests.
type Graph struct {
	schema  *graphql.Schema
	counter *graphql.Schema
	answers *access.MemoryLimiter
	// answerLimit is the most memory that one answer may take.
	answerLimit int64
	codec       codec
}

// New returns the schema bound to its resolvers.
func New(documents *document.Service, settings Settings, log zerolog.Logger) *Graph {
	root := &resolver{documents: documents, settings: settings, log: log}
	parse := func(root any, more ...graphql.SchemaOpt) *graphql.Schema {
		return graphql.MustParseSchema(schemaText, root, append(more,
			graphql.UseFieldResolvers(),
			graphql.MaxQueryLength(maxQueryBytes),
			graphql.MaxDepth(maxDepth),
			graphql.MaxSelections(maxSelections),
			graphql.PanicHandler(panicHandler{log}),
			graphql.Logger(panicHandler{log}),
		)...)
	}
	return &Graph{
		schema:      parse(root),
		counter:     parse(&samples{root}, graphql.Tracer(fieldCounter{})),
		answers:     access.NewMemoryLimiter(settings.AnswerBytes),
		answerLimit: max(settings.AnswerBytes, minBudget),
		codec:       newCodec(),
	}
}

// Request is the body of a POST.
type Request struct {
	Query         string         `json:"query"`
	OperationName string         `json:"operationName"`
	Variables     map[string]any `json:"variables"`
}

// ParseRequest keeps whole numbers exact, which a float64 would not.
func ParseRequest(body []byte) (Request, error) {
	var r Request
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&r); err != nil {
		return r, fmt.Errorf("the request is not a JSON object with query, variables and operationName: %w", err)
	}
	resolveNumbers(r.Variables)
	return r, nil
}

func resolveNumbers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key := range v {
			v[key] = resolveNumbers(v[key])
		}
	case []any:
		for i := range v {
			v[i] = resolveNumbers(v[i])
		}
	case json.Number:
		if whole, err := v.Int64(); err == nil {
			return whole
		}
		fraction, _ := v.Float64() // Out of range gives an infinity, which no input takes.
		return fraction
	}
	return value
}

// Answer is the outcome of a request.
type Answer struct {
	Errors []*gqlerrors.QueryError
	// data is JSON with placeholders, or empty if nothing ran.
	data         []byte
	placeholders *placeholders
}

// Failure is the answer to a request that could not run.
func Failure(err error) Answer {
	return Answer{Errors: []*gqlerrors.QueryError{{Message: err.Error()}}}
}

// Write streams the answer as JSON.
func (a Answer) Write(to io.Writer) error {
	// It keeps its first error for Flush.
	w := bufio.NewWriterSize(to, 64<<10)
	_ = w.WriteByte('{')
	if len(a.Errors) > 0 {
		list, err := json.Marshal(a.Errors)
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(w, `"errors":%s,`, list)
	}
	_, _ = w.WriteString(`"data":`)
	if len(a.data) == 0 {
		_, _ = w.WriteString("null")
	} else if err := a.placeholders.fill(w, a.data); err != nil {
		return err
	}
	_ = w.WriteByte('}')
	return w.Flush()
}

// Failed reports whether the answer has nothing but errors.
func (a Answer) Failed() bool {
	return len(a.data) == 0 || string(a.data) == "null"
}

// Execute runs a request and gives its answer to send. The memory of a large
// answer is held until send returns.
func (g *Graph) Execute(ctx context.Context, reader *access.Reader, plan Plan, send func(Answer) error) error {
	if plan.refusal != nil {
		return send(Failure(plan.refusal))
	}
	r := plan.request
	run := func(alone bool) error {
		b := &budget{shared: g.answers, limit: g.answerLimit}
		defer b.close()
		if alone && b.reserve(ctx, b.limit) != nil {
			return context.Cause(ctx)
		}
		c := &call{reader: reader, selected: plan.selected, budget: b, codec: g.codec, placeholders: newPlaceholders()}
		response := g.schema.Exec(context.WithValue(ctx, callKey{}, c), r.Query, r.OperationName, r.Variables)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case b.outgrown.Load():
			return errOutgrown
		}
		return send(Answer{Errors: response.Errors, data: response.Data, placeholders: c.placeholders})
	}
	if err := run(false); !errors.Is(err, errOutgrown) {
		return err
	}
	return run(true)
}

// call is what the resolvers of one request share.
type call struct {
	reader       *access.Reader
	selected     shape
	budget       *budget
	codec        codec
	placeholders *placeholders
}

type callKey struct{}

func callOf(ctx context.Context) *call {
	return ctx.Value(callKey{}).(*call)
}

// newField waits for the memory of every large field, as if each took as much as this one.
func (c *call) newField(ctx context.Context, likelyBytes int64) (*field, error) {
	return &field{call: c}, c.budget.reserve(ctx, (likelyBytes+blockBytes)*c.selected.largeFields)
}

// structBytes is about what a row takes besides its strings and its JSON.
const structBytes = 512

// holdRow counts one element of a list, which has these strings, before the library renders it.
func (c *call) holdRow(strings ...string) error {
	// The library holds the JSON of each row, of the list, and of the answer.
	const copies = 3
	var size int64
	for _, s := range strings {
		size += escapedSize(s)
	}
	return c.budget.spendOnRows(structBytes + copies*(c.selected.rowBytes+size*c.selected.repeats))
}

// escapedSize is about the size of a string in JSON.
func escapedSize(s string) int64 {
	size := len(s)
	for _, r := range s {
		if r < ' ' || r == '<' || r == '>' || r == '&' || r == utf8.RuneError {
			size += len(`u0000`)
		}
	}
	return int64(size)
}

type resolver struct {
	documents *document.Service
	settings  Settings
	log       zerolog.Logger
}

// failed logs an error that is about to become a GraphQL error, unless the caller has left.
func (r *resolver) failed(ctx context.Context, err error) error {
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) && !errors.Is(err, errOutgrown) {
		access.LogFailure(r.log, err).Msg("a GraphQL query failed")
	}
	return err
}

// panicHandler keeps a panic's value and stack in the log, and out of the answer.
type panicHandler struct {
	log zerolog.Logger
}

func (p panicHandler) LogPanic(_ context.Context, value any) {
	access.LogFailure(p.log, &panics.Error{Value: value, Stack: debug.Stack()}).Msg("a GraphQL resolver panicked")
}

func (panicHandler) MakePanicError(context.Context, any) *gqlerrors.QueryError {
	return gqlerrors.Errorf("internal error; the query service's log has the cause")
}
