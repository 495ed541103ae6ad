import { isObject } from "./json";

// Colours and cursor movements, titles and links, and the choice of a character set.
// A preview may end within the first kind.
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for.
const codes = /\x1b(?:\[[0-?]*(?:[ -/]*[@-~]|$)|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-B]|$)/g;
/** Colours as JSON spells them. An escaped backslash is matched so that it starts none. */
const spelled = /(\\\\)|\\u001[bB]\[[\d;:]*(?:[mK]|$)/g;

/** Text as a terminal would show it. Clipped JSON cannot be parsed, so its codes are still spelled out. */
export function withoutCodes(text: string): string {
  return (/^\[?(\{\s*)?"/.test(text) ? text.replace(spelled, "$1") : text).replace(codes, "");
}

/** The same for each string of a JSON value. A value that has no codes is given back itself. */
export function valueWithoutCodes(value: unknown): unknown {
  if (typeof value === "string") return withoutCodes(value);
  if (!Array.isArray(value) && !isObject(value)) return value;
  const before = Object.entries(value);
  const after = before.map(([key, member]) => [key, valueWithoutCodes(member)] as const);
  if (after.every(([, member], i) => member === before[i]?.[1])) return value;
  return Array.isArray(value) ? after.map(([, member]) => member) : Object.fromEntries(after);
}
