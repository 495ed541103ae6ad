package api

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"parley/query/internal/near"
	"parley/shared/when"
)

// The tags of a request's fields declare its parameters:
//
//   - query or path gives the name, and says where the parameter stands;
//   - required refuses a request without it, and may hold a hint for the message;
//   - default stands in for it;
//   - empty takes an empty value as none, where that cannot widen a read by mistake;
//   - min and max bound an int, and max also the length of a list.
//
// An int64 is a position, and so is positive.

// Encode returns the query parameters of a request, leaving out the fields that are zero.
func Encode(request any) url.Values {
	query := url.Values{}
	fields := reflect.Indirect(reflect.ValueOf(request))
	for _, field := range reflect.VisibleFields(fields.Type()) {
		name := field.Tag.Get("query")
		value := fields.FieldByIndex(field.Index)
		if name == "" || value.IsZero() {
			continue
		}
		if list, ok := value.Interface().([]string); ok {
			query[name] = slices.Clone(list)
		} else {
			query.Set(name, fmt.Sprint(reflect.Indirect(value)))
		}
	}
	return query
}

// Decode reads a request from its query and path parameters. Its error is in words for the caller.
// If path is nil, as for an MCP tool, the query holds both, and those of the path are required.
func Decode[Request any](query url.Values, path func(name string) string) (Request, error) {
	var request Request
	fields := reflect.ValueOf(&request).Elem()
	if err := refuseUnknown(query, fields.Type(), path == nil); err != nil {
		return request, err
	}
	for _, field := range reflect.VisibleFields(fields.Type()) {
		var err error
		target := fields.FieldByIndex(field.Index).Addr().Interface()
		if name, ok := field.Tag.Lookup("query"); ok {
			err = decodeField(target, name, field.Tag, query[name])
		} else if name, ok := field.Tag.Lookup("path"); ok && path == nil {
			err = decodeField(target, name, `required:""`, query[name])
		} else if ok {
			err = decodeField(target, name, field.Tag, []string{path(name)})
		}
		if err != nil {
			return request, err
		}
	}
	if r, ok := any(&request).(interface{ finish(url.Values) error }); ok {
		err := r.finish(query)
		return request, err
	}
	return request, nil
}

func refuseUnknown(query url.Values, request reflect.Type, withPath bool) error {
	var known []string
	for _, field := range reflect.VisibleFields(request) {
		if name, ok := field.Tag.Lookup("query"); ok {
			known = append(known, name)
		} else if name, ok := field.Tag.Lookup("path"); ok && withPath {
			known = append(known, name)
		}
	}
	slices.Sort(known)
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(known, name) {
			meant := near.Hint(name, known)
			if slices.Contains(known, synonyms[name]) {
				meant = fmt.Sprintf("; did you mean %q?", synonyms[name])
			}
			return fmt.Errorf("unknown parameter %.100q%s This route takes %s", name, cmp.Or(meant, "."), cmp.Or(strings.Join(known, ", "), "none"))
		}
	}
	return nil
}

// synonyms gives the parameters for words of the tool and of other APIs.
var synonyms = map[string]string{"since": "from", "start": "from", "until": "to", "end": "to", "by": "groupBy", "query": "q", "coldStage": "stage"}

// finish refuses a range that can hold nothing.
func (r *CallsRequest) finish(url.Values) error {
	if r.ToSeq != 0 && r.FromSeq > r.ToSeq {
		return fmt.Errorf("the range is reversed: fromSeq %d is after toSeq %d", r.FromSeq, r.ToSeq)
	}
	return nil
}

// finish reads the time, and refuses two names for the node, of which one would be ignored.
func (r *TalkRequest) finish(query url.Values) error {
	if r.ID != "" && r.Seq+r.Row != 0 {
		return errors.New("give id, or seq and row, but not both")
	}
	if !query.Has("at") {
		return nil
	}
	if r.ID != "" || r.Seq+r.Row != 0 {
		return errors.New("give at without id, seq or row")
	}
	period, err := when.Parse(query.Get("at"), time.Now().UTC())
	if err != nil {
		return fmt.Errorf("at %.100s: %w", query.Get("at"), err)
	}
	r.At = new(Time(period.First.UnixMilli()))
	return nil
}

func decodeField(target any, name string, tag reflect.StructTag, values []string) (err error) {
	most := intTag(tag, "max", math.MaxInt)
	given := tag.Get("default")
	if len(values) > 0 {
		given = cmp.Or(values[0], given)
	}
	if hint, required := tag.Lookup("required"); required && given == "" {
		return errors.New(strings.TrimSuffix(name+" is required: "+hint, ": "))
	}
	// A script's unset variable must not select everything.
	if _, mayBeEmpty := tag.Lookup("empty"); !mayBeEmpty && tag.Get("path") == "" && slices.Contains(values, "") {
		return fmt.Errorf("%s is empty: give it a value, or leave it out", name)
	}
	if list, ok := target.(*[]string); ok {
		*list = slices.Clone(values)
		if len(*list) == 0 && given != "" {
			*list = []string{given}
		}
		if len(*list) > most {
			return fmt.Errorf("%s is given %d times; the limit is %d", name, len(*list), most)
		}
		return nil
	}
	if slices.ContainsFunc(values, func(value string) bool { return value != values[0] }) {
		return fmt.Errorf("%s is given %d times, and takes one value", name, len(values))
	}
	if given == "" && tag.Get("path") == "" {
		return nil
	}
	switch target := target.(type) {
	case *string:
		*target = given
	case *bool:
		if *target, err = strconv.ParseBool(strings.ToLower(strings.TrimSpace(given))); err != nil {
			err = fmt.Errorf("%s %.100q is neither true nor false", name, given)
		}
	case *int64:
		*target, err = ParsePosition(name, given)
	case *int:
		*target, err = parseInt(name, given, intTag(tag, "min", 0), most)
	case **int:
		*target = new(int)
		**target, err = parseInt(name, given, intTag(tag, "min", 0), most)
	case **Time:
		// A finish method reads it, once the zone is known.
	default:
		panic(fmt.Sprintf("the parameter %s has the unknown type %T", name, target))
	}
	return err
}

func intTag(tag reflect.StructTag, key string, absent int) int {
	n, err := strconv.Atoi(tag.Get(key))
	if err != nil {
		return absent
	}
	return n
}

// ParsePosition reads a seq or a row.
func ParsePosition(name, given string) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(given), 10, 64)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%s %s is not a positive whole number", name, given)
	}
	return n, nil
}

func parseInt(name, given string, least, most int) (int, error) {
	n, err := strconv.Atoi(given)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%s %s is not a whole number from %d to %d", name, given, least, most)
	}
	return n, nil
}
