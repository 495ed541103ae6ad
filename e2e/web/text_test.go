package web

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"image"
	"image/png"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

const (
	markup  = `<img src=x onerror="window.ran=1"><script>window.ran=1</script><iframe src="/"></iframe><style>*{display:none}</style>`
	hostile = markup + "\n\n![pixel](/pixel.png) ![pixel](http://127.0.0.1:1/pixel.png) [run](javascript:window.ran=1) [away](?conversation=other)" +
		"\n\n| a |\n|--:|\n| b |"
)

func TestHostileTextStaysText(t *testing.T) {
	s := newSite(t)
	s.sender.Instance = markup
	w := sample.New(sample.Options{Title: markup, SystemPrompt: hostile, Model: markup, Bodies: sample.JoinedBodies})
	w.Input(hostile)
	w.Raw("constructor", `{"parts":[{"k":"text","text":"a\u0000b x\ud83d"}]}`)
	w.Call(sample.Turn{Reasoning: hostile, Text: hostile, Tools: []sample.Tool{{
		Name: markup, Args: map[string]string{markup: hostile, "__proto__": "kept"}, Result: hostile,
		Changes: []sample.Change{{Path: markup, After: hostile}},
	}}})
	w.Reply(hostile)
	s.push(w.Finish().Files())

	p := visit(t, s.link())
	inert := func(selector string) {
		t.Helper()
		p.see(selector, markup)
		const live = `body :is(script, iframe, style, img:not(.brand img), [onerror], a:not([href^="?"], .markdown [href^="http://127"]), .markdown [href^="?"])`
		harness.Equal(t, "live elements", eval[[]string](p, `[...document.querySelectorAll(%s)].map((e) => e.outerHTML)`, live), []string{})
		harness.Equal(t, "a script ran", eval[bool](p, `"ran" in window`), false)
	}
	inert(".sender")
	p.click(".name a", markup)
	inert(".reply")
	p.click(".work > button", "")
	p.see(".step", "a\x00b x\uFFFD")
	p.click(".step button", markup)
	p.see(".members", "__proto__kept")
	inert(".diff")
	p.click(".reply a", "Prompt")
	inert(".system")
	for _, tab := range []string{"Response", "What changed", "Raw"} {
		p.click(".prompt .tabs a", tab)
		p.see(".prompt .tabs [aria-current=true]", tab)
		p.see(".prompt-body", "window.ran")
		inert("h1")
	}
	p.click("[aria-label^=Close]", "")
	p.miss(".prompt", "")
	p.click(".reader .tabs a", "Timeline")
	inert(".waterfall")

	s.awaitIndex()
	p.open(s.link("page", "search", "q", "onerror"))
	inert(".snippet")
	inert(".hits h2")
	inert(".hit-kind")
	p.click(".hit", "Result")
	inert(selected)
	p.click(".conversation-head a", "tokens in")
	inert(".talks")
	p.click(".talks a", "")
	inert(".calls")
	p.back()
	p.click("main a", "By day and model")
	inert(".within")
	inert(".notice")
	inert(".legend")
	inert(".groups tbody")
	p.click(".groups .choices a", "Conversation")
	p.see("h2", "By conversation")
	inert(".groups tbody a")
}

func TestClippedTextSaysSoAndOpensInFull(t *testing.T) {
	w := sample.New(sample.Options{})
	input := strings.Repeat("a", 1999) + "😀 the end"
	w.Input(input)
	use := w.Use(sample.Tool{
		Name: "Write", Result: strings.Repeat("b", 2000),
		Args: json.RawMessage(`{"content":"` + strings.Repeat(`line\n`, 500) + `","inode":9007199254740993}`),
	})

	p := newSite(t).read(w, "step", use.ID)
	p.see(".input .clipped", "Clipped")
	harness.Equal(t, "preview", p.texts(".input .plain"), []string{input[:1999]})
	p.click(".input button", "Show all")
	p.see(".input .plain", input)

	harness.Equal(t, "notes on a step whose result just fits", len(p.texts(".step .clipped")), 1)
	p.click(".step button", "Show all")
	p.see(".members", strings.Repeat("line\n", 500), "9007199254740993")
}

func TestImagesAreShownAsImages(t *testing.T) {
	var picture bytes.Buffer
	harness.Check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 48))))
	encoded := base64.StdEncoding.EncodeToString(picture.Bytes())
	padded := base64.StdEncoding.EncodeToString(append(picture.Bytes(), make([]byte, 5000)...))

	w := sample.New(sample.Options{})
	w.Input("Take screenshots.")
	w.Use(sample.Tool{Name: "Beside", Result: "taken", Image: picture.Bytes()})
	w.Use(sample.Tool{Name: "Inside", Result: `[{"type":"image","source":{"type":"base64","data":"` + padded + `"}}]`})
	w.Use(sample.Tool{Name: "Bare", Result: padded})
	w.Use(sample.Tool{Name: "Page", Result: `<img src="data:image/png;base64,` + padded + `">`})
	w.Raw("message.external", `{"parts":[{"k":"text","text":"Like this."},{"k":"media","media":"image/png","data":"`+encoded+`"}]}`)

	p := newSite(t).read(w)
	p.click(".work > button", "")
	for _, tool := range []string{"Beside", "Inside", "Bare"} {
		p.click(".step button", tool)
	}
	p.await(`shown("figure img").filter((img) => img.naturalWidth === 64).length === 4`)
	p.miss(".fold-body .fold-body, .message", encoded[:20])

	// Text that only mentions an image stays a preview.
	p.click(".step button", "Page")
	p.see(selected, `<img src="data:`, "Clipped: the first 2.0 KiB")
}
