package web

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"parley/e2e/internal/harness"
)

func TestAnImageIsEnlargedAndSavedAsWhatItIs(t *testing.T) {
	var transparent bytes.Buffer
	harness.Check(t, png.Encode(&transparent, image.NewAlpha(image.Rect(0, 0, 64, 48))))
	encoded := base64.StdEncoding.EncodeToString(transparent.Bytes())
	claimed := func(data string) string {
		return `{"type":"image","source":{"media_type":"image/svg+xml","data":"` + data + `"}}`
	}
	svg := base64.StdEncoding.EncodeToString([]byte(`<svg xmlns="http://www.w3.org/2000/svg"/>`))
	s := newSite(t)
	s.pushBodies("c", [2]string{`{"messages":[{"role":"user","content":[` + claimed(encoded) + `,` + claimed(svg) + `]}]}`})

	p := visit(t, s.link("conversation", "c", "step", "call/0", "prompt", "request"))
	p.see(".turn", svg)
	p.await(`shown("figure img").length === 1 && getComputedStyle(shown("figure img")[0]).backgroundImage.includes("gradient")`)
	p.click(`[aria-label="Enlarge image 1"]`, "")
	p.await(`shown("dialog img")[0]?.width > 640`)
	p.click("dialog button", "Actual size")
	p.await(`shown("dialog img")[0].width === 64`)
	p.press(kb.Escape)
	p.await(`!document.querySelector("dialog") && document.activeElement.matches(".prompt .picture > button")`)

	p.catchDownloads()
	p.click("figcaption button", "Save image")
	p.await(`window.named === "image-1.png"`)
	harness.Equal(t, "the file", eval[string](p, `saved.arrayBuffer().then((bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))))`), encoded)
}
