package history

import "strings"

// invocation is a program's words, sorted.
type invocation struct {
	operands []word
	// options has each as -x or --name, with its value if it takes one.
	options map[string]word
	// dashes is the number of operands before --, or -1.
	dashes int
}

// parse takes the letters of the options that have a value. With inOrder, the first operand ends the options.
func parse(words []word, letters string, inOrder bool) invocation {
	in := invocation{options: map[string]word{}, dashes: -1}
	for i := 0; i < len(words); i++ {
		w := words[i]
		next := func() word {
			if i++; i < len(words) {
				return words[i]
			}
			return word{}
		}
		switch name, value, joined := strings.Cut(w.text, "="); {
		case w.text == "--" && inOrder: // A copy would make a chain of wrappers quadratic.
			in.operands = words[i+1:]
			return in
		case w.text == "--":
			in.dashes, in.operands = len(in.operands), append(in.operands, words[i+1:]...)
			return in
		case len(w.text) < 2 || w.text[0] != '-':
			if inOrder {
				in.operands = words[i:]
				return in
			}
			in.operands = append(in.operands, w)
		case w.text[1] == '-' && !joined && longValued[name]:
			in.options[name] = next()
		case w.text[1] == '-':
			in.options[name] = word{text: value}
		default:
			for at := 1; at < len(w.text); at++ {
				letter, rest := w.text[at:at+1], word{text: w.text[at+1:]}
				if strings.Contains(letters, letter) && rest.text == "" {
					rest = next()
				}
				in.options["-"+letter] = rest
				// What follows the -i of sed and perl is a suffix.
				if strings.Contains(letters, letter) || letter == "i" && strings.HasPrefix(rest.text, ".") {
					break
				}
			}
		}
	}
	return in
}

func (in *invocation) value(names ...string) (word, bool) {
	for _, name := range names {
		if w, ok := in.options[name]; ok {
			return w, true
		}
	}
	return word{}, false
}

func (in *invocation) has(names ...string) bool {
	_, ok := in.value(names...)
	return ok
}

// after is the operands but for the first n.
func (in *invocation) after(n int) []word { return in.operands[min(n, len(in.operands)):] }

func (in *invocation) first() string {
	if len(in.operands) == 0 {
		return ""
	}
	return in.operands[0].text
}
