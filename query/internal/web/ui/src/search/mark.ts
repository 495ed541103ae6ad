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

/** A chunk of long text has no layout until it is near, and so a range in it has no place. */
export function layOutAround(range: Range) {
  const chunk = range.startContainer.parentElement?.closest<HTMLElement>(".verbatim > div");
  if (chunk) chunk.style.contentVisibility = "visible";
}

/** Scrolls each box around a range, from the inside out, as far as it takes to show the range. */
function reveal(range: Range) {
  layOutAround(range);
  for (let box = range.startContainer.parentElement; box; box = box.parentElement) {
    if (!/auto|scroll/.test(getComputedStyle(box).overflow)) continue;
    const [mark, frame] = [range.getBoundingClientRect(), box.getBoundingClientRect()];
    const margin = Math.max(0, frame.height - mark.height) / 2;
    if (mark.top < frame.top || mark.bottom > frame.bottom) box.scrollTop += mark.top - frame.top - margin;
    if (mark.left < frame.left || mark.right > frame.right) box.scrollLeft += mark.left - frame.left - frame.width / 4;
  }
}

/**
 * Highlights what find gives, now and whenever an element changes, until the result is called.
 * It brings into sight so many of the first ranges, each time that they are in another place.
 */
export function keepMarked(within: Element, find: () => Range[], inSight = Number.POSITIVE_INFINITY) {
  let revealed: Node | undefined;
  let ranges: Range[] = [];
  // A step and its prompt are marked at once, and share the highlight.
  const highlight = CSS.highlights && (CSS.highlights.get("found") ?? new Highlight());
  CSS.highlights?.set("found", highlight);
  const unmark = () => {
    for (const range of ranges) highlight?.delete(range);
  };
  const mark = () => {
    unmark();
    ranges = find();
    for (const range of ranges) highlight?.add(range);
    const [first, last = first] = [ranges[0], ranges.slice(0, inSight).at(-1)];
    if (!first || !last || revealed === first.startContainer) return;
    revealed = first.startContainer;
    const all = first.cloneRange();
    all.setEnd(last.endContainer, last.endOffset);
    if (!isReturning()) reveal(all);
  };
  const observer = new MutationObserver(mark);
  observer.observe(within, { childList: true, characterData: true, subtree: true });
  mark();
  return () => {
    observer.disconnect();
    unmark();
  };
}

/** Highlights a text wherever an element shows it, now or once loaded, and brings the first into sight. */
export function useMark(element: RefObject<HTMLElement | null>, text: string | undefined) {
  useEffect(() => {
    const within = element.current;
    return within && text ? keepMarked(within, () => occurrences(within, text), 1) : undefined;
  }, [text]);
}
