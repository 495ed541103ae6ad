// Finds a search's match again in what a step shows, which may be formatted or laid out as fields.
import type { Excerpt } from "../api/types";

/** Stands between the texts of two nodes. */
export const seam = "\u2063";

/** What formatting adds or takes away between words. */
const layout = `[\\s${seam}*_\`~":]`;
const letter = "[\\p{L}\\p{N}]";

const literal = (character: string) => character.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&");

function between(text: string): string {
  const kept = [...text.replace(new RegExp(layout, "gu"), "")];
  return [...kept.map((character) => `${layout}*${literal(character)}`), `${layout}*`].join("");
}

const within = (text: string) =>
  text
    .split(/\s+/)
    .map((word) => [...word].map(literal).join(`${seam}?`))
    .join(`[\\s${seam}]+`);

/** Where each of an excerpt's matches stands in a text that has them all, with what lies between. */
export function locate({ snippet, matches }: Excerpt, text: string): [start: number, end: number][] {
  const [first, last] = [matches[0], matches.at(-1)];
  if (!first || !last) return [];
  const pattern = matches.map(({ start, end }, i) => {
    const gap = i > 0 ? between(snippet.slice(matches[i - 1]?.end, start)) : "";
    return `${gap}(${within(snippet.slice(start, end))})`;
  });
  // A whole word must not be found in a longer one.
  const parts = (at: number) => !new RegExp(`^${letter}{2}$`, "u").test(snippet.slice(Math.max(0, at - 1), at + 1));
  const startsWord = parts(first.start) && /^\w/.test(snippet.slice(first.start));
  const endsWord = parts(last.end) && /\w$/.test(snippet.slice(0, last.end));
  const whole = `${startsWord ? `(?<!${letter})` : ""}${pattern.join("")}${endsWord ? `(?!${letter})` : ""}`;
  return (
    new RegExp(whole, "du")
      .exec(text)
      ?.indices?.slice(1)
      .flatMap((place) => (place ? [place] : [])) ?? []
  );
}
