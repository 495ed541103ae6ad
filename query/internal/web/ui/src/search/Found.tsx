import { useEffect, useRef, useState } from "preact/hooks";
import type { Excerpt } from "../api/types";
import { useLoad } from "../app/hooks";
import { integer } from "../app/route";
import { useReading } from "../conversation/reading";
import { locate, seam } from "./locate";
import { keepMarked } from "./mark";
import { Snippet } from "./Snippet";

/** The matches where an element shows them in full. */
function inPlace(within: Element, excerpt: Excerpt): Range[] {
  const nodes: [node: Node, start: number][] = [];
  let text = "";
  const walker = document.createTreeWalker(within, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const aside = node.parentElement?.closest(".found, .gist, .stamp, header, button, footer, .subagent");
    if (aside && within.contains(aside)) continue;
    nodes.push([node, text.length]);
    text += node.nodeValue + seam;
  }
  const point = (at: number): [Node, number] => {
    const [node, start] = nodes.findLast(([, start]) => start <= at) ?? [within, at];
    return [node, at - start];
  };
  return locate(excerpt, text).map(([start, end]) => {
    const range = new Range();
    range.setStart(...point(start));
    range.setEnd(...point(end));
    return range;
  });
}

/**
 * Marks, in the step or record around it, the words that a link was searched by. Where that
 * does not show them as they are stored, it shows the passage itself.
 */
export function Found() {
  const { source, route } = useReading();
  const [seq, row] = [integer(route.seq), integer(route.row)];
  const excerpt = useLoad(
    async (signal) =>
      route.q && seq && row ? source.excerpt({ seq, row }, route.q, signal, route.session) : undefined,
    [route.q, seq, row, source.revealed],
  ).current;
  const passage = useRef<HTMLParagraphElement>(null);
  const [placed, setPlaced] = useState(false);
  useEffect(() => {
    const within = passage.current?.closest("[data-step], .record");
    if (!within || !excerpt) return;
    return keepMarked(within, () => {
      const ranges = inPlace(within, excerpt);
      setPlaced(ranges.length > 0);
      if (ranges.length > 0) return ranges;
      return [...within.querySelectorAll(".found mark")].map((mark) => {
        const range = new Range();
        range.selectNodeContents(mark.firstChild ?? mark);
        return range;
      });
    });
  }, [excerpt]);
  if (!excerpt?.matches.length) return null;
  return (
    <p ref={passage} class="found" hidden={placed}>
      <b>Found in the record</b>
      <Snippet of={excerpt} />
    </p>
  );
}
