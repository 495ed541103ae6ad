package history

import (
	"errors"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxCommandBytes is how much of a command is parsed.
	maxCommandBytes = 256 << 10
	// maxWork bounds the bytes of all that one command's words expand to, each with wordWork more.
	maxWork  = 4 << 20
	wordWork = 128
	// maxFrames bounds the stack, since the parser recurses for each bracket.
	maxFrames = 2000
	// maxDepth bounds it for the tree, in which each && or | is two levels more.
	maxDepth = 4000
)

// shell follows a command without running it, and gathers the paths that it may change.
type shell struct {
	targets []*Target
	// acts is false if the command only reads.
	acts bool
	// left is what remains of maxWork. It is negative if some of the command was not read.
	left int

	depth int
	place
	variables map[string][]word
	// piped has the statements that read a pipe, and listed what the pipeline's first may print.
	piped  map[*syntax.Stmt]bool
	listed listing
}

func newShell() *shell {
	return &shell{left: maxWork, variables: map[string][]word{}, piped: map[*syntax.Stmt]bool{}}
}

// word is an argument, without its quotes.
type word struct {
	text string
	// pattern is true if the shell expands its wildcards, and adrift if it begins with what cannot be known.
	pattern, adrift bool
}

// A mask's spaces would end a word, so gap stands for them while a command is read.
var mask = regexp.MustCompile(`\[secret: [^\]]*\]`)

const gap = "\ue000"

func readCommand(command string, powershell bool) *shell {
	s := newShell()
	read := command[:min(len(command), maxCommandBytes)]
	read = mask.ReplaceAllStringFunc(read, func(m string) string { return strings.ReplaceAll(m, " ", gap) })
	if powershell {
		s.powershell(read)
	} else {
		s.script(read)
	}
	if len(command) > maxCommandBytes {
		s.acts, s.left = true, -1
	}
	return s
}

func (s *shell) script(text string) {
	if !s.spend(len(text)) {
		return
	}
	end, failed := uint(0), false
	// The loop runs to its end, since the parser may yield again after a break.
	for stmt, err := range syntax.NewParser().StmtsSeq(shallow{strings.NewReader(text)}) {
		if failed = failed || err != nil; !failed {
			syntax.Walk(stmt, s.visit)
			end = stmt.End().Offset()
		}
	}
	if failed {
		s.skim(text[min(end, uint(len(text))):])
	}
}

// shallow fails a parser that is nested too deeply, at the next kilobyte that it reads.
type shallow struct{ io.Reader }

func (r shallow) Read(p []byte) (int, error) {
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errors.New("nested too deeply")
	}
	return r.Reader.Read(p)
}

// skim takes what looks like a path from a text that is not the language of a shell.
func (s *shell) skim(text string) {
	s.acts = true
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`;|&<>(),=", r) }) {
		s.mention(word{text: field})
	}
}

func (s *shell) spend(bytes int) bool {
	s.left -= bytes + wordWork
	s.acts = s.acts || s.left < 0
	return s.left >= 0
}

func (s *shell) visit(node syntax.Node) bool {
	if s.depth > maxDepth {
		s.acts, s.left = true, -1
	}
	if s.left < 0 {
		return false
	}
	switch node := node.(type) {
	case nil: // A node has ended.
		s.depth--
		return true
	case *syntax.Subshell:
		return s.apart(node.Stmts)
	case *syntax.CmdSubst:
		return s.apart(node.Stmts)
	case *syntax.Assign:
		if node.Name != nil && node.Value != nil && !node.Append {
			s.variables[node.Name.Value] = s.expand(node.Value)
		}
	case *syntax.WordIter:
		s.variables[node.Name.Value] = s.expand(node.Items...)
	case *syntax.BinaryCmd:
		if node.Op == syntax.Pipe {
			s.piped[node.Y] = true
		}
	case *syntax.Stmt:
		s.statement(node)
	}
	s.depth++
	return true
}

// apart follows statements whose cd ends with them.
func (s *shell) apart(stmts []*syntax.Stmt) bool {
	defer s.keepDir()()
	for _, stmt := range stmts {
		syntax.Walk(stmt, s.visit)
	}
	return false
}

func (s *shell) statement(stmt *syntax.Stmt) {
	var input strings.Builder
	for _, r := range stmt.Redirs {
		if r.Hdoc != nil {
			for _, part := range r.Hdoc.Parts {
				if lit, ok := part.(*syntax.Lit); ok {
					input.WriteString(lit.Value)
				} else {
					input.WriteString("$X")
				}
			}
		} else if slices.Contains([]string{">", ">>", ">|", "&>", "&>>"}, r.Op.String()) {
			s.add(Write, false, s.expand(r.Word)...)
		}
	}
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		s.run(s.expand(call.Args...), input.String(), s.piped[stmt])
	}
}

// expand gives each word once for every value of its braces and known variables.
func (s *shell) expand(words ...*syntax.Word) (all []word) {
	for _, w := range words {
		braced := &syntax.Word{Parts: w.Parts}
		if w.End().Offset()-w.Pos().Offset() <= maxPathBytes {
			syntax.SplitBraces(braced)
		}
		all = append(all, s.join(braced.Parts, false)...)
	}
	return all
}

func (s *shell) join(parts []syntax.WordPart, quoted bool) []word {
	words := []word{{}}
	for _, part := range parts {
		var longer []word
		values := s.values(part, quoted)
		for _, w := range words {
			for _, v := range values {
				if !s.spend(len(w.text) + len(v.text)) {
					return nil
				}
				longer = append(longer, word{w.text + v.text, w.pattern || v.pattern, w.adrift || w.text == "" && v.adrift})
			}
		}
		words = longer
	}
	return words
}

// A backslash before anything else is kept, since it is then a separator of Windows.
var escape = regexp.MustCompile("\\\\([ \"'`$&;|<>()\\[\\]{}*?#!\\\\])")

func (s *shell) values(part syntax.WordPart, quoted bool) (values []word) {
	switch part := part.(type) {
	case *syntax.Lit:
		if !strings.Contains(part.Value, `\`) {
			return []word{{text: part.Value, pattern: !quoted && isPattern(part.Value)}}
		}
		return []word{{text: escape.ReplaceAllString(part.Value, "$1")}}
	case *syntax.SglQuoted:
		return []word{{text: part.Value}}
	case *syntax.DblQuoted:
		return s.join(part.Parts, true)
	case *syntax.BraceExp:
		if part.Sequence {
			return []word{{text: "*", pattern: true}}
		}
		for _, w := range part.Elems {
			values = append(values, s.join(w.Parts, quoted)...)
		}
		return values
	case *syntax.ParamExp:
		if part.Param == nil || part.Excl || part.Length || part.Index != nil || part.Slice != nil || part.Repl != nil || part.Exp != nil {
			break
		} else if known := s.variables[part.Param.Value]; len(known) > 0 {
			return known
		} else if part.Param.Value == "PWD" {
			return []word{{text: "."}}
		}
		return []word{{text: "$" + part.Param.Value, adrift: true}}
	}
	return []word{{text: "$(…)", adrift: true}}
}

func (s *shell) add(op Operation, tree bool, words ...word) {
	for _, w := range words {
		if w.text == "" || strings.HasPrefix(w.text, "/dev/") || !s.spend(len(s.dir.text)+len(w.text)) {
			continue
		}
		w, s.acts = s.within(w), true
		t := &Target{Path: strings.ReplaceAll(w.text, gap, " "), Operation: op, tree: tree, pattern: w.pattern, adrift: w.adrift}
		known := t.Path
		if w.adrift {
			_, known, _ = strings.Cut(strings.Replace(known, `\`, "/", 1), "/")
			t.Path = strings.TrimPrefix(t.Path, somewhere+"/")
		}
		if t.place(known) {
			s.targets = append(s.targets, t)
		}
	}
}

// pathLike has a separator or an extension, so that the build of "npm run build" is no directory.
var pathLike = regexp.MustCompile(`^[^\n=]*(?:[/\\][^\n]*|\.[A-Za-z][\w-]*)$`)

// bare is a word that may be a file's whole name.
var bare = regexp.MustCompile(`^[\d._]*\pL[\pL\d_@+-]*$`)

// name notes the words that may be paths, bare ones too.
func (s *shell) name(words ...word) {
	for _, w := range words {
		if bare.MatchString(w.text) {
			s.add(Unknown, false, w)
		} else {
			s.mention(w)
		}
	}
}

// mention notes the words that look like paths. One with spaces may be a command, as for ssh.
func (s *shell) mention(words ...word) {
	for _, w := range words {
		if fields := strings.Fields(w.text); len(fields) > 1 && !isAbsolute(w.text) {
			for _, field := range fields {
				s.mention(word{text: strings.Trim(field, `"';,()`)})
			}
			continue
		}
		if name, value, ok := strings.Cut(w.text, "="); ok && !strings.Contains(name, "/") {
			w.text = value
		}
		if len(w.text) <= maxPathBytes && !strings.HasPrefix(w.text, "-") && !strings.Contains(w.text, "://") && pathLike.MatchString(w.text) {
			s.add(Unknown, false, w)
		}
	}
}
