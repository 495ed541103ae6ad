package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v3"
)

// Outline is a document as one line for each value, "path = value", in document
// order. Two outlines are equal when keys, key order and values are; white
// space, escapes and the choice of JSON or YAML leave no trace.
type Outline []string

// Equal fails the test, with a diff, unless the values are equal.
func Equal[V any](t T, what string, got, want V) {
	t.Helper()
	if !cmp.Equal(want, got) {
		t.Errorf("%s differs (-want +got):\n%.4000s", what, cmp.Diff(want, got))
	}
}

// JSONOutline reads one JSON value.
func JSONOutline(t T, text []byte) Outline {
	t.Helper()
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	var o Outline
	Check(t, o.addJSON(dec, ""))
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		t.Fatalf("text follows the JSON value at byte %d", dec.InputOffset())
	}
	return o
}

func (o *Outline) addJSON(dec *json.Decoder, path string) error {
	token, err := dec.Token()
	if err != nil {
		return fmt.Errorf("read JSON at %s: %w", path, err)
	}
	open, nested := token.(json.Delim)
	if !nested {
		o.addScalar(path, token)
		return nil
	}
	*o = append(*o, path+" = "+open.String())
	for i := 0; dec.More(); i++ {
		var key any = i
		if open == '{' {
			key, err = dec.Token()
			if err != nil {
				return fmt.Errorf("read JSON at %s: %w", path, err)
			}
		}
		if err := o.addJSON(dec, fmt.Sprintf("%s/%v", path, key)); err != nil {
			return err
		}
	}
	_, err = dec.Token()
	return err
}

// YAMLOutline reads one YAML document.
func YAMLOutline(t T, text []byte) Outline {
	t.Helper()
	var doc yaml.Node
	Check(t, yaml.Unmarshal(text, &doc))
	if len(doc.Content) == 0 {
		t.Fatalf("the YAML is empty")
	}
	var o Outline
	o.addYAML(doc.Content[0], "")
	return o
}

func (o *Outline) addYAML(n *yaml.Node, path string) {
	switch n.ShortTag() {
	case "!!map":
		*o = append(*o, path+" = {")
		for i := 0; i < len(n.Content); i += 2 {
			o.addYAML(n.Content[i+1], path+"/"+n.Content[i].Value)
		}
	case "!!seq":
		*o = append(*o, path+" = [")
		for i, item := range n.Content {
			o.addYAML(item, path+"/"+strconv.Itoa(i))
		}
	case "!!str":
		o.addScalar(path, n.Value)
	case "!!null":
		o.addScalar(path, nil)
	default:
		o.addScalar(path, json.Number(n.Value))
	}
}

func (o *Outline) addScalar(path string, value any) {
	if s, ok := value.(string); ok {
		value = strconv.Quote(s)
	}
	*o = append(*o, fmt.Sprintf("%s = %v", path, value))
}
