// Package withhold keeps the system prompt, the tool schemas and secrets out of served files.
// It changes only what is served: stored files and their verification stay as
// they are. It does no I/O.
package withhold

import (
	"fmt"
	"strings"

	"parley/shared/format/sessiondata"
)

// Names is the set of hidden names. It is comparable, and the zero value hides
// nothing.
type Names struct {
	systemPrompt, toolSchemas bool
}

// ParseNames reads a comma-separated list of system_prompt and tool_schemas.
func ParseNames(list string) (Names, error) {
	var n Names
	for entry := range strings.SplitSeq(list, ",") {
		switch name := strings.TrimSpace(entry); name {
		case "":
		case sessiondata.FlagSystemPrompt:
			n.systemPrompt = true
		case sessiondata.FlagToolSchemas:
			n.toolSchemas = true
		default:
			return Names{}, fmt.Errorf("cannot hide %q: the valid names are %s and %s",
				name, sessiondata.FlagSystemPrompt, sessiondata.FlagToolSchemas)
		}
	}
	return n, nil
}

// Any reports whether anything is hidden.
func (n Names) Any() bool { return n != Names{} }

// List returns the hidden names, sorted.
func (n Names) List() []string {
	var names []string
	if n.systemPrompt {
		names = append(names, sessiondata.FlagSystemPrompt)
	}
	if n.toolSchemas {
		names = append(names, sessiondata.FlagToolSchemas)
	}
	return names
}

// String returns the list in the form that ParseNames reads.
func (n Names) String() string { return strings.Join(n.List(), ",") }

func (n Names) and(o Names) Names {
	return Names{systemPrompt: n.systemPrompt && o.systemPrompt, toolSchemas: n.toolSchemas && o.toolSchemas}
}

func (n Names) or(o Names) Names {
	return Names{systemPrompt: n.systemPrompt || o.systemPrompt, toolSchemas: n.toolSchemas || o.toolSchemas}
}
