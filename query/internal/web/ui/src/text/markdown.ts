// Markdown for evidence. Each of Markdown's marks also occurs in commands, and no parser can tell
// which is meant: `date`, *test*, "# comment", "> out", "- removed line". So marks style the text
// and stay in it. Only three go: a fence's backticks, a table's frame, and ** around plain words.

/** A piece of a line. A "mark" is set in a fainter colour, and a link leads to its own text. */
export type Span = string | { kind: "mark" | "code" | "link" | "strong" | "em"; spans: Span[] };

export type Block =
  /** The lead is a line's indentation and the marks of its list, quotation or heading. */
  | { kind: "line" | "heading"; lead: string; spans: Span[] }
  | { kind: "fence"; info: string; text: string }
  /** A row whose cells do not fit the head is one cell, as it was written. */
  | { kind: "table"; head: Span[][]; rows: Span[][][] };

export const textOf = (spans: Span[]): string =>
  spans.map((span) => (typeof span === "string" ? span : textOf(span.spans))).join("");

const mark = (text: string): Span => ({ kind: "mark", spans: [text] });

const code = /(?<!`)(?<ticks>``?)(?!`)(?<code>.+?)(?<!`)\k<ticks>(?!`)/u;
const link = /\bhttps?:\/\/(?:[^\s<>"`*()[\]]|\([^\s<>"`*()[\]]*\))+(?<![.,:;!?'])/u;
// Stars beside a slash or within a name are a glob's or a product's.
const stars =
  /(?<![\w*/\\.])(?<stars>\*\*?)(?![\s/\\.])(?<inner>(?:[^*`]|`[^`]{1,200}`){1,400}?)(?<![\s/\\])\k<stars>(?![\w*/\\]|\.\w)/u;
const inline = new RegExp([code, link, stars].map((pattern) => pattern.source).join("|"), "gu");

const word = /["“(]?(?:\p{L}[\p{L}\p{M}\d]*(?:['’-][\p{L}\p{M}\d]+)*|\d+(?:[.,]\d+)*%?)["”)]?[.,:;!?]?/u.source;
const startsPlainly = new RegExp(`^(?:\`|${word}(?: |$))`, "u");
const endsPlainly = new RegExp(`(?:\`[.,:;!?]?|(?:^| )${word})$`, "u");

/** Whether a match stands apart from its neighbours, but for a sentence's punctuation. */
function standsApart({ input, index, 0: { length } }: RegExpExecArray): boolean {
  const [before, after] = [input.slice(Math.max(0, index - 2), index), input.slice(index + length, index + length + 3)];
  return /(^|\s)\(?$/.test(before) && /^\)?[.,:;!?]?(\s|$)/.test(after);
}

function spanOf(match: RegExpExecArray, paired: boolean): Span {
  const { ticks, code = "", stars, inner = "" } = match.groups ?? {};
  if (ticks) return { kind: "code", spans: [mark(ticks), code, mark(ticks)] };
  if (!stars) return { kind: "link", spans: [match[0]] };
  const prose = paired && stars === "**" && standsApart(match) && startsPlainly.test(inner) && endsPlainly.test(inner);
  const spans = prose ? spansOf(inner) : [mark(stars), ...spansOf(inner), mark(stars)];
  return { kind: stars === "**" ? "strong" : "em", spans };
}

function spansOf(text: string): Span[] {
  const spans: Span[] = [];
  // With a ** left over, one that is no mark may have been taken for one: **pass **kwargs on**.
  const paired = !text.replace(inline, " ").includes("**");
  let from = 0;
  for (const match of text.matchAll(inline)) {
    spans.push(text.slice(from, match.index), spanOf(match, paired));
    from = match.index + match[0].length;
  }
  return [...spans, text.slice(from)].filter(Boolean);
}

const isRow = (line = "") => /^\s*\|.*\|\s*$/.test(line);
const isRule = (line = "") => /^\s*\|(?: *:?-+:? *\|)+\s*$/.test(line);
const border = new RegExp(`${code.source}|(?<=^|\\s)\\|(?=\\s|$)`, "gu");

/** Only a bar that stands alone, outside backticks, is a border. */
function cellsOf(row: string): string[] {
  const bars = [...row.matchAll(border)].filter((match) => match[0] === "|").map((match) => match.index);
  const pieces = [-1, ...bars].map((bar, i) => row.slice(bar + 1, bars[i]).trim());
  return pieces[0] || pieces.at(-1) ? [] : pieces.slice(1, -1);
}

/** Reads a block that starts at a line, and gives it with the number of the line after it. */
type Reader = (lines: string[], at: number) => [Block, number] | undefined;

const table: Reader = (lines, at) => {
  const [first = "", rule = ""] = [lines[at], lines[at + 1]];
  const head = isRow(first) && isRule(rule) ? cellsOf(first) : [];
  if (head.length === 0 || head.length !== rule.split("|").length - 2) return undefined;
  let end = at + 2;
  while (isRow(lines[end])) end++;
  const rows = lines.slice(at + 2, end).map((row) => {
    const cells = cellsOf(row);
    return (cells.length === head.length ? cells : [row.trim()]).map(spansOf);
  });
  return [{ kind: "table", head: head.map(spansOf), rows }, end];
};

const fence: Reader = (lines, at) => {
  const [, indent = "", ticks, info = ""] = /^( *)(`{3,})([^`]*)$/.exec(lines[at] ?? "") ?? [];
  if (!ticks) return undefined;
  let end = at + 1;
  while (end < lines.length && lines[end]?.trim() !== ticks) end++;
  const inside = lines.slice(at + 1, end);
  const cut = inside.every((line) => !line || line.startsWith(indent)) ? indent.length : 0;
  return [{ kind: "fence", info: info.trim(), text: inside.map((line) => line.slice(cut)).join("\n") }, end + 1];
};

function lineOf(line: string): Block {
  const [lead = "", heading] = /^\s*(?:(?:[-*+>]|\d{1,9}[.)]) +){0,8}(#{1,6} +)?/.exec(line) ?? [];
  return { kind: heading ? "heading" : "line", lead, spans: spansOf(line.slice(lead.length)) };
}

export function blocksOf(text: string): Block[] {
  const lines = text.trimEnd().split(/\r?\n/);
  const blocks: Block[] = [];
  for (let at = 0; at < lines.length; ) {
    const [block, next] = fence(lines, at) ?? table(lines, at) ?? [lineOf(lines[at] ?? ""), at + 1];
    blocks.push(block);
    at = next;
  }
  return blocks;
}
