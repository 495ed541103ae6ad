// The texts that the readable tabs show, in their order, so that Find matches just those.
import { splitImages } from "../text/images";
import { valueWithoutCodes } from "../text/terminal";
import { rows } from "./members";
import type { Block, Message } from "./message";

/** A value with more rows is one text, which costs the browser less than a table. */
const tableRows = 200;

/** A value as one text, or as a table of its innermost values. */
export function layOut(value: unknown): string | [string, string][] {
  if (typeof value === "string") return value;
  const table = rows(value);
  if (table.length === 1 && table[0]?.[0] === "") return table[0][1];
  return table.length > tableRows ? table.map((row) => row.join(": ")).join("\n") : table;
}

export function valueTexts(value: unknown): string[] {
  const { rest } = splitImages(value);
  return rest === undefined ? [] : [layOut(valueWithoutCodes(rest))].flat(2);
}

export const blockTexts = ({ label, id, value, more }: Block): string[] => [
  ...(label ? [`${label} ${id ?? ""}`] : []),
  ...valueTexts(value),
  ...valueTexts(more),
];

export const messageTexts = ({ role, blocks, more, missing }: Message): string[] =>
  missing ? [] : [role, ...blocks.flatMap(blockTexts), ...valueTexts(more)];
