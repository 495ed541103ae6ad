package history

import (
	"path"
	"slices"
	"strings"
)

// listing is a program that prints paths for another to act on.
type listing struct {
	program string
	args    []word
}

// mayWrite reports whether a program may change the files that it is given.
func mayWrite(program string, in *invocation) bool {
	if program == "sed" || program == "awk" {
		return in.has("-i", "--in-place")
	}
	return !readers[program] && !runners[program] && !runners[program+":"+in.first()] && (program != "git" || !gitReaders[in.first()])
}

// actOn notes what a program does to the listed paths. Only find and echo show which those are.
func (s *shell) actOn(l listing, program string) {
	op := Unknown
	if removers[program] {
		op = Delete
	}
	switch in := parse(l.args, "", false); l.program {
	case "find":
		s.add(op, true, s.chosen(l.args)...)
	case "echo":
		s.add(op, false, in.operands...)
	case "grep", "egrep", "rg", "fd", "git", "printf": // Their first word is no path.
		s.name(in.after(1)...)
	default:
		s.name(in.operands...)
	}
}

// find changes files by -delete, or by a program that it runs.
func (s *shell) find(args []word) {
	program := ":"
	for i, w := range args {
		if w.text == "-delete" {
			program = "rm"
		} else if strings.HasPrefix(w.text, "-exec") && readers[program] {
			program, _ = unwrap(args[i+1 : min(i+2, len(args))])
		}
	}
	if !readers[program] {
		s.acts = true
		s.actOn(listing{"find", args}, program)
	}
}

// chosen gives a pattern for what find's tests may choose in each of its directories.
func (s *shell) chosen(args []word) (patterns []word) {
	name := "*"
	plain := !slices.ContainsFunc(args, func(w word) bool { return slices.Contains([]string{"!", "-not", "-o", "-or", "-prune"}, w.text) })
	if i := slices.Index(args, word{text: "-name"}); plain && i >= 0 && i+1 < len(args) {
		name = args[i+1].text
	}
	for i, start := range args {
		if strings.HasPrefix(start.text, "-") || start.text == "(" || start.text == "!" {
			if i == 0 {
				patterns = []word{{text: name, pattern: isPattern(name)}}
			}
			break
		} else if !s.spend(len(start.text) + len(name)) {
			break
		}
		patterns = append(patterns, word{path.Join(start.text, name), start.pattern || isPattern(name), start.adrift})
	}
	return patterns
}
