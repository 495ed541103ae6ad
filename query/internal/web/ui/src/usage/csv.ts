// The same text as `parley usage --csv` prints.
import type { Dimension, UsageRow } from "../api/types";

const counts = ["calls", "unknown", "in", "out", "cache_read", "cache_write"] as const;
/** What a row by conversation also has. */
const described = ["person", "title", "expired"] as const;

/** Every digit, and never an exponent. */
const exact = new Intl.NumberFormat("en", { useGrouping: false, maximumSignificantDigits: 21 });

/**
 * Puts an apostrophe wherever a spreadsheet could take text for a formula: at its start, and
 * after each character at which some spreadsheets start a new cell.
 */
function escapeFormulas(text: string): string {
  let safe = /^[\p{White_Space}\p{Cc}]/u.test(text) ? "'" : "";
  let atStart = true;
  for (const char of text) {
    safe += atStart && "=+-@＝＋－＠".includes(char) ? `'${char}` : char;
    atStart = ";\t\r\n".includes(char) || (atStart && /["\p{C}\p{Z}]/u.test(char));
  }
  return safe;
}

function cell(text?: string | null): string {
  const safe = escapeFormulas(text ?? "");
  return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

export function toCSV(by: Dimension[], rows: UsageRow[]): string {
  const about = by.includes("conversation") ? described.filter((name) => !by.some((d) => d === name)) : [];
  const lines = rows.map((row) => [
    ...by.map((dimension) => cell(row[dimension])),
    ...counts.map((name) => exact.format(row[name])),
    row.cost === null ? "" : exact.format(row.cost),
    cell(row.unpriced.join(" ")),
    exact.format(row.credits ?? 0),
    row.lower_bound,
    ...about.map((name) => (name === "expired" ? !!row.expired : cell(row[name]))),
  ]);
  const headings = [...by, ...counts, "estimated_cost", "unpriced", "credits", "lower_bound", ...about];
  return [headings, ...lines].map((cells) => `${cells.join()}\n`).join("");
}
