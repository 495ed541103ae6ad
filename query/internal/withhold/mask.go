package withhold

import (
	"slices"
	"unicode/utf8"

	"parley/shared/format/sessiondata"
	"parley/shared/format/strictjson"
)

const (
	// marker stands in for a system prompt, spelled as JSON.
	marker = `"[withheld: system_prompt]"`

	// maxBodyValues bounds the memory of one request's tree. A JSON value costs at
	// least one token, so this is twice what a million-token context can hold.
	maxBodyValues = 2_000_000
)

// masker replaces system prompts and tool schemas in one body, whichever
// provider or framework spelled it.
type masker struct {
	Names
	inResponse bool
	// texts is nil if no hidden text is sought.
	texts *hiddenTexts
	// masked reports whether any rule applied, and body is then the result.
	masked bool
	body   []byte
	// keyed reports whether a secret was masked.
	keyed bool

	replaced []strictjson.Value // every string that was taken out
	secrets  map[string]bool    // the same, decoded on demand
	scratch  []byte
}

// maskRequest applies the rules to a request. It fails if that is not a JSON object,
// or if the texts to seek in it are not all known.
func (f *Filter) maskRequest(request []byte) (*masker, bool) {
	root, ok := f.bodyParser.Parse(request)
	if !ok || root.Kind() != strictjson.Object || !utf8.Valid(request) || f.texts != nil && f.texts.unknown {
		return nil, false
	}
	m := &masker{Names: f.names, texts: f.texts}
	m.visit(&root)
	if m.masked {
		m.body = root.Append(make([]byte, 0, len(request)), unpaired)
	}
	return m, true
}

// holdsSecret consumes a value, and reports whether it has a string that masking took out.
func (m *masker) holdsSecret(s *strictjson.Scanner) (found bool) {
	switch {
	case s.Object():
		for s.Member() {
			key := string(s.Key())
			found = m.holdsSecret(s) && key != "type" && key != "role" || found
		}
	case s.List():
		for s.Element() {
			found = m.holdsSecret(s) || found
		}
	default:
		found = m.isSecret(s.Value())
	}
	return found
}

func (m *masker) isSecret(v strictjson.Value) bool {
	if v.Kind() != strictjson.String {
		return false
	}
	if m.secrets == nil {
		m.secrets = make(map[string]bool, len(m.replaced))
		for _, s := range m.replaced {
			m.secrets[s.Text()] = true
		}
	}
	return m.secrets[v.Text()]
}

func (m *masker) visit(n *strictjson.Node) {
	m.maskRepeats(n)
	m.maskSystemMessages(n)
	if m.toolSchemas && n.Get("type").Raw().Is(typeToolAddition) && n.Get("tool").Kind() == strictjson.Object {
		m.stubTool(n.Get("tool"), true)
	}
	for i := range n.Items {
		if n.Kind() == strictjson.Object {
			m.member(&n.Items[i])
		} else {
			m.visit(&n.Items[i])
		}
	}
}

func (m *masker) member(n *strictjson.Node) {
	switch key := m.classify(n.Key); {
	case m.inResponse && isModelsOwn(n):
	case key == promptKey && m.systemPrompt && isFilled(n):
		m.masked = true
		m.maskStrings(n)
	case key == toolKey && m.toolSchemas && slices.ContainsFunc(n.Items, isObject):
		m.toolSet(n)
	default:
		m.visit(n)
	}
}

// maskSystemMessages finds a system message by its shape: an object with a
// role, a serialised LangChain message, or (role, content) pairs in a list.
func (m *masker) maskSystemMessages(n *strictjson.Node) {
	if !m.systemPrompt {
		return
	}
	switch n.Kind() {
	case strictjson.Object:
		if content := n.Get("content"); isFilled(content) && (m.isSystemRole(n.Get("role")) || m.isSystemRole(n.Get("type"))) {
			m.replace(content, markerNode())
		} else if content := n.Get("kwargs").Get("content"); isFilled(content) && isSystemMessageID(n.Get("id")) {
			m.replace(content, markerNode())
		}
	case strictjson.List:
		if slices.ContainsFunc(n.Items, func(e strictjson.Node) bool { return !isObject(e) && !isPair(e) }) {
			return
		}
		for _, e := range n.Items {
			if isPair(e) && m.isSystemRole(&e.Items[0]) && isFilled(&e.Items[1]) {
				m.replace(&e.Items[1], markerNode())
			}
		}
	default:
	}
}

// maskStrings keeps a prompt's structure and takes out its words.
func (m *masker) maskStrings(n *strictjson.Node) {
	if n.Kind() == strictjson.String && !n.Key.Is("type") && !n.Key.Is("role") {
		m.replace(n, markerNode())
	}
	for i := range n.Items {
		m.maskStrings(&n.Items[i])
	}
}

func (m *masker) toolSet(set *strictjson.Node) {
	m.maskSystemMessages(set)
	inList := set.Kind() == strictjson.List
	for i := range set.Items {
		switch entry := &set.Items[i]; {
		case entry.Kind() == strictjson.Object:
			m.stubTool(entry, inList)
		case entry.Kind() == strictjson.List && m.classify(entry.Key) != promptKey:
			m.toolSet(entry)
		case !inList:
			m.member(entry)
		default:
			m.maskRepeats(entry)
		}
	}
}

func (m *masker) stubTool(tool *strictjson.Node, named bool) {
	stub := strictjson.NewObject()
	if name := toolName(tool); named && name != nil {
		stub.Set("name", *name)
	}
	stub.Set("withheld", strictjson.NewString(sessiondata.FlagToolSchemas))
	m.replace(tool, stub)
}

func toolName(tool *strictjson.Node) *strictjson.Node {
	name := tool.Get("name")
	for i := 0; name.Kind() != strictjson.String; i++ {
		if i == len(tool.Items) {
			return nil
		}
		name = tool.Items[i].Get("name")
	}
	return name
}

func (m *masker) replace(n *strictjson.Node, with strictjson.Node) {
	m.masked = true
	m.noteStrings(n)
	n.Replace(with)
}

func (m *masker) noteStrings(n *strictjson.Node) {
	if n.Kind() == strictjson.String {
		m.replaced = append(m.replaced, n.Value)
	}
	for i := range n.Items {
		m.noteStrings(&n.Items[i])
	}
}

type keyClass int

const (
	otherKey keyClass = iota
	promptKey
	toolKey
)

// classify tells what a key holds, whatever its case, underscores and hyphens.
func (m *masker) classify(key strictjson.Value) keyClass { return classifyLower(m.lower(key)) }

// classifyLower overwrites its key.
func classifyLower(key []byte) keyClass {
	switch string(slices.DeleteFunc(key, func(c byte) bool { return c == '_' || c == '-' })) {
	case "system", "systemprompt", "systeminstruction", "systeminstructions", "systemmessage",
		"instruction", "instructions", "preamble", "prompts":
		return promptKey
	case "tools", "functions", "functiondeclarations", "tooldefinitions", "availabletools", "surfaceddefinitions":
		return toolKey
	}
	return otherKey
}

func (m *masker) isSystemRole(n *strictjson.Node) bool {
	role := m.lower(n.Raw())
	return string(role) == "system" || string(role) == "developer"
}

// lower decodes a string into scratch space, in ASCII lower case.
func (m *masker) lower(v strictjson.Value) []byte {
	m.scratch = v.AppendText(m.scratch[:0])
	for i, c := range m.scratch {
		if c >= 'A' && c <= 'Z' {
			m.scratch[i] += 'a' - 'A'
		}
	}
	return m.scratch
}

func isSystemMessageID(id *strictjson.Node) bool {
	if id.Kind() != strictjson.List || len(id.Items) == 0 {
		return false
	}
	class := id.Items[len(id.Items)-1].Value
	return class.Is("SystemMessage") || class.Is("SystemMessageChunk")
}

func markerNode() strictjson.Node { return strictjson.Node{Value: strictjson.Value(marker)} }

func isFilled(n *strictjson.Node) bool { return n != nil && (n.Value.HasText() || len(n.Items) > 0) }

func isObject(n strictjson.Node) bool { return n.Kind() == strictjson.Object }

func isPair(n strictjson.Node) bool {
	return n.Kind() == strictjson.List && len(n.Items) == 2 && n.Items[0].Kind() == strictjson.String
}
