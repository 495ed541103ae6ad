package history

import (
	"path"
	"strings"
)

// somewhere stands for a directory that only an earlier call knew. It is never shown.
const somewhere = "\ue001"

// place is where a command is. An empty dir is where it began.
type place struct {
	dir word
	// previous is where cd - leads, and pushed where popd does. Each is nil if it is not known.
	previous *word
	pushed   *place
}

// keepDir returns the function that goes back to the present directory.
func (s *shell) keepDir() func() {
	kept := s.place
	return func() { s.place = kept }
}

// changeDir follows cd, pushd or popd.
func (s *shell) changeDir(program string, in *invocation) {
	if !s.spend(len(s.dir.text)) {
		return
	}
	from := s.place
	s.previous = &from.dir
	switch to := in.first(); {
	case program == "popd" && from.pushed != nil:
		s.dir, s.pushed = from.pushed.dir, from.pushed.pushed
	case to == "-" && from.previous != nil:
		s.dir = *from.previous
	case to == "" && program == "cd":
		s.dir = word{text: "~"}
	case to == "" || to == "-":
		s.dir = word{text: somewhere, adrift: true}
	default:
		s.dir = s.within(in.operands[0])
	}
	if program == "pushd" {
		s.pushed = &from
	}
}

// within gives a word as it reads from the directory in which the command began.
func (s *shell) within(w word) word {
	if s.dir.text == "" || w.adrift || isAbsolute(w.text) || strings.HasPrefix(w.text, "~") {
		return w
	}
	return word{path.Join(s.dir.text, w.text), s.dir.pattern || w.pattern, s.dir.adrift}
}
