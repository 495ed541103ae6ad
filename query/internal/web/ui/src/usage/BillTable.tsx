import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Bill } from "../api/types";
import { Marked } from "../parts/Marked";
import { count, credits, number } from "../text/format";
import { costOf, detail, hasTokens } from "./Tokens";

const rowsAtOnce = 100;

type Column = [heading: string, key: keyof Bill, write: (bill: Bill) => string | false];

const counts: Column[] = [
  ["Calls", "calls", (bill) => number(bill.calls)],
  ["Unknown", "unknown", (bill) => number(bill.unknown)],
  ["Fresh in", "in", (bill) => hasTokens(bill) && number(bill.in)],
  ["Cache read", "cache_read", (bill) => hasTokens(bill) && number(bill.cache_read)],
  ["Cache write", "cache_write", (bill) => hasTokens(bill) && number(bill.cache_write)],
  ["Out", "out", (bill) => bill.calls > 0 && number(bill.out)],
  ["Credits", "credits", (bill) => !!bill.credits && credits(bill.credits)],
];

export interface BillRow {
  names: string[];
  /** Goes under the first name. A row that does not open says why. */
  note?: string;
  href?: string;
  bill: Bill;
}

interface Props {
  name: string;
  /** Of the columns that name a row. */
  headings: string[];
  rows: BillRow[];
  /** Rows that follow, however few of the others are shown. */
  beside?: BillRow[];
  total?: Bill;
  /** Whether each row is one call, so that calls need no counting. */
  single?: boolean;
  /** Follows the last row. */
  children?: ComponentChildren;
}

/** The whole row opens its link, unless the reader is selecting a figure. */
function open(event: MouseEvent & { currentTarget: HTMLElement }) {
  if ((event.target instanceof Element && event.target.closest("a")) || getSelection()?.toString()) return;
  event.stopPropagation();
  event.currentTarget.querySelector("a")?.click();
}

export function BillTable({ name, headings, rows, beside = [], total, single, children }: Props) {
  const [shown, setShown] = useState(rowsAtOnce);
  const credited = total?.credits || rows.some(({ bill }) => bill.credits);
  const columns = counts.slice(single ? 2 : 0, credited ? undefined : -1);
  return (
    <div class="bills">
      <table class="table" aria-label={name}>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
            <th class="figure">Est. cost</th>
            {columns.map(([heading]) => (
              <th key={heading} class="figure">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {[...rows.slice(0, shown), ...beside].map(({ names: [first = "", ...others], note, href, bill }, i) => (
            <tr key={i} class={href && "opens"} onClick={href ? open : undefined}>
              <th scope="row">
                {href ? (
                  <a class="cut" href={href} title={first}>
                    <Marked text={first} />
                  </a>
                ) : (
                  <span class="cut" title={first}>
                    <Marked text={first} />
                  </span>
                )}
                {note && <span class="sub">{note}</span>}
              </th>
              {others.map((text, i) => (
                <th key={i} scope="row" class="cut" title={text}>
                  {text}
                </th>
              ))}
              <Cells bill={bill} columns={columns} />
            </tr>
          ))}
        </tbody>
        {total && rows.length + beside.length > 1 && (
          <tfoot>
            <tr>
              <th scope="row" colSpan={headings.length}>
                Total
              </th>
              <Cells bill={total} columns={columns} />
            </tr>
          </tfoot>
        )}
      </table>
      {rows.length > shown && (
        <button type="button" class="quiet" onClick={() => setShown(shown * 5)}>
          Show more ({count(rows.length - shown, "row")} left)
        </button>
      )}
      {children}
    </div>
  );
}

function Cells({ bill, columns }: { bill: Bill; columns: Column[] }) {
  return (
    <>
      <td class={bill.cost === null ? "figure muted" : "figure strong"} title={detail(bill)}>
        {costOf(bill)}
      </td>
      {columns.map(([, key, write]) => (
        <td key={key} class={bill[key] ? "figure" : "figure muted"}>
          {write(bill) || "–"}
        </td>
      ))}
    </>
  );
}
