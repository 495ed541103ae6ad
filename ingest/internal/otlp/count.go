package otlp

import (
	"bytes"
	"encoding/json"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// class is what an element of a request counts as.
type class int

const (
	uncounted class = iota
	group           // a resource or a scope
	record          // a log record, a metric or a data point
	value           // an attribute, or an element of any other list
)

// The bytes of memory that an element needs until it is stored, not counting its text.
const (
	groupCost  = 256
	recordCost = 2048
	valueCost  = 128
)

// counter counts a request's elements before any is decoded. A limit on bytes does
// not bound memory: an empty record is 2 bytes on the wire and 140 in the heap.
type counter struct {
	maxRecords int
	counts     [value + 1]int
}

func (c *counter) add(k class) error {
	c.counts[k]++
	switch n := c.counts[k]; {
	case k == record && n > c.maxRecords:
		return fmt.Errorf("%w: it holds too many records; maxRequestRecords is %d", errTooLarge, c.maxRecords)
	case k == group && n > 2*c.maxRecords:
		return fmt.Errorf("%w: it holds more than a resource and a scope for each record allowed; maxRequestRecords is %d", errTooLarge, c.maxRecords)
	case k == value && n > maxValues:
		return fmt.Errorf("%w: it holds too many attributes and list elements; the limit is %d", errTooLarge, maxValues)
	}
	return nil
}

func (c *counter) cost() int64 {
	return int64(c.counts[group])*groupCost + int64(c.counts[record])*recordCost + int64(c.counts[value])*valueCost
}

func tooDeep() error {
	return fmt.Errorf("%w: its nesting is too deep; the limit is %d levels", errMalformed, maxDepth)
}

// shape gives the fields of a protobuf message that are lists or lead to one.
type shape map[protowire.Number]field

type field struct {
	class class
	// shape is nil for a field that holds no list.
	shape shape
}

// requestShapes returns the export requests of opentelemetry-proto.
func requestShapes() (logs, metrics shape) {
	anyValue := shape{}
	attribute := field{value, shape{2: {shape: anyValue}}}
	anyValue[5] = field{shape: shape{1: {value, anyValue}}} // array_value
	anyValue[6] = field{shape: shape{1: attribute}}         // kvlist_value

	request := func(item shape) shape {
		entityRef := shape{3: {class: value}, 4: {class: value}}
		resource := shape{1: attribute, 3: {group, entityRef}}
		scoped := field{group, shape{1: {shape: shape{3: attribute}}, 2: {record, item}}}
		// Field 1000 is the deprecated form of field 2, which pdata still decodes.
		return shape{1: {group, shape{1: {shape: resource}, 2: scoped, 1000: scoped}}}
	}
	points := func(attributes protowire.Number) field {
		return field{shape: shape{1: {record, shape{attributes: attribute}}}}
	}
	logRecord := shape{5: {shape: anyValue}, 6: attribute}
	// A gauge, a sum, a histogram, an exponential histogram, a summary, and metadata.
	metric := shape{5: points(7), 7: points(7), 9: points(9), 10: points(1), 11: points(7), 12: attribute}
	return request(logRecord), request(metric)
}

func (c *counter) walkProto(data []byte, s shape, depth int) error {
	if depth > maxDepth {
		return tooDeep()
	}
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return fmt.Errorf("%w: it is not protobuf: %w", errMalformed, protowire.ParseError(size))
		}
		if f, known := s[number]; known && kind == protowire.BytesType {
			if err := c.add(f.class); err != nil {
				return err
			}
			if f.shape != nil {
				_, _, tagSize := protowire.ConsumeTag(data)
				inner, _ := protowire.ConsumeBytes(data[tagSize:])
				if err := c.walkProto(inner, f.shape, depth+1); err != nil {
					return err
				}
			}
		}
		data = data[size:]
	}
	return nil
}

// walkJSON counts the elements of every list. It goes by depth, since a key can be
// spelled in many ways: in an export request, the only lists at depths 2, 4 and 6
// are those of resources, scopes and records.
func (c *counter) walkJSON(data []byte) error {
	var lists [maxDepth + 1]class // by depth; uncounted stands for an object
	depth := 0
	expecting := false // the last token was a comma or an opening bracket
	for i := 0; i < len(data) && depth >= 0; i++ {
		b := data[i]
		if b <= ' ' {
			continue
		}
		if expecting && b != ']' {
			if err := c.add(lists[depth]); err != nil {
				return err
			}
		}
		expecting = b == ',' || b == '['
		switch b {
		case '"':
			i = endOfString(data, i)
		case '{', '[':
			depth++
			if depth > maxDepth {
				return tooDeep()
			}
			lists[depth] = classAt(b, depth)
		case '}', ']':
			depth--
		}
	}
	// pdata would accept a request that has trailing data.
	if !json.Valid(data) {
		return fmt.Errorf("%w: it is not JSON: %w", errMalformed, json.Unmarshal(data, &struct{}{}))
	}
	return nil
}

func classAt(opener byte, depth int) class {
	switch {
	case opener == '{':
		return uncounted
	case depth == 2 || depth == 4:
		return group
	case depth == 6:
		return record
	}
	return value
}

// endOfString returns the index of the quote that closes the one at start.
func endOfString(data []byte, start int) int {
	for i := start; ; {
		next := bytes.IndexByte(data[i+1:], '"')
		if next < 0 {
			return len(data)
		}
		i += 1 + next
		escapes := 0
		for data[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}
