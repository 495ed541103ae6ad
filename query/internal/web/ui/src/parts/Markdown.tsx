import DOMPurify from "dompurify";
import MarkdownIt from "markdown-it";
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import { markerPattern } from "../text/markers";
import { MarkerHint, setOffMarkers } from "./Marked";

// Markup in a transcript is escaped and shown, and an image is no more than a link.
const markdown = new MarkdownIt({ html: false, breaks: true }).disable(["image", "reference"]);
markdown.validateLink = (url) => /^https?:\/\//i.test(url);

// A marker's brackets are not the writer's, so they neither make a link nor take up a backslash.
const marker = new RegExp(`\\\\?${markerPattern.source}`, "y");
markdown.inline.ruler.before("escape", "marker", (state, silent) => {
  marker.lastIndex = state.pos;
  const [text] = marker.exec(state.src) ?? [];
  if (!text || marker.lastIndex > state.posMax) return false;
  if (!silent) state.pending += text;
  state.pos += text.length;
  return true;
});

const allowed = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul";

function toDOM(text: string, hint: string): Node {
  // The style attribute of aligned table cells would only trip the page's policy.
  const tokens = markdown.parse(text, {});
  for (const token of tokens) if (token.tag === "th" || token.tag === "td") token.attrs = null;
  const fragment = DOMPurify.sanitize(markdown.renderer.render(tokens, markdown.options, {}), {
    ALLOWED_TAGS: allowed.split(" "),
    ALLOWED_ATTR: ["href", "start"],
    RETURN_DOM_FRAGMENT: true,
  });
  if (!fragment) return document.createTextNode(text);
  for (const link of fragment.querySelectorAll("a")) {
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer nofollow", title: link.href });
  }
  if (hint && markerPattern.test(text)) setOffMarkers(fragment, hint);
  return fragment;
}

export function Markdown({ text }: { text: string }) {
  const element = useRef<HTMLDivElement>(null);
  const hint = useContext(MarkerHint);
  useLayoutEffect(() => element.current?.replaceChildren(toDOM(text, hint)), [text, hint]);
  return <div class="markdown" ref={element} />;
}
