package history

import (
	"regexp"
	"strings"
)

var patchHead = regexp.MustCompile(`(?m)^\*\*\* (Add|Update|Delete) File: (.+)(?:\n\*\*\* Move to: (.+))?`)

// patch notes the files of a patch in the form that apply_patch takes.
func (s *shell) patch(text string) {
	for _, head := range patchHead.FindAllStringSubmatch(text, maxWork/wordWork+1) {
		op := map[string]Operation{"Add": Write, "Update": Modify, "Delete": Delete}[head[1]]
		if head[3] != "" {
			op = Move
		}
		s.add(op, false, word{text: strings.TrimSpace(head[2])})
		s.add(Write, false, word{text: strings.TrimSpace(head[3])})
	}
}
