package graph

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	gqlerrors "github.com/graph-gophers/graphql-go/errors"
	"github.com/graph-gophers/graphql-go/introspection"
	"github.com/graph-gophers/graphql-go/trace/tracer"

	"parley/shared/audit"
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
	// repeats is the most times that one root field selects the same thing.
	repeats int64
	asked   []audit.Asked
}

// Plan is what is known of a request before any of it runs.
type Plan struct {
	// Asked holds the senders and conversations that it names.
	Asked []audit.Asked

	request  Request
	selected shape
	// refusal is set if it asks for too much.
	refusal error
}

// shape is what a request's selections mean for the size of its answer.
type shape struct {
	// largeFields is how many root fields may hold a whole conversation.
	largeFields int64
	// A row of any list takes at most rowBytes, besides repeats times its strings.
	rowBytes, repeats int64
}

// counting is where a field stands in the request being counted.
type counting struct {
	*cost
	parent string
	// inRoot counts the paths within the same root field.
	inRoot map[string]int64
}

type countingKey struct{}

// Plan looks at a request, and reads nothing.
//
// The library does not expose a parsed query. So the request is first executed on
// samples, under a tracer that counts each field. A root field with no sample gets
// a cancelled context, for which the library calls no resolver. Fragments and directives
// count as they would run.
func (g *Graph) Plan(ctx context.Context, r Request) Plan {
	c := &cost{roots: map[string]int64{}, nested: map[string]int64{}}
	sample := g.counter.Exec(context.WithValue(ctx, countingKey{}, counting{cost: c}), r.Query, r.OperationName, r.Variables)
	selected, refusal := c.check(sample.Data)
	return Plan{Asked: c.asked, request: r, selected: selected, refusal: refusal}
}

func (c *cost) check(sample json.RawMessage) (shape, error) {
	large := c.roots["getConversationView"] + c.roots["getConversationRawFiles"]
	if large > maxLargeFields {
		return shape{}, fmt.Errorf("the request has %d costly root fields (getConversationView and getConversationRawFiles); the limit is %d", large, maxLargeFields)
	}
	texts := c.nested["getConversationView.yaml"] + c.nested["getConversationRawFiles.files.body"]
	if texts > maxLargeFields {
		return shape{}, fmt.Errorf("the request selects yaml and body %d times; the limit is %d", texts, maxLargeFields)
	}
	var all int64
	for _, n := range c.roots {
		all += n
	}
	if all > maxRootFields {
		return shape{}, fmt.Errorf("the request has %d root fields; the limit is %d", all, maxRootFields)
	}
	for _, path := range slices.Sorted(maps.Keys(c.nested)) {
		if n := c.nested[path]; n > maxRepeats {
			return shape{}, fmt.Errorf("the request selects %s %d times; the limit is %d", path, n, maxRepeats)
		}
	}
	selected := shape{largeFields: large, repeats: c.repeats}
	var roots map[string]json.RawMessage
	_ = json.Unmarshal(sample, &roots) // A request that gives no data gives no rows.
	for _, root := range roots {
		selected.rowBytes = max(selected.rowBytes, int64(len(root)))
	}
	return selected, nil
}

// samples answers the queries that give lists with one of everything, and reads nothing.
type samples struct{ *resolver }

func sampleTrace() *debuggingTrace { return &debuggingTrace{Spans: []debuggingSpan{{}}} }

func noteAsked(ctx context.Context, service serviceCondition, instance *instanceCondition, conversation identifier) {
	from := sender(service, instance)
	asked := audit.Asked{Service: from.Service, Instance: from.Instance, Conversation: string(conversation)}
	c := ctx.Value(countingKey{}).(counting)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.asked) < maxRootFields && !slices.Contains(c.asked, asked) {
		c.asked = append(c.asked, asked)
	}
}

func (*samples) ListConversations(ctx context.Context, args listArguments) *conversationList {
	noteAsked(ctx, args.Condition.Service, args.Condition.Instance, value(args.Condition.Conversation))
	return &conversationList{rows: 1, DebuggingTrace: sampleTrace()}
}

func (*samples) GetConversationView(ctx context.Context, args viewArguments) *conversationView {
	noteAsked(ctx, args.Condition.Service, args.Condition.Instance, args.Condition.Conversation)
	return &conversationView{DebuggingTrace: sampleTrace()}
}

func (*samples) GetConversationRawFiles(ctx context.Context, args rawFilesArguments) *conversationRawFiles {
	noteAsked(ctx, args.Condition.Service, args.Condition.Instance, args.Condition.Conversation)
	return &conversationRawFiles{Files: []*conversationRawFile{{Format: "SD"}}, DebuggingTrace: sampleTrace()}
}

func (*samples) ListServices(layerArguments) []*service { return []*service{newService("")} }

func (*samples) GetAllServices(groupArguments) []*service { return []*service{newService("")} }

func (*samples) ListInstances(serviceIDArguments) []*serviceInstance {
	return []*serviceInstance{newInstance("", "")}
}

func (*samples) ListInstancesByName(serviceArguments) []*serviceInstance {
	return []*serviceInstance{newInstance("", "")}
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
	if c.parent == "" {
		c.inRoot = map[string]int64{}
	}
	ctx = context.WithValue(ctx, countingKey{}, counting{c.cost, path + ".", c.inRoot})
	done := func(*gqlerrors.QueryError) {}
	if c.parent != "" {
		c.nested[path]++
		c.inRoot[path]++
		c.repeats = max(c.repeats, c.inRoot[path])
		return ctx, done
	}
	c.roots[field]++
	switch field {
	case "listConversations", "getConversationView", "getConversationRawFiles", "listServices", "getAllServices", "listInstances", "listInstancesByName":
		return ctx, done
	}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	return cancelled, done
}
