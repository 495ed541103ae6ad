package walk

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

const introspection = `{ __schema {
	queryType { name } mutationType { name } subscriptionType { name }
	types { name kind inputFields { name type { ...type } } fields(includeDeprecated: true) { name type { ...type } args { name type { ...type } } } }
} }
fragment type on __Type { name kind ofType { name ofType { name ofType { name } } } }`

type graphType struct {
	Name, Kind          string
	OfType              *graphType
	Fields, InputFields []graphField
}

type graphField struct {
	Name string
	Type graphType
	Args []graphField
}

// arguments gives, by name, the literal for each argument and input field that is no object.
func arguments(sender harness.Sender, c *Conversation) map[string]string {
	service := base64.StdEncoding.EncodeToString([]byte(sender.Service)) + ".1"
	return map[string]string{
		"serviceName": strconv.Quote(sender.Service), "instanceName": strconv.Quote(sender.Instance), "conversation": strconv.Quote(c.ID),
		"serviceId": strconv.Quote(service), "instanceId": strconv.Quote(service + "_" + base64.StdEncoding.EncodeToString([]byte(sender.Instance))), "layer": `"AI_AGENT"`, "group": `""`,
		"start": `"2000-01-01"`, "end": `"2200-01-01"`, "step": "DAY", "coldStage": "false",
		"title": "null", "limit": "100", "files": "null", "debug": "true",
	}
}

// planGraphQL asks each field of Query, for each conversation, for every field beneath it.
func planGraphQL(t *testing.T, client harness.Client, sender harness.Sender, conversations []*Conversation) (requests []Request) {
	t.Helper()
	var data struct {
		Schema struct {
			QueryType, MutationType, SubscriptionType *graphType
			Types                                     []graphType
		} `json:"__schema"`
	}
	client.GraphQL(t, introspection, nil, &data)
	if data.Schema.MutationType != nil || data.Schema.SubscriptionType != nil {
		t.Fatal("the schema has more than queries: teach the walk how to ask them")
	}
	w := queryWriter{t: t, types: map[string]graphType{}}
	for _, named := range data.Schema.Types {
		w.types[named.Name] = named
	}
	asked := map[string]bool{}
	for _, c := range conversations {
		// Only by its name can a file be read that no round covers.
		var names []string
		for i, f := range c.Data {
			names = append(names, strconv.Quote(cmp.Or(f.Name(), fmt.Sprintf("%s/streams/main/transcript-20260101T000000.000000000Z-%06d.sd", c.Session, i+1))))
		}
		for _, form := range []struct {
			files   string
			omitted []string
		}{{"null", nil}, {"[" + strings.Join(names, ",") + "]", nil}, {"null", []string{"instance", "conversation"}}} {
			w.literals, w.omitted = arguments(sender, c), form.omitted
			w.literals["files"] = form.files
			for _, field := range w.types[data.Schema.QueryType.Name].Fields {
				if query := "{result: " + w.field(field, 0) + "}"; !asked[query] {
					asked[query] = true
					operation, err := json.Marshal(map[string]string{"query": query})
					harness.Check(t, err)
					requests = append(requests, Request{Route: field.Name, In: c, Operation: operation, Status: http.StatusOK})
				}
			}
		}
	}
	return requests
}

type queryWriter struct {
	t        *testing.T
	types    map[string]graphType
	literals map[string]string
	// omitted names the inputs to leave out where they are optional.
	omitted []string
}

// named looks through lists and non-nulls.
func (w queryWriter) named(of graphType) graphType {
	for of.OfType != nil {
		of = *of.OfType
	}
	return w.types[of.Name]
}

func (w queryWriter) field(f graphField, depth int) string {
	text, of := f.Name, w.named(f.Type)
	if len(f.Args) > 0 {
		text += "(" + w.inputs(f.Args) + ")"
	}
	if of.Kind == "SCALAR" || of.Kind == "ENUM" {
		return text
	}
	if of.Kind != "OBJECT" || depth > 10 {
		w.t.Fatalf("%s is of an abstract or recursive type: teach the walk how to select it", f.Name)
	}
	var selections []string
	for _, inner := range of.Fields {
		selections = append(selections, w.field(inner, depth+1))
	}
	return text + " {" + strings.Join(selections, " ") + "}"
}

func (w queryWriter) inputs(fields []graphField) string {
	var inputs []string
	for _, f := range fields {
		literal := w.literals[f.Name]
		if f.Type.Kind != "NON_NULL" && slices.Contains(w.omitted, f.Name) {
			continue
		}
		if of := w.named(f.Type); of.Kind == "INPUT_OBJECT" {
			literal = "{" + w.inputs(of.InputFields) + "}"
		}
		if literal == "" {
			w.t.Fatalf("the schema takes %q: give it a value in arguments", f.Name)
		}
		inputs = append(inputs, f.Name+": "+literal)
	}
	return strings.Join(inputs, ", ")
}
