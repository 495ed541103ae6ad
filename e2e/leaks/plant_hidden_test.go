package leaks

// These stay in sight while only the other name is hidden.
const (
	flaggedPrompt = "a flagged record"
	flaggedSchema = "a flagged list of tools"
)

// plantHidden puts system prompts and tool schemas wherever a runtime or a provider repeats them.
func plantHidden(c *conversation) {
	tool := func(place string) string {
		return `{"name":"ls","description":"needle <schema ` + place + `>","input_schema":{"type":"object"}}`
	}
	addition := func(place string) string {
		return `{"type":"tool_addition","tool":{"type":"tool_definition","definition":` + tool(place) + `}}`
	}
	flagged := func(id, flags string, parts ...string) string {
		return recordWith(`"id":"`+id+`","from":"external","time":"`+stamp+`","flags":[`+flags+`]`, parts...)
	}
	runtime := func(part string) string { return recordWith(`"from":"runtime","time":"`+stamp+`"`, part) }
	const (
		input     = `needle <prompt a flagged input that a request repeats>`
		lateInput = `needle <prompt a flagged input that is stored after its request>`
		toolInput = `needle <schema flagged tools that a request repeats>`
	)
	longInput := `<prompt a flagged input that is a piece>` + long

	c.transcript(
		record(textPart(`needle <plain a message beside hidden ones>`)),
		flagged("a", `"injected","system_prompt"`, textPart(`needle <prompt `+flaggedPrompt+`>`), base64Part(c.fill(`<prompt a flagged base64 part>`))),
		flagged("b", `"injected","tool_schemas"`, dataPart(`{"tools":[`+tool(flaggedSchema)+`]}`)),
		flagged("c", `"system_prompt","tool_schemas"`, dataPart(`{"type":"prompt_snapshot","systemPrompt":["needle <either a record with both flags>"]}`)),
		flagged("d", `"external_input","system_prompt"`, textPart(input)),
		flagged("e", `"external_input","system_prompt"`, textPart(longInput)),
		flagged("f", `"external_input","tool_schemas"`, textPart(toolInput)),
		flagged("g", `"system_prompt"`, dataPart(change("t", "claude-code", `"changes":[{"path":"needle/<prompt a flagged change>"}]`))),
	)
	// Each of these is alone in a file that names no flag.
	for _, line := range []string{
		flagged("h", `"system\u005fprompt"`, textPart(`needle <prompt a flag behind an escape>`)),
		runtime(dataPart(`{"type":"api-request-shape","shape":{"system":[{"type":"text","text":"needle <prompt a request's shape>"}],"tools":[` + tool("a request's shape") + `]}}`)),
		recordWith(`"from":"runtime"`, textPart(`needle <either a message whose role is lost>`),
			`{"k":"unknown","text":"a block","data":`+quote(addition("a tool_addition whose role is lost"))+`}`),
		recordWith(`"id":"i","from":"runtime","time":"`+stamp+`","flags":["injected"]`,
			dataPart(`{"type":"deferred_tools_delta","addedNames":["ls"],"surfacedDefinitions":[{"name":"ls","definition":`+tool("surfacedDefinitions")+`}]}`)),
	} {
		c.transcript(line)
	}
	c.file(`"kind":"journal","dialect":"d","src":"s","batch":"b"`,
		recordWith(`"child":"a1","flags":["system_prompt"]`, dataPart(`{"type":"result","result":{"summary":"<prompt a flagged journal>"}}`)))
	c.frame("node", `"id":"stream/a1","kind":"stream","stream":"a1"`)

	system := `"<prompt a piece>` + long + `"`
	splitPrompt := c.fill(`<prompt split across a copy and a literal>`)
	const echo = `{"object":"response","instructions":"<prompt a response's instructions>","tools":[{"type":"function","name":"ls","description":"<schema a response's tools>"}],`
	c.bodyFile(
		c.body("base.request", c.lit(`{"system":[{"type":"text","text":"<prompt a request's system> `+splitPrompt+`"}],"tools":[`+tool("a request's tools")+`],`+
			`"messages":[{"role":"user","content":"<plain a request's message> <key a request that is also hidden>`+asked)),
		c.body("pieces.request", c.lit(`{"system":`), c.piece(system), c.lit(`,"tools":[`), c.piece(tool("a piece")), c.lit(`]}`)),
		c.body("chat.request", c.lit(`{"messages":[{"role":"developer","content":"<prompt a developer's message>"},{"role":"system","content":[`+addition("a tool_addition")+`]}],`+
			`"functions":[{"name":"ls","description":"<schema a request's functions>"}]}`)),
		c.body("others.request", c.lit(`{"systemInstruction":{"parts":[{"text":"<prompt a systemInstruction>"}]},"tools":[{"functionDeclarations":[`+tool("functionDeclarations")+`]}],`+
			`"messages":[[{"id":["langchain","SystemMessage"],"kwargs":{"content":"<prompt a SystemMessage>"}}],[["system","<prompt a pair>"]]]}`)),
		c.body("inputs.request", c.lit(asks+input+`"},{"role":"user","content":[{"type":"text","text":"Note:\n`+toolInput+`\nEnd."},{"type":"text","text":"`+lateInput+`"},{"type":"text","text":`),
			c.piece(quote(longInput)), c.lit(`}]}]}`)),
		c.body("echo.response", c.lit(echo+`"output":[{"type":"message","content":[{"type":"output_text","text":"<plain a response's output> <key a response that is also hidden>"}]}]}`)),
		c.body("events.response", c.lit("event: response.created\ndata: "+
			`{"type":"response.created","response":{"object":"response","instructions":"<prompt a stream of events>","tools":[`+tool("a stream of events")+`]}}`+"\n\n")),
		c.body("whole.request", c.whole(`{"system":"<prompt a body in a base64 part>"}`)),
		c.body("text.request", c.lit(`no JSON <either a request that is not JSON>`)),
	)
	c.bodyFile(
		c.body("prefix.request", c.copied("base.request", `<plain a request's message>`), c.lit(` <plain the words after a hidden prefix>`+asked)),
		c.body("split.request", c.copied("base.request", splitPrompt[:16]), c.lit(splitPrompt[16:]+`"}]}`)),
		c.body("reuse.request", c.lit(`{"system":`), c.earlier(system), c.lit(`,"tools":[`), c.earlier(tool("a piece")), c.lit(`]}`)),
		c.body("copy.response", c.copied("echo.response", echo), c.lit(`"output":[]}`)),
	)
	c.transcript(flagged("j", `"external_input","system_prompt"`, textPart(lateInput)))
	c.round("", "")
}
