import type { RefObject } from "preact";
import { useEffect } from "preact/hooks";
import { layOutAround } from "../search/mark";

/** More matches than this in one message are counted no further. */
export const mostMatches = 1000;

/** Matches a text in any case. Any white space matches any other, since a field turns pasted lines into one. */
export function patternOf(sought: string): RegExp | undefined {
  const words = sought.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return words ? new RegExp(words.replace(/\s+/g, "\\s+"), "giu") : undefined;
}

export function* matches(texts: string[], pattern: RegExp): Generator<{ text: number; from: number; to: number }> {
  let found = 0;
  for (const [i, text] of texts.entries()) {
    for (const match of text.matchAll(pattern)) {
      yield { text: i, from: match.index, to: match.index + match[0].length };
      if (++found === mostMatches) return;
    }
  }
}

/** The elements that each show one of a message's texts. Markers and chunks cut that into several nodes. */
const holders = ".role, h3, dt, .plain, .verbatim";

/** The place of a character in an element's text. */
function pointIn(element: Element, offset: number, isEnd: boolean): [Node, number] {
  const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let node = nodes.nextNode(); node; node = nodes.nextNode()) {
    const length = node.nodeValue?.length ?? 0;
    if (offset < length || (isEnd && offset === length)) return [node, offset];
    offset -= length;
  }
  return [element, 0];
}

function rangesIn(message: Element, pattern: RegExp): Range[] {
  const elements = [...message.querySelectorAll(holders)];
  const texts = elements.map((element) => element.textContent);
  return [...matches(texts, pattern)].map(({ text, from, to }) => {
    const [range, element] = [new Range(), elements[text] ?? message];
    range.setStart(...pointIn(element, from, false));
    range.setEnd(...pointIn(element, to, true));
    return range;
  });
}

/** Brings a range to the middle of its box of text, and of the pane, clear of the field that sticks to its top. */
function centre(range: Range) {
  const parent = range.startContainer.parentElement;
  layOutAround(range);
  for (const box of [parent?.closest("pre"), parent?.closest(".prompt-body")]) {
    if (!box) continue;
    const frame = box.getBoundingClientRect();
    box.scrollTop += range.getBoundingClientRect().top - frame.top - frame.height / 2;
  }
}

/** A match, by the place of its message and its number in that. */
export interface Match {
  place: number;
  nth: number;
}

/** Marks the matches in a list's open messages, and brings the current one into sight whenever that changes. */
export function useMatches(list: RefObject<HTMLElement | null>, pattern?: RegExp, current?: Match) {
  useEffect(() => {
    const within = list.current;
    if (!within || !pattern || !current) return;
    let centred = false;
    const mark = () => {
      const open = [...within.querySelectorAll(".turn:has(> .fold-body)")];
      const ranges = open.map((message) => rangesIn(message, pattern));
      const own = open.findIndex((message) => message.matches(`[data-place="${current.place}"] > *`));
      const range = ranges[own]?.[current.nth];
      const all = CSS.highlights && new Highlight();
      for (const each of ranges.flat()) all?.add(each);
      CSS.highlights?.set("match", all).set("current-match", new Highlight(...(range ? [range] : [])));
      if (range && !centred) centre(range);
      centred ||= !!range;
    };
    const observer = new MutationObserver(mark);
    observer.observe(within, { childList: true, subtree: true });
    mark();
    return () => {
      observer.disconnect();
      for (const name of ["match", "current-match"]) CSS.highlights?.delete(name);
    };
  }, [pattern, current]);
}
