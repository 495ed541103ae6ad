// Package config makes every flag a setting. A setting declared once as the flag
// --read-window is also the variable PARLEY_READ_WINDOW and the key readWindow in
// the YAML file named by --config, in that order of precedence.
package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"gopkg.in/yaml.v3"

	"parley/shared/config/yamlfile"
)

const fileFlag = "config"

// FileFlag declares --config.
func FileFlag(fs *pflag.FlagSet) {
	fs.String(fileFlag, "", "YAML `file` of settings, keyed by their names in camelCase; flags and PARLEY_* variables outrank it")
}

// Load fills the flags that the command line did not set, from the environment and
// then from the file, and marks them Changed. An empty variable is an unset one.
// Neither sets --help or --version. Wherever a secret came from, it must pass CheckSecret.
func Load(fs *pflag.FlagSet) error {
	settings := map[string]*pflag.Flag{}
	var errs []error
	fs.VisitAll(func(f *pflag.Flag) {
		if f.Name == "help" || f.Name == "version" {
			return
		}
		if f.Name != fileFlag {
			settings[key(f)] = f
		}
		if f.Changed {
			errs = append(errs, checkFilled(f, "the command line"))
		}
		if value := os.Getenv(Variable(f.Name)); value != "" {
			errs = append(errs, fill(f, value, Variable(f.Name)))
		} else if !f.Changed {
			errs = append(errs, checkSpelling(fs, Variable(f.Name)))
		}
	})
	if f := fs.Lookup(fileFlag); f != nil && f.Value.String() != "" {
		errs = append(errs, loadFile(f.Value.String(), settings))
	}
	return errors.Join(errs...)
}

// Variable returns the name of the environment variable for a flag.
func Variable(flag string) string {
	return "PARLEY_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// checkSpelling refuses a variable that is no setting and is nearly this one: PARLEY_DRYRUN
// must not let a sweep delete. Other unknown variables may be another program's, such as
// those that Kubernetes sets for a Service.
func checkSpelling(fs *pflag.FlagSet, variable string) error {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		upper := strings.ToUpper(name)
		flag := strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(name, "PARLEY_")), "_", "-")
		// A typo seldom changes the first letter, and PARLEY_TO_USER is no PARLEY_STORE.
		if value == "" || !strings.HasPrefix(upper, variable[:len("PARLEY_")+1]) || fs.Lookup(flag) != nil && name == Variable(flag) {
			continue
		}
		if _, near := yamlfile.Nearest(name, variable); near {
			return fmt.Errorf("unknown variable %s; write it as %s, if that is what you mean", name, variable)
		}
	}
	return nil
}

func key(f *pflag.Flag) string {
	words := strings.Split(f.Name, "-")
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	return strings.Join(words, "")
}

func fill(f *pflag.Flag, value, source string) error {
	if f.Changed {
		return nil
	}
	if err := f.Value.Set(value); err != nil {
		return fmt.Errorf("%s: invalid value %q for %s (--%s): %w", source, value, key(f), f.Name, err)
	}
	f.Changed = true
	return checkFilled(f, source)
}

func checkFilled(f *pflag.Flag, source string) error {
	if err := CheckSecret(secretOf(f)); err != nil {
		return fmt.Errorf("%s: the secret in %s (--%s) %w", source, key(f), f.Name, err)
	}
	return nil
}

func loadFile(path string, settings map[string]*pflag.Flag) error {
	pairs, err := readMapping(path)
	if err != nil {
		return fmt.Errorf("read --config %s: %w", path, err)
	}
	var errs []error
	seen := map[string]bool{}
	for i := 0; i < len(pairs); i += 2 {
		name := pairs[i].Value
		source := fmt.Sprintf("%s:%d", path, pairs[i].Line)
		switch f := settings[name]; {
		case f == nil:
			errs = append(errs, fmt.Errorf("%s: %s", source, unknownKey(name, pairs[i+1], settings)))
		case seen[name]:
			errs = append(errs, fmt.Errorf("%s: %s is given twice", source, name))
		default:
			errs = append(errs, fillFromNode(f, pairs[i+1], source))
		}
		seen[name] = true
	}
	return errors.Join(errs...)
}

// readMapping returns a file's nodes as key, value, key, value.
func readMapping(path string) ([]*yaml.Node, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := yamlfile.Parse(yamlfile.Lines(data))
	if err != nil {
		return nil, err
	}
	var pairs []*yaml.Node
	for _, root := range file.Roots {
		if err := file.Check(root); err != nil {
			return nil, err
		}
		if root.Kind != yaml.MappingNode {
			return nil, fmt.Errorf(`line %d: want lines of the form "key: value"`, root.Line)
		}
		pairs = append(pairs, root.Content...)
	}
	return pairs, nil
}

func fillFromNode(f *pflag.Flag, node *yaml.Node, source string) error {
	if node.ShortTag() == "!!null" {
		if f.Value.Type() == "bool" {
			return fmt.Errorf("%s: %s has no value; write true or false", source, key(f))
		}
		return nil
	}
	var value string
	if node.Decode(&value) == nil {
		return fill(f, value, source)
	}
	var list []string
	if node.Decode(&list) == nil {
		if paths, ok := f.Value.(*Paths); ok && !f.Changed {
			// Joined, they would not tell a comma in a path from one between two.
			*paths, f.Changed = list, true
		}
		return fill(f, strings.Join(list, ","), source)
	}
	return fmt.Errorf("%s: %s (--%s) takes a plain value or a list of them", source, key(f), f.Name)
}

// settingName is a few short words, such as another program's setting.
var settingName = regexp.MustCompile(`^[a-z]{1,12}([A-Z][a-z]{1,11}){0,4}$`)

func unknownKey(name string, value *yaml.Node, settings map[string]*pflag.Flag) string {
	if nearest, ok := yamlfile.Nearest(name, slices.Sorted(maps.Keys(settings))...); ok {
		return fmt.Sprintf("unknown key %q; write it as %s, if that is what you mean", name, nearest)
	}
	// A key without a value is what a comma makes of the rest of a password.
	if settingName.MatchString(name) && value.ShortTag() != "!!null" {
		return fmt.Sprintf("unknown key %q; --help lists the settings", name)
	}
	return yamlfile.UnknownKey(name) + "; --help lists the settings"
}
