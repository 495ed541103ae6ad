package api

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The tags of a request's fields declare its parameters:
//
//   - query or path gives the name, and says where the parameter stands;
//   - required refuses a request without it, and may hold a hint for the message;
//   - default stands in for it;
//   - min and max bound an int, and max also the length of a list.
//
// An int64 is a position, and so is positive. An empty query parameter counts as absent.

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
func Decode[Request any](query url.Values, path func(name string) string) (Request, error) {
	var request Request
	fields := reflect.ValueOf(&request).Elem()
	for _, field := range reflect.VisibleFields(fields.Type()) {
		var err error
		target := fields.FieldByIndex(field.Index).Addr().Interface()
		if name, ok := field.Tag.Lookup("query"); ok {
			err = decodeField(target, name, field.Tag, query[name])
		} else if name, ok := field.Tag.Lookup("path"); ok {
			err = decodeField(target, name, field.Tag, []string{path(name)})
		}
		if err != nil {
			return request, err
		}
	}
	return request, nil
}

func decodeField(target any, name string, tag reflect.StructTag, values []string) (err error) {
	most := intTag(tag, "max", math.MaxInt)
	given := tag.Get("default")
	if len(values) > 0 {
		given = cmp.Or(values[0], given)
	}
	if list, ok := target.(*[]string); ok {
		*list = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
		if len(*list) == 0 && given != "" {
			*list = []string{given}
		}
		if len(*list) > most {
			return fmt.Errorf("%s is given %d times; the limit is %d", name, len(*list), most)
		}
		return nil
	}
	if hint, required := tag.Lookup("required"); required && given == "" {
		return errors.New(strings.TrimSuffix(name+" is required: "+hint, ": "))
	}
	if given == "" && tag.Get("path") == "" {
		return nil
	}
	switch target := target.(type) {
	case *string:
		*target = given
	case *int64:
		*target, err = ParsePosition(name, given)
	case *int:
		*target, err = parseInt(name, given, intTag(tag, "min", 0), most)
	case **int:
		*target = new(int)
		**target, err = parseInt(name, given, intTag(tag, "min", 0), most)
	case **Time:
		*target, err = parseTime(name, given)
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

func parseTime(name, given string) (*Time, error) {
	if ms, err := strconv.ParseInt(given, 10, 64); err == nil {
		return new(Time(ms)), nil
	}
	t, err := time.Parse(time.RFC3339, given)
	if err != nil {
		return nil, fmt.Errorf("%s %s is neither Unix milliseconds nor an RFC 3339 time", name, given)
	}
	return new(Time(t.UnixMilli())), nil
}

// Bounds returns both ends, with the extremes of an int64 for those that are absent.
func (s Span) Bounds() (from, to int64) {
	from, to = math.MinInt64, math.MaxInt64
	if s.From != nil {
		from = int64(*s.From)
	}
	if s.To != nil {
		to = int64(*s.To)
	}
	return from, to
}
