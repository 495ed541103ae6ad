package graph

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	gqlerrors "github.com/graph-gophers/graphql-go/errors"
	"github.com/graph-gophers/graphql-go/introspection"
	"github.com/graph-gophers/graphql-go/trace/tracer"
)

// With aliases, one request can select a field any number of times. These limits bound that.
const (
	maxLargeFields = 8
	maxRootFields  = 64
	// maxRepeats lets every root field select the same thing.
	maxRepeats = maxRootFields
)

// cost counts a request's fields.
type cost struct {
	mu sync.Mutex
	// roots is keyed by a field's name, and nested by its path from the root.
	roots, nested map[string]int64
}

// counting is where a field stands in the request being counted.
type counting struct {
	*cost
	parent string
}

type countingKey struct{}

// checkCost refuses a request that asks for too much, before any of it runs. It returns
// how many times the answer may hold a whole conversation.
//
// The library does not expose a parsed query. So the request is first executed on
// samples, under a tracer that counts each field. A root field with no sample gets
// a cancelled context, for which the library calls no resolver. Fragments and directives
// count as they would run.
func (g *Graph) checkCost(ctx context.Context, r Request) (large int64, err error) {
	c := &cost{roots: map[string]int64{}, nested: map[string]int64{}}
	g.counter.Exec(context.WithValue(ctx, countingKey{}, counting{cost: c}), r.Query, r.OperationName, r.Variables)
	large = c.roots["getConversationView"] + c.roots["getConversationRawFiles"]
	if large > maxLargeFields {
		return 0, fmt.Errorf("the request has %d costly root fields (getConversationView and getConversationRawFiles); the limit is %d", large, maxLargeFields)
	}
	texts := c.nested["getConversationView.yaml"] + c.nested["getConversationRawFiles.files.body"]
	if texts > maxLargeFields {
		return 0, fmt.Errorf("the request selects yaml and body %d times; the limit is %d", texts, maxLargeFields)
	}
	var all int64
	for _, n := range c.roots {
		all += n
	}
	if all > maxRootFields {
		return 0, fmt.Errorf("the request has %d root fields; the limit is %d", all, maxRootFields)
	}
	for _, path := range slices.Sorted(maps.Keys(c.nested)) {
		if n := c.nested[path]; n > maxRepeats {
			return 0, fmt.Errorf("the request selects %s %d times; the limit is %d", path, n, maxRepeats)
		}
	}
	return max(large, texts), nil
}

// samples answers the conversation queries with one of everything, and reads nothing.
type samples struct{ *resolver }

func sampleTrace() *debuggingTrace { return &debuggingTrace{Spans: []debuggingSpan{{}}} }

func (*samples) ListConversations(listArguments) *conversationList {
	return &conversationList{Conversations: []conversationRow{{}}, DebuggingTrace: sampleTrace()}
}

func (*samples) GetConversationView(viewArguments) *conversationView {
	return &conversationView{DebuggingTrace: sampleTrace()}
}

func (*samples) GetConversationRawFiles(rawFilesArguments) *conversationRawFiles {
	return &conversationRawFiles{Files: []*conversationRawFile{{Format: "SD"}}, DebuggingTrace: sampleTrace()}
}

type fieldCounter struct{}

func (fieldCounter) TraceQuery(ctx context.Context, _, _ string, _ map[string]any, _ map[string]*introspection.Type) (context.Context, tracer.QueryFinishFunc) {
	return ctx, func([]*gqlerrors.QueryError) {}
}

func (fieldCounter) TraceField(ctx context.Context, _, _, field string, _ bool, _ map[string]any) (context.Context, tracer.FieldFinishFunc) {
	c := ctx.Value(countingKey{}).(counting)
	c.mu.Lock()
	defer c.mu.Unlock()
	path := c.parent + field
	ctx = context.WithValue(ctx, countingKey{}, counting{c.cost, path + "."})
	done := func(*gqlerrors.QueryError) {}
	if c.parent != "" {
		c.nested[path]++
		return ctx, done
	}
	c.roots[field]++
	if field == "listConversations" || field == "getConversationView" || field == "getConversationRawFiles" {
		return ctx, done
	}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	return cancelled, done
}
