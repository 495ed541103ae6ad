package leaks

import (
	"fmt"
	"net/url"
	"strings"

	"parley/e2e/internal/harness"
	"parley/shared/secrets/secretstest"
)

// These places are also asked for by name.
const (
	inText        = "a text part"
	inToolName    = "a tool's name"
	inTitle       = "a title"
	inLongTitle   = "astride the clip of a listed title"
	inCorruptFile = "the name of a corrupt file"
	ownForm       = "a value that only an operator's rule finds"
)

// plantRecords fills each field of each kind of part, record, file and frame.
func plantRecords(c *conversation) {
	c.file(`"kind":"transcript","stream":"main","src":"/<key a header's src>/s.jsonl","adapter":"<key a header's adapter>","dialect":"<key a header's dialect>","later":"<key an unlisted field of a header>"`,
		record(textPart(`needle <plain the text before a key> <key `+inText+`> <plain the text after a key> <plain `+ownForm+`>`)),
		record(`{"k":"reasoning","text":"needle <key reasoning>"}`),
		record(`{"k":"call","id":"t1","name":"Bash","data":{"command":"needle <key a call's arguments>","<key a key of a call's arguments>":[{"deep":["<key a nested value>"]}]}}`),
		record(`{"k":"result","of":"t1","text":"needle <key a result's text>","data":{"stdout":"<key a result's data>"}}`,
			dataPart(change("t1", "claude-code", `"changes":[{"path":"a","hunks":[{"lines":["+<key the runtime's own diff>"]}]}]`))),
		record(`{"k":"call","id":"t2","name":"<key `+inToolName+`>","server":"<key an MCP server>","server_tool":"<key an MCP tool>","data":{"q":"needle"}}`),
		record(`{"k":"result","of":"t2","text":"needle, from the tool with a key in its name"}`),
		record(`{"k":"call","id":"t3","name":"Bash","data":{"command":"T=<key a command's variable> rm -r needle/<key a deleted path>"}}`,
			`{"k":"call","id":"<key a call's tool-use id>","name":"Write","data":{"file_path":"needle/<key a written path>"}}`),
		record(dataPart(`{"note":"needle <key a data value>","<key a data key>":1}`),
			`{"k":"unknown","text":"<key an unknown part's reason>","data":"needle <key an unknown part's data>"}`,
			`{"k":"<key a part's kind>","id":"<key a part's id>","of":"<key a part's of>","media":"<key a media type>","state":"<key a part's state>","sha256":"<key a part's sha256>","later":"<key an unlisted field of a part>"}`,
			`"<key a part that is no object>"`),
		record(dataPart(`{"type":"queued_command","prompt":[{"text":"needle <key a queued command>"}]}`)),
		recordWith(`"id":"<key a record's id>","parent":"<key a record's parent>","run":"<key a record's run>","continues":"<key a record's continues>",`+
			`"tool":"<key a record's tool>","child":"<key a record's child>","batch":"<key a record's batch>","label":"<key a record's label>",`+
			`"started_by":"<key a record's started_by>","from":"<key a record's from>","time":"<key a record's time>","trigger":"<key a record's trigger>",`+
			`"sha":"<key a record's sha>","flags":["<key a flag>"],"later":"<key an unlisted field of a record>",`+
			`"dropped":[{"what":"<key what was dropped>","bytes":1,"why":"<key why it was dropped>"}]`, textPart(needle)),
		recordWith(`"from":"agent","time":"`+stamp+`","call":"<key a call's id>","model":"<key a model's name>","flags":["finished"],"usage":{"in":1,"out":1,"later":"<key a usage>"}`, textPart(needle)),
		record(textPart(strings.Join([]string{
			needle, c.key("an AWS key", secretstest.AWS), c.key("an Anthropic key", secretstest.Anthropic), c.key("a Google key", secretstest.Google),
		}, " "))),
		recordWith(`"from":"runtime","id":"p","flags":["injected","system_prompt"]`, textPart(`needle <key a flagged record>`)),
	)

	hunk := ""
	for line := range strings.Lines(c.key("a private key over the lines of a hunk", secretstest.PrivateKey)) {
		hunk += "," + quote("+"+strings.TrimSuffix(line, "\n"))
	}
	c.file(`"kind":"changes","dialect":"d","src":"s","stream":"main"`,
		record(dataPart(change("t1", "asz-plugin", `"tool_name":"<key a change's tool>","root":{"path":"/<key a workspace root>"},"gaps":["<key a change's gap>"],`+
			`"changes":[{"path":"needle/<key a changed path>","hunks":[{"lines":["+<key an added line>","-<key a removed line>"," <key a line of context>"]}]}]`))),
		record(dataPart(change("none", "asz-plugin", `"changes":[{"path":"id_rsa","hunks":[{"lines":[" a"`+hunk+`,"+<plain the line after a private key>"]}]}]`))))
	c.file(`"kind":"execution","dialect":"d","src":"s","stream":"main"`, record(dataPart(
		`{"schema":"execution/1","id":"<key an execution's id>","tool":"t2","tool_name":"<key an execution's tool>","cwd":"/<key an execution's cwd>","server":{"name":"<key an execution's server>"}}`)))
	c.file(`"kind":"agent_meta","dialect":"d","src":"s","stream":"<key a header's stream>"`,
		recordWith(`"child":"a1","label":"<key an agent's label>"`, dataPart(`{"description":"needle <key an agent's description>"}`)))
	c.file(`"kind":"transcript","dialect":"d","src":"s","stream":"<key the stream of a hit>"`, record(textPart(needle)))
	c.file(`"kind":"journal","dialect":"d","src":"s","batch":"<key a header's batch>"`,
		recordWith(`"child":"a1"`, dataPart(`{"type":"result","result":{"summary":"needle <key a journal's name for a stream>"}}`)))
	c.file(`"kind":"workflow_manifest","dialect":"d","src":"s","batch":"b"`, record(dataPart(`{"args":"<key a workflow's manifest>"}`)))
	c.file(`"kind":"workflow_script","dialect":"d","src":"s","batch":"b"`, record(`{"k":"unknown","text":"a script","data":"run('<key a workflow's script>')"}`))
	c.file(`"kind":"<key a header's kind>","dialect":"d","src":"s","stream":"main"`, record(textPart(`<key a file of an unknown kind>`)))

	const identity = `"parser":"<key a parser>","policy":"<key a policy>"`
	c.frame("node", `"id":"stream/a1","kind":"stream","stream":"a1"`)
	c.frame("node", `"id":"stream/a2","kind":"stream","stream":"<key a node's stream>","attrs":{"role":"<key a stream's role>","label":"<key a stream's label>"}`)
	c.frame("node", `"id":"gone","kind":"thinking","attrs":{"a":"<key a node that a later round deletes>"}`)
	c.round(`<key an earlier title>`, identity)

	c.frame("node", `"id":"gone","tombstone":true`)
	c.frame("node", `"id":"session/records","kind":"session","attrs":{"title":"<key a session's title>"}`)
	c.frame("node", `"id":"<key a node's id>","kind":"<key a node's kind>","parent":"talk/1/1","attrs":{"<key an attr's name>":["<key an attr's value>"]}`)
	c.frame("node", `"id":"orphan","kind":"thinking","parent":"<key a node's parent>","attrs":"<key attrs that are no object>"`)
	c.frame("node", `"id":"escaped","kind":"thinking","attrs":{"a":"`+spell(`\u%04x`, c.fill(`<key an attr behind escapes>`))+`"}`)
	c.frame("relation", `"id":"<key a relation's id>","type":"<key a relation's type>","from":"talk/1/1","to":"<key a relation's end>","quality":"<key a relation's quality>","via":"<key a relation's via>"`)
	c.frame("unresolved", `"id":"<key an unresolved id>","kind":"<key an unresolved kind>","ref":"<key an unresolved ref>","reason":"<key an unresolved reason>","state":"open"`)
	c.round(`Use <key `+inTitle+`> <plain the rest of a title>`, identity)

	c.transcript(record(textPart(`needle <key a file that no round covers>`)))
	c.Positions[len(c.Positions)-1].Step = false
}

func change(tool, by, members string) string {
	return fmt.Sprintf(`{"schema":"changes/1","id":%[1]q,"tool":%[1]q,"captured_by":%q,"time":%q,%s}`, tool, by, stamp, members)
}

// shapeless is a key that is known only by the words before it.
func shapeless(seed string) string { return secretstest.Random(seed, 40) }

// plantEdges disguises keys, and puts them where text is cut. A disguised key is alone in
// its file, so that no plain one draws attention to it.
func plantEdges(c *conversation) {
	escaped := func(template string) string { return spell(`\u%04x`, c.fill(template)) }
	for _, part := range []string{
		textPart(`needle ` + escaped(`<key behind \u escapes>`)),
		dataPart(`{"a":"needle ` + strings.Replace(c.fill(`<key raw data with one escape>`), "_", `\u005f`, 1) + `"}`),
		textPart(`needle\n<key after an escaped newline>\t<key after an escaped tab>`),
		dataPart(`{"arguments":` + quote(`{"body":`+quote(`{"a":"needle\n<key JSON in JSON in JSON>"}`)+`}`) + `}`),
		dataPart(`{"arguments":` + quote(`{"a":"needle `+escaped(`<key escapes in nested JSON>`)+`"}`) + `}`),
		textPart(`needle https://example.com/?next=` + url.QueryEscape(c.fill(`/in?token=<key after an encoded equals sign>&a=b`))),
		textPart(`needle https://example.com/?a=` + spell(`%%%02X`, c.fill(`<key URL encoding>`))),
		textPart(`needle \u001b[31m<key after a colour code>\u001b[0m`),
		`{"k":"result","text":` + quote("needle\n"+c.key("a private key in a result", secretstest.PrivateKey)) + `}`,
		dataPart(`{"arguments":` + quote(`{"headers":{"Authorization":"Bearer `+c.key("a header in nested JSON", shapeless)+`"}}`) + `}`),
		`{"k":"call","id":"t","name":"Bash","data":{"q":"needle","aws_secret_access_key":"` + c.key("a value known by its JSON key", shapeless) + `"}}`,
		textPart(`needle ` + url.QueryEscape("postgres://app:"+c.key("a password in an encoded URL", shapeless)+"@db.internal/app")),
		base64Part(c.fill("\xff\x00 <key a base64 unknown part>\n")),
		`{"k":"media","media":"text/plain","data":"` + toBase64(c.fill("TOKEN=<key a media part>\n")) + `"}`,
	} {
		c.transcript(record(part))
	}

	// The view clips at 2,000 bytes and a journal's name at 160. The indexer clips a long name at 512.
	c.transcript(
		record(textPart(upTo(2000)+`<key astride the view's clip of a text>`)),
		record(`{"k":"call","id":"t","name":"Bash","data":{"a":"`+upTo(2000-6)+`<key astride the view's clip of raw data>"}}`),
		record(textPart(upTo(1000)), textPart(upTo(1000+23)+`<key astride the view's clip of joined texts>`)),
		recordWith(`"from":"agent","time":"`+stamp+`","call":"`+upTo(512)+`<key astride the clip of a call's id>`+long+`",`+
			`"model":"`+upTo(512)+`<key astride the clip of a model's name>`+long+`","flags":["finished"],"usage":{"in":1}`,
			`{"k":"call","id":"long","name":"`+upTo(512)+`<key astride the clip of a tool's name>`+long+`","data":{"q":"needle"}}`),
		record(base64Part(c.fill(upTo(1500)+`<key astride the view's clip of base64>`))),
	)
	c.file(`"kind":"journal","dialect":"d","src":"s","batch":"b"`,
		recordWith(`"child":"a1"`, dataPart(`{"type":"result","result":{"summary":"`+upTo(160)+`<key astride the view's clip of a stream's name>"}}`)))
	c.frame("node", `"id":"stream/a1","kind":"stream","stream":"a1"`)

	// However wide a snippet is, it ends well inside a key in one of these.
	var snippets []string
	for shift := 0; shift < 41; shift += 14 {
		keys, gap := strings.Repeat(`<key astride a snippet's edge>,`, 12), strings.Repeat(".", shift)
		snippets = append(snippets, record(textPart(keys+gap+" needle "+gap+keys)))
	}
	c.transcript(snippets...)
	c.round(upTo(64<<10)+`<key `+inLongTitle+`>`, "")
}

// upTo is filler after which a clip at the limit cuts a key in the middle.
func upTo(limit int) string { return strings.Repeat(".", limit-25) + " " }

// plantDamage puts keys in what cannot be read, and in the words that say why.
func plantDamage(c *conversation) {
	good := func(place string) string { return record(textPart(`needle <key `+place+`>`)) + "\n" }
	c.damaged(c.header(mainStream)+good("before a broken line")+`{"parts":[{"text":"<key a broken line>`+"\n"+good("after a broken line"), 1)
	c.damaged(c.header(mainStream)+good("a file with a wrong closing line")+`{"t":"end","records":1,"digest":"<key a closing line>"}`+"\n", 1)
	c.damaged(c.header(mainStream)+`{"flags":"<key a field of the wrong type>"}`+"\n"+record(base64Part(c.fill("\xff <key base64 after an early stop>"))), 0)
	c.damaged("no header <key an undecodable file>\n"+good("a row of an undecodable file"), 0)
	c.damaged(strings.Replace(c.header(mainStream), "sd/1", "sd/2", 1)+good("a file of a later version"), 0)
	c.damaged(c.header(`"kind":"transcript"`)+good("a file whose header is not valid"), 0)
	c.damaged(c.header(`"kind":"transcript","dialect":"d","src":"s","stream":"<key the name of a file that is not UTF-8>"`)+record(textPart("needle \xff<key after a byte that is not UTF-8>"))+"\n", 1)
	c.damaged(c.header(`"kind":"transcript","dialect":"d","src":"s","stream":"<key `+inCorruptFile+`>"`)+record(textPart(needle))+"\n", 0)
	c.Corrupt = len(c.Data)
	plantBrokenBodies(c)
	c.round("", "")
	c.round("", `"parser":"<key why a round does not fold>","policy":"v1"`)
	c.storeRound("", `{"t":"<key why a round does not read>"}`+"\n"+`cut short: <key an unreadable round>`)
	c.storeRound(`<key the title of an unreadable round>`, `{"t":"header","schema":"<key a round's schema>"}`+"\n")
}

// plantBeside fills the files that no conversation shows.
func plantBeside(all *corpus) {
	fill := func(template string) string { return all.fill(nil, template) }
	opaque := harness.File{Attrs: map[string]any{
		"asz.format": "sj", "asz.format.version": "sj/1", "asz.session": "records", "asz.file.kind": fill(`<key an opaque file's kind>`),
		"asz.file": fill(`records/judgments/<key an opaque file's name>.sj`),
	}}.WithBody([]byte(fill(`{"quote":"<key an opaque file>"}` + "\n")))
	all.beside = []harness.File{opaque, harness.DataFile("records", 2, []byte(fill("<key a second copy of a file>\n")))}

	file := harness.DataFile("rejected", 1, []byte("a\n"))
	all.rejected = []harness.File{
		file.With("asz.lines", 9).With("asz.file", fill(`rejected/<key a rejected file's name>.sd`)),
		file.With("asz.file.digest", fill(`<key why a file was rejected>`)),
	}
}
