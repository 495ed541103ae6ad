package history

import (
	"regexp"
	"strings"
)

var (
	// psToken is a string, a comment, a redirection, the end of a command, or a word.
	psToken = regexp.MustCompile("'[^']*'|\"[^\"]*\"|#.*|`\r?\n|[\\d*]?>>?(?:&\\d)?|\\|\\||[;|&\n{}()]|[^\\s;|&{}(),>'\"`]+")
	// psReader is a cmdlet that changes no file, by its verb or its alias.
	psReader = regexp.MustCompile(`^(?:(?:get|test|select|where|foreach|sort|measure|format|compare|resolve|write|convertto|convertfrom)-.*|out-(?:null|string|host)|gc|gci|gi|sls|select|where|[%?])$`)
	// psValued are the parameters whose value is no path that changes.
	psValued = wordSet("-erroraction -ea -filter -include -exclude -encoding -value -itemtype -pattern -depth")
	// cmdlets gives the program that does the same.
	cmdlets = map[string]string{
		"remove-item": "rm", "rm": "rm", "ri": "rm", "del": "rm", "erase": "rm", "rd": "rm", "rmdir": "rm",
		"move-item": "mv", "mv": "mv", "move": "mv", "copy-item": "cp", "cp": "cp", "copy": "cp",
		"set-content": "tee", "add-content": "tee", "out-file": "tee",
		"set-location": "cd", "push-location": "pushd", "pop-location": "popd",
	}
)

// powershell takes a text as a row of simple commands, whatever blocks they stand in.
func (s *shell) powershell(text string) {
	var words []word
	piped, redirected := false, false
	for _, token := range psToken.FindAllString(text+"\n", -1) {
		w := word{text: strings.Trim(token, `'"`)}
		w.pattern, w.adrift = strings.ContainsAny(w.text, "*?"), strings.HasPrefix(w.text, "$")
		switch {
		case !s.spend(len(token)):
			return
		case token[0] == '#' || token[0] == '`':
		case strings.ContainsAny(token[:1], ";|&\n{}()"):
			if len(words) > 0 {
				s.cmdlet(words, piped)
				words, piped = nil, token == "|"
			}
		case strings.HasPrefix(strings.TrimLeft(token, "123456*"), ">"):
			redirected = strings.HasSuffix(token, ">")
		case redirected:
			if redirected = false; !strings.EqualFold(token, "$null") {
				s.add(Write, false, w)
			}
		default:
			words = append(words, w)
		}
	}
}

// cmdlet runs one command as the program that it stands for.
func (s *shell) cmdlet(words []word, piped bool) {
	if len(words) > 2 && words[1].text == "=" {
		words = words[2:]
	}
	name := strings.ToLower(words[0].text)
	program, known := cmdlets[name]
	if psReader.MatchString(name) || words[0].adrift {
		program = ":"
	} else if !known {
		s.run(words, "", piped)
		return
	}
	var operands, last []word
	for i := 1; i < len(words); i++ {
		switch option := strings.ToLower(words[i].text); {
		case option == "-whatif":
			return
		case psValued[option]:
			i++
		case option == "-destination" && i+1 < len(words):
			i++
			last = append(last, words[i])
		case option == "-r" || strings.HasPrefix(option, "-rec"):
			last = append(last, word{text: "-r"})
		case option == "-" || !strings.HasPrefix(option, "-"):
			operands = append(operands, words[i])
		}
	}
	head := []word{{text: program}}
	if program == "tee" { // Its second operand is the text.
		operands = operands[:min(1, len(operands))]
	} else if piped && len(operands) == 0 {
		head = []word{{text: "xargs"}, {text: program}}
	}
	s.run(append(append(head, operands...), last...), "", piped)
}
