import type { RefObject } from "preact";
import { useEffect } from "preact/hooks";
import { isReturning } from "../app/memory";

/** More than this many marks help nobody, and a result may have millions. */
const mostMarks = 200;

export function occurrences(within: Element, text: string): Range[] {
  const ranges: Range[] = [];
  const nodes = document.createTreeWalker(within, NodeFilter.SHOW_TEXT);
  for (let node = nodes.nextNode(); node; node = nodes.nextNode()) {
    const content = node.nodeValue ?? "";
    for (let at = content.indexOf(text); at >= 0; at = content.indexOf(text, at + text.length)) {
      const range = new Range();
      range.setStart(node, at);
      range.setEnd(node, at + text.length);
      if (ranges.push(range) === mostMarks) return ranges;
    }
  }
  return ranges;
}

/** Scrolls a box of text, and then the pane, as far as it takes to show a range. */
function reveal(range: Range) {
  const parent = range.startContainer.parentElement;
  // A chunk of long text has no layout until it is near.
  const chunk = parent?.closest<HTMLElement>(".verbatim > div");
  if (chunk) chunk.style.contentVisibility = "visible";
  for (const box of [parent?.closest("pre"), parent?.closest(".system"), parent?.closest("main, .prompt-body")]) {
    if (!box) continue;
    const [mark, frame] = [range.getBoundingClientRect(), box.getBoundingClientRect()];
    if (mark.top < frame.top || mark.bottom > frame.bottom) box.scrollTop += mark.top - frame.top - frame.height / 2;
  }
}

/** Highlights a text wherever an element shows it, now or once loaded, and brings the first into sight. */
export function useMark(element: RefObject<HTMLElement | null>, text: string | undefined) {
  useEffect(() => {
    const within = element.current;
    if (!within || !text) return;
    let revealed = false;
    let highlight: Highlight | undefined;
    const mark = () => {
      const ranges = occurrences(within, text);
      highlight = CSS.highlights && new Highlight(...ranges);
      CSS.highlights?.set("found", highlight);
      if (revealed || !ranges[0]) return;
      revealed = true;
      if (!isReturning()) reveal(ranges[0]);
    };
    const observer = new MutationObserver(mark);
    observer.observe(within, { childList: true, characterData: true, subtree: true });
    mark();
    return () => {
      observer.disconnect();
      highlight?.clear();
    };
  }, [text]);
}
