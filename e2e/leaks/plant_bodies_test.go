package leaks

import (
	"fmt"
	"strings"

	"parley/e2e/internal/harness"
	"parley/shared/secrets/secretstest"
)

// A body is a provider's request or response, as it rebuilds.
type body struct {
	text  string
	depth int
}

// A segment gives some bytes of a body: from a part of its record, or else by a recipe.
type segment struct {
	text, part, recipe string
	depth              int
}

func (c *conversation) lit(template string) segment {
	text := c.fill(template)
	return segment{text: text, recipe: `{"lit":` + quote(text) + `}`}
}

// piece is raw data that this record holds, and earlier is the same in a later record.
func (c *conversation) piece(template string) segment {
	raw := c.fill(template)
	return segment{text: raw, part: dataPart(raw)}
}

func (c *conversation) earlier(template string) segment {
	raw := c.fill(template)
	return segment{text: raw, recipe: fmt.Sprintf(`{"piece":%q}`, harness.Digest([]byte(raw)))}
}

// whole is a body that could not be cut.
func (c *conversation) whole(template string) segment {
	text := c.fill(template)
	return segment{text: text, part: base64Part(text)}
}

// copied is the beginning of an earlier body, through the first occurrence of some text.
func (c *conversation) copied(id, through string) segment {
	base, through := c.bodies[id], c.fill(through)
	before, _, found := strings.Cut(base.text, through)
	if !found {
		panic(id + " lacks " + through)
	}
	return segment{text: before + through, depth: base.depth + 1,
		recipe: fmt.Sprintf(`{"copy":{"from":%q,"sha256":%q,"len":%d}}`, id, harness.Digest([]byte(base.text)), len(before+through))}
}

// body returns the record of a body. Its id ends in its role.
func (c *conversation) body(id string, segments ...segment) string {
	var b body
	var parts, recipes []string
	for _, s := range segments {
		if s.part != "" {
			s.recipe, parts = fmt.Sprintf(`{"part":%d}`, len(parts)), append(parts, s.part)
		}
		b.text, b.depth, recipes = b.text+s.text, max(b.depth, s.depth), append(recipes, s.recipe)
	}
	c.bodies[id] = b
	_, role, _ := strings.Cut(id, ".")
	return recordWith(fmt.Sprintf(`"ord":1,"off":0,"bytes":%d,"id":%q`, len(b.text), id), append(parts, dataPart(fmt.Sprintf(
		`{"schema":"provider_body/1","role":%q,"src":"s","sha256":%q,"bytes":%d,"depth":%d,"segments":[%s]}`,
		role, harness.Digest([]byte(b.text)), len(b.text), b.depth, strings.Join(recipes, ","))))...)
}

// broken is a body that does not rebuild, since some text of its record was replaced.
func (c *conversation) broken(id, old, replacement string, segments ...segment) string {
	defer delete(c.bodies, id)
	return strings.Replace(c.body(id, segments...), old, replacement, 1)
}

func (c *conversation) bodyFile(records ...string) {
	c.file(`"kind":"provider_body","dialect":"claude-code/1","src":"."`, records...)
}

// asks begins a request, and leaves its first message's text open. asked ends it.
const asks, asked = `{"model":"m","messages":[{"role":"user","content":"`, `"}]}`

// long makes a string long enough to be a piece.
var long = strings.Repeat(" and so on", 103)

// plantBodies puts keys in each kind of segment, and across each kind of seam.
func plantBodies(c *conversation) {
	halves := func(template string) (string, string) {
		value := c.fill(template)
		return value[:len(value)/2], value[len(value)/2:]
	}
	const tool = `{"name":"ls","description":"<key a piece that is a tool>"}`
	text := `"<key a piece that is a string>` + long + `"`
	copyHead, copyTail := halves(`<key split across a copy and a literal>`)
	fileHead, fileTail := halves(`<key split across files>`)
	litHead, litTail := halves(`<key split across two literals>`)

	c.transcript(record(textPart(needle)))
	c.bodyFile(
		c.body("base.request", c.lit(asks+`<plain a request's first words> <key a literal> <key a copied prefix> <key split across a copy and a literal> <key split across files>`+asked)),
		c.body("prefix.request", c.copied("base.request", `<key a copied prefix>`), c.lit(` <plain the words after a copy>`+asked)),
		c.body("split.request", c.copied("base.request", copyHead), c.lit(copyTail+asked)),
		c.body("pieces.request", c.lit(`{"tools":[`), c.piece(tool), c.lit(`],"messages":[{"role":"user","content":`), c.piece(text), c.lit(`}]}`)),
		c.body("a.response", c.lit(`{"content":[{"type":"text","text":"<plain a response> <key a response>"}]}`)),
		c.body("events.response", c.lit("event: content_block_delta\ndata: "+`{"delta":{"text":"<plain a stream of events>\n<key a stream of events>"}}`+"\n\n")),
		c.body("pem.request", c.lit(`{"messages":[{"role":"user","content":`+quote(c.key("a private key in a request", secretstest.PrivateKey))+`}]}`)),
		strings.Replace(c.body("fields.request", c.lit(asks+asked)), `"src":"s"`, `"src":"<key a manifest's src>"`, 1),
	)
	// The keys below are alone in their files.
	c.bodyFile(c.body("later.request", c.copied("base.request", fileHead), c.lit(fileTail+asked)))
	// A writer copies as far as two bodies agree, which is through the prefix of two keys.
	c.bodyFile(c.body("other.request", c.copied("base.request", "ghp_"), c.lit(strings.TrimPrefix(c.fill(`<key all but its prefix in a literal>`), "ghp_")+asked)))
	c.bodyFile(
		c.body("clean.request", c.copied("base.request", `<plain a request's first words>`), c.lit(` <plain a clean body whose base has keys>`+asked)),
		c.body("deep.request", c.copied("later.request", fileTail), c.lit(` again`+asked)),
		c.body("reuse.request", c.lit(`{"tools":[`), c.earlier(tool), c.lit(`],"messages":[{"role":"user","content":`), c.earlier(text), c.lit(`}]}`)),
	)
	// The words that give these keys away are in the copy, and so is the first line of a private key.
	bearer, pem := "Authorization: Bearer ", quote(c.key("a private key split across files", secretstest.PrivateKey))
	c.bodyFile(c.body("header.request", c.lit(asks+bearer+"none"+asked)), c.body("begin.request", c.lit(`{"a":`+pem+`}`)))
	c.bodyFile(c.body("bearer.request", c.copied("header.request", bearer), c.lit(c.key("a literal after a copied name", shapeless)+asked)))
	c.bodyFile(c.body("end.request", c.copied("begin.request", pem[:120]), c.lit(pem[120:]+`,"b":1}`)))
	c.bodyFile(c.body("lits.request", c.lit(asks+litHead), c.lit(litTail+asked)))
	c.bodyFile(c.body("escaped.request", c.lit(asks+spell(`\u%04x`, c.fill(`<key escapes in a request>`))+asked)))
	c.bodyFile(c.body("whole.request", c.whole(asks+`<key a body in a base64 part>`+asked)))
	c.bodyFile(c.body("binary.response", c.whole("\xff\xfe <key a body that is not UTF-8>")))
	c.round("", "")
}

// plantBrokenBodies puts keys in bodies that cannot be rebuilt.
func plantBrokenBodies(c *conversation) {
	c.bodyFile(
		c.broken("digest.request", `"m\"`, `"n\"`, c.lit(asks+`<key a body with a wrong digest>`+asked)),
		c.broken("base.request", `[{"lit"`, `[{"copy":{"from":"<key why a body does not rebuild>","sha256":"0","len":1}},{"lit"`, c.lit(`<key a body without its base>`+asked)),
		c.broken("role.request", `"role":"request"`, `"role":"<key a manifest's role>"`, c.whole(`<key base64 in a body that is not held>`)),
		recordWith(`"id":"<key the id of a record without a manifest>"`, textPart(`<key a record without a manifest>`)),
	)
}
