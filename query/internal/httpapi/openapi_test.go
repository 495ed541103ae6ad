package httpapi

import (
	"maps"
	"net/http"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"gopkg.in/yaml.v3"

	"parley/query/api"
)

// description holds the parts of the OpenAPI file that package api declares too.
type description struct {
	Paths map[string]struct {
		Get struct {
			Parameters []parameter
			Responses  map[string]answer
		}
	}
	Components struct {
		Parameters map[string]parameter
		Responses  map[string]answer
		Schemas    map[string]schema
	}
}

type parameter struct {
	Ref      string `yaml:"$ref"`
	Name, In string
	Required bool
	Schema   schema
}

type answer struct {
	Content map[string]struct{ Schema schema }
}

type schema struct {
	Ref        string `yaml:"$ref"`
	Type       string
	Nullable   bool
	Required   []string
	Properties map[string]schema
	Items      *schema

	Minimum, Maximum, Default string
	MaxItems                  string `yaml:"maxItems"`
}

func readDescription(t *testing.T) *description {
	d := new(description)
	if err := yaml.Unmarshal(openAPI, d); err != nil {
		t.Fatal(err)
	}
	return d
}

func openAPIPath(echoPath string) string {
	return regexp.MustCompile(`:(\w+)`).ReplaceAllString(echoPath, "{$1}")
}

func TestEveryRouteUnderTheAPIIsDescribed(t *testing.T) {
	var served []string
	for _, route := range new(Server).Handler(prometheus.NewRegistry()).(*echo.Echo).Routes() {
		if strings.HasPrefix(route.Path, "/api/") && route.Method == http.MethodGet {
			served = append(served, openAPIPath(route.Path))
		}
	}
	slices.Sort(served)
	if diff := cmp.Diff(slices.Sorted(maps.Keys(readDescription(t).Paths)), served); diff != "" {
		t.Errorf("described and served:\n%s", diff)
	}
}

func TestTheDescriptionFollowsTheTypes(t *testing.T) {
	d := readDescription(t)
	compare := func(what string, declared, described any) {
		t.Helper()
		if diff := cmp.Diff(declared, described); diff != "" {
			t.Errorf("%s (- in package api, + in openapi.yaml):\n%s", what, diff)
		}
	}
	for _, route := range new(Server).apiRoutes() {
		operation := d.Paths["/api/v1"+openAPIPath(route.path)].Get
		compare("the parameters of "+route.path, declaredParameters(route.request), d.parameters(operation.Parameters))
		if route.answer != nil {
			compare("the answer of "+route.path, declaredShape(route.answer), d.shape(operation.Responses["200"].Content["application/json"].Schema))
		}
	}
	compare("a problem", declaredShape(reflect.TypeFor[api.Problem]()), d.shape(d.Components.Responses["Problem"].Content["application/problem+json"].Schema))
}

// rule is what both sides say of a parameter.
type rule struct {
	In                string
	Required          bool
	Min, Max, Default string
}

func declaredParameters(request reflect.Type) map[string]rule {
	rules := map[string]rule{"reveal": {In: "query"}}
	for _, field := range reflect.VisibleFields(request) {
		tag := field.Tag
		_, required := tag.Lookup("required")
		r := rule{Required: required || tag.Get("path") != "", Min: tag.Get("min"), Max: tag.Get("max"), Default: tag.Get("default")}
		if field.Type.Kind() == reflect.Int64 {
			r.Min = "1"
		}
		for _, r.In = range []string{"query", "path"} {
			if name := tag.Get(r.In); name != "" {
				rules[name] = r
			}
		}
	}
	return rules
}

func (d *description) parameters(list []parameter) map[string]rule {
	rules := map[string]rule{}
	for _, p := range list {
		if p.Ref != "" {
			p = d.Components.Parameters[path.Base(p.Ref)]
		}
		rules[p.Name] = rule{p.In, p.Required, p.Schema.Minimum, p.Schema.Maximum + p.Schema.MaxItems, p.Schema.Default}
	}
	return rules
}

// shape is what both sides say of a value in an answer.
type shape struct {
	Type               string
	Nullable, Optional bool
	Items              *shape
	Properties         map[string]shape
}

func declaredShape(t reflect.Type) shape {
	switch t.Kind() {
	case reflect.Pointer:
		s := declaredShape(t.Elem())
		s.Nullable = true
		return s
	case reflect.Slice:
		return shape{Type: "array", Items: new(declaredShape(t.Elem()))}
	case reflect.Map:
		return shape{Type: "object", Properties: map[string]shape{}}
	case reflect.Struct:
		s := shape{Type: "object", Properties: map[string]shape{}}
		for _, field := range reflect.VisibleFields(t) {
			if field.Anonymous {
				continue
			}
			name, optional := strings.CutSuffix(field.Tag.Get("json"), ",omitempty")
			// The pointer of an optional field stands for its absence, not for null.
			if optional && field.Type.Kind() == reflect.Pointer {
				field.Type = field.Type.Elem()
			}
			property := declaredShape(field.Type)
			property.Optional = optional
			s.Properties[name] = property
		}
		return s
	}
	return shape{Type: map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer", reflect.Float64: "number",
	}[t.Kind()]}
}

func (d *description) shape(from schema) shape {
	if from.Ref != "" {
		return d.shape(d.Components.Schemas[path.Base(from.Ref)])
	}
	s := shape{Type: from.Type, Nullable: from.Nullable}
	if from.Items != nil {
		s.Items = new(d.shape(*from.Items))
	}
	if from.Type == "object" {
		s.Properties = map[string]shape{}
	}
	for name, inner := range from.Properties {
		property := d.shape(inner)
		property.Optional = !slices.Contains(from.Required, name)
		s.Properties[name] = property
	}
	return s
}
