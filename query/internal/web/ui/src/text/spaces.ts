// Differences that cannot be seen, because they are only in white space.

/** One character of white space, or of no width. */
export const space = /([\s\u200b\u2060])/g;

export const withoutSpace = (text: string) => text.replace(space, "");

/** A text in three: what it shares with the start of another, what differs, and what it shares with the end. */
export function splitAround(text: string, other: string): [string, string, string] {
  const most = Math.min(text.length, other.length);
  let [start, end] = [0, 0];
  while (start < most && text[start] === other[start]) start++;
  while (start + end < most && text.at(-1 - end) === other.at(-1 - end)) end++;
  return [text.slice(0, start), text.slice(start, text.length - end), text.slice(text.length - end)];
}
