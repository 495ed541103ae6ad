// Package kibana holds Parley's saved objects, and imports them into a Kibana.
package kibana

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

//go:embed objects.yaml
var source string

// plainPrefix matches the prefixes that are safe to put in the YAML source and in an index pattern.
var plainPrefix = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,199}$`)

// Objects returns the saved objects for an index prefix, as the NDJSON that Kibana
// imports. Their ids start with the prefix, so installations can share a space.
func Objects(prefix string) ([]byte, error) {
	if !plainPrefix.MatchString(prefix) {
		return nil, fmt.Errorf("%q is not 1 to 200 of a-z, 0-9, '_', '.' and '-' that start with a letter or digit", prefix)
	}
	var objects []map[string]any
	if err := yaml.Unmarshal([]byte(strings.ReplaceAll(source, "PREFIX", prefix)), &objects); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	for _, object := range objects {
		if err := flatten(object); err != nil {
			return nil, err
		}
		if err := json.NewEncoder(&out).Encode(object); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

// flatten encodes the attributes that Kibana keeps as JSON within a string.
func flatten(object map[string]any) error {
	for key, value := range object {
		if strings.HasSuffix(key, "JSON") || key == "sourceFilters" || key == "fieldFormatMap" {
			text, err := json.Marshal(value)
			if err != nil {
				return err
			}
			object[key] = string(text)
		} else if inner, ok := value.(map[string]any); ok {
			if err := flatten(inner); err != nil {
				return err
			}
		}
	}
	return nil
}
