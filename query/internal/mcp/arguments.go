package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"reflect"
	"strconv"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/shared/store"
)

type object = map[string]any

// schema describes the parameters that api.Decode reads into the tool's request.
func (t tool) schema() object {
	properties, required := object{}, []string{}
	for _, field := range reflect.VisibleFields(t.request) {
		name := cmp.Or(field.Tag.Get("query"), field.Tag.Get("path"))
		if name == "" {
			continue
		}
		property := object{"type": "string", "description": cmp.Or(t.meanings[name], meanings[name])}
		switch field.Type {
		case reflect.TypeFor[[]string]():
			property["type"], property["items"] = "array", object{"type": "string"}
		case reflect.TypeFor[bool]():
			property["type"] = "boolean"
		case reflect.TypeFor[int](), reflect.TypeFor[*int](), reflect.TypeFor[int64]():
			property["type"] = "integer"
			for tag, key := range map[string]string{"min": "minimum", "max": "maximum"} {
				if n, err := strconv.Atoi(field.Tag.Get(tag)); err == nil && n != math.MaxInt32 {
					property[key] = n
				}
			}
		}
		properties[name] = property
		// A link can stand for all that such a tool requires.
		if _, needed := field.Tag.Lookup("required"); needed && !t.takesLink {
			required = append(required, name)
		}
	}
	return object{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}

// params spells a call's arguments as its route's parameters. It returns those that it has read also with an error.
func (t tool) params(arguments json.RawMessage) (url.Values, error) {
	var given object
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	if len(arguments) > 0 && decoder.Decode(&given) != nil {
		return nil, errors.New("the arguments are not an object")
	}
	params := url.Values{}
	var err error
	for name, value := range given {
		list, ok := value.([]any)
		if !ok {
			list = []any{value}
		} else if len(list) == 0 {
			list = []any{""} // Decode refuses it, where it would select everything.
		}
		for _, item := range list {
			switch item := item.(type) {
			case nil:
			case string, bool:
				params.Add(name, fmt.Sprint(item))
			case json.Number:
				params.Add(name, wholeIfItIs(item))
			default:
				err = fmt.Errorf("%.100q takes a plain value, not an object or a list of lists", name)
			}
		}
	}
	if _, ok := given["reveal"]; ok {
		err = errors.New("there is no parameter reveal: secrets are never revealed over MCP")
	}
	if t.takesLink && params.Has("link") {
		err = cmp.Or(followLink(params), err)
	}
	return params, err
}

// wholeIfItIs drops the ".0" that some clients give every number.
func wholeIfItIs(n json.Number) string {
	if f, err := n.Float64(); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return strconv.FormatInt(int64(f), 10)
	}
	return n.String()
}

// followLink adds what a link names to the parameters. Those that were given outrank it, so
// a link and an id name another step of the link's conversation. The link is never fetched.
func followLink(params url.Values) error {
	link, _, err := api.ParseLink(params.Get("link"))
	if err != nil {
		return err
	}
	req, ok := link.Steps()
	if params.Has("id") || params.Has("talk") || params.Has("seq") || params.Has("row") {
		req = api.StepsRequest{Selector: link.Selector, Session: link.Session}
	} else if !ok {
		return errors.New("the link names a time, and no step: search with conversation, from and to finds the steps of that time")
	}
	named := api.Encode(req)
	named.Set("conversation", link.Conversation)
	for name, values := range named {
		if !params.Has(name) {
			params[name] = values
		}
	}
	return nil
}

// findService adds the one service in which the caller can read the conversation.
func findService(ctx context.Context, r *access.Reader, params url.Values) error {
	id := params.Get("conversation")
	if id == "" {
		return access.Invalid("give a link or a conversation")
	}
	for h, err := range r.Heads(ctx, store.HeadQuery{Instance: params.Get("instance"), Conversations: []string{id}}) {
		if err != nil {
			return err
		}
		if params.Has("service") && params.Get("service") != h.Service {
			return access.Invalid("several services hold conversation %s, so give service too: list_conversations names them", id)
		}
		params.Set("service", h.Service)
	}
	if !params.Has("service") {
		return access.NotFound("no conversation %s is stored", id)
	}
	return nil
}
