// Package graph answers SkyWalking's GraphQL queries.
package graph

import (
	"bytes"
	"context"
	_ "embed" // for the schema
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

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
	// AnswerBytes is the memory for answers that hold a document or file bodies.
	AnswerBytes int64
}

// Graph executes requests.
type Graph struct {
	schema  *graphql.Schema
	counter *graphql.Schema
	answers *access.MemoryLimiter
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
		schema:  parse(root),
		counter: parse(&samples{root}, graphql.Tracer(fieldCounter{})),
		answers: access.NewMemoryLimiter(settings.AnswerBytes),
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

// Answer is the outcome of a request. Data is JSON, or empty if nothing ran.
type Answer struct {
	Data   json.RawMessage
	Errors []*gqlerrors.QueryError
}

// Failure is the answer to a request that could not run.
func Failure(err error) Answer {
	return Answer{Errors: []*gqlerrors.QueryError{{Message: err.Error()}}}
}

// Execute runs a request and gives its answer to send. The memory of a large
// answer is held until send returns.
func (g *Graph) Execute(ctx context.Context, reader *access.Reader, r Request, send func(Answer) error) error {
	large, err := g.checkCost(ctx, r)
	if err != nil {
		return send(Failure(err))
	}
	call := &call{reader: reader, answers: g.answers, largeFields: large}
	defer call.finish()
	response := g.schema.Exec(context.WithValue(ctx, callKey{}, call), r.Query, r.OperationName, r.Variables)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return send(Answer{Data: response.Data, Errors: response.Errors})
}

// call is what the resolvers of one request share.
type call struct {
	reader      *access.Reader
	answers     *access.MemoryLimiter
	largeFields int64

	reserved sync.Once
	release  func()
	refusal  error
}

type callKey struct{}

func callOf(ctx context.Context) *call {
	return ctx.Value(callKey{}).(*call)
}

// answerCopies is how often a large string is held on its way out: as built, as
// JSON, and in each enclosing object.
const answerCopies = 4

// reserve waits for the memory of a large string. A request waits once, for all
// of its large fields. If it waited again while holding memory, it could deadlock.
func (c *call) reserve(ctx context.Context, bytes int64) error {
	c.reserved.Do(func() { c.release, c.refusal = c.answers.Reserve(ctx, bytes*answerCopies*c.largeFields) })
	return c.refusal
}

func (c *call) finish() {
	if c.release != nil {
		c.release()
	}
}

type resolver struct {
	documents *document.Service
	settings  Settings
	log       zerolog.Logger
}

// failed logs an error that is about to become a GraphQL error, unless the caller has left.
func (r *resolver) failed(ctx context.Context, err error) error {
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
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
